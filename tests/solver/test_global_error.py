"""A run is repeated with a lower rtol if the model magnifies the errors of its steps."""

import numpy as np
import pytest
from numpy import exp
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import kinsens as ks
from oracles import assert_closed_form, network

METHODS = pytest.mark.parametrize("method", ["forward", "adjoint"])
OFFSET = 2.0**-22
TIMES = [10.0, 14.0, 15.0, 16.0, 20.0]


def switch(unit=1.0, more=None, species=None, **parts):
    """X starts just above the threshold of a bistable switch, and X / unit - 1 is logistic."""
    reactions = {"flip": ("-> X", f"k*(X - {unit})*(2 - X/{unit})")} | (more or {})
    start = {"X": unit * (1 + OFFSET)} | (species or {})
    return network(reactions, species=start, parameters={"k": 1.0}, **parts)


def flipped(t, k):
    return 1 + 1 / (1 + (1 / OFFSET - 1) * exp(-k * np.asarray(t)))


@METHODS
@pytest.mark.parametrize("unit", [1.0, 2.0**-40, 2.0**40])
def test_a_start_beside_a_threshold(unit, method):
    assert_closed_form(
        switch(unit), TIMES, "X", lambda t, k: unit * flipped(t, k), {"k": 1}, 1e-3, method=method
    )


def test_a_start_beside_a_threshold_in_every_other_analysis():
    net, x = switch(), flipped(TIMES, 1)
    velocity = (x - 1) * (2 - x)
    assert_allclose(ks.simulate(net, TIMES)["X"], x, rtol=1e-4)
    assert_allclose(ks.sweep(net, TIMES, {"k": [1.0]})["X"][0], x, rtol=1e-4)
    assert_allclose(ks.fundamental_matrix(net, TIMES)["X", "X"], velocity / OFFSET, rtol=1e-3)
    assert_allclose(ks.control(net, TIMES)["X", "flip"], velocity * TIMES, rtol=1e-3)
    assert_allclose(-1 / ks.ildm(net, TIMES).time_scales[:, 0], 3 - 2 * x, atol=1e-3)


def test_errors_outlast_the_doses():
    doses = {f"dose{t}": {"when": f"time >= {t}", "set": {"D": "D + 1"}} for t in range(1, 20)}
    assert_allclose(
        ks.simulate(switch(species={"D": 0.0}, events=doses), TIMES)["X"], flipped(TIMES, 1), rtol=1e-4
    )


def chain(length):
    links = {f"link{i}": (f"S{i} -> S{i + 1}", f"1e-4*S{i}") for i in range(length)}
    return links, {f"S{i}": 1.0 for i in range(length + 1)}


@pytest.mark.parametrize("method", ["forward", "adjoint"])
def test_a_threshold_in_a_large_network_with_many_tiles(method):
    r = ks.response(switch(1.0, *chain(200)), TIMES, wrt=["k", "*(0)"], outputs="X", method=method)
    x = flipped(TIMES, 1)
    assert r.stats.linear_solver == "threshold LU"
    assert method == "adjoint" or r.stats.repeated_tiles == r.stats.tiles > 2
    assert_allclose(r["X", "k"], (x - 1) * (2 - x) * TIMES, rtol=1e-3)


@METHODS
def test_the_brink_of_an_explosion(method):
    net = network({"grow": ("-> X", "k*X^2")}, species={"X": 1.0}, parameters={"k": 1.0})
    assert_closed_form(net, [0.5, 1 - 1e-5], "X", lambda t, k: 1 / (1 - k * t), {"k": 1}, 1e-3, method=method)


@METHODS
def test_an_unstable_state_that_follows_an_input(method):
    net = network(
        {}, species={"x": 2.0}, parameters={"k": 1.0}, rate_rules={"x": "k*(x - 2 - sin(time)) + cos(time)"}
    )
    r = ks.response(net, [14.0], wrt="x(0)", method=method)  # x is at its peak, to which its error is held
    assert_allclose([r["x"][0], r["x", "x(0)"][0]], [2 + np.sin(14), exp(14)], rtol=1e-4)


def test_hundreds_of_periods_whose_length_depends_on_the_amplitude():
    net = network({}, species={"x": 1.0, "y": 0.0}, rate_rules={"x": "-y*(x^2 + y^2)", "y": "x*(x^2 + y^2)"})
    times = 1500 + np.arange(6.0)
    assert_allclose(ks.simulate(net, times)["x"], np.cos(times), atol=1e-3)


def test_predator_and_prey_stay_in_phase():
    def rates(_, v):
        return [v[0] - v[0] * v[1], v[0] * v[1] - v[1]]

    net = network({}, species={"x": 3.0, "y": 1.0}, rate_rules={"x": "x - x*y", "y": "x*y - y"})
    times = 1500 + np.arange(0, 8, 0.5)
    expected = solve_ivp(rates, (0, times[-1]), [3, 1], "DOP853", times, rtol=1e-13, atol=1e-14).y.T
    assert_allclose(ks.simulate(net, times).values, expected, atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"rtol": 1e-4}, {"rtol": 1e-12}])
def test_a_model_that_magnifies_nothing_runs_once(options):
    rules = {"x": "1 - 4*x + x^2*y", "y": "3*x - x^2*y"}
    net = network({}, species={"x": 1.0, "y": 1.0}, rate_rules=rules)
    assert ks.simulate(net, [30.0], **options).stats.repeated_tiles == 0


def lorenz():
    rules = {"x": "s*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"}
    return network({}, species={"x": -9.4, "y": -8.4, "z": 29.4}, parameters={"s": 10.0}, rate_rules=rules)


@METHODS
def test_chaos_is_followed_as_far_as_it_can_be(method):
    def rates(_, v):
        return [10 * (v[1] - v[0]), v[0] * (28 - v[2]) - v[1], v[0] * v[1] - 8 / 3 * v[2]]

    times = np.array([5.0, 10, 15, 20, 25, 30, 40, 60])
    expected = solve_ivp(rates, (0, 60), [-9.4, -8.4, 29.4], "DOP853", times, rtol=3e-14, atol=1e-14).y[2]
    with pytest.warns(ks.KinsensWarning, match="chaotic.*until t = [23]"):
        r = ks.response(lorenz(), times, wrt="s", outputs="z", method=method)
    followed = np.isfinite(r["z", "s"])
    assert followed[times <= 20].all()
    assert not followed[times >= 40].any()
    assert_allclose(r["z"][followed], expected[followed], rtol=2e-3)
    assert np.isfinite(r["z"]).all()
    assert np.isinf(r.resolution[~followed]).all()


def test_a_run_that_cannot_be_tightened_says_where_it_diverges():
    with pytest.warns(ks.KinsensWarning, match="max_steps.*until t = 30"):
        r = ks.simulate(lorenz(), [1.0, 30.0], max_steps=8000)
    assert np.isfinite(r.resolution[0]).all()
    assert np.isinf(r.resolution[1]).all()
