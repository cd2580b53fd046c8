"""Steady states and their coefficients, against closed forms, theorems and differences."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks


def network(reactions, species, parameters=None, **more):
    return ks.Network.from_reactions(reactions, species=species, parameters=parameters or {}, **more)


def one_species(rate, start, **parameters):
    return network({"J": ("-> X", rate)}, {"X": start}, parameters)


def binding(a=3.0, b=2.0, on=2.0, off=0.5):
    return network(
        {"bind": ("A + B -> C", "on*A*B"), "free": ("C -> A + B", "off*C")},
        {"A": a, "B": b, "C": 0.0},
        {"on": on, "off": off},
    )


def moiety():
    return network(
        {
            "v1": ("-> X", "k1/(1 + Y)"),
            "v2": ("X + 2 A -> Y + 2 B", "k2*X*A^2/(1 + X)"),
            "v3": ("Y ->", "k3*Y"),
            "v4": ("B <-> A", "k4*B - 0.3*A"),
            "v5": ("X ->", "k5*X"),
        },
        {"X": 1.0, "Y": 0.2, "A": 1.5, "B": 0.5},
        {"k1": 2.0, "k2": 3.0, "k3": 1.5, "k4": 4.0, "k5": 0.4},
    )


def test_the_pathway_has_its_closed_form():
    s = ks.steady_state(ks.examples.pathway().with_values({"S1(0)": 30.0, "S2(0)": 0.0}))
    assert_allclose(s.values, [5 / 3, 2], rtol=1e-13)
    assert_allclose(s.fluxes, 4, rtol=1e-13)
    assert_allclose(s.eigenvalues, [-1.5, -4], rtol=1e-12)
    assert (s.stable, s.reached, s.stats.method, s["J1"]) == (True, True, "newton", pytest.approx(4))
    # S1 = v0 (1 + km1/k2) / k1 and S2 = v0 / k2, by v0, k1, km1, k2.
    assert_allclose(s.response().scaled().coefficients, [[1, -1, 0.2, -0.2], [1, 0, 0, -1]], atol=1e-13)
    assert_allclose(s.elasticities().coefficients, [[0, 0], [3, -0.5], [0, 2]])


@pytest.mark.parametrize("unit", [1e-15, 1.0, 1e12])
def test_totals_are_kept_in_any_unit(unit):
    s = ks.steady_state(binding(3 * unit, 2 * unit, 2 / unit))
    bound = (5.25 - np.sqrt(5.25**2 - 24)) / 2
    assert_allclose(s.values / unit, [3 - bound, 2 - bound, bound], rtol=1e-12)


def test_a_tiny_species_is_no_difference_of_totals():
    s = ks.steady_state(network({"J": ("A <-> B", "A - k*B")}, {"A": 0.0, "B": 1.0}, {"k": 1e-20}))
    mirrored = ks.steady_state(network({"J": ("A <-> B", "k*A - B")}, {"A": 0.0, "B": 1.0}, {"k": 1e-20}))
    assert_allclose([s["A"], mirrored["B"]], 1e-20, rtol=1e-10)
    assert mirrored.response().scaled()["B", "k"] == pytest.approx(1, abs=1e-10)


def test_what_dies_out_is_exactly_zero():
    net = network({"J": ("A -> B", "A/(1 + A)"), "K": ("B -> C", "B")}, {"A": 2.0, "B": 1.0, "C": 0.0})
    assert ks.steady_state(net).values.tolist() == [0, 0, pytest.approx(3, rel=1e-14)]


def test_responses_match_differences_and_totals():
    net = moiety()
    s = ks.steady_state(net)
    given = dict(net.parameters) | {"A(0)": 1.5, "X(0)": 1.0}
    r = s.response(wrt=[*given, "total(*)"], outputs=["X", "B", "v2", "A/B"])
    for column, (name, value) in enumerate(given.items()):
        up, down = (
            ks.steady_state(net.with_values({name: value + h}), outputs=r.outputs) for h in (1e-5, -1e-5)
        )
        assert_allclose(r.coefficients[:, column], (up.values - down.values) / 2e-5, atol=1e-8)
    assert (r.wrt[-1], r.nominal[-1]) == ("total(B)", 2.0)
    assert_allclose(r.coefficients[:, -1], r.coefficients[:, r.wrt.index("A(0)")], atol=1e-13)


def test_the_classical_theorems_hold():
    net = moiety()
    s = ks.steady_state(net)
    for perturbation in ("relative", "additive"):
        sums = (
            s.control(perturbation=perturbation, outputs=net.species + net.reactions)
            .scaled()
            .coefficients.sum(1)
        )
        assert_allclose(sums, [0] * 4 + [1] * 5, atol=1e-12)
    link = net.structure.link.toarray()
    additive = s.control(perturbation="additive").coefficients
    assert_allclose(additive @ s.elasticities().coefficients @ link, -link, atol=1e-12)
    assert_allclose(additive @ s.elasticities(wrt="k*").coefficients, s.response().coefficients, atol=1e-12)


@pytest.mark.parametrize("perturbation", ["relative", "additive"])
def test_control_over_time_relaxes_to_the_classical(perturbation):
    net = moiety()
    s = ks.steady_state(net)
    options = {"perturbation": perturbation, "outputs": ["X", "B", "v2"]}
    assert_allclose(
        ks.control(net, [200], **options).coefficients[0], s.control(**options).coefficients, atol=1e-7
    )
    at_rest = net.with_values({f"{name}(0)": s[name] for name in net.species})
    times = [0, 0.1, 1, 5]
    integrated = ks.control(at_rest, times, **options).scaled()
    assert_allclose(s.relaxation(times, **options).scaled().coefficients, integrated.coefficients, atol=1e-6)


def test_volumes_and_rate_rules():
    net = network(
        {"in": ("-> A", "u"), "across": ("A -> B", "2*A"), "out": ("B ->", "B")},
        {"A": 1.0, "B": 0.0},
        {"u": 0.0, "k": 3.0},
        compartments={"small": (0.5, ["A"]), "large": (4.0, ["B"])},
        rate_rules={"u": "k - u"},
    )
    s = ks.steady_state(net)
    assert_allclose(s.values, [1.5, 3, 3], rtol=1e-12)
    assert_allclose(s.jacobian, [[-4, 0, 2], [0.5, -0.25, 0], [0, 0, -1]], atol=1e-13)
    assert_allclose(s.response(wrt=["k", "large"]).coefficients, [[0.5, 0], [1, 0], [1, 0]], atol=1e-13)
    assert s.relaxation([0.3], perturbation="additive")["A", "in"][0] == pytest.approx((1 - np.exp(-1.2)) / 2)


@pytest.mark.parametrize(("start", "end"), [(1.6, 1), (1.99, 1), (2.01, 3), (2.5, 3), (0, 1)])
def test_a_bistable_network_ends_in_its_own_basin(start, end):
    assert ks.steady_state(one_species("-(X - 1)*(X - 2)*(X - 3)", start))["X"] == pytest.approx(end)


def test_an_unstable_state_is_warned_of():
    with pytest.warns(ks.KinsensWarning, match="unstable"):
        s = ks.steady_state(one_species("-(X - 1)*(X - 2)*(X - 3)", 2.01), method="newton")
    assert (s["X"], s.stable, s.reached) == (pytest.approx(2), False, None)
    with pytest.warns(ks.KinsensWarning, match="unstable.*limit_cycle"):
        s = ks.steady_state(ks.examples.oscillator())
    assert (s.stable, s.reached) == (False, False)
    assert_allclose(s.fluxes[0], s.fluxes[1] + s.fluxes[3])


def test_integration_takes_over_where_newton_fails():
    s = ks.steady_state(one_species("1 - X^4/(16 + X^4)*2", 0.0), method="newton")
    assert (s["X"], s.stats.method) == (pytest.approx(2), "integration")


def test_a_slow_process_behind_a_fast_one_is_waited_for():
    reactions = {"fast": ("A <-> B", "1e4*(A - B)"), "slow": ("-> A", "1e-4*(1 - 2*A^4/(16 + A^4))")}
    s = ks.steady_state(network(reactions, {"A": 0.0, "B": 0.0}))
    assert (s["A"], s.reached) == (pytest.approx(2, rel=1e-6), True)


def test_a_network_with_nothing_to_change():
    s = ks.steady_state(network({}, {}, {"k": 2.0}), outputs="k^2")
    assert (s["k^2"], s.response()["k^2", "k"], s.stable) == (4, 4, True)


def test_a_small_seed_grows():
    assert ks.steady_state(one_species("X*(1 - X)", 1e-12))["X"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (one_species("1", 0.0), "No steady state.*'X'"),
        (one_species("1/(1 + X)", 0.0), "No steady state"),
        (one_species("exp(-X)", 0.0), "No steady state"),
        (one_species("1 + X^2", 0.0), "No steady state"),
        (one_species("ln(X - 3)", 2.0), "not a number"),
    ],
)
def test_what_has_no_steady_state_is_refused(net, message):
    with pytest.raises(ks.IntegrationError, match=message):
        ks.steady_state(net)


def test_the_clock_can_be_stopped():
    net = one_species("piecewise(1, time < 5, 4) - X", 0.0)
    assert_allclose([ks.steady_state(net, time=t)["X"] for t in (0, 9)], [1, 4])


@pytest.mark.parametrize("seed", range(8))
def test_random_networks_end_where_they_are_integrated_to(seed):
    random = np.random.default_rng(seed)
    reactions, constants = {}, {}
    for j in range(7):
        a, b, c = random.choice(8, 3, replace=False)
        reactions[f"J{j}"] = (f"S{a} + S{b} <-> S{c}", f"f{j}*S{a}*S{b} - r{j}*S{c}")
        constants |= {f"f{j}": 10 ** random.uniform(-1, 2), f"r{j}": 10 ** random.uniform(-1, 2)}
    net = network(reactions, {f"S{i}": random.uniform(0.1, 2) for i in range(8)}, constants)
    s = ks.steady_state(net)
    late = ks.response(net, [-25 / s.eigenvalues[0].real], wrt=["f*", "S*(0)"]).scaled()
    assert_allclose(s.values, late.values[0], rtol=1e-6)
    assert_allclose(s.response(wrt=late.wrt).scaled().coefficients, late.coefficients[0], atol=1e-5)


def test_a_large_network_needs_no_dense_matrix():
    count = 3000
    ring = {f"J{i}": (f"S{i} -> S{(i + 1) % count}", f"{1 + i % 3}*S{i}") for i in range(count)}
    s = ks.steady_state(network(ring, {f"S{i}": 11 / 18 for i in range(count)}), method="newton")
    assert (s.eigenvalues, s.stable) == (None, None)
    assert_allclose(s.fluxes, 1, rtol=1e-10)
    control = s.control(reactions=["J0", "J1"], outputs="J5").scaled().coefficients
    assert_allclose(control, np.array([[1, 0.5]]) / s.totals[0], rtol=1e-8)


class TestRestThenStimulate:
    net = network(
        {"make": ("-> X", "basal + L"), "lose": ("X ->", "k*X")},
        {"X": 9.0},
        {"basal": 2.0, "L": 1.0, "k": 0.5},
    )
    times = np.array([0.0, 1.0, 4.0])

    def test_the_state_at_rest_carries_its_sensitivity(self):
        t, k = self.times, 0.5
        fading = np.exp(-k * t)
        options = {"start": "steady_state", "changes": {"L": 4.0}}
        r = ks.response(self.net, t, wrt=["basal", "L", "k", "X(0)"], **options)
        x = (6 - 3 * fading) / k
        assert_allclose([r["X"], ks.simulate(self.net, t, **options)["X"]], [x, x], rtol=1e-7)
        expected = [1 / k + 0 * t, (1 - fading) / k, -x / k + 3 * t * fading / k, 0 * t]
        assert_allclose(r.coefficients[:, 0].T, expected, atol=1e-5)
        assert (r.nominal[1], r.stats.changes) == (4.0, {"L": 4.0})
        relative = ks.control(self.net, t, **options)
        assert_allclose(relative.coefficients[:, 0].T, [x, k * expected[2]], atol=1e-5)
        additive = ks.control(self.net, t, perturbation="additive", **options)
        assert_allclose(additive.nominal.T, [6 + 0 * t, k * x], rtol=1e-7)

    def test_a_changed_species_forgets_its_rest(self):
        r = ks.response(
            self.net, self.times, wrt=["X(0)", "basal"], start="steady_state", changes={"X(0)": 1.0}
        )
        fading = np.exp(-0.5 * self.times)
        assert_allclose(r.coefficients[:, 0].T, [fading, 2 * (1 - fading)], atol=1e-6)

    def test_a_stimulus_in_time_waits_for_the_run(self):
        net = one_species("a + piecewise(3, time > 1, 0) - X", 0.0, a=2.0)
        r = ks.response(net, [0, 1, 2], start="steady_state")
        assert_allclose([r["X"], r["X", "a"]], [[2, 2, 5 - 3 / np.e], [1, 1, 1]], rtol=1e-6)

    def test_events_wait_for_the_run(self):
        events = {"dose": {"when": "time >= 1", "set": {"X": "X + d"}}}
        net = network({"J": ("-> X", "a - X")}, {"X": 0.0}, {"a": 2.0, "d": 3.0}, events=events)
        r = ks.response(net, [0, 2], start="steady_state")
        assert_allclose(r.coefficients[:, 0], [[1, 0], [1, 1 / np.e]], atol=1e-6)

    def test_an_oscillator_has_no_rest(self):
        with pytest.raises(
            ks.IntegrationError, match=r"cannot start from a steady.*oscillating.*limit_cycle"
        ):
            ks.response(ks.examples.oscillator(), [0.1], start="steady_state")

    def test_a_rest_that_depends_on_the_path(self):
        """The ligand binds for good in two ways, so B = k / (k + 3)."""
        reactions = {"J": ("L + R -> B", "k*L*R"), "K": ("L + R -> C", "3*L*R")}
        net = network(reactions, {"L": 1.0, "R": 2.0, "B": 0.0, "C": 0.0}, {"k": 1.0})
        r = ks.response(net, [0, 50, np.inf], start="steady_state", changes={"L(0)": 0.5})
        assert_allclose([r["B"], r["B", "k"]], np.outer([1 / 4, 3 / 16], [1, 1.5, 1.5]), rtol=1e-6)

    def test_integrals_count_from_zero_and_waste_starts_anew(self):
        reactions = {"make": ("-> X", "v"), "lose": ("X -> W", "X"), "fade": ("D ->", "D")}
        net = network(reactions, {"X": 0.0, "W": 7.0, "D": 1.0}, {"v": 2.0}).with_integrals({"of_D": "D"})
        r = ks.response(net, [0, 3], start="steady_state")
        assert_allclose([r["W"], r["W", "v"], r["of_D"]], [[7, 13], [0, 3], [0, 0]], atol=1e-6)

    def test_an_unstable_rest_is_refused_unless_the_changes_seed_it(self):
        net = one_species("r*X*(1 - X)", 0.0, r=2.0)
        with pytest.raises(ks.IntegrationError, match="unstable: 'X' is absent"):
            ks.simulate(net, [1], start="steady_state")
        r = ks.response(net, [1], start="steady_state", changes={"X(0)": 0.5})
        x = 1 / (1 + np.exp(-2))
        assert_allclose([r["X"][0], r["X", "r"][0]], [x, x * (1 - x)], rtol=1e-6)
        with pytest.raises(ks.IntegrationError, match="stays on an unstable state"):
            ks.simulate(one_species("-(X - 1)*(X - 2)*(X - 3)", 2.0), [1], start="steady_state")

    def test_columns_beyond_one_tile(self):
        constants = {f"k{i}": 1.0 + i for i in range(70)}
        net = one_species(" + ".join(f"{i}*k{i}" for i in range(70)) + " - X", 0.0, **constants)
        assert_allclose(ks.response(net, [1], start="steady_state").coefficients[0, 0], range(70), rtol=1e-7)

    def test_a_change_that_would_be_lost_is_refused(self):
        net = network({"J": ("A <-> B", "A - B")}, {"A": "dose", "B": 0.0}, {"dose": 1.0})
        with pytest.raises(ks.ArgumentError, match=r"A\(0\)"):
            ks.simulate(net, [1], start="steady_state", changes={"dose": 2.0})
        with pytest.raises(ks.ArgumentError, match="needs start"):
            ks.simulate(net, [1], changes={"dose": 2.0})


@pytest.mark.parametrize(
    "options", [{"method": "fast"}, {"time": -1}, {"time": "late"}, {"eigenvalues": "yes"}, {"outputs": "Z"}]
)
def test_bad_arguments(options):
    with pytest.raises(ks.ArgumentError):
        ks.steady_state(binding(), **options)


def test_results_pickle_save_and_plot(tmp_path):
    s = ks.steady_state(moiety())
    control = pickle.loads(pickle.dumps(s)).control()
    assert_allclose(control.coefficients, s.control().coefficients)
    for result in (control, ks.steady_state(ks.examples.pathway(), eigenvalues=False), s):
        result.save(tmp_path / "r.csv")
        result.save(tmp_path / "r.nc")
        assert ks.load_result(tmp_path / "r.nc").to_xarray().identical(result.to_xarray())
    with pytest.raises(ks.ArgumentError, match="no network"):
        ks.load_result(tmp_path / "r.nc").control()
    assert len(s.plot("fluxes").patches) == 5
    assert len(s.plot("eigenvalues").collections[0].get_offsets()) == 3
    assert control.plot().collections[0].get_array().shape == (4, 5)
    assert control.scaled().plot(output="Y").get_xlabel() == "scaled relative control of Y"


def test_newton_leaves_a_start_at_which_the_jacobian_is_singular():
    reactions = {"a": ("-> A", "2 - A"), "b": ("-> B", "A * (1 - B)")}
    s = ks.steady_state(ks.Network.from_reactions(reactions, species={"A": 0.0, "B": 0.0}), method="newton")
    assert (s.stats.method, s.stats.steps) == ("newton", 0)
    assert s.values == pytest.approx([2, 1], rel=1e-12)


def test_derivatives_at_rest_that_outgrow_the_memory_are_refused(monkeypatch):
    monkeypatch.setattr("kinsens._base.arguments._SHARE_OF_MEMORY", 0)
    names = [f"S{k}" for k in range(3000)]
    reactions = {f"R{name}": (f"{name} ->", name) for name in names}
    net = ks.Network.from_reactions(reactions, species=dict.fromkeys(names, 1.0))
    with pytest.raises(ks.ArgumentError, match="3,000 states x 3,000 columns"):
        ks.control(net, [1], outputs="S0", start="steady_state")
