"""Scaled coefficients are right or NaN, and what rounding alone spoils is refused."""

import numpy as np
import pytest
from numpy import exp
from numpy.testing import assert_allclose

import kinsens as ks
from oracles import network


def assert_right_or_nan(found, expected, finite, rtol=1e-3):
    """The first `finite` entries must be numbers."""
    known = np.isfinite(found)
    assert known[:finite].all()
    assert_allclose(found[known], np.broadcast_to(expected, found.shape)[known], rtol=rtol, atol=rtol)
    return known


@pytest.mark.parametrize("options", [{}, {"method": "adjoint"}, {"atol": 1e-13}, {"rtol": 1e-11}])
@pytest.mark.parametrize("unit", [1e-20, 1.0, 1e12])
def test_decay(unit, options):
    options = {key: value * unit if key == "atol" else value for key, value in options.items()}
    net = network({"loss": ("X ->", "k*X")}, species={"X": unit}, parameters={"k": 1.0})
    times = np.arange(1.0, 80)
    r = ks.response(net, times, **options)
    assert not assert_right_or_nan(r.scaled()["X", "k"], -times, 20, 3e-3 if "atol" in options else 1e-3)[-1]
    assert (abs(r["X"] - unit * exp(-times)) < r.resolution[:, 0]).all()


def test_a_net_rate_that_cancels():
    net = network(
        {"J": ("A <-> B", "kf*A - kr*B")}, species={"A": 1.0, "B": 0.0}, parameters={"kf": 0.3, "kr": 0.7}
    )
    times = np.arange(1.0, 50)
    assert_right_or_nan(ks.response(net, times, outputs="J").scaled()["J", "kr"], -0.7 * times, 10)
    assert_right_or_nan(ks.control(net, times, outputs="J").scaled()["J", "J"], 1 - times, 10)
    forward = 0.3 * (0.7 + 0.3 * exp(-times))
    elasticity = ks.elasticities(net, times).scaled()["J", "A"]
    assert not assert_right_or_nan(elasticity, forward / (0.3 * exp(-times)), 10)[-1]
    swept = ks.sweep(net, times, {"kf": [0.3]}, analysis="response", outputs="J").scaled()
    assert not assert_right_or_nan(swept["J", "kr"][0], -0.7 * times, 10)[-1]


def test_a_flux_and_a_species_that_are_zero_at_rest():
    net = network(
        {
            "charge": ("ADP -> ATP", "2.7*ADP/(0.2 + ADP)"),
            "kinase": ("2 ADP <-> ATP + AMP", "133*(ADP^2 - ATP*AMP/0.45)"),
            "use": ("ATP -> ADP", "0.9*ATP"),
            "leak": ("-> E", "133*(ADP^2 - ATP*AMP/0.45) - E"),
        },
        species={"ATP": 2.1, "ADP": 0.7, "AMP": 0.3, "E": -1.0},
    )
    s = ks.steady_state(net)
    control = s.control(outputs=["kinase", "E", "use"]).scaled().coefficients
    assert np.isnan(control[:2]).all()
    assert control[2].sum() == pytest.approx(1, rel=1e-9)
    assert np.isnan(s.elasticities(reactions="kinase").scaled().coefficients).all()
    assert np.isnan(s.relaxation([1.0], outputs="kinase").scaled().coefficients).all()
    assert abs(s["E"]) <= s.resolution[-1] < 1e-8


def test_what_dies_out_or_stays_put_on_a_cycle():
    net = network(
        {"a": ("-> X", "1 - (b + 1)*X + X^2*Y"), "b1": ("-> Y", "b*X - X^2*Y"), "c": ("Z ->", "0.1*X*Z")},
        species={"X": 1.0, "Y": 1.0, "Z": 1.0},
        parameters={"b": 3.0},
    )
    cycle = ks.limit_cycle(net, outputs=["X", "Z", "(X + Y) - X - Y + b"]).scaled()
    assert np.isfinite(cycle.coefficients[:, [0, 2]]).all()
    assert np.isnan(cycle.coefficients[:, 1]).all()
    assert np.isnan(cycle.amplitude_sensitivity[:, 0]).tolist() == [False, True, True]


def fast_exchange(speed, inflow=0.0):
    return network(
        {"in": ("-> A", f"{inflow}"), "swap": ("A <-> B", "k*(A - B/q)"), "lose": ("B ->", "d*B")},
        species={"A": 1.0, "B": 0.0},
        parameters={"k": speed, "q": 3.0, "d": 1e-4},
    )


@pytest.mark.parametrize("method", ["forward", "adjoint"])
def test_a_fast_exchange_is_right_until_rounding_forbids_it(method):
    """B = f exp(-f d t), where f = q / (1 + q)."""
    r = ks.response(fast_exchange(1e8), [1e4], outputs="B", method=method).scaled()
    assert_allclose(r.coefficients[0, 0], [0, 1 / 16, -0.75], atol=2e-5)
    for speed in (1e10, 1e12, 1e14):
        with pytest.raises(ks.IntegrationError, match="rounding spoils the derivatives"):
            ks.response(fast_exchange(speed), [1e4], outputs="B", method=method)
    assert ks.simulate(fast_exchange(1e14), [1e4])["B"] == pytest.approx(0.75 * exp(-0.75), rel=1e-6)


def test_a_fast_exchange_at_rest_keeps_the_slow_reaction():
    r = ks.steady_state(fast_exchange(1e10, inflow=1.0)).response(outputs="B").scaled()
    assert_allclose(r.coefficients[0], [0, 0, -1], atol=1e-5)


def test_totals_hold_through_a_very_long_run():
    net = network(
        {"bind": ("A + B <-> C", "on*A*B - 700*C"), "turn": ("C <-> D", "310*C - 0.37*D")},
        species={"A": 1.0, "B": 2.0, "C": 0.0, "D": 0.0},
        parameters={"on": 1300.0},
    )
    late, rest = (
        ks.response(net, [1e11], wrt=["on", "A(0)"]),
        ks.steady_state(net).response(wrt=["on", "A(0)"]),
    )
    assert_allclose(late.values[0], rest.values, rtol=1e-7)
    assert_allclose(late.coefficients[0], rest.coefficients, rtol=1e-6)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_resolution_is_that_of_the_coarsest_tile(threads):
    """The columns of the first tile take shorter steps than those of the second, which move nothing."""
    parameters = {"k": 1.0, "w": 0.0} | {f"p{i}": 1.0 for i in range(126)}
    reactions = {"J": ("A ->", "k*A"), "K": ("-> B", "w*sin(20*time)")}
    net = ks.Network.from_reactions(reactions, species={"A": 1.0, "B": 1.0}, parameters=parameters)
    names, times = list(parameters), np.linspace(0, 40, 9)
    first, second = (ks.response(net, times, wrt=part).resolution for part in (names[:64], names[64:]))
    assert (second > first).any()
    whole = ks.response(net, times, threads=threads, method="forward")
    swept = ks.sweep(net, times, {"k": [1.0]}, analysis="response", wrt=names)
    assert np.array_equal(whole.resolution, np.maximum(first, second))
    assert np.array_equal(swept.resolution[0], whole.resolution)
