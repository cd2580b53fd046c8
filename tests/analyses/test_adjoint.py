import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import kinsens as ks

DECAY = ks.Network.from_reactions(
    {"J": ("A ->", "k * A")}, species={"A": "2 * dose"}, parameters={"k": 0.7, "dose": 1.5}
)


def assert_same_both_ways(analysis, net, times, **options):
    forward = analysis(net, times, method="forward", rtol=1e-10, **options)
    adjoint = analysis(net, times, method="adjoint", **options)
    assert (forward.stats.method, adjoint.stats.method) == ("forward", "adjoint")
    assert_allclose(adjoint.values, forward.values, rtol=1e-5, atol=1e-7 * abs(forward.values).max())
    want, got = (r.coefficients * (r.nominal if r.kind == "response" else 1) for r in (forward, adjoint))
    assert (abs(got - want) <= 1e-5 * abs(want).max((0, 2), keepdims=True)).all()


def chain(length, seed):
    rng = np.random.default_rng(seed)
    reactions = {}
    for i in range(length):
        other = rng.integers(length + 1)
        reactions[f"f{i}"] = (f"X{i} -> X{i + 1}", f"kf{i} * X{i} * (0.5 + X{other})")
        reactions[f"b{i}"] = (f"X{i + 1} -> X{i}", f"kb{i} * X{i + 1} / (1 + X{i + 1})")
    return ks.Network.from_reactions(
        reactions,
        species={f"X{i}": rng.uniform(0.1, 2) for i in range(length + 1)},
        parameters={f"k{name}": 10 ** rng.uniform(-1, 2) for name in reactions},
    )


def test_decay_has_its_closed_form_through_an_initial_assignment():
    t = np.array([0.0, 0.5, 3.0])
    r = ks.response(DECAY, t, wrt=["k", "dose", "A(0)"], outputs=["A", "J"], method="adjoint")
    left = np.exp(-0.7 * t)
    assert_allclose(r.coefficients[:, 0].T, [-3 * t * left, 2 * left, left], rtol=1e-6)
    assert_allclose(r["J", "k"], 3 * left * (1 - 0.7 * t), rtol=1e-6)


@pytest.mark.parametrize("method", ["forward", "adjoint"])
def test_an_integral_over_time_is_an_output(method):
    r = ks.response(DECAY.with_integrals({"AUC": "A"}), [2.0], wrt=["k"], outputs="AUC", method=method)
    area = 3 * (1 - np.exp(-1.4)) / 0.7
    assert_allclose(r["AUC"], area, rtol=1e-6)
    assert_allclose(r["AUC", "k"], (6 * np.exp(-1.4) - area) / 0.7, rtol=1e-6)


@pytest.mark.parametrize(("length", "seed"), [(5, 0), (20, 1), (70, 2)])
def test_random_networks_agree_with_the_forward_method(length, seed):
    net = chain(length, seed)
    outputs = [*net.species[:18], "X1 / X2"]
    assert_same_both_ways(ks.response, net, [0.3, 4.0], wrt=[*net.parameters, "X*(0)"], outputs=outputs)
    for perturbation in ("relative", "additive"):
        assert_same_both_ways(ks.control, net, [4.0], perturbation=perturbation, outputs=["X3", "f2"])


def test_it_passes_switches_at_fixed_times():
    assert_same_both_ways(
        ks.response, ks.examples.phototransduction(), [150, 200, 500], wrt="k*", outputs="J"
    )


def test_it_sees_a_brief_input_that_the_adjoint_variable_rests_through():
    net = ks.Network.from_reactions(
        {"J": ("A ->", "k * A * exp(-((time - 50) / 0.01)^2)")}, species={"A": 1.0}, parameters={"k": 40.0}
    )
    r = ks.response(net, [1000.0], wrt=["k", "A(0)"], method="adjoint")
    area = 0.01 * np.sqrt(np.pi)
    assert_allclose(r.coefficients[0, 0], np.exp(-40 * area) * np.array([-area, 1]), rtol=1e-5)


def test_the_cheaper_direction_is_chosen_and_threads_change_nothing():
    net = chain(150, 3)
    one, two = (ks.control(net, [0.5, 1.0], outputs="X1", threads=threads) for threads in (1, 2))
    assert one.stats.method == "adjoint"
    assert (one.coefficients == two.coefficients).all()
    assert ks.control(net, np.linspace(0, 0.1, 11), outputs="X1*").stats.method == "forward"


def hybrid(seed):
    """Switches that the state and a parameter move, and events with delays, cascades and memory."""
    rng = np.random.default_rng(seed)
    values = {"k": 1.0, "low": 0.5, "late": 2.0, "lag": 0.3, "dose": 1.0, "gain": 1.0, "v": 0.4}
    return ks.Network.from_reactions(
        {
            "out": ("A -> B", "gain*k*A"),
            "drain": ("B ->", "piecewise(k*B/4, B > low, 3*B, time > late, B)"),
            "in": ("-> A", "v/10"),
        },
        species={"A": "1 + dose", "B": 0.1},
        parameters={name: value * rng.lognormal(0, 0.2) for name, value in values.items()},
        events={
            "refill": {"when": "A < low", "delay": "lag*(1 + B)", "set": {"A": "A + dose*B + time/9"}},
            "adapt": {"when": "A > 1.2*low", "set": {"gain": "gain*(1 + B/20)"}, "initial_value": True},
            "pulse": {"when": "time >= late + 1", "delay": "lag", "set": {"B": "B + gain*A"}},
        },
    )


@pytest.mark.parametrize("seed", range(8))
def test_it_passes_events_and_moving_switches(seed):
    net, times = hybrid(seed), [0, 0.4, 2.9, 5, 8]
    assert ks.simulate(net, times).stats.events > 4
    assert_same_both_ways(ks.response, net, times, wrt=["*", "*(0)"], outputs=["A", "B", "gain", "out"])
    assert_same_both_ways(ks.control, net, times, perturbation=("relative", "additive")[seed % 2])


def test_an_event_that_the_state_triggers_has_its_closed_form():
    """A falls to `low` at T = ln(3 / low) / k, and starts again from 2."""
    net = ks.Network.from_reactions(
        {"J": ("A ->", "k*A")},
        species={"A": 3.0},
        parameters={"k": 0.7, "low": 0.5},
        events={"e": {"when": "A < low", "set": {"A": "2"}}},
    )
    r, value = ks.response(net, [3.0], method="adjoint"), 2 * 3 / 0.5 * np.exp(-2.1)
    assert_allclose(r.coefficients[0, 0], [-3 * value, -value / 0.5], rtol=1e-6)
    pushes = np.linspace(0, 3, 7)
    amounts = np.where(pushes < np.log(6) / 0.7, 3, 12) * np.exp(-0.7 * pushes)
    assert_allclose(ks.control_kernel(net, pushes, outputs="A")["A", "J"], -value / amounts, rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_kernel_integrates_to_the_control_coefficient_through_events(seed):
    net, times = hybrid(seed), np.linspace(0, 5, 40001)
    kernel = ks.control_kernel(net, times, outputs=["A", "B"], perturbation="relative").coefficients
    whole = ks.control(net, [5.0], outputs=["A", "B"], method="forward").coefficients[0]
    assert_allclose((kernel[1:] + kernel[:-1]).sum(0) * times[1] / 2, whole, atol=1e-3 * abs(whole).max())


def test_a_kernel_is_refused_at_a_tie():
    net = ks.Network.from_reactions({"J": ("A ->", "abs(A - 1)")}, species={"A": 1.0})
    with pytest.raises(ks.IntegrationError, match=r"no kernel.*exactly at a switch"):
        ks.control_kernel(net, [0, 1], outputs="A")


@pytest.mark.parametrize("seed", range(3))
def test_it_starts_from_rest_and_ends_there(seed):
    net = chain(6, seed)
    rest = {"start": "steady_state", "changes": {"kf0": 3.0, "X2(0)": 1.0}}
    assert_same_both_ways(
        ks.response, net, [0, 0.3, np.inf], wrt=["k*", "X*(0)"], outputs=["X1", "X5"], **rest
    )


def test_it_resolves_the_derivatives_of_a_state_that_rests():
    net = ks.Network.from_reactions(
        {"J": ("-> A", "v - k*A")}, species={"A": 1.0}, parameters={"v": 2.0, "k": 2.0}
    )
    t = np.array([0.01, 1, 100])
    assert_allclose(ks.response(net, t, method="adjoint")["A", "v"], -np.expm1(-2 * t) / 2, rtol=1e-5)


def test_it_keeps_the_digits_of_an_output_that_is_tiny():
    r = ks.response(DECAY, [600.0], wrt="k", method="adjoint", atol=1e-300)
    assert_allclose(r["A", "k"], -1800 * np.exp(-420), rtol=1e-3)


@pytest.mark.parametrize("method", ["forward", "adjoint"])
@pytest.mark.parametrize("shape", [(), (40,), (40, 2)])
def test_a_weighted_sum_over_the_times(method, shape):
    t, weights = np.linspace(0, 4, 40), np.random.default_rng(0).normal(size=shape)
    r = ks.response(DECAY, t, wrt="k", outputs=["A", "J"], weights=weights, method=method)
    left, each = 3 * np.exp(-0.7 * t), np.broadcast_to(weights.T, (2, 40))
    assert (r.outputs, r.times.tolist()) == (("sum(A)", "sum(J)"), [4])
    assert_allclose(r.values[0], (each * [left, 0.7 * left]).sum(axis=1), atol=1e-5)
    assert_allclose(
        r.coefficients[0, :, 0], (each * [-t * left, left * (1 - 0.7 * t)]).sum(axis=1), atol=1e-5
    )


def test_a_sum_takes_one_backward_pass():
    net, t = chain(80, 0), np.linspace(0, 2, 201)
    one, summed = ks.control(net, t[-1:], outputs="X1"), ks.control(net, t, outputs="X1", weights=1)
    assert (summed.stats.method, summed.stats.tiles, summed.stats.steps) == ("adjoint", 1, one.stats.steps)


@pytest.mark.parametrize(
    ("times", "weights"), [([1, 2], [1]), ([1, 2], [1, np.nan]), ([1, np.inf], 1), ([1], "x")]
)
def test_bad_weights(times, weights):
    with pytest.raises(ks.ArgumentError, match="weights"):
        ks.response(DECAY, times, weights=weights)


def test_it_is_refused_for_a_peak():
    with pytest.raises(ks.UnsupportedError, match="peak"):
        ks.response(DECAY, [3.0], outputs="peak(A)", method="adjoint")


def test_the_kernel_of_a_linear_pathway_is_its_matrix_exponential():
    times = np.linspace(0, 1.5, 7)
    r = ks.control_kernel(ks.examples.pathway(), times, outputs="S2", at=2.0)
    jacobian, stoichiometry = np.array([[-3, 0.5], [3, -2.5]]), np.array([[1, -1, 0], [0, 1, -1]])
    assert_allclose(
        r.coefficients[:, 0], [expm(jacobian * (2 - t))[1] @ stoichiometry for t in times], atol=1e-6
    )
    assert_allclose(r.scaled().coefficients, r.coefficients * 4 / 2, rtol=1e-6)
    assert r.plot("heatmap").figure.axes


def test_the_kernel_integrates_to_the_control_coefficient():
    net, times = ks.examples.oscillator(), np.linspace(0, 2, 4001)
    kernel = ks.control_kernel(net, times, outputs="S1", perturbation="relative").coefficients
    whole = ks.control(net, [2.0], outputs="S1").coefficients[0]
    assert_allclose((kernel[1:] + kernel[:-1]).sum(0) * times[1] / 2, whole, atol=1e-4 * abs(whole).max())


def test_bad_arguments_are_named():
    with pytest.raises(ks.ArgumentError, match="method"):
        ks.response(DECAY, [1.0], method="backward")
    with pytest.raises(ks.ArgumentError, match="comes after"):
        ks.control_kernel(DECAY, [0, 2], outputs="A", at=1)
