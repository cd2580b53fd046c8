"""start= and changes= in sweeps, uncertainty, time scales and the report."""

import json
import pickle
import re

import distributed
import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from relay import SIGNAL, stepped

TIMES = np.array([0, 0.1, 0.5])
STEP = {"start": "steady_state", "changes": {"L": 5.0}}
DOSES = np.linspace(0, 7, 8)
# A + B is conserved, and a share f / (f + b) of it rests as B.
SWAP = ks.Network.from_reactions(
    {"swap": ("A <-> B", "f*A - b*B")}, species={"A": 4.0, "B": 0.0}, parameters={"f": 1.0, "b": 3.0}
)


@pytest.mark.parametrize("batch", [1, 8])
def test_a_dose_is_the_new_value_and_any_other_name_holds_at_rest_too(batch):
    k = 1 + DOSES
    r = ks.sweep(SIGNAL, TIMES, {"L": DOSES, "k": k}, batch=batch, **STEP)
    assert_allclose(r["X"], stepped(TIMES, DOSES[:, None], k=k[:, None]), rtol=1e-6)
    assert (r.stats.start, r.stats.changes) == ("steady_state", {"L": 5})
    assert (r.sample(2).origin.values, r.sample(2).stats.changes) == ({"k": 3}, {"L": 2})


def test_a_swept_initial_value_sets_the_total_at_rest_unless_it_is_a_change():
    table = {"A(0)": [8.0, 12.0]}
    assert_allclose(ks.sweep(SWAP, [0], table, start="steady_state").values[:, 0], [[6, 2], [9, 3]])
    r = ks.sweep(SWAP, [0, np.inf], table, start="steady_state", changes={"A(0)": 0})
    assert_allclose(r.values, [[[8, 1], [6.75, 2.25]], [[12, 1], [9.75, 3.25]]])


def test_a_dose_replaces_an_initial_assignment_only_after_rest():
    net = ks.Network.from_reactions(
        {"make": ("-> X", "2*L"), "lose": ("X ->", "4*X")},
        species={"X": 0.0},
        parameters={"c": 1.0, "L": "3*c"},
    )
    assert_allclose(
        ks.sweep(net, TIMES, {"L": DOSES}, **STEP)["X"], stepped(TIMES, DOSES[:, None]), rtol=1e-6
    )
    r = ks.propagate(net, TIMES, cv={"L": 0.1}, **STEP)
    assert_allclose(r["X"], stepped(TIMES, 5), rtol=1e-6)
    with pytest.raises(ks.ArgumentError, match=r"'L' has no one value.* 3 at rest and 6 after"):
        ks.propagate(net, TIMES, cv={"L": 0.1}, start="steady_state", changes={"c": 2})


@pytest.mark.parametrize(
    "options",
    [{"analysis": "response"}, {"analysis": "control"}, {"analysis": "control", "perturbation": "additive"}],
)
def test_a_sample_is_its_single_run(options):
    times = [*TIMES, np.inf]
    r = ks.sweep(SIGNAL, times, {"L": [1, 7], "k": [2, 3]}, **options, **STEP).sample(1)
    own = {name: value for name, value in options.items() if name != "analysis"}
    single = getattr(ks, options["analysis"])(
        SIGNAL.with_values({"k": 3}), times, start="steady_state", changes={"L": 7}, **own
    )
    assert_allclose(r.nominal, single.nominal, rtol=1e-6)
    assert_allclose(r.scaled().coefficients, single.scaled().coefficients, rtol=1e-6, atol=1e-9)


def test_a_sample_that_cannot_rest_fails_alone():
    with pytest.warns(ks.KinsensWarning, match="cannot start from a steady state"):
        r = ks.sweep(SIGNAL, TIMES, {"k": DOSES}, **STEP)
    assert_allclose(r["X"][1:], stepped(TIMES, 5, k=DOSES[1:, None]), rtol=1e-6)
    assert list(r.failures) == [0]


def test_a_store_knows_its_start(tmp_path):
    def sweep(name, **start):
        return ks.sweep(SIGNAL, TIMES, {"k": [1, 2]}, store=tmp_path / name, **start)

    sweep("step", **STEP)
    sweep("plain")
    again = pickle.loads(pickle.dumps(sweep("step", **STEP)))
    assert (again.stats.computed, again.stats.changes) == (0, {"L": 5})
    for name, start, difference in [
        ("step", {}, "start"),
        ("step", {"start": "steady_state"}, "changes"),
        ("step", STEP | {"changes": {"L": 6}}, "changes"),
        ("plain", {"start": "steady_state"}, "start"),
    ]:
        with pytest.raises(ks.ArgumentError, match=rf"differs in its {difference}\."):
            sweep(name, **start)


def test_a_cluster_is_given_the_start():
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", scheduler_kwargs=quiet
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        r = ks.sweep(SIGNAL, TIMES, {"L": DOSES}, client=client, **STEP)
    assert_allclose(r["X"], stepped(TIMES, DOSES[:, None]), rtol=1e-6)


def test_an_uncertainty_is_that_of_the_new_value():
    r = ks.propagate(SIGNAL, TIMES, cv={"L": 0.1, "v": 0.01}, **STEP)
    expected = np.hypot(stepped(TIMES, 0.5, old=0), 0.01 * stepped(TIMES, 5))
    assert_allclose(r.std[:, 0], expected, rtol=1e-6)
    assert (r.nominal.tolist(), r.stats.changes) == ([5, 2], {"L": 5})
    checked = pickle.loads(pickle.dumps(r)).check()
    assert_allclose(checked.nonlinear_mean[:, 0], stepped(TIMES, 5), rtol=1e-6)
    assert_allclose(checked.nonlinear_std[:, 0], expected, rtol=1e-3)


def test_the_mean_of_samples_becomes_the_new_value():
    r = ks.propagate(SIGNAL, TIMES, samples={"L": [6, 8], "k": [1, 3]}, **STEP)
    assert_allclose(r["X"], stepped(TIMES, 7, k=2), rtol=1e-6)
    assert (r.origin.values, r.stats.changes) == ({"k": 2}, {"L": 7})


def test_time_scales_and_a_reduced_model():
    start = {"start": "steady_state", "changes": {"f": 5.0}}
    b = 2.5 - 1.5 * np.exp(-8 * TIMES)
    r = ks.ildm(SWAP, TIMES, **start)
    assert_allclose(r.values[:, 1], b, rtol=1e-6)
    assert_allclose(r.time_scales, 1 / 8)
    assert r.stats.changes == {"f": 5}
    for method in ("modes", "species"):
        reduced = ks.simulate_reduced(SWAP, TIMES, method=method, **start)
        assert_allclose([reduced["B"], reduced.full_values[:, 1]], [b, b], rtol=1e-5)
        assert reduced.stats.changes == {"f": 5}


def test_time_scales_follow_a_changed_stoichiometry():
    """With n B for each A, dA/dt = B - A and dB/dt = n (A - B), whose mode decays at the rate 1 + n."""
    net = ks.Network.from_reactions(
        {"swap": ("A <-> n B", "A - B")}, species={"A": 2.0, "B": 0.0}, parameters={"n": 1.0}
    )
    assert_allclose(ks.ildm(net, [1], start="steady_state", changes={"n": 3}).time_scales, 1 / 4)


def test_every_section_of_a_report_starts_from_rest_or_says_why_not(tmp_path):
    net, start = SIGNAL.with_values({"L": 0}), {"start": "steady_state", "changes": {"L": 5, "X(0)": 1}}
    left_out = ks.report(net, TIMES, tmp_path / "r.html", **start)
    assert left_out.keys() == {"Theorems", "Limit cycle"}
    assert "not from rest" in left_out["Theorems"]
    data = json.loads(re.search(r'id="data">(.*?)</script>', (tmp_path / "r.html").read_text("utf-8"))[1])
    blocks = {section["title"]: section["blocks"] for section in data["sections"]}

    def curves(title):
        [[*_, chart]] = next(block["views"] for block in blocks[title] if block["kind"] == "by_output")
        return {curve["name"].partition(":")[0]: curve["y"] for curve in chart["curves"]}

    x = stepped(TIMES, 5, old=2)
    assert "L = 5, X(0) = 1" in blocks["Model"][1]["text"]
    assert_allclose([curves("Trajectories")["X"], curves("Uncertainty")["nominal"]], [x, x], rtol=1e-5)
    effect = stepped(TIMES, 5, old=0) / (0.6 * x[1] + 0.4 * x[2])  # the mean by these times
    assert_allclose([curves("Parameters")["L"], curves("Reactions")["make"]], [effect, effect], rtol=1e-5)
    assert blocks["Steady state"][1]["rows"] == [["X", "2.5", ""]]


@pytest.mark.parametrize(
    "analysis",
    [
        lambda **start: ks.sweep(SIGNAL, TIMES, {"L": [1]}, **start),
        lambda **start: ks.propagate(SIGNAL, TIMES, cv=0.1, **start),
        lambda **start: ks.ildm(SIGNAL, TIMES, **start),
        lambda **start: ks.simulate_reduced(SIGNAL, TIMES, **start),
        lambda **start: ks.report(SIGNAL, TIMES, "unwritten.html", **start),
    ],
)
def test_faulty_changes_are_refused(analysis):
    with pytest.raises(ks.ArgumentError, match="changes needs start='steady_state'"):
        analysis(changes={"L": 1})
    for changes, message in [
        ([1], "changes takes a mapping"),
        ({"l": 1}, "'l' is no"),
        ({"L": "1"}, "a number"),
    ]:
        with pytest.raises(ks.ArgumentError, match=message):
            analysis(start="steady_state", changes=changes)
