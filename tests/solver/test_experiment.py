"""The core's experiment: directions, periods and equilibration, and the record of a run."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from kinsens import _core
from kinsens._analyses.response.response import respond
from kinsens._compiler.lowering import sparse_rows
from kinsens._engine.directions import Directions, along_names
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import Options
from oracles import network

TIMES = np.array([0.0, 0.5, 1.0, 1.5, 3.0])


def decay(**more):
    return network(
        {"loss": ("A ->", "k * A * cell")},
        species={"A": 3.0},
        parameters={"k": 0.5, "later": 2.0, "dose": 1.5},
        compartments={"cell": (2.0, ["A"])},
        **more,
    )


@pytest.mark.parametrize("method", ["forward", "adjoint"])
@pytest.mark.parametrize("start", ["initial", "steady_state"])
@pytest.mark.parametrize("seed", range(3))
def test_a_direction_gives_the_weighted_sum_of_its_parts(method, start, seed):
    net, weights = ks.examples.pathway(), np.random.default_rng(seed).normal(size=(2, 5))
    slots = [net._compiled.layout.slots[name] for name in net.parameters]
    inputs = sparse_rows([dict(zip(slots, row[:4], strict=True)) for row in weights], len(net._inputs))
    states = sparse_rows([{1: row[4]} for row in weights], 2)
    tied = Experiment(net, TIMES, None, Directions(("a", "b"), inputs, states), start)
    by_parameters = ks.response(net, TIMES, start=start).coefficients
    by_state = ks.response(net, TIMES, wrt="S2(0)").coefficients  # the network is linear
    expected = np.concatenate([by_parameters, by_state], axis=2) @ weights.T
    assert_allclose(respond(tied, Options(), method).coefficients, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("method", ["forward", "adjoint"])
def test_a_period_changes_values_and_carries_their_derivatives(method):
    net = decay()
    experiment = Experiment(net, TIMES, None, along_names(net, None))
    net._compiled.add_period(experiment.core, 1.0, {"k": "later", "A": ("plus", "A", "dose")})
    r = respond(experiment, Options(), method)
    since, before = np.maximum(TIMES - 1, 0), 3 * np.exp(-0.5 * np.minimum(TIMES, 1))
    fade, dosed = np.exp(-2 * since), TIMES >= 1
    assert_allclose(r["A"], (before + 1.5 * dosed) * fade, rtol=1e-6)
    assert_allclose(r["A", "k"], -np.minimum(TIMES, 1) * before * fade, rtol=1e-6)
    assert_allclose(r["A", "later"], -since * r["A"], rtol=1e-6)
    assert_allclose(r["A", "dose"], dosed * fade, rtol=1e-6)


@pytest.mark.parametrize("start", [0.0, 1.0])
def test_a_period_can_trigger_an_event(start):
    net = decay(events={"cap": {"when": "A > 5", "set": {"A": "dose"}}})
    experiment = Experiment(net, [start, start + 2], None, along_names(net, "dose"))
    net._compiled.add_period(experiment.core, start, {"A": 10.0})
    r = respond(experiment, Options())
    assert_allclose(r["A"], [1.5, 1.5 / np.e], rtol=1e-6)
    assert_allclose(r["A", "dose"], [1, 1 / np.e], rtol=1e-6)


def test_the_run_that_measures_the_global_error_follows_the_periods():
    net = network(
        {}, species={"x": 1.0, "y": 0.0}, parameters={"w": 1.0}, rate_rules={"x": "-w * y", "y": "w * x"}
    )
    experiment = Experiment(net, [600.0], "x", along_names(net, "x(0)"))
    net._compiled.add_period(experiment.core, 100.0, {"w": 2.0})
    r = respond(experiment, Options())
    assert r.stats.steps > 4000  # which makes it suspect
    assert_allclose([r["x"], r["x", "x(0)"]], np.cos(1100), atol=1e-4)


def test_each_sample_of_a_sweep_has_its_own_equilibration():
    net, changes, rates = ks.examples.pathway(), {"v0": 8.0}, np.array([[1.0], [2.0], [5.0]])
    experiment = Experiment(net, TIMES, None, along_names(net, None), "steady_state", changes)
    arrays = {
        "status": np.zeros(3, np.int8),
        "values": np.empty((3, len(TIMES), 2)),
        "coefficients": np.empty((3, len(TIMES), 2, 4)),
    }
    slot = net._compiled.layout.slots["k2"]
    _core.sweep(
        experiment.core, None, Options().settings(), [slot], rates, np.arange(3), arrays, pytest.fail, int
    )
    assert_allclose(arrays["values"][:, 0, 1], 4 / rates[:, 0], rtol=1e-12)
    for [rate], coefficients in zip(rates, arrays["coefficients"], strict=True):
        single = ks.response(net.with_values({"k2": rate}), TIMES, start="steady_state", changes=changes)
        assert_array_equal(coefficients, single.coefficients)


def test_the_record_of_a_run_has_its_columns_and_its_jumps(testing):
    net = decay(events={"bolus": {"when": "time >= 1", "set": {"A": "A + dose"}}})
    times = np.array([0.3, 1.0, 1.7, 2.0, 2.9])
    experiment = Experiment(net, times, None, along_names(net, "dose"))
    net._compiled.add_period(experiment.core, 2.0, {"k": 0.0})
    numbers, segments = testing.read_record(experiment.core, Options().settings())
    amounts, by_dose = np.reshape(numbers, (5, 2)).T
    held = np.minimum(times, 2)
    expected = 2 * (times > 1) * np.exp(-0.5 * (held - 1))  # at a jump, from before it
    assert_allclose(by_dose, expected, rtol=1e-6)
    assert_allclose(amounts, 6 * np.exp(-0.5 * held) + 1.5 * expected, rtol=1e-6)
    starts, parameters = zip(*segments, strict=True)
    assert starts == pytest.approx((0, 1, 1, 2))  # the trigger is on its threshold for one instant
    assert [values[net._compiled.layout.slots["k"]] for values in parameters] == [0.5, 0.5, 0.5, 0]


@pytest.mark.parametrize(
    ("rate", "options", "cause"),
    [
        ("sin(X)", {"max_steps": 2}, "step limit"),
        ("X^2", {}, "step size"),
        ("sqrt(0.5 - time)", {}, "not finite"),
        ("1", {"start": "steady_state"}, "equilibration"),
    ],
)
def test_a_failure_has_its_cause(rate, options, cause):
    with pytest.raises(ks.IntegrationError) as failure:
        ks.simulate(network({"grow": ("-> X", rate)}, species={"X": 1.0}), [0, 2], **options)
    assert failure.value.cause == cause
    assert (failure.value.partial is None) == (cause == "equilibration")
    assert str(failure.value).isprintable()
