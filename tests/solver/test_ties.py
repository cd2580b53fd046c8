"""A switch on its threshold: the derivative where both sides agree, and otherwise NaN with a warning."""

from contextlib import nullcontext

import numpy as np
import pytest
from numpy import exp, nan
from numpy.testing import assert_allclose

import kinsens as ks
from oracles import network


def fed(rate, parameters, start=0.0, **parts):
    return network({"J": ("-> A", rate)}, species={"A": start}, parameters=parameters, **parts)


def assert_derivatives(compute, expected, place="exactly at a switch"):
    """The last of the coefficients are `expected`, and a warning comes with any NaN."""
    with pytest.warns(ks.KinsensWarning, match=place) if np.isnan(expected).any() else nullcontext():
        r = compute()
    assert_allclose(r.coefficients.ravel()[-len(expected) :], expected, rtol=1e-5, atol=1e-6)
    return r


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        ("c*min(a, b)", [nan, nan, 2]),
        ("c + abs(a - b)", [nan, nan, 2]),
        ("c + (a - b)*abs(a - b)", [0, 0, 2]),
        ("c + min(a, b) + max(a, b)", [2, 2, 2]),
        ("c + floor(a) + b", [nan, 2, 2]),
        ("piecewise(c, a >= b, 0)", [nan, nan, 2]),
        ("piecewise(c, a == 1, b)", [nan, 0, 2]),
        ("c + max(5, min(a, b))", [0, 0, 2]),
    ],
)
def test_parameters_on_a_threshold(rate, expected):
    net = fed(rate, {"a": 1.0, "b": 1.0, "c": 3.0})
    r = assert_derivatives(lambda: ks.response(net, [2.0]), expected, "'a', the rate of 'J' is exactly")
    assert set(r.stats.get("ties", ())) == {
        name for name, x in zip("abc", expected, strict=True) if np.isnan(x)
    }
    assert_derivatives(lambda: ks.sweep(net, [2.0], {"a": [1.5, 1.0]}, analysis="response"), expected)
    resting = fed(f"2*({rate}) - A", {"a": 1.0, "b": 1.0, "c": 3.0})
    assert_derivatives(lambda: ks.steady_state(resting).response(), expected)
    assert_derivatives(lambda: ks.elasticities(resting, [1.0], wrt=["a", "b", "c"]), expected)
    assert_derivatives(lambda: ks.response(resting, [1.0], start="steady_state"), expected)


def test_only_the_outputs_that_a_tie_reaches_lose_their_derivative():
    net = network(
        {"J": ("-> A", "min(a, 1)"), "K": ("-> B", "a^2")},
        species={"A": 0.0, "B": 0.0},
        parameters={"a": 1.0},
    )
    assert_derivatives(lambda: ks.response(net, [0, 3.0]), [0, 0, nan, 6])


@pytest.mark.parametrize(
    "parts",
    [
        {"start": "max(a, 1)"},
        {"events": {"E": {"when": "time > 1", "set": {"A": "max(a, 1)"}}}},
        {"events": {"E": {"when": "time > 1", "delay": "abs(a - 1)", "set": {"A": "time"}}}},
        {"events": {"E": {"when": "a > 1", "set": {"A": "1"}}}},
    ],
    ids=["initial value", "assignment", "delay", "trigger"],
)
def test_a_tie_outside_the_rates(parts):
    assert_derivatives(lambda: ks.response(fed("c", {"a": 1.0, "c": 1.0}, **parts), [2.0], wrt="a"), [nan])


def test_a_tie_in_an_output():
    net = fed("c", {"c": 1.0})
    assert_derivatives(lambda: ks.response(net, [2.0], outputs=["A", "abs(c - 1)"]), [2, nan], "the output")


def test_the_adjoint_leaves_a_tie_to_the_forward_method():
    many = {f"k{i}": 1.0 for i in range(150)}
    net = fed(" + ".join(many) + " + abs(k149 - 1)", many)
    r = assert_derivatives(lambda: ks.response(net, [2.0]), [2, nan])
    assert r.stats.method == "adjoint" and list(r.stats.ties) == ["k149"]


def exchange(back):
    rates = {
        "out": ("A -> B", "piecewise(kf*A - kr*B, kf*A > kr*B, 0)"),
        "back": ("B -> A", f"piecewise({back}*(kr*B - kf*A), kr*B > kf*A, 0)"),
    }
    return network(rates, species={"A": 1.0, "B": 1.0}, parameters={"kf": 1.0, "kr": 1.0})


def test_a_state_that_rests_on_a_kink():
    moved = (1 - exp(-2)) / 2
    assert_derivatives(lambda: ks.response(exchange(1), [1.0], wrt=["kf", "A(0)"]), [moved, moved])
    assert_derivatives(lambda: ks.response(exchange(3), [1.0], wrt=["kf", "A(0)"]), [nan, nan])
    assert_derivatives(lambda: ks.control(exchange(1), [1.0], perturbation="additive"), [moved, -moved])
    assert ks.fundamental_matrix(exchange(1), [2.0], since=1).matrices == pytest.approx(exp(-2), rel=1e-5)
    with pytest.warns(ks.KinsensWarning, match="exactly at a switch"):
        assert np.isnan(ks.fundamental_matrix(exchange(3), [2.0], since=1).matrices).all()


@pytest.mark.parametrize("unit", [1e-15, 1.0, 1e15])
@pytest.mark.parametrize("rate", ["max(0, S)", "max(S, 0)", "abs(S)", "piecewise(S, S > 0, 0)"])
def test_a_species_at_zero_can_only_rise(rate, unit):
    species = {"S": 0.0, "P": unit}
    net = network({"J": ("S -> P", rate)}, species=species)
    assert_derivatives(lambda: ks.response(net, [1.0], wrt="S(0)"), [exp(-1), 1 - exp(-1)])
    assert_derivatives(lambda: ks.elasticities(net, [1.0], wrt="S"), [1])
    net = network({"J": ("S -> P", rate)}, species=species | {"S": "dose"}, parameters={"dose": 0.0})
    assert_derivatives(lambda: ks.response(net, [1.0]), [exp(-1), 1 - exp(-1)])
    net = network({"J": ("S -> P", f"{rate} + {unit} - P")}, species=species, boundary=["S"])
    assert_derivatives(lambda: ks.response(net, [1.0], wrt="S(0)"), [1 - exp(-1)])
    assert_derivatives(lambda: ks.steady_state(net).response(wrt="S(0)"), [1])


def test_a_parameter_at_zero_may_fall_and_a_jump_has_no_side():
    assert_derivatives(lambda: ks.response(fed("abs(a)", {"a": 0.0}), [1.0]), [nan])
    assert_derivatives(lambda: ks.response(fed("piecewise(1, A > 0, 0)", {}), [1.0], wrt="A(0)"), [nan])


@pytest.mark.parametrize("compare", [">", ">="])
def test_a_time_at_zero_can_only_rise(compare):
    switched = fed(f"piecewise(3, time {compare} on, 0)", {"on": 0.0})
    assert_derivatives(lambda: ks.response(switched, [1.0]), [-3])
    dosed = fed("-A", {"on": 0.0}, events={"E": {"when": f"time {compare} on", "set": {"A": "2"}}})
    assert_derivatives(lambda: ks.response(dosed, [1.0]), [2 * exp(-1)])
    late = fed(
        "-A", {"lag": 0.0}, events={"E": {"when": f"time {compare} 0", "delay": "lag", "set": {"A": "2"}}}
    )
    assert_derivatives(lambda: ks.response(late, [1.0]), [2 * exp(-1)])


@pytest.mark.parametrize("compares", [(">", ">"), (">=", ">"), (">", ">="), (">=", ">=")])
@pytest.mark.parametrize(("assigned", "expected"), [("2*A", [nan, nan]), ("A + 5", [-3, 0])])
def test_a_switch_that_coincides_with_an_event(compares, assigned, expected):
    events = {"E": {"when": f"time {compares[1]} b", "set": {"A": assigned}}}
    net = fed(f"piecewise(3, time {compares[0]} a, 0)", {"a": 1.0, "b": 1.0}, 1.0, events=events)
    assert_derivatives(lambda: ks.response(net, [2.0]), expected, "at t = 1")


def test_two_switches_that_coincide():
    both = fed("piecewise(1, time > a && time >= b, 0)", {"a": 1.0, "b": 1.0})
    assert_derivatives(lambda: ks.response(both, [2.0]), [nan, nan])
    each = fed("(time > a) + 2*(time >= b)", {"a": 1.0, "b": 1.0})
    assert_derivatives(lambda: ks.response(each, [2.0]), [-1, -2])


def test_an_output_at_an_event_is_after_it_but_one_at_a_switch_has_a_kink():
    events = {"E": {"when": "time >= b", "set": {"A": "A + 2"}}}
    net = fed("-A + piecewise(0, time > a, 0*c)", {"a": 1.0, "b": 1.0, "c": 1.0}, events=events)
    assert_derivatives(lambda: ks.response(net, [1.0, 2.0], wrt="b"), [2, 2 * exp(-1)])
    assert_derivatives(
        lambda: ks.response(net.with_values({"b": 0.0}), [0.0, 1.0], wrt="b"), [2, 2 * exp(-1)]
    )
    switched = fed("piecewise(3, time >= on, 0)", {"on": 1.0})
    assert_derivatives(lambda: ks.response(switched, [0.5, 1.0, 2.0]), [0, nan, -3])


def test_a_tie_on_a_cycle():
    net = network(
        {"x": ("-> X", "min(a, 1) - (b + 1)*X + X^2*Y"), "y": ("-> Y", "b*X - X^2*Y")},
        species={"X": 1.0, "Y": 1.0},
        parameters={"a": 1.0, "b": 3.0},
    )
    with pytest.warns(ks.KinsensWarning, match="by 'a' do not exist"):
        assert np.isnan(ks.limit_cycle(net).period_sensitivity).tolist() == [True, False]


def test_two_switches_at_the_start_of_which_one_moves():
    net = fed("piecewise(1, time > 0 && time > T && time <= T + 2, 0)", {"T": 0.0})
    assert_derivatives(lambda: ks.response(net, [1.0]), [-1])


def test_a_pulse_of_no_length_has_no_derivative_by_its_length():
    """From above it is a small difference of terms like 1 / D."""
    net = network(
        {"in": ("-> X", "piecewise(1/D, D > 0 && time > 1 && time <= 1 + D, 0)"), "out": ("X ->", "X")},
        species={"X": 0.0},
        parameters={"D": 0.0},
        events={"bolus": {"when": "time >= 1", "set": {"X": "X + piecewise(1, D <= 0, 0)"}}},
    )
    with pytest.warns(ks.KinsensWarning, match="do not exist"):
        assert np.isnan(ks.response(net, [2.0])["X", "D"])


@pytest.mark.parametrize(("length", "end"), [(1e-12, 1e8), (1e-14, 1e4), (1e-30, 1)])
def test_a_brief_pulse_at_the_start_of_a_long_run(length, end):
    net = fed("piecewise(1/D, time > 0 && time <= D, 0)", {"D": length})
    np.testing.assert_allclose(ks.simulate(net, [length / 2, end]).values[:, 0], [0.5, 1], rtol=1e-9)
