"""The two reduced models, against closed forms, the full model and IDA."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from oracles import binding_network
from stiff_networks import davis_skodje, michaelis_menten

TIMES = np.linspace(0, 6, 31)


def test_the_error_falls_as_the_gap_widens():
    runs = [
        ks.simulate_reduced(michaelis_menten(speed), TIMES, max_error=np.inf) for speed in (10, 100, 10_000)
    ]
    errors = [run.error.max() for run in runs]
    assert errors[0] > 5 * errors[1] > 25 * errors[2] > 0
    assert errors[2] < 2e-5
    for run in runs:
        assert (run.rank, run.n_slow[0], run.fallback_times.size) == (2, 2, 0)
        assert_array_equal(run.n_slow[2:], 1)
        assert_allclose(run["S"] + run["C"] + run["P"], 1, rtol=1e-10)


def brusselator():
    reactions = {
        "in": ("-> X", "1"),
        "xy": ("X -> Y", "3*X"),
        "yx": ("Y -> X", "X^2*Y"),
        "out": ("X ->", "X"),
    }
    return ks.Network.from_reactions(reactions, species={"X": 1.0, "Y": 1.0})


@pytest.mark.parametrize("max_error", [None, 1e-4])
@pytest.mark.parametrize(
    "net", [brusselator(), michaelis_menten(3), *(binding_network(5, seed) for seed in range(3))]
)
def test_the_demands_are_tightened_until_the_error_is_met(net, max_error):
    times = np.linspace(0, 50, 101)
    run, full = ks.simulate_reduced(net, times, max_error=max_error), ks.simulate(net, times)
    errors = abs(run.values - full.values).max(axis=0) / abs(full.values).max(axis=0)
    assert errors.max() <= (max_error or 0.01) == run.stats.max_error
    assert_allclose(run.error, errors, atol=1e-7)
    assert run.n_slow.min() < run.rank or max_error


def test_a_given_demand_is_kept_whatever_the_error():
    run = ks.simulate_reduced(brusselator(), np.linspace(0, 50, 101), max_distance=0.05, max_error=0.01)
    assert run.stats.max_distance < 0.05
    with warnings.catch_warnings(action="ignore"):
        run = ks.simulate_reduced(brusselator(), np.linspace(0, 50, 101), max_distance=0.05)
    assert (run.stats.max_distance, run.stats.rounds, run.stats.max_error) == (0.05, 1, None)
    assert run.error.max() > 0.1


def test_a_model_that_is_too_large_to_split_says_so():
    chain = {f"R{i}": (f"S{i} -> S{i + 1}", f"S{i}") for i in range(600)}
    net = ks.Network.from_reactions(chain, species={f"S{i}": 1.0 for i in range(601)})
    with pytest.warns(ks.KinsensWarning, match="Nothing was reduced.*kinsens.reduce"):
        run = ks.simulate_reduced(net, [0, 1])
    assert_array_equal(run.n_slow, 600)
    assert_array_equal(run.values, ks.simulate(net, [0, 1]).values)


def test_long_work_shows_its_progress(capsys):
    with warnings.catch_warnings(action="ignore"):
        ks.simulate_reduced(brusselator(), np.linspace(0, 3000, 11), drift=1e-6, progress=True)
    assert "Round 1" in capsys.readouterr().err


def test_a_smaller_drift_renews_the_split_more_often_and_errs_less():
    coarse, fine = (ks.simulate_reduced(michaelis_menten(1000), TIMES, drift=drift) for drift in (1e-4, 1e-6))
    assert fine.stats.splits > 5 * coarse.stats.splits
    assert fine.error.max() < coarse.error.max() / 3


def test_the_error_is_against_the_full_model():
    net = michaelis_menten(10)
    run, full = ks.simulate_reduced(net, TIMES, outputs=["P", "catalysis"]), ks.simulate(net, TIMES)
    assert_allclose(run.full_values, np.c_[full["P"], full["C"]], atol=1e-8)
    assert_allclose(run.error[0], abs(run["P"] - full["P"]).max() / full["P"].max(), rtol=1e-3)


def test_davis_skodje_follows_its_analytic_ildm():
    g = 10.0
    run = ks.simulate_reduced(davis_skodje(g), TIMES, tolerance=1e-6, drift=1e-6, rtol=1e-9)
    y1 = 4 * np.exp(-TIMES)
    assert_array_equal(run.n_slow, 1)
    assert_allclose(run["y1"], y1, rtol=1e-5)
    assert_allclose(run["y2"], y1 / (1 + y1) + 2 * y1**2 / (g * (g - 1) * (1 + y1) ** 3), rtol=2e-4)


def test_the_network_reduction_is_the_dae_that_ida_solves():
    ida = pytest.importorskip("sksundae.ida")
    net = ks.Network.from_reactions(
        {
            "feed": ("-> S", "1 + sin(time)"),
            "binding": ("E + S <-> C", "40*E*S - 20*C"),
            "catalysis": ("C -> E + X", "30*C"),
            "export": ("2 X -> P", "200*X^2"),
        },
        species={"S": 1.0, "C": 0.0, "X": 0.05, "P": 0.0, "E": 0.05},
        compartments={"cell": (2.0, ["S", "C", "X", "E"]), "medium": (5.0, ["P"])},
    )

    def residuals(t, y, slopes, out):
        s, c, x, _ = y
        binding = 40 * (0.05 - c) * s - 20 * c
        out[:] = (
            2 * slopes[0] - 1 - np.sin(t) + binding,
            binding - 30 * c,
            30 * c - 400 * x**2,
            5 * slopes[3] - 200 * x**2,
        )

    c = 2 / 90
    solver = ida.IDA(residuals, algebraic_idx=[1, 2], calc_initcond="yp0", rtol=1e-10, atol=1e-12)
    expected = solver.solve(TIMES, np.array([1, c, np.sqrt(30 * c / 400), 0]), np.zeros(4))
    run = ks.simulate_reduced(net, TIMES, fast_species=["C", "X"])
    assert (run.method, run.fast_species, set(run.n_slow)) == ("species", ("C", "X"), {2})
    assert_allclose(run.values[:, :4], expected.y, rtol=1e-6, atol=1e-9)


def test_the_chosen_fast_species_give_the_michaelis_menten_law():
    run = ks.simulate_reduced(michaelis_menten(enzyme=0.01), 20 * TIMES, method="species")
    assert run.fast_species == ("C",)
    assert_array_equal(run.n_slow, [2] + [1] * 30)
    assert_allclose(run["C"][1:], 0.01 * run["S"][1:] / (0.51 + run["S"][1:]), rtol=1e-10)
    assert 1e-4 < run.error.max() < 0.02


@pytest.mark.parametrize("method", ["modes", "species"])
def test_an_event_on_a_fast_species_fires_and_brings_back_the_fast_mode(method):
    events = {"refill": {"when": "C < 0.003", "set": {"S": "S + 1"}, "initial_value": True}}
    times = np.linspace(0, 400, 201)
    run = ks.simulate_reduced(michaelis_menten(enzyme=0.01, events=events), times, method=method, outputs="P")
    assert run["P"][-1] > 2
    assert run.error[0] < (1e-3 if method == "modes" else 2e-2)
    assert np.mean(run.n_slow == 1) > 0.9


def test_a_short_pulse_is_not_missed():
    net = ks.Network.from_reactions(
        {"dose": ("-> A", "piecewise(1000, time > 3 && time < 3.001, 0)"), "J": ("A <-> B", "500*(A - B)")},
        species={"A": 1.0, "B": 1.0},
    )
    run = ks.simulate_reduced(net, [1, 5])
    assert_allclose(run.values, [[1, 1], [1.5, 1.5]], rtol=1e-6)
    assert_array_equal(run.n_slow, 1)


def test_a_fold_of_the_manifold_falls_back_and_says_so():
    """Van der Pol's relaxation oscillator jumps where its fast variable loses its stable branch."""
    net = ks.Network.from_reactions(
        {}, species={}, parameters={"x": 2.0, "y": 2 / 3}, rate_rules={"x": "1000*(y - x^3/3 + x)", "y": "-x"}
    )
    with pytest.warns(ks.KinsensWarning, match="fell back"):
        run = ks.simulate_reduced(net, [0.4, 1.2], fast_species="x")
    assert_allclose(run.fallback_times[0], 1.5 - np.log(2), rtol=1e-3)
    assert_array_equal(run.n_slow, 1)
    assert_allclose(run["x"], run.full_values[:, 0], rtol=0.02)


@pytest.mark.parametrize("rtol", [1e-8, 1e-4])
def test_a_rejected_step_does_not_move_the_solution_to_another_branch(rtol):
    """x = y + 2 pi n is stable for every n, and long steps meet the sudden rise of y."""
    rules = {"x": "-30*sin(x - y)", "y": "piecewise(0, time < 1, 10)"}
    net = ks.Network.from_reactions({}, species={}, parameters={"x": 0.0, "y": 0.0}, rate_rules=rules)
    times = np.linspace(0, 3, 16)
    run = ks.simulate_reduced(net, times, fast_species="x", rtol=rtol)
    assert_allclose(run["x"], 10 * np.maximum(times - 1, 0), atol=1e-3)


def test_rounding_in_an_output_that_is_always_zero_is_no_error():
    net = ks.Network.from_reactions(
        {
            "binding": ("E + S <-> C", "100*E*S - 50*C"),
            "catalysis": ("C -> E + P", "C"),
            "inhibition": ("E + I <-> D", "70*E*I - 30*D"),
        },
        species={"S": 1.0, "C": 0.0, "I": 0.0, "D": 0.0, "E": 0.5, "P": 0.0},
    )
    run = ks.simulate_reduced(net, np.linspace(0, 4, 9), outputs=["I", "D"])
    assert_allclose(run.values, 0, atol=1e-15)
    assert_array_equal(run.error, 0)


def test_a_manifold_that_moves_too_fast_is_given_up():
    net = ks.Network.from_reactions(
        {"in": ("-> A", "100*(2 + sin(time^4))"), "on": ("A -> B", "100*A"), "out": ("B ->", "B")},
        species={"A": 2.0, "B": 200.0},
    )
    with pytest.warns(ks.KinsensWarning, match="fell back"):
        run = ks.simulate_reduced(net, np.linspace(0, 3, 61), max_error=np.inf)
    assert (run.n_slow[5], run.n_slow[-1]) == (1, 2)
    assert run.error.max() < 0.06


def test_a_species_with_no_quasi_steady_state_stays_differential():
    net = ks.Network.from_reactions({"J": ("-> A", "A + 1")}, species={"A": 0.0})
    with pytest.warns(ks.KinsensWarning, match="at t = 0:"):
        run = ks.simulate_reduced(net, [0, 1], fast_species="A")
    assert_allclose(run["A"], [0, np.e - 1], rtol=1e-6)
    assert_array_equal(run.n_slow, 1)


def test_every_species_may_be_algebraic():
    net = ks.Network.from_reactions({"J": ("-> A", "50*(1 + time - A)")}, species={"A": 0.0})
    assert_allclose(ks.simulate_reduced(net, TIMES, fast_species="A")["A"], 1 + TIMES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fast_species": "E"}, "no equation of its own"),
        ({"fast_species": "c"}, "Did you mean 'C'"),
        ({"fast_species": "C", "method": "modes"}, "method must be"),
        ({"fast_species": "C", "min_gap": 3}, "only max_distance"),
        ({"method": "qssa"}, "method must be"),
        ({"drift": 0}, "drift"),
        ({"max_error": -1}, "max_error"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ks.ArgumentError, match=message):
        ks.simulate_reduced(michaelis_menten(), TIMES, **options)


@pytest.mark.parametrize("method", ["modes", "species"])
def test_the_result_is_saved_and_drawn(tmp_path, method):
    run = ks.simulate_reduced(michaelis_menten(), TIMES, method=method)
    run.save(tmp_path / "run.nc")
    copy = ks.load_result(tmp_path / "run.nc")
    assert (copy.method, copy.fast_species, copy.rank) == (method, run.fast_species, 2)
    reduced, full = copy.plot(outputs="P").lines
    assert_array_equal(np.c_[reduced.get_ydata(), full.get_ydata()], np.c_[run["P"], run.full_values[:, 3]])
