"""The report's content, read from the data in the page."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import kinsens as ks
from kinsens._compiler.moieties import conservation_laws
from kinsens._report import _study

TIMES = np.linspace(0, 4, 21)


def decay(**more):
    return ks.Network.from_reactions(
        {"R": ("A -> B", "k*A")}, species={"A": 2.0, "B": 0.0}, parameters={"k": 0.5, "idle": 1.0}, **more
    )


def data_of(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


@pytest.fixture
def written(tmp_path):
    """Gives the reasons for what is left out, and each section's blocks for the first output."""

    def write(net, times=TIMES, **options):
        left_out = ks.report(net, times, tmp_path / "report.html", **options)
        return left_out, {
            section["title"]: [
                shown for block in section["blocks"] for shown in block.get("views", [[block]])[0]
            ]
            for section in data_of(tmp_path / "report.html")["sections"]
        }

    return write


def first(blocks, kind):
    return next(block for block in blocks if block["kind"] == kind)


def words(blocks):
    return " ".join(block.get("text", "") for block in blocks)


def test_the_curves_of_a_decay_are_its_closed_forms(written):
    left_out, page = written(decay(), cv=0.01)
    assert left_out == {"Limit cycle": "The network comes to rest."}
    assert page["Model"][-1]["rows"] == [["A + B = 2"]]
    assert page["Model"][1]["rows"] == [["R", "", "A → B"]]
    a = 2 * np.exp(-0.5 * TIMES)
    assert_allclose(first(page["Trajectories"], "lines")["curves"][0]["y"], a, rtol=1e-5)
    for section, name in (("Parameters", "k"), ("Reactions", "R: A → B")):
        [curve] = first(page[section], "lines")["curves"]
        assert curve["name"] == name
        assert_allclose(curve["y"], -0.5 * TIMES * a / 2, atol=1e-5)
    assert_allclose(first(page["Time scales"], "lines")["curves"][0]["y"], 2.0)
    upper = first(page["Uncertainty"], "lines")["curves"][1]["y"]
    assert_allclose(upper, a * (1 + 1.96 * 0.01 * 0.5 * TIMES), rtol=1e-4)


def test_the_control_at_a_steady_state(written):
    _, page = written(ks.examples.pathway(), outputs="S2")  # S2 = v0 / k2
    chart = first(page["Steady state"], "bars")
    assert {name: value for (name, _), value in zip(chart["names"], chart["values"], strict=True)} == {
        "J0: → S1": 1,
        "J2: S2 →": -1,
    }


def test_time_scales_at_one_time_are_drawn_by_mode(written):
    _, page = written(ks.examples.pathway(), [0, 1e-3])
    chart = first(page["Time scales"], "lines")
    assert chart["x"] == [0, 1]
    scales = [scale for curve in chart["curves"] for scale in curve["y"] if scale is not None]
    assert_allclose(scales, [1 / 1.5, 1 / 4], rtol=1e-5)  # of [[-3, 0.5], [3, -2.5]]


def test_an_oscillator_has_a_period_and_a_horizon(written):
    left_out, page = written(ks.examples.oscillator(), np.linspace(0, 10, 51))
    assert not left_out
    assert "It is unstable" in words(page["Steady state"])
    assert "period 2.07" in words(page["Limit cycle"])
    assert 0 <= first(page["Uncertainty"], "lines")["horizon"] < 10


def test_a_section_that_does_not_apply_says_why_and_the_rest_appears(written):
    dosed = decay(events={"dose": {"when": "time > 1", "set": {"A": "A + 1"}}})
    left_out, page = written(dosed)
    assert left_out == {"Limit cycle": "The network comes to rest."}

    left_out, page = written(decay(events={"dose": {"when": "sin(time) > 0.5", "set": {"A": "A + 1"}}}))
    assert left_out.keys() == {"Steady state", "Limit cycle"}
    assert all("period" in reason for reason in left_out.values())

    left_out, page = written(decay(events={"dose": {"when": "A < 0.2", "set": {"A": "1"}}}))
    assert left_out.keys() == {"Steady state"}
    assert "keeps firing" in left_out["Steady state"]
    assert all(blocks for title, blocks in page.items() if title not in left_out)

    left_out, page = written(
        ks.Network.from_reactions({}, species={}, parameters={"x": 1.0}, rate_rules={"x": "-x"})
    )
    assert left_out["Reactions"] == "The model has no reactions."
    assert [block["kind"] for block in page["Steady state"]] == ["text", "table"]


def test_a_large_model_is_cut_down_and_the_page_says_so(written, monkeypatch):
    n = 1100
    chain = ks.Network.from_stoichiometry(
        sparse.eye_array(n, k=-1) - sparse.eye_array(n), np.ones(n), np.eye(n)[600]
    )
    monkeypatch.setattr(_study, "_WORK", 1e7)
    left_out, page = written(chain, [0, 0.5, 1])
    assert all("would take long" in left_out[title] for title in ("Reactions", "Theorems", "Time scales"))
    assert "50 of 1,100 outputs" in words(page["Trajectories"])
    assert "of 1,100 parameters are examined" in words(page["Parameters"])
    assert len(page["Model"][0]["rows"]) == 200


def test_a_reaction_with_little_flux_leads_if_it_matters(written, monkeypatch):
    """A = k (1 - exp(-t)) is fed by a trickle, beside 400 busy reactions that do nothing to it."""
    net = ks.Network.from_reactions(
        {f"busy{j}": ("->", f"v{j}") for j in range(400)} | {"trickle": ("-> A", "k"), "loss": ("A ->", "A")},
        species={"A": 0.0},
        parameters={f"v{j}": 1.0 for j in range(400)} | {"k": 1e-6},
    )
    monkeypatch.setattr(_study.Study, "columns", lambda *_: 300)
    _, page = written(net)
    for section, name in (("Parameters", "k"), ("Reactions", "trickle: → A")):
        assert re.search("All 40[12] .* were ranked", words(page[section]))
        curve = first(page[section], "lines")["curves"][0]
        assert curve["name"] == name
        assert_allclose(curve["y"], np.expm1(-TIMES) / np.expm1(-4), atol=1e-5)
    assert sorted(first(page["Steady state"], "bars")["values"]) == [-1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrt": "kk"}, "Did you mean 'k'"),
        ({"outputs": "C"}, "'C'"),
        ({"cv": 0}, "cv must be a positive"),
        ({"times": [1.0]}, "from 2 to 1,001"),
        ({"times": np.arange(1002)}, "from 2 to 1,001"),
        ({"path": "report.pdf"}, "must end in .html"),
    ],
)
def test_a_bad_argument_is_refused_and_nothing_is_written(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ks.ArgumentError, match=message):
        ks.report(**{"net": decay(), "times": TIMES, "path": "report.html"} | options)
    assert not list(tmp_path.iterdir())


def test_conservation_laws_count_molecules_when_the_monomers_come_first():
    net = ks.Network.from_reactions(
        {"bind": ("R + L -> RL", "R*L"), "pair": ("RL + R -> RLR", "RL*R")},
        species={"R": 3.0, "L": 1.0, "RL": 0.5, "RLR": 0.0},
    )
    assert net.structure.conservation.min() < 0
    assert conservation_laws(net.structure) == ["R + RL + 2 RLR = 3.5", "L + RL + RLR = 1.5"]
