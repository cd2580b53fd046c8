"""The fundamental matrix, and the theorems that rest on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import kinsens as ks
from kinsens._compiler.quantities import Running

TIMES = np.linspace(0, 4, 9)
THEOREMS = {"summation", "connectivity", "control_matrix", "time_stretch"}


def chain(rate="A", **more):
    reactions = {"J0": ("-> A", "1"), "J1": ("A -> B", rate), "J2": ("B ->", "2*B/(1 + B)")}
    return ks.Network.from_reactions(reactions, species={"A": 3.0, "B": 0.0}, parameters={"z": 1.0}, **more)


def test_the_matrix_is_in_own_units_and_keeps_the_totals():
    net = ks.Network.from_reactions(
        {"J1": ("A <-> B", "3*A - B"), "J2": ("B <-> C", "B - 2*C")},
        species={"A": 1.0, "B": 0.0, "C": 0.0},
        compartments={"small": (0.5, ["A"]), "large": (4.0, ["B", "C"])},
    )
    jacobian = np.array([[-6, 2], [(3 - 2 * 0.5 / 4) / 4, -1]])  # with C = (total - 0.5 A - 4 B) / 4
    r = ks.fundamental_matrix(net, TIMES + 1, since=1)
    assert r.independent == ("A", "B")
    assert_allclose(r.matrices, [expm(jacobian * t) for t in TIMES], atol=1e-6)


def test_matrices_compose():
    net = ks.examples.oscillator()
    whole = ks.fundamental_matrix(net, TIMES, rtol=1e-10).matrices
    later = ks.fundamental_matrix(net, TIMES[3:], since=TIMES[3], rtol=1e-10).matrices
    assert_allclose(later @ whole[3], whole[3:], atol=1e-6)


def test_a_growing_compartment_is_a_state():
    net = ks.Network.from_reactions(
        {"J": ("A ->", "V*A")}, species={"A": 2.0}, compartments={"V": (1.0, ["A"])}, rate_rules={"V": "1"}
    )
    r, t = ks.fundamental_matrix(net, TIMES), TIMES  # A = A0 V0 exp(-t) / (V0 + t)
    assert_allclose(r["A", "A"], np.exp(-t) / (1 + t), atol=1e-7)
    assert_allclose(r["A", "V"], 2 * np.exp(-t) * t / (1 + t) ** 2, atol=1e-7)


def test_a_later_start_keeps_a_pending_event():
    event = {"when": "time > 1", "delay": 2, "set": {"A": "3*A"}, "values_from_trigger_time": False}
    net = ks.Network.from_reactions({"J": ("A ->", "A")}, species={"A": 1.0}, events={"E": event})
    r = ks.fundamental_matrix(net, [2, 2.5, 4], since=2)
    assert_allclose(r["A", "A"], [1, np.exp(-0.5), 3 * np.exp(-2)], rtol=1e-6)


@pytest.mark.parametrize("start", [-1, 1, np.nan, "steady"])
def test_a_bad_start_is_refused(start):
    with pytest.raises(ks.ArgumentError, match="since"):
        ks.fundamental_matrix(chain(), TIMES, since=start)


@pytest.mark.parametrize(("seed", "unit"), [(0, 1.0), (1, 1.0), (2, 1e-18), (3, 1e9)])
def test_the_theorems_hold_in_random_networks(seed, unit):
    rng = np.random.default_rng(seed)
    names, reactions = list("ABCDE"), {}
    for j in range(7):
        a, b, c = rng.choice(names, 3, replace=False)
        reactions[f"J{j}"] = (f"{a} -> {b}", f"{rng.uniform(0.5, 3)} * V * {a} / (1 + {c}^1.5)")
    species = dict(zip(names, rng.uniform(0.1, 2, 5), strict=True))
    net = ks.Network.from_reactions(reactions, species=species, compartments={"V": (unit, names)})
    r = ks.check_theorems(net, TIMES)
    assert all(getattr(r, name).max() < 1e-6 for name in THEOREMS)


def test_only_the_time_stretch_sum_sees_a_wrong_elasticity(monkeypatch):
    """The second term is zero along the trajectory, A = 1 + 2 exp(-t), but adds to the elasticity by A."""
    define = Running.define

    def check(error):
        def wrong(scope, name):
            node = define(scope, name)
            if name != "z":
                return node
            gap = ("minus", "A", ("plus", 1.0, ("times", 2.0, ("exp", ("minus", ("time",))))))
            return scope.node(("plus", 1.0, ("times", error, gap)))

        monkeypatch.setattr(Running, "define", wrong)
        monkeypatch.setattr("kinsens._analyses.control.theorems._obstacles", lambda *_: {})
        return ks.check_theorems(chain("z*A"), TIMES)

    exact, slightly, badly = (check(error) for error in (0.0, 1e-4, 1e-2))
    assert exact.time_stretch.max() < 1e-6
    assert slightly.time_stretch.max() > 1e-5
    assert badly.time_stretch.max() > 50 * slightly.time_stretch.max()
    assert max(badly.summation.max(), badly.connectivity.max(), badly.control_matrix.max()) < 1e-6


def test_a_loose_run_shows():
    assert ks.check_theorems(ks.examples.oscillator(), TIMES, rtol=1e-3).time_stretch.max() > 1e-4


@pytest.mark.parametrize(
    ("net", "left", "reason"),
    [
        (chain("A*(2 + sin(time))"), THEOREMS - {"time_stretch"}, "time itself"),
        (chain("z*A", rate_rules={"z": "-z"}), THEOREMS - {"time_stretch"}, "does not speed up"),
        (chain("z*A", rate_rules={"z": "B - z"}), {"summation"}, "reads a species"),
        (chain("piecewise(A, A > 2, 0.9*A)"), {"summation", "time_stretch"}, "switches"),
        (chain(events={"E": {"when": "A < 2", "set": {"B": "0"}}}), {"summation"}, "event"),
        (chain(events={"E": {"when": "A > 9", "set": {"B": "0"}}}), THEOREMS, ""),
    ],
)
def test_what_does_not_apply_is_named(net, left, reason, tmp_path):
    ks.check_theorems(net, TIMES).save(tmp_path / "r.nc")
    r = ks.load_result(tmp_path / "r.nc")
    assert set(r.not_applicable) == THEOREMS - left
    assert reason in repr(r)
    assert all(getattr(r, name) is None for name in r.not_applicable)
    assert all(getattr(r, name).max() < 1e-6 for name in left)


def test_a_rate_that_reads_another_breaks_every_theorem():
    with pytest.raises(ks.UnsupportedError, match="'J1' reads that of another"):
        ks.check_theorems(chain("A*J0"), TIMES)


def test_the_plot_draws_a_column():
    r = ks.fundamental_matrix(chain(), TIMES)
    [line] = r.plot(displaced="A", states="B").lines
    assert_allclose(line.get_ydata(), r["B", "A"])


def trickle():
    """X, Y and W stay 25 decades below A. A displacement of X at the cost of W cancels in the rate of Y."""
    reactions = {
        "leak": ("A -> X", "1e-25*A"),
        "XW": ("X -> W", "0.7*X"),
        "XY": ("X -> Y", "0.3*X"),
        "WY": ("W -> Y", "0.3*W"),
    }
    return ks.Network.from_reactions(reactions, species={"A": 1.0, "X": 0.0, "Y": 0.0, "W": 0.0})


def test_displacements_of_states_that_stay_tiny_do_not_stall():
    r = ks.fundamental_matrix(trickle(), TIMES)
    reduced = np.array([[0, 0, 0], [0, -1, 0], [-0.3, 0, -0.3]])
    assert_allclose(r.matrices, [expm(reduced * time) for time in TIMES], atol=1e-6)
    assert ks.check_theorems(trickle(), TIMES).control_matrix.max() < 1e-6


def test_a_rate_without_a_slope_leaves_out_the_theorems_that_need_it():
    """No column of relative control moves B from zero, where its rate has no slope. An additive push does."""
    reactions = {"J0": ("-> A", "1"), "J1": ("A ->", "A"), "J2": ("-> B", "sqrt(B)")}
    r = ks.check_theorems(ks.Network.from_reactions(reactions, species={"A": 3.0, "B": 0.0}), TIMES)
    assert "'J2' has no derivative" in r.not_applicable["summation"]
    assert r.time_stretch.max() < 1e-6


def equilibria(speed, **species):
    reactions = {
        "in": ("-> A", "1"),
        "F": ("A <-> B", f"{speed}*(A - B/30)"),
        "G": ("A + B <-> C", f"{speed}*(A*B - C/7)"),
        "H": ("C <-> D", f"{speed}*(C - 900*D)"),
        "out": ("B ->", "B"),
    }
    return ks.Network.from_reactions(reactions, species=species)


def test_the_time_stretch_of_fast_equilibria_is_no_false_alarm():
    net = equilibria(1e6, A=0.05, B=1.5, C=0.525, D=0.525 / 900)
    assert ks.check_theorems(net, TIMES).time_stretch.max() < 1e-3


def test_a_run_that_rounding_stalls_is_left_out_and_the_others_stay():
    """Pushes on three coupled equilibria subtract terms of 1e10 from each other."""
    net = equilibria(1e10, A=0.7, B=1.5, C=1.0, D=0.1)
    r = ks.check_theorems(net, TIMES)
    assert r.connectivity is None
    assert "its run failed" in r.not_applicable["connectivity"]
    assert r.time_stretch.max() < 1e-3
    assert ks.check_theorems(net, TIMES, rtol=1e-5).connectivity.max() < 1e-2
