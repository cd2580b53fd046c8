"""The modes along a trajectory, against closed forms and against their definitions written out in SciPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize

import kinsens as ks
from kinsens._analyses.time_scales.result import TABLES
from stiff_networks import davis_skodje, linear, michaelis_menten

TIMES = [0, 0.001, 0.1, 1, 4]


def test_davis_skodje_relaxes_onto_its_analytic_ildm():
    g = 50.0
    r = ks.ildm(davis_skodje(g), TIMES, tolerance=1e-9)
    y1 = 4 * np.exp(-r.times)
    manifold = y1 / (1 + y1) + 2 * y1**2 / (g * (g - 1) * (1 + y1) ** 3)
    assert_allclose(r.relaxed, np.c_[y1, manifold], rtol=1e-6)
    assert_allclose(r.distance, abs(r.values[:, 1] - manifold), atol=1e-7)
    assert_allclose(r.time_scales, [[1, 1 / g]] * 5)
    assert_allclose(r.gap, g)
    assert_array_equal(r.n_slow, 1)


def test_the_default_waits_for_the_fast_mode_to_die_out():
    r = ks.ildm(davis_skodje(50), TIMES)
    assert_array_equal(r.n_slow, [2, 2, 1, 1, 1])
    assert r.limited_by[1:3] == ("max_distance", "last mode")
    assert_array_equal(r.relaxed[:2], r.values[:2])


def test_michaelis_menten_has_a_fast_complex_and_fast_binding():
    r = ks.ildm(michaelis_menten(), TIMES)
    assert r.fast_species(1) == r.fast_species((0.1, 4)) == ("C",)
    assert r.fast_reactions() == r.fast_reactions((0, 4), share=0.5) == ("binding",)
    assert r.fast_species(0) == r.fast_species((0, 4)) == r.fast_reactions((0, 4)) == ()
    assert_allclose(r.fast_reaction_pointer[3], [0.993625424075, 0.00637457592477], rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_the_default_means_the_same_in_any_unit(unit):
    times = np.linspace(0, 0.1, 21)
    r, scaled = (ks.ildm(michaelis_menten(unit=each), times, faster_than=np.inf) for each in (1.0, unit))
    assert set(r.n_slow) == {1, 2}
    assert_array_equal(scaled.n_slow, r.n_slow)
    assert_allclose(scaled.relaxed / unit, r.relaxed, atol=1e-6)


def test_by_default_fast_is_short_against_the_run():
    net = linear(np.diag([-1.0, -20.0, -400.0]), start=0.0)
    assert [ks.ildm(net, [end]).n_slow[0] for end in (0.1, 1, 10)] == [3, 2, 1]
    assert ks.ildm(net, [1]).limited_by == ("faster_than",)
    assert ks.ildm(net, [0.1], tolerance=1e-6).n_slow[0] == 1


def test_a_minor_part_in_the_fast_modes_counts_only_by_a_threshold():
    reactions = {
        "feed": ("A -> B + C", "A"),
        "b": ("B ->", "2000*B"),
        "c": ("C ->", "850*C"),
        "minor": ("C -> D", "150*C"),
    }
    r = ks.ildm(ks.Network.from_reactions(reactions, species={"A": 1.0, "B": 0.0, "C": 0.0, "D": 0.0}), [1])
    assert (r.fast_reactions(), r.fast_reactions(threshold=0.1)) == (("b", "c"), ("b", "c", "minor"))


def test_each_reaction_and_species_has_its_own_time_scale():
    r = ks.ildm(michaelis_menten(), TIMES, arrays=[])
    s, _, e, _ = r.values.T
    assert_allclose(1 / r.reaction_time_scales, np.c_[100 * (e + s) + 50, 1 + 0 * s])
    assert_allclose(1 / r.species_time_scales, np.c_[100 * e, 51 + 0 * s, 100 * s, 0 * s])
    assert list(r.ranking().index) == ["binding", "catalysis"]
    assert r.ranking("species", 0)["time_scale"].to_dict() == pytest.approx(
        {"E": 0.01, "C": 1 / 51, "S": 0.02, "P": np.inf}
    )
    assert_allclose(r.ranking().loc["binding"], np.percentile(r.reaction_time_scales[:, 0], [50, 0, 100]))


def percent(table):
    return 100 * abs(table) / abs(table).sum(axis=-1, keepdims=True)


def pooled(by_mode, values):
    result = abs(by_mode)
    for k in np.flatnonzero(values.imag > 0):
        result[k : k + 2] = np.sqrt((by_mode[k : k + 2] ** 2).mean(axis=0))
    return result


def by_definition(link, reduced, rates, state, k):
    """The arrays at one state, for k slow modes. The ordered basis comes from the sorted eigenvectors."""
    elasticities = np.array([rates(state + 1e-30j * e).imag / 1e-30 for e in np.eye(len(state))]).T
    jacobian = reduced @ elasticities @ link
    values, vectors = linalg.eig(jacobian)
    order = np.lexsort((-values.imag, -values.real))
    values, vectors = values[order], vectors[:, order]
    q = linalg.qr(np.where(values.imag < 0, vectors.imag, vectors.real))[0]
    s = q.T @ jacobian @ q
    t = np.c_[q[:, :k], q[:, k:] + q[:, :k] @ linalg.solve_sylvester(s[:k, :k], -s[k:, k:], -s[:k, k:])]
    t /= pooled(linalg.norm(t, axis=0), values)
    w = linalg.inv(t)
    slow, fast = t[:, :k] @ w[:k], t[:, k:] @ w[k:]
    move = optimize.root(
        lambda u: w[k:] @ reduced @ rates(state + link @ t[:, k:] @ u), np.zeros(len(t) - k), tol=1e-14
    ).x
    relaxed = state + link @ t[:, k:] @ move
    inverse = link @ linalg.solve(jacobian, fast) @ reduced
    return {
        "eigenvalues": values,
        "relaxed": relaxed,
        "error": abs(link @ slow @ reduced @ (rates(state) - rates(relaxed))).max() / -values[k].real,
        "species_in_modes": percent(pooled(w, values)),
        "modes_in_species": percent(pooled(t.T, values).T),
        "reactions_in_modes": percent(pooled(w @ reduced, values)),
        "modes_in_reactions": percent(pooled(w @ reduced, values).T),
        "slow_space": percent(linalg.norm(slow, axis=0)),
        "fast_space": percent(linalg.norm(fast, axis=0)),
        "reactions_slow_space": percent(linalg.norm(slow @ reduced, axis=0)),
        "reactions_fast_space": percent(linalg.norm(fast @ reduced, axis=0)),
        "fast_species_pointer": np.diag(inverse @ elasticities),
        "fast_reaction_pointer": np.diag(elasticities @ inverse),
    }


@pytest.mark.parametrize("small", [1.0, 0.2, 0.004])
def test_every_array_meets_its_definition_in_unequal_volumes(small):
    """An oscillator with a buffer, and with fast transport into a second compartment."""
    laws = ["16", "2*A*(1 + B^3)", "10*B", "2*A", "200*A*F - 800*C", f"{small}*(900*B^2 - 2000*D)"]
    equations = ["-> A", "A -> B", "B ->", "A ->", "A + F <-> C", "B <-> D"]
    net = ks.Network.from_reactions(
        {f"J{j}": reaction for j, reaction in enumerate(zip(equations, laws, strict=True))},
        species={"A": 2.0, "B": 1.0, "C": 0.0, "D": 0.4, "F": 0.1},
        compartments={"cell": (2.0, ["A", "B", "C", "F"]), "vesicle": (small, ["D"])},
    )

    def rates(state):
        a, b, c, d, f = state
        return np.array(
            [16, 2 * a * (1 + b**3), 10 * b, 2 * a, 200 * a * f - 800 * c, small * (900 * b**2 - 2000 * d)]
        )

    link = np.r_[np.eye(4), [[0, 0, -1, 0]]]
    amounts = np.array([[1, -1, 0, -1, -1, 0], [0, 1, -1, 0, 0, -1], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1]])
    reduced = amounts / np.c_[[2, 2, 2, small]]
    r = ks.ildm(net, [0.002, 0.3], tolerance=1e-2, faster_than=0.01)
    assert_array_equal(r.n_slow, 2)
    assert r.eigenvalues.imag.any()
    assert_allclose(r.values, ks.simulate(net, r.times).values, rtol=1e-6)
    for at, state in enumerate(r.values):
        for name, expected in by_definition(link, reduced, rates, state, 2).items():
            assert_allclose(getattr(r, name)[at], expected, rtol=1e-6, atol=1e-11, err_msg=name)


def test_the_tolerance_is_met_and_is_what_stops_the_search():
    net = michaelis_menten(speed=3)
    error = ks.ildm(net, 0.2, tolerance=1).error[0]
    above, below = (ks.ildm(net, 0.2, tolerance=factor * error) for factor in (1.01, 0.99))
    assert (above.n_slow[0], below.n_slow[0], below.limited_by, below.error[0]) == (1, 2, ("tolerance",), 0)


@pytest.mark.parametrize(
    ("matrix", "demands", "n_slow", "limit"),
    [
        (np.diag([-1, -10, -11, -1000]), {}, 1, "last mode"),
        (np.diag([-1, -10, -11, -1000]), {"min_gap": 5}, 1, "last mode"),
        (np.diag([-1, -10, -11, -1000]), {"min_gap": 20}, 3, "min_gap"),
        (np.diag([-1, -10, -11, -1000]), {"faster_than": 0.095}, 2, "faster_than"),
        (np.diag([-1, -10]), {"max_distance": 0.5}, 2, "max_distance"),
        (np.diag([2, 1, 0, -5]), {}, 3, "no decay"),
        (np.diag([-3, -3, -3]), {}, 3, "equal rates"),
        ([[-1, 4, 0], [-4, -1, 0], [0, 0, -1]], {}, 3, "equal rates"),
        ([[-1, 4, 0], [-4, -1, 0], [0, 0, -9]], {}, 2, "last mode"),
        ([[-1, 0, 0], [0, -9, 4], [0, -4, -9]], {}, 1, "last mode"),
        ([[-1, 1], [0, -1 - 1e-10]], {}, 2, "conditioning"),
    ],
)
def test_where_the_search_stops(matrix, demands, n_slow, limit):
    r = ks.ildm(linear(matrix), 0, tolerance=1e-6, **demands)
    assert (r.n_slow[0], r.limited_by[0]) == (n_slow, limit)


@pytest.mark.parametrize("seed", range(8))
def test_a_defective_eigenvalue_that_rounding_scatters_is_not_cut(seed):
    rotation = linalg.qr(np.random.default_rng(seed).normal(size=(4, 4)))[0]
    form = np.diag([-1.0, -1, -1, -30]) + np.eye(4, k=1)
    assert ks.ildm(linear(rotation @ form @ rotation.T), 0, tolerance=1).n_slow[0] == 3


def test_an_ill_conditioned_split_is_reported():
    with pytest.warns(ks.KinsensWarning, match="ill-conditioned at t = 0"):
        r = ks.ildm(linear([[-1, 1], [0, -1 - 2e-7]], start=0.0), 0, tolerance=1)
    assert_allclose(r.condition, 5e6, rtol=1e-6)


def test_rates_that_rounding_blurs_are_reported_and_stay_slow():
    with pytest.warns(ks.KinsensWarning, match="blurs time scales above 0.00056"):
        r = ks.ildm(linear(np.diag([-0.1, -6, -1e15]), start=0.0), 1)
    assert (r.n_slow[0], r.limited_by[0]) == (2, "conditioning")
    assert_allclose(r.time_scales[0], [np.nan, np.nan, 1e-15])
    assert r.plot().lines


def test_growing_and_neutral_modes():
    assert_array_equal(ks.ildm(linear(np.diag([-4, 0, 2])), 0).time_scales, [[-0.5, np.inf, 0.25]])


def test_rate_rules_and_events():
    net = ks.Network.from_reactions(
        {"make": ("-> A", "k*u"), "lose": ("A ->", "k*A")},
        species={"A": 1.0},
        parameters={"k": 100.0, "u": 1.0},
        rate_rules={"u": "-u"},
        events={
            "faster": {"when": "time >= 1", "set": {"k": 500}},
            "kick": {"when": "time >= 2", "set": {"A": 9}},
        },
    )
    r = ks.ildm(net, [0.5, 1, 2, 3])
    assert r.independent == r.species == ("A", "u")
    assert_allclose(r.time_scales, [[1, 0.01], [1, 0.002], [1, 0.002], [1, 0.002]])
    assert_array_equal(r.n_slow, [1, 1, 2, 1])
    assert_allclose(r.fast_reaction_pointer[0], [0, 1], atol=1e-12)
    assert_array_equal(r.reactions_in_modes[0, 0], 0)  # no reaction changes u


def test_threads_and_fewer_arrays_change_nothing():
    net, times = michaelis_menten(), np.linspace(0, 2, 40)
    whole = ks.ildm(net, times, threads=1)
    for name in TABLES:
        part = ks.ildm(net, times, threads=3, arrays=name)
        assert [key for key in TABLES if getattr(part, key) is not None] == [name]
        assert_array_equal(getattr(part, name), getattr(whole, name))
    with pytest.raises(ks.ArgumentError, match="no fast_space"):
        ks.ildm(net, times, arrays=[]).fast_species()


def test_a_model_in_which_nothing_changes_has_no_modes():
    r = ks.ildm(ks.Network.from_reactions({}, species={"A": 1.0}), [0, 1])
    assert r.time_scales.shape == (2, 0)
    assert r.fast_species() == r.fast_reactions() == ()
    assert_array_equal(r.relaxed, 1)


def test_an_infinite_slope_is_refused_with_the_times_before_it():
    net = ks.Network.from_reactions(
        {"J": ("A ->", "sqrt(A)")}, species={"A": 9.0}, events={"e": {"when": "time >= 1", "set": {"A": 0}}}
    )
    with pytest.raises(ks.IntegrationError, match="no derivative by 'A'") as failure:
        ks.ildm(net, [0, 1])
    assert_allclose(failure.value.partial.time_scales, [[6]])


def test_a_removable_singularity_has_the_slope_of_its_limit():
    """At A = 0 the rate of J1 is 0 / 0 as written, and has the slope 50 / 0.5."""
    reactions = {"J0": ("-> A", "0"), "J1": ("A -> B", "50/(1 + 0.5/A)"), "J2": ("B ->", "2*B")}
    net = ks.Network.from_reactions(reactions, species={"A": 0.0, "B": 0.0})
    r = ks.ildm(net, 0)
    assert_allclose(r.eigenvalues, [[-2, -100]])
    assert_allclose(r.fast_reaction_pointer, [[0, 1, 0]], atol=1e-12)
    assert_allclose(ks.steady_state(net).eigenvalues, [-2, -100])


def test_too_large_a_network_is_refused():
    names = [f"A{i}" for i in range(2001)]
    net = ks.Network.from_reactions(
        {f"J{a}": (f"{a} ->", a) for a in names}, species=dict.fromkeys(names, 1.0)
    )
    with pytest.raises(ks.UnsupportedError, match="2,001 independent species"):
        ks.ildm(net, 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda net: ks.ildm(net, 1, tolerance=0),
        lambda net: ks.ildm(net, 1, min_gap=np.nan),
        lambda net: ks.ildm(net, 1, max_distance="far"),
        lambda net: ks.ildm(net, 1, arrays="fast"),
        lambda net: ks.ildm("model.xml", 1),
        lambda net: ks.ildm(net, 1).fast_species(2),
        lambda net: ks.ildm(net, 1).fast_species("1"),
        lambda net: ks.ildm(net, 1).fast_species(share=0),
        lambda net: ks.ildm(net, 1).fast_reactions(threshold=-1),
        lambda net: ks.ildm(net, 1).plot("spectrum"),
        lambda net: ks.ildm(net, 1).plot("fast_space", time=1),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(ks.ArgumentError):
        call(michaelis_menten())


def test_the_result_is_saved_and_pickled(tmp_path):
    r = ks.ildm(michaelis_menten(), TIMES, arrays="*_space")
    r.save(tmp_path / "modes.nc")
    for copy in ks.load_result(tmp_path / "modes.nc"), pickle.loads(pickle.dumps(r)):
        assert copy.to_xarray().identical(r.to_xarray())
        assert (copy.fast_species(), copy.species_in_modes, copy.stats.min_gap) == (("C",), None, 2)


def test_the_plots_show_the_numbers():
    r = ks.ildm(michaelis_menten(), TIMES)
    slow, fast = r.plot().lines
    assert_array_equal(fast.get_xydata(), np.c_[r.times[2:], r.time_scales[2:, 1]])
    assert len(slow.get_xdata()) == 7
    assert_array_equal(r.plot("fast_space").collections[0].get_array(), r.fast_space.T)
    assert_array_equal(
        r.plot("reactions_in_modes", time=1).collections[0].get_array(), r.reactions_in_modes[3].T
    )
    assert_array_equal(r.plot("modes_in_species").collections[0].get_array(), r.modes_in_species[-1])
