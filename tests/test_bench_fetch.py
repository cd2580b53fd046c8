"""Fetching the benchmark's models, from a server that each test runs on this machine."""

import hashlib
import http.server
import importlib
import json
import re
import socket
import threading
from pathlib import Path

import pytest

import kinsens as ks

BENCH = Path(__file__).parents[1] / "bench"
NET = b"""begin parameters
1 k 2
end parameters
begin species
1 A() 1
end species
begin reactions
1 1 0 k
end reactions
"""
SBML = """<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model name="{name}">
<listOfCompartments><compartment id="c" size="1"/></listOfCompartments>
<listOfSpecies><species id="A" compartment="c" initialConcentration="1"/></listOfSpecies>
{outer}
<listOfReactions><reaction id="R" reversible="false">
<listOfReactants><speciesReference species="A"/></listOfReactants>
<kineticLaw><math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>{k}</ci><ci>A</ci></apply></math>
{inner}</kineticLaw></reaction></listOfReactions></model></sbml>
"""
PARAMETER = '<listOfParameters><parameter id="{}" value="{}"/></listOfParameters>'


def published(value=2, name="decay"):
    return SBML.format(name=name, outer="", k="k", inner=PARAMETER.format("k", value)).encode()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if (content := self.server.files.get(self.path)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content) + self.server.withheld))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.withheld = {"/a.net": NET, "/b.xml": published()}, [], 0
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "models"


@pytest.fixture
def fetch(server, folder, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    converted = tmp_path / "converted.xml"
    converted.write_text(SBML.format(name="", outer=PARAMETER.format("R_k", 2), k="R_k", inner=""))
    hashes = {
        "a.net": {"sha256": hashlib.sha256(NET).hexdigest()},
        "b.xml": {"sha256": "0" * 64, "model_hash": ks.simulate(ks.load(converted), [0]).origin.model_hash},
    }

    def fetch(texts=None, port=server.server_port):
        job = {"species": 1, "end": 1, "wrt": [], "credit": "this test"}
        entries = [job | {"model": m, "url": f"http://127.0.0.1:{port}/{m}"} | h for m, h in hashes.items()]
        (tmp_path / "jobs.json").write_text(json.dumps(entries))
        importlib.import_module("fetch").fetch(folder, texts, tmp_path / "jobs.json")

    return fetch


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_models_are_fetched_and_converted_once(fetch, server, folder):
    fetch()
    fetch()
    assert server.requests == ["/a.net", "/b.xml"]
    assert names(folder) == ["a.net", "b.xml"]
    assert (folder / "a.net").read_bytes() == NET
    assert '<parameter id="R_k" value="2"' in (folder / "b.xml").read_text()


def test_only_the_chosen_models_are_fetched(fetch, folder):
    fetch(["b."])
    assert names(folder) == ["b.xml"]


@pytest.mark.parametrize("model", ["a.net", "b.xml"])
def test_a_damaged_file_is_fetched_again(fetch, folder, model):
    fetch()
    right = (folder / model).read_bytes()
    (folder / model).write_bytes(right[:60])
    fetch()
    assert (folder / model).read_bytes() == right


def test_a_revised_label_is_the_same_model(fetch, server, folder):
    server.files["/b.xml"] = published(name="Revised")
    fetch()
    assert "Revised" in (folder / "b.xml").read_text()


@pytest.mark.parametrize(
    ("model", "content", "reason"),
    [
        ("a.net", NET.replace(b"k 2", b"k 3"), "its sha256 is [0-9a-f]{64}, and should be"),
        ("a.net", NET[:40], "its sha256 is"),
        ("a.net", None, "404"),
        ("b.xml", published(value=3), "its model_hash is"),
        ("b.xml", published()[:400], "not a whole SBML model"),
        ("b.xml", b"<html>Please sign in</html>", "not a whole SBML model"),
        ("b.xml", b"\x1f\x8b\x00\xff", "not a whole SBML model"),
        ("b.xml", b"", "not a whole SBML model"),
    ],
    ids=["changed", "short", "absent", "other value", "short SBML", "web page", "binary", "empty"],
)
def test_a_wrong_download_is_named_and_not_kept(fetch, server, folder, model, content, reason):
    server.files[f"/{model}"] = content
    with pytest.raises(SystemExit, match=f"{model}, from http://127.0.0.1.*{reason}"):
        fetch()
    assert names(folder) == list({"a.net", "b.xml"} - {model})


def test_a_download_that_breaks_off_is_not_kept(fetch, server, folder):
    server.withheld = 10
    with pytest.raises(SystemExit, match=f"a.net.*broke off after {len(NET)} bytes"):
        fetch()
    assert names(folder) == []


def test_without_a_network_the_message_gives_a_way_out(fetch, folder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(SystemExit, match=r"(?s)a\.net.*could not be downloaded.*--generated"):
            fetch(port=deaf.getsockname()[1])
    assert names(folder) == []


def test_every_listed_job_has_a_source_and_a_hash():
    entries = json.loads((BENCH / "jobs.json").read_text())
    assert len({entry["sha256"] for entry in entries}) == len(entries) > 0
    for entry in entries:
        assert entry["url"].startswith("https://")
        assert entry["credit"]
        assert re.fullmatch("[0-9a-f]{64}", entry["sha256"])
        assert ("model_hash" in entry) == entry["model"].endswith(".xml")
