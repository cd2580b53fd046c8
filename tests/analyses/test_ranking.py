"""The influence of a parameter or a reaction over a run, against closed forms."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks

GRIDS = {
    "even": np.linspace(0, 30, 3001),
    "logarithmic": np.append(0, np.geomspace(1e-6, 30, 400)),
    "uneven": np.sort(np.append([0, 0, 1, 1, 30], np.random.default_rng(0).uniform(0, 30, 4000))),
    "long after the pulse": np.append(np.linspace(0, 20, 2001), np.linspace(21, 1e4, 50)),
    "with the steady state": np.append(np.linspace(0, 30, 3001), np.inf),
}


def pulse():
    """B = a (exp(-a t) - exp(-b t)) / (b - a), whose area is 1 / b."""
    chain = {"in": ("A -> B", "a*A"), "out": ("B ->", "b*B")}
    parameters = {"a": 1.0, "b": 2.0, "idle": 1.0}
    return ks.Network.from_reactions(chain, species={"A": 1.0, "B": 0.0}, parameters=parameters)


def spiked():
    """The flux out starts at 1,000, and is all but at once the inflow of 1."""
    return ks.Network.from_reactions({"in": ("-> A", "1"), "out": ("A ->", "1e6 * A")}, species={"A": 1e-3})


def texts(artists):
    return [artist.get_text() for artist in artists]


@pytest.mark.parametrize("grid", GRIDS)
def test_the_influence_on_a_pulse_is_the_same_on_any_grid(grid):
    t = np.linspace(0, 40, 400_001)
    by_a = 2 * (np.exp(-t) - np.exp(-2 * t)) - t * np.exp(-t)
    r = ks.response(pulse(), GRIDS[grid], outputs="B")
    for table in (r.ranking("B"), r.scaled().ranking("B")):
        assert list(table.index) == ["b", "a", "idle"]
        assert_allclose(table["influence"], [1, np.trapezoid(abs(by_a), t) / 0.5, 0], atol=2e-3)
        assert_allclose(table["mean"], [-1, 0, 0], atol=2e-3)
        assert_allclose(table["defined"], 1, atol=1e-4)


@pytest.mark.parametrize("times", [[0, 5, 10], [0, 0, 5, 10], np.linspace(0, 10, 101), GRIDS["logarithmic"]])
def test_a_spike_at_the_start_does_not_lead(times):
    c = ks.control(spiked(), times, outputs="out")
    assert_allclose(c.ranking("out").loc[["in", "out"], "influence"], [1, 0], atol=2e-3)
    assert texts(c.plot(top=1).get_legend().texts)[0].startswith("in")


def test_a_dose_at_a_computed_time_does_not_lead():
    net = spiked().with_doses({"time": [5.0], "species": ["A"], "amount": [1e-3]})
    c = ks.control(net, np.linspace(0, 10, 101), outputs="out")
    assert c["out", "out"][50] == pytest.approx(1000, rel=1e-3)
    assert_allclose(c.ranking("out").loc[["in", "out"], "influence"], [1, 0], atol=0.04)


def test_an_output_that_has_died_out_does_not_choose_the_curves():
    """In the tail the scaled response to a is about -t, and that to b only -2."""
    r = ks.response(pulse(), np.linspace(0, 12, 121), outputs="B").scaled()
    assert r.ranking("B", time=12).index[0] == "a"
    assert r.ranking("B", time=12).loc["a", "mean"] == pytest.approx(-10, abs=1e-3)
    for kind in ("heatmap", "ranking"):
        assert texts(r.plot(kind, top=1).get_yticklabels()) == ["b"]


def test_the_bars_reach_to_each_side_by_what_lowers_and_what_raises():
    r = ks.response(pulse(), GRIDS["even"], outputs="B")
    half = r.ranking("B").loc["a", "influence"] / 2
    ax = r.plot("ranking")
    assert_allclose([bar.get_width() for bar in ax.patches], [0, half, -1, -half], atol=2e-3)
    assert ax.get_xlabel() == "influence on B\nfrom t = 0 to 30"


def test_the_competitors_and_their_order_can_be_chosen():
    r = ks.response(pulse(), np.linspace(0, 1, 11))
    assert list(r.ranking("B", signed=True).index) == ["a", "idle", "b"]
    assert list(r.ranking("B", wrt=["i*", "b"]).index) == ["b", "idle"]
    with pytest.raises(ks.ArgumentError, match="'c' is not among the wrt"):
        r.ranking("B", wrt="c")
    with pytest.raises(ks.ArgumentError, match="outside the computed times"):
        r.ranking("B", time=2)


@pytest.mark.parametrize("times", [[np.inf], [0, np.inf], [50]])
def test_with_no_length_the_last_time_is_ranked(times):
    table = ks.response(ks.examples.pathway(), times).ranking("S2")  # S2 settles at v0 / k2
    assert_allclose(table.loc[["v0", "k2", "k1"], "mean"], [1, -1, 0], atol=1e-6)


def test_a_curve_is_drawn_for_what_matters_only_at_the_steady_state():
    net = ks.Network.from_reactions(
        {"in": ("-> A", "v"), "out": ("A ->", "k*A")}, species={"A": 1.0}, parameters={"v": 1e-6, "k": 1e-12}
    )
    r = ks.response(net, [0, 1e-5, 2e-5, np.inf], wrt=["A(0)", "k"])
    assert r.ranking("A").loc["k", "influence"] < 1e-12
    assert "k" in texts(r.plot().get_legend().texts)


def test_what_is_undefined_adds_nothing_and_what_is_never_defined_comes_last():
    r = ks.response(pulse(), GRIDS["even"], outputs="A", wrt=["b", "a", "A(0)"])
    coefficients = np.array(r.coefficients)
    coefficients[:, 0, 0], coefficients[r.times > 1, 0, 2] = np.nan, np.inf
    table = dataclasses.replace(r, coefficients=coefficients).ranking("A")
    assert list(table.index) == ["a", "A(0)", "b"]
    assert_allclose(table["influence"], [1, 1 - np.exp(-1), np.nan], atol=5e-3)
    assert_allclose(table["defined"], [1, 1 - np.exp(-1), 0], atol=5e-3)


def test_an_output_that_is_zero_has_no_ranking_but_its_unscaled_curves_are_drawn():
    r = ks.response(pulse().with_values({"a": 0}), np.linspace(0, 1, 11), outputs="B")
    assert r.ranking("B")["influence"].isna().all()
    assert texts(r.plot().get_legend().texts) == ["a"]
    with pytest.raises(ks.ArgumentError, match="'B' is zero or unresolved"):
        r.plot("ranking")


def test_a_parameter_that_is_zero_is_drawn_after_the_others():
    r = ks.response(pulse().with_values({"b": 0}), np.linspace(0, 1, 11), outputs="B")
    assert texts(r.plot().get_legend().texts) == ["a", "b"]


def test_a_ranking_that_rests_on_one_time_warns():
    r = ks.response(pulse(), np.linspace(0, 50, 11), outputs="B")
    for rank in (lambda: r.ranking("B"), lambda: r.plot("ranking")):
        with pytest.warns(ks.KinsensWarning, match="rests mostly on the one time t = 5"):
            rank()
    with pytest.warns(ks.KinsensWarning):
        assert "rough" in r.plot("ranking").get_title("left")
