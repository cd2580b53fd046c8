"""kinsens report."""

import json
import re

import kinsens as ks


def test_the_command(run, folder):
    ks.Network.from_reactions(
        {"R": ("A -> B", "k*A")}, species={"A": 2.0, "B": 0.0}, parameters={"k": 0.5, "idle": 1.0}
    ).to_sbml("decay.xml")
    done = run("report decay.xml --end 4 --set k=2 --outputs B")
    assert done.exit_code == 0
    assert done.stderr == "Limit cycle: left out. The network comes to rest.\nWrote report.html\n"
    page = (folder / "report.html").read_text(encoding="utf-8")
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    assert data["outputs"] == ["B"]
    assert data["sections"][-1]["blocks"][0]["text"] == "Changed: k = 2."


def test_sections(run, folder):
    ks.examples.pathway().to_sbml("model.xml")
    assert run("report model.xml --end 4 --sections model,steady-state").stderr == "Wrote report.html\n"
    data = json.loads(re.search(r'id="data">(.*?)</script>', (folder / "report.html").read_text("utf-8"))[1])
    assert [section["title"] for section in data["sections"]] == ["Steady state", "Model"]
    refused = run("report model.xml --end 4 --sections reaction")
    assert refused.exit_code == 1
    assert re.search("--sections must be .* Did you mean 'reactions'", refused.stderr)
