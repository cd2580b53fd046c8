"""The report's content, read from the data in the page."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import kinsens as ks
from kinsens._compiler.moieties import conservation_laws
from kinsens._report import _study, _time_scales
from rule_network import NET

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
        data = data_of(tmp_path / "report.html")
        return left_out, {"Findings": " ".join(data["findings"][0]), "Outputs": data["outputs"]} | {
            section["title"]: [
                shown for block in section["blocks"] for shown in block.get("views", [[block]])[0]
            ]
            for section in data["sections"]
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
        assert_allclose(curve["y"], -0.5 * TIMES * a / (1 - np.exp(-2)), rtol=6e-3)  # over the mean of A
        assert_allclose(
            first(page[section], "bars")["low"], [-(1 - 3 * np.exp(-2)) / (1 - np.exp(-2))], rtol=0.02
        )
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
    assert all("would take long" in left_out[title] for title in ("Reactions", "Theorems"))
    assert "of the 1,100 reactions none are examined" in words(page["Features"])
    assert_allclose(first(page["Time scales"], "lines")["curves"][0]["y"], np.ones(n))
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
        assert_allclose(curve["y"], -np.expm1(-TIMES) / (1 + np.expm1(-4) / 4), rtol=6e-3)
    assert "only 24 that lead" in words(page["Features"])
    assert first(page["Features"], "grid")["names"][0][0] in ("trickle: → A", "loss: A →")
    assert sorted(first(page["Steady state"], "bars")["values"]) == [-1, 1]


@pytest.mark.parametrize("points", [2, 3, 101])
def test_a_spike_at_the_start_neither_leads_nor_flattens_the_charts(written, points):
    """The flux out starts at 100, and is all but at once the inflow of 1, which alone controls it."""
    net = ks.Network.from_reactions(
        {"in": ("-> A", "v"), "out": ("A ->", "1e5 * A")}, species={"A": 1e-3}, parameters={"v": 1.0}
    )
    _, page = written(net, np.linspace(0, 10, points), outputs="out")
    chart = first(page["Reactions"], "bars")
    assert chart["names"][0][0] == "in: → A"
    assert chart["values"][0] == pytest.approx(1, abs=0.01)
    assert chart["axis"] == "influence on the flux through out: A →"
    assert chart["rows"] == "control by reaction"
    assert page["Findings"].startswith("The flux through out: A → goes from 100 at t = 0 to 1 at t = 10.")
    assert "controlled most by in: → A (+" in page["Findings"]
    for section in ("Trajectories", "Uncertainty"):
        view = first(page[section], "lines")["view"]
        assert 1 < view["high"] < 2
        assert view["note"].endswith("at t = 0 is off the chart")


def pulse():
    """B = exp(-t) - exp(-2 t) peaks at 1/4 at t = ln 2, and its area is 1 / b."""
    chain = {"in": ("A -> B", "a*A"), "out": ("B ->", "b*B")}
    return ks.Network.from_reactions(chain, species={"A": 1.0, "B": 0.0}, parameters={"a": 1.0, "b": 2.0})


def test_a_pulse_between_the_first_two_times_is_found(written):
    _, page = written(pulse(), np.linspace(0, 1e4, 101), outputs="B")
    assert "times miss a part" in words(page["Trajectories"])
    assert max(first(page["Trajectories"], "lines")["curves"][0]["y"]) == pytest.approx(0.25, rel=0.02)
    chart = first(page["Parameters"], "bars")
    assert chart["names"][0][0] == "b"
    assert chart["low"][0] == pytest.approx(-1, abs=0.05)


def test_an_output_that_no_times_can_follow_is_called_rough(written):
    _, page = written(pulse(), [0, 1], outputs="sin(3000 * time)", sections="model")
    assert "too few to follow it" in page["Findings"]


def test_the_features_of_a_pulse_and_their_control(written):
    _, page = written(pulse(), np.linspace(0, 30, 101), outputs="B")
    width = np.log((1 + 0.5**0.5) / (1 - 0.5**0.5))
    values = {name: float(value) for name, value, _ in first(page["Features"], "table")["rows"]}
    expected = {"peak": 0.25, "time of peak": np.log(2), "area": 0.5, "width": width}
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    chart = first(page["Features"], "grid")
    sums = dict(zip(chart["columns"], np.sum(chart["cells"], axis=0), strict=True))
    assert sums == pytest.approx({"peak": 0, "time of peak": -1, "area": -1, "width": -1}, abs=1e-4)
    assert f"peaks at 0.25 at t = 0.6931, with a width of {width:.4g}" in page["Findings"]
    assert f"it by {2 - 2 * np.log(2):.3g}%" in page["Findings"]


def test_activities_are_examined_as_parameters(written):
    left_out, page = written(pulse(), wrt="activity(*)", outputs="B")
    assert left_out.keys() == {"Limit cycle"}
    by_activity, by_reaction = (first(page[section], "bars") for section in ("Parameters", "Reactions"))
    assert_allclose(by_activity["values"], by_reaction["values"], rtol=1e-4)
    assert {name for name, _ in by_activity["names"]} == {"activity(in): A → B", "activity(out): B →"}
    assert by_activity["rows"] == "response to activity"
    assert not any(block["kind"] == "caution" for block in page["Features"])


def test_a_rule_based_network_is_shown_by_its_observables_and_rules(written, saved, monkeypatch):
    """A_total settles at s / d, whatever the switch does."""
    monkeypatch.setattr(_study.Study, "columns", lambda *_: 12)  # too few for the theorems of five reactions
    left_out, page = written(ks.load(saved(NET, "model.net")))
    assert left_out.keys() == {"Limit cycle"}
    assert page["Outputs"] == ["A_total"]
    chart = first(page["Steady state"], "bars")
    assert chart["rows"] == "control by rule"
    control = {name: value for (name, _), value in zip(chart["names"], chart["values"], strict=True)}
    assert control == {"rule(make): s": 1, "rule(R1): d": -1}
    assert {name for name, _ in first(page["Reactions"], "bars")["names"]} == control.keys()
    [(theorem, residual)] = first(page["Theorems"], "table")["rows"]
    assert theorem == "time stretch"
    assert float(residual) < 1e-6


def test_where_the_split_would_take_long_the_time_scales_are_those_of_the_last_time(written, monkeypatch):
    monkeypatch.setattr(_time_scales, "_WORK", 0.5)
    monkeypatch.setattr(_time_scales, "_WORK_OVER_TIME", 0.5)
    net = ks.Network.from_reactions({"R": ("A ->", "A^2")}, species={"A": 1.0})
    _, page = written(net, sections="time_scales")  # A = 1 / (1 + t), and the rate's slope is 2 A
    assert_allclose(first(page["Time scales"], "lines")["curves"][0]["y"], [2.5], rtol=1e-5)


@pytest.mark.parametrize("start", ["initial", "steady_state"])
def test_control_at_a_steady_state_that_depends_on_the_path_counts_its_steps(written, monkeypatch, start):
    """Two sinks share A, and the Jacobian at the end does not tell how."""
    routes = {"left": ("A -> B", "k*A*(1 + B)"), "right": ("A -> C", "k*A*(1 + C)")}
    species, changes = {"A": 1.0, "B": 0.0, "C": 0.0}, {"A(0)": 2.0} if start == "steady_state" else None
    net = ks.Network.from_reactions(routes, species=species, parameters={"k": 1.0})
    options = {"outputs": "B", "sections": "steady_state", "start": start, "changes": changes}
    assert "would take long" not in words(written(net, **options)[1]["Steady state"])
    monkeypatch.setattr(_study, "_WORK", 400)
    monkeypatch.setattr(_study, "_COLUMNS_PER_RUN", 1e-6)
    assert "The control by 2 reactions would take long" in words(written(net, **options)[1]["Steady state"])


def test_only_the_sections_that_are_named_are_computed(written):
    left_out, page = written(decay(), sections=["Steady state", "parameters"])
    assert (left_out, list(page)[2:]) == ({}, ["Parameters", "Steady state"])
    assert "responds most to k" in page["Findings"]
    assert "controlled" not in page["Findings"]


def test_the_progress_names_each_section_and_is_silent_outside_a_terminal(written, capsys):
    written(decay(), sections=["reactions", "model"])
    assert capsys.readouterr().err == ""
    written(decay(), sections=["reactions", "model"], progress=True)
    assert re.search("Simulation.* 0/3.*Reactions.* 1/3.*Model.* 2/3", capsys.readouterr().err, re.DOTALL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrt": "kk"}, "Did you mean 'k'"),
        ({"outputs": "C"}, "'C'"),
        ({"sections": ["model", "paramters"]}, "Did you mean 'parameters'"),
        ({"sections": []}, "sections is empty"),
        ({"sections": 3}, "takes names"),
        ({"net": "model.xml"}, "must be a Network"),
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
