"""What cannot be computed is refused, with its cause, and in silence."""

import _thread
import math
import sys
import threading

import numpy as np
import pytest

import kinsens as ks
from oracles import binding_network, network


@pytest.fixture(autouse=True)
def nothing_is_printed(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def fed(rate, parameters=None, **more):
    return network({"J": ("-> A", rate)}, species={"A": 1.0}, parameters=parameters or {"k": 1.0}, **more)


def test_a_blow_up_gives_its_time_its_species_and_the_result_so_far():
    with pytest.raises(ks.IntegrationError, match=r"Stopped at t = .*'A'") as caught:
        ks.response(fed("k*A^2"), [0, 0.5, 0.9, 2])
    assert caught.value.time == pytest.approx(1, rel=1e-4)
    partial = caught.value.partial
    assert partial.times.tolist() == [0, 0.5, 0.9]
    assert partial["A"] == pytest.approx([1, 2, 10], rel=1e-5)
    assert partial["A", "k"] == pytest.approx([0, 2, 90], rel=1e-5)


@pytest.mark.parametrize(
    ("rate", "time", "message"),
    [
        ("-A/(A - 0.5)^3", 5 / 48 - np.log(2) / 8, "too small"),
        ("-1/(A + 1)", 2, "too small"),
        ("-(A - 0.5)/abs(A - 0.5)^1.5", 0.5**1.5 / 1.5, "keep failing|too small"),
    ],
)
def test_a_run_into_a_pole_ends_there_long_before_its_limit(rate, time, message):
    with pytest.raises(ks.IntegrationError, match=message) as caught:
        ks.simulate(fed(rate), [10], max_steps=20_000)
    assert caught.value.time == pytest.approx(time, rel=1e-4)


def growing_ring(species, k):
    """Each species is made at k times the next, so all are exp(k t), and the Jacobian is finite at any state."""
    return network(
        {f"J{i}": (f"-> A{i}", f"k*A{(i + 1) % species}") for i in range(species)},
        species={f"A{i}": 1.0 for i in range(species)},
        parameters={"k": k},
    )


@pytest.mark.parametrize("analysis", [ks.simulate, ks.response, ks.control])
@pytest.mark.parametrize("k", [1e-6, 1e-3, 1.0])
@pytest.mark.parametrize("species", [1, 3, 60])
def test_growth_past_the_largest_number_is_refused_where_it_overflows(species, k, analysis):
    with pytest.raises(ks.IntegrationError, match=r"'A\d+' grows until it overflows") as caught:
        analysis(growing_ring(species, k), [1 / k, 1000 / k])
    assert k * caught.value.time == pytest.approx(math.log(sys.float_info.max), rel=0.04)
    assert caught.value.partial["A0"] == pytest.approx([math.e], rel=1e-5)


@pytest.mark.parametrize("k", [1e-6, 1e-3, 1.0])
def test_a_steady_state_is_found_though_the_trajectory_overflows(k):
    with pytest.warns(ks.KinsensWarning, match="unstable"):
        found = ks.steady_state(growing_ring(3, k))
    assert found.values == pytest.approx([0, 0, 0], abs=1e-12)
    assert found.eigenvalues[0] == pytest.approx(k)
    assert not found.reached


@pytest.mark.parametrize("threads", [1, 3])
def test_a_partial_result_has_the_columns_of_every_tile(threads):
    parameters = {f"k{i}": 1 / 150 for i in range(150)}
    with pytest.raises(ks.IntegrationError) as caught:
        ks.response(fed(f"({' + '.join(parameters)})*A^2", parameters), [0.5, 2], threads=threads)
    assert caught.value.partial.coefficients == pytest.approx(np.full((1, 1, 150), 2.0), rel=1e-5)


def test_a_nan_names_the_formula_that_made_it():
    net = fed("k*outer", rules={"outer": "2*inner", "inner": "sqrt(3 - time)"})
    with pytest.raises(ks.IntegrationError, match=r"'J' is not a number.*'inner'.*3 - time") as caught:
        ks.simulate(net, [1, 5])
    assert caught.value.time == pytest.approx(3, rel=1e-3)
    assert caught.value.partial["A"] == pytest.approx([1 + 4 / 3 * (3**1.5 - 2**1.5)])


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        ("1/(k - 1)", "infinite.*k = 1"),
        ("ln(-A)", "not a number.*A = 1"),
        ("piecewise(1, time < 0.5)", "not a number"),
    ],
)
def test_a_rate_that_is_not_finite_is_shown_with_its_values(rate, message):
    with pytest.raises(ks.IntegrationError, match=f"'J' is {message}"):
        ks.response(fed(rate), 1)


def test_max_steps():
    with pytest.raises(ks.IntegrationError, match=r"20 steps.*Raise max_steps"):
        ks.simulate(ks.examples.oscillator(), 100, max_steps=20)


@pytest.mark.parametrize(
    ("net", "threads"),
    [
        (ks.examples.oscillator(), 1),
        (
            fed(f"cos(time)*({' + '.join(f'k{i}' for i in range(150))})", {f"k{i}": 1.0 for i in range(150)}),
            3,
        ),
        (
            network(
                {},
                species={},
                parameters={"n": 1.0},
                events={"E": {"when": "time > n", "set": {"n": "n + 1"}}},
            ),
            1,
        ),
    ],
    ids=["steps", "threads", "events"],
)
def test_ctrl_c_stops_a_run_that_would_take_hours(net, threads):
    timer = threading.Timer(0.1, _thread.interrupt_main)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            ks.response(net, 1e9, max_steps=10**15, threads=threads)
    finally:
        timer.cancel()  # a late interrupt would end the whole test run
    assert ks.simulate(fed("k"), 2)["A"] == pytest.approx([3])


def test_a_result_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(ks.ArgumentError, match=r"5,000,000 times x 210 outputs x 570 \w+, needs 4,788.0 GB"):
        ks.response(binding_network(20), np.linspace(0, 1, 5_000_000))


@pytest.mark.parametrize(
    "parts",
    [
        {"rules": {"a": "b", "b": "a + 1"}},
        {"rules": {"a": "a"}},
        {"rules": {"a": "J"}},
        {"parameters": {"a": "b", "b": "2*a"}},
        {"parameters": {"b": "a"}, "rules": {"a": "b"}},
        {"rules": {"a": "rateOf(A)"}},
        {"functions": {"f(x)": "f(x)"}, "rules": {"a": "f(1)"}},
    ],
)
def test_a_formula_that_depends_on_itself(parts):
    with pytest.raises(ks.ModelError, match=r"itself|cycle|circ"):
        ks.simulate(fed("a", **parts), 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"net": "model.xml"}, "must be a Network"),
        ({"times": []}, "one time or more"),
        ({"times": [[0, 1]]}, "shape"),
        ({"times": "soon"}, "must be numbers"),
        ({"times": [0, math.nan, 2]}, "finite"),
        ({"times": [0, math.inf, math.inf]}, "finite"),
        ({"times": [-1, 1]}, "starts at 0"),
        ({"times": [2, 1]}, "must not decrease"),
        ({"wrt": "rate_"}, "Did you mean 'rate'"),
        ({"wrt": "A"}, r"write 'A\(0\)'"),
        ({"wrt": "J"}, "is a reaction"),
        ({"wrt": "twice"}, "assignment rule"),
        ({"wrt": ["rate", "rate"]}, "twice"),
        ({"wrt": "z*"}, "matches"),
        ({"wrt": [0]}, "takes names"),
        ({"outputs": "twise"}, "Did you mean 'twice'"),
        ({"outputs": "A +"}, r"A \+"),
        ({"outputs": "amount(rate)"}, "takes a species"),
        ({"rtol": 0}, "rtol"),
        ({"rtol": 1e-20}, "rtol"),
        ({"atol": -1}, "atol"),
        ({"atol": math.nan}, "atol"),
        ({"threads": 0}, "threads"),
        ({"max_steps": 1.5}, "max_steps"),
        ({"linear_solver": "klu"}, "linear_solver"),
    ],
)
def test_a_bad_argument(arguments, message):
    net = fed("rate", {"rate": 1.0}, rules={"twice": "2*A"})
    with pytest.raises(ks.ArgumentError, match=message):
        ks.response(**{"net": net, "times": [0, 1]} | arguments)


@pytest.mark.parametrize("values", [{"k": "2"}, {"k": math.nan}, {"kk": 1}, {"A": 1}, {3: 1}, [("k", 1)]])
def test_a_bad_value(values):
    with pytest.raises(ks.ArgumentError):
        fed("k").with_values(values)
