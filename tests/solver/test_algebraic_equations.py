"""Algebraic rules and fast reactions in the integrator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.linalg import expm, null_space
from scipy.optimize import brentq
from sksundae import ida

import kinsens as ks
from oracles import assert_closed_form, assert_columns_close, central_differences, network

TIMES = np.linspace(0, 4, 9)


def swap(**extra):
    reactions = {"swap": ("A <-> B", "k * (A - B/q)"), "lose": ("B ->", "d*B")}
    parameters = {"k": 1.0, "q": 3.0, "d": 1.0} | extra.pop("parameters", {})
    return network(reactions, species={"A": 1.0, "B": 0.0}, parameters=parameters, fast=["swap"], **extra)


def ruled(rule, guess=1.0, **extra):
    parameters = {"k": 1.0, "c": 4.0, "y": guess} | extra.pop("parameters", {})
    reactions = {"lose": ("A ->", "k*A")}
    return network(reactions, species={"A": 1.0}, parameters=parameters, algebraic_rules={"y": rule}, **extra)


def test_a_fast_reaction_shares_a_pool_from_the_start():
    def b(t, q, d, k, a):
        return a * q / (1 + q) * np.exp(-q / (1 + q) * d * t) + 0 * k

    assert_closed_form(swap(), TIMES, "B", b, {"q": 3.0, "d": 1.0, "k": 1.0, "A(0)": 1.0})


def test_the_id_of_a_fast_reaction_is_its_flux():
    def flux(t, q, d):
        return q / (1 + q) ** 2 * d * np.exp(-q / (1 + q) * d * t)

    assert_closed_form(swap(), TIMES, "swap", flux, {"q": 3.0, "d": 1.0})
    r = ks.simulate(swap(), TIMES, outputs=["rateOf(A)", "swap"])
    assert_allclose(r["rateOf(A)"], -r["swap"])


@pytest.mark.parametrize("scale", [1e-40, 1e15])
def test_the_size_of_a_fast_law_does_not_count(scale):
    r, plain = (ks.response(swap().with_values({"k": k}), TIMES, wrt=["q", "d"]) for k in (scale, 1))
    assert_allclose(r.coefficients, plain.coefficients, atol=1e-7)
    backward = ks.response(swap().with_values({"k": scale}), TIMES, wrt=["q", "d"], method="adjoint")
    assert_allclose(backward.coefficients, plain.coefficients, atol=1e-7)
    assert r.stats["steps"] < 1.5 * plain.stats["steps"]


@pytest.mark.parametrize("guess", [1e-6, 1.0, 1e9, -1.0])
def test_a_rule_keeps_to_the_branch_of_its_first_guess(guess):
    def y(t, k, c):
        return np.sign(guess) * np.sqrt(c) * np.exp(-k * t / 2)

    assert_closed_form(ruled("y^2 - c*A", guess), TIMES, "y", y, {"k": 1.0, "c": 4.0})
    rate = ks.simulate(ruled("y^2 - c*A", guess), TIMES, outputs="rateOf(y)").values[:, 0]
    assert_allclose(rate, -y(TIMES, 1, 4) / 2, rtol=1e-6)


def test_a_rule_may_read_the_time_and_need_no_other_state():
    net = network({}, species={}, parameters={"w": 2.0}, algebraic_rules={"y": "exp(y) - 2 - sin(w*time)"})
    assert_closed_form(net, TIMES, "y", lambda t, w: np.log(2 + np.sin(w * t)), {"w": 2.0})
    assert "y" not in net.parameters


def test_rules_are_solved_together():
    rules = {"x": "x + y - A", "y": "x - c*y"}
    net = network({"lose": ("A ->", "x")}, species={"A": 1.0}, parameters={"c": 3.0}, algebraic_rules=rules)
    assert_closed_form(net, TIMES, "y", lambda t, c: np.exp(-c / (1 + c) * t) / (1 + c), {"c": 3.0})


def test_a_linear_rule_may_give_an_initial_value():
    net = network(
        {"lose": ("A ->", "A")},
        species={"A": "y"},
        parameters={"c": 3.0},
        algebraic_rules={"y": "2*(y - 1)/c - 1"},
    )
    assert_closed_form(net, TIMES, "A", lambda t, c: (1 + c / 2) * np.exp(-t), {"c": 3.0})


def test_a_dose_is_shared_at_once():
    net = swap(parameters={"at": 1.2, "D": 2.0}).with_doses({"time": ["at"], "species": "A", "amount": "D"})

    def b(t, q, at, dose):
        share = q / (1 + q)
        return share * (np.exp(-share * t) + (t > at.real) * dose * np.exp(-share * (t - at)))

    assert_closed_form(net, TIMES, "B", b, {"q": 3.0, "at": 1.2, "D": 2.0})


def test_a_switch_makes_a_variable_jump():
    def y(t, k, c):
        return np.sqrt(c * np.exp(-k * t)) * (1 if np.exp(-k * t).real > 0.3 else 2)

    assert_closed_form(ruled("y^2 - c*A*piecewise(1, A > 0.3, 4)"), TIMES, "y", y, {"k": 1.0, "c": 4.0})


def test_a_rule_may_switch_on_its_own_variable():
    r = ks.simulate(ruled("piecewise(y, y < 1, y^3) - c*A", 0.1), TIMES)
    assert_allclose(r["y"], np.minimum(4 * r["A"], np.cbrt(4 * r["A"])), rtol=1e-6)


def test_a_trigger_reads_an_algebraic_variable_and_fires_once_a_crossing():
    events = {
        "refill": {"when": "y < 1", "set": {"n": "n + 1", "A": "1"}},
        "count": {"when": "y < 1.5", "set": {"m": "m + 1"}},
    }
    net = ruled("y^2 - c*A", parameters={"n": 0, "m": 0}, events=events, guess=2)

    def y(t, k, c):
        period = np.log(c) / k
        return np.sqrt(c * np.exp(-k * (t - np.floor((t / period).real) * period)))

    assert_closed_form(net, np.linspace(0, 30, 31), "y", y, {"k": 1.0, "c": 4.0}, share=2e-5)
    assert ks.simulate(net, [30], outputs=["n", "m"]).values.tolist() == [[21, 22]]


def test_a_trigger_at_the_start_sees_the_solution_and_not_the_guess():
    net = ruled("y^2 - c*A", 0.1, parameters={"n": 0}, events={"low": {"when": "y < 1", "set": {"n": "1"}}})
    assert ks.simulate(net, [0, 1, 2], outputs="n")["n"].tolist() == [0, 0, 1]


def test_a_fast_reaction_with_no_activity_does_nothing():
    net = swap().with_values({"activity(swap)": 0, "B(0)": 2})
    r = ks.response(net, TIMES, wrt="d", outputs=["A", "B", "swap"])
    assert_allclose(
        r.values, np.transpose([1 + 0 * TIMES, 2 * np.exp(-TIMES), 0 * TIMES]), rtol=1e-6, atol=1e-12
    )
    assert_allclose(r["B", "d"], -2 * TIMES * np.exp(-TIMES), rtol=1e-6)
    with pytest.raises(ks.IntegrationError, match="'swap' is at a standstill"):
        ks.response(net, TIMES, wrt="activity(swap)")


def test_a_fast_reaction_sets_in_as_soon_as_its_catalyst_appears():
    reactions = {"swap": ("A <-> B", "E*(A - B/q)"), "make": ("-> E", "time > 1"), "lose": ("B ->", "B")}
    net = network(reactions, species={"A": 1.0, "B": 0.0, "E": 0.0}, parameters={"q": 3.0}, fast=["swap"])
    assert_closed_form(
        net, TIMES, "B", lambda t, q: (t > 1) * q / (1 + q) * np.exp(-q / (1 + q) * (t - 1)), {"q": 3.0}
    )


def test_a_loop_of_fast_reactions_has_a_state_but_no_fluxes():
    reactions = {"ab": ("A -> B", "A"), "bc": ("B -> C", "2*B"), "ca": ("C -> A", "4*C"), "in": ("-> A", "1")}
    net = network(reactions, species={"A": 7.0, "B": 0.0, "C": 0.0}, fast=["ab", "bc", "ca"])
    r = ks.simulate(net, [0, 7], outputs=["A", "B", "C", "ab"])
    assert_allclose(r.values[:, :3], [[4, 2, 1], [8, 4, 2]], rtol=1e-7)
    assert np.isnan(r["ab"]).all()


@pytest.mark.parametrize("constant", [1e-12, 1e-3, 1e6])
def test_binding_finds_the_root_with_positive_amounts(constant):
    reactions = {"bind": ("E + S <-> C", "E*S - K*C")}
    net = network(
        reactions, species={"E": 1.0, "S": 3.0, "C": 0.0}, parameters={"K": constant}, fast=["bind"]
    )
    free = brentq(lambda e: e * (2 + e) - constant * (1 - e), 0, 1, xtol=1e-300, rtol=1e-14)
    assert_allclose(ks.simulate(net, [0, 1])["E"], free, rtol=1e-8)


@pytest.mark.parametrize(("start", "end"), [(0.39, 0.1), (0.41, 1.0), (50.0, 1.0), (0.0, 0.1)])
def test_a_fast_switch_ends_in_the_basin_that_it_starts_in(start, end):
    net = network({"flip": ("-> X", "-(X - 0.1)*(X - 0.4)*(X - 1)")}, species={"X": start}, fast=["flip"])
    assert_allclose(ks.simulate(net, [0, 1])["X"], end, rtol=1e-8)


def test_the_fluxes_into_many_complexes_of_one_enzyme():
    count = 20
    reactions = {f"bind{i}": (f"E + S{i} <-> C{i}", f"E*S{i} - {i + 1}*C{i}") for i in range(count)}
    fast = list(reactions)
    reactions |= {f"turn{i}": (f"C{i} -> E", f"C{i}") for i in range(count)}
    species = {"E": 5.0} | {f"{kind}{i}": 1.0 for kind in "SC" for i in range(count)}
    r = ks.simulate(
        network(reactions, species=species, fast=fast),
        [1 - 1e-4, 1, 1 + 1e-4],
        outputs=["S*", *fast],
        rtol=1e-12,
    )
    assert_allclose(r.values[1, count:], (r.values[0, :count] - r.values[2, :count]) / 2e-4, rtol=1e-5)


def test_a_rule_may_determine_the_variable_of_another():
    net = network({}, species={}, algebraic_rules={"x": "y^3 - exp(3*time)", "y": "x^3 - y^6"})
    r = ks.simulate(net, TIMES, outputs=["x", "rateOf(x)", "rateOf(y)"])
    assert_allclose(
        r.values, np.transpose([np.exp(2 * TIMES), 2 * np.exp(2 * TIMES), np.exp(TIMES)]), rtol=1e-6
    )


@pytest.mark.parametrize("store", [0.0, 0.5])
def test_a_store_that_no_law_reads_may_be_overdrawn(store):
    reactions = {"make": ("A -> B", "A"), "lose": ("B ->", "9*B"), "clamp": ("C -> B", "A - B")}
    r = ks.simulate(network(reactions, species={"A": 1.0, "B": 1.0, "C": store}, fast=["clamp"]), TIMES)
    assert_allclose(r["C"], store + 7 * np.expm1(-TIMES), rtol=1e-6)
    assert r.stats["restarts"] == 0


@pytest.mark.parametrize("method", ["forward", "adjoint"])
@pytest.mark.parametrize(
    "binding",
    [
        {"n": ("A + B -> C", "A*B")},
        {"n": ("A + B <-> C", "A*B - 1e-12*C")},
        {"n": ("A + B <-> D", "A*B - 5*D"), "trap": ("D -> C", "D")},
    ],
)
def test_a_titration_goes_on_with_the_other_reactant(binding, method):
    """A runs out at t = ln(2) / f, and B then grows at the rate f."""
    species = dict.fromkeys("BCD", 0.0) | {"A": 1.0}
    net = network(
        {"feed": ("-> B", "f*(1 + A)")} | binding, species=species, parameters={"f": 1.0}, fast=list(binding)
    )
    r = ks.response(net, [0.5, 2], outputs=["A", "B"], method=method)
    expected = [[2 * np.exp(-0.5) - 1, 0], [0, 2 - np.log(2)]]
    assert_allclose(
        [r.values, ks.simulate(net, [0.5, 2], outputs=["A", "B"]).values], [expected] * 2, atol=1e-6
    )
    assert_allclose(r.coefficients[:, :, 0], [[-np.exp(-0.5), 0], [0, 2]], atol=1e-5)


def test_a_species_that_is_drained_at_once_has_no_shape():
    net = network(
        {"in": ("-> A", "f*time"), "n": ("A -> B", "A")},
        species={"A": 0.0, "B": 0.0},
        parameters={"f": 1.0},
        fast=["n"],
    )
    r = ks.response(net, [1])
    assert np.isnan(r.scaled()["A", "f"]).all()
    assert_allclose(r.scaled()["B", "f"], 1)
    assert ks.features(net, 1)["peak", "A"] == 0


AUTOCATALYSIS = {"bind": ("X + S <-> C", "X*S - C"), "split": ("C <-> 2 X", "C - X^2")}


@pytest.mark.parametrize("trace", [1e-2, 1e-12])
def test_a_fast_cycle_amplifies_a_trace(trace):
    """At its equilibrium S = X and C = X^2."""
    net = network(AUTOCATALYSIS, species={"X": trace, "S": 4 - trace, "C": 0.0}, fast=list(AUTOCATALYSIS))
    assert_allclose(ks.simulate(net, [0, 1]).values, 1, rtol=1e-7)


def test_an_equilibrium_that_turns_unstable_is_refused():
    reactions = {"grow": ("-> X", "X*(time - 1 - X)"), "seed": ("-> X", "0.1")}
    with pytest.raises(ks.IntegrationError, match="'grow' is unstable") as caught:
        ks.simulate(network(reactions, species={"X": 0.0}, fast=["grow"]), TIMES)
    assert caught.value.partial.times.max() <= 1


def test_rounding_does_not_stand_in_for_an_absent_catalyst():
    """The limit leaves S as it is, whereas a trace of E would take it to equilibrium with P."""
    reactions = {
        "in": ("E + S <-> C", "3.55*E*S - 1.54*C"),
        "pair": ("2 P <-> Q", "0.147*P^2 - 0.222*Q"),
        "load": ("F + P <-> E", "1.57*F*P - 0.957*E"),
        "out": ("P + E <-> C", "0.762*P*E - 5.47*C"),
    }
    species = dict.fromkeys("FC", 0.0) | {"P": 0.661, "S": 0.14, "Q": 0.06, "E": 0.0}
    with pytest.raises(ks.IntegrationError, match="do not determine"):
        ks.simulate(network(reactions, species=species, fast=list(reactions)), [1])


@pytest.mark.parametrize(
    "reactions",
    [{"n": ("2 A -> C", "A^2")}, {"n": ("A + B -> C", "A*B"), "swap": ("A <-> B", "A - B")}],
)
def test_a_multiple_root_has_values_but_no_derivatives(reactions):
    net = network(reactions, species={"A": 1.0, "B": 0.0, "C": 0.0}, fast=list(reactions))
    assert_allclose(ks.simulate(net, [1]).values, [[0, 0, 0.5]], atol=1e-9)
    with pytest.raises(ks.IntegrationError, match="multiple root"):
        ks.response(net, [1], wrt="A(0)")


@pytest.mark.parametrize("centre", [0.0, 5.0])
def test_a_double_root_of_a_rule_counts_only_if_the_fast_reactions_leave_it(centre):
    values = {"y": 6.0, "c": 0.0}
    net = swap(parameters=values, algebraic_rules={"y": f"(y - {centre})^2 - 12*B"})
    r = ks.response(net, [0], wrt="q", outputs="y")
    assert_allclose([r.values.item(), r.coefficients.item()], [centre + 3, 1 / 8])
    net = swap(parameters=values, algebraic_rules={"y": f"(y - {centre})^2 - c*B"})
    with pytest.raises(ks.IntegrationError, match="'y' has a multiple root"):
        ks.response(net, [0], wrt="c", outputs="y")


def test_a_pool_regrows_from_a_trace():
    reactions = {"swap": ("A <-> B", "A - B"), "grow": ("-> B", "B * piecewise(-2, time < 100, 2)")}
    net = network(reactions, species={"A": 1.0, "B": 1.0}, fast=["swap"])
    assert_allclose(ks.simulate(net, [200])["A"], 1, rtol=1e-4)


def test_pools_that_feed_each_other_regrow_from_a_trace():
    rng = np.random.default_rng(0)
    for n in rng.integers(2, 6, 100):
        links = (rng.random((n, n)) < 0.5) | np.roll(np.eye(n, dtype=bool), 1, 0)
        rates = 10 ** rng.uniform(-2, 1, (n, n)) * links - np.diag(10 ** rng.uniform(-1, 1, n))
        rates -= np.linalg.eigvals(rates).real.max() * np.eye(n)
        swaps = {f"swap{i}": (f"A{i} <-> B{i}", f"A{i} - B{i}") for i in range(n)}
        feeds = (" + ".join(f"({rate})*B{j}" for j, rate in enumerate(row)) for row in rates)
        growths = {
            f"grow{i}": (f"-> A{i}", f"2*({feed} + B{i}*piecewise(-1, time < 100, 1))")
            for i, feed in enumerate(feeds)
        }
        species = {f"{form}{i}": 1.0 for form in "AB" for i in range(n)}
        r = ks.simulate(network(swaps | growths, species=species, fast=list(swaps)), [200])
        assert_allclose(r.values[0, :n], expm(200 * rates).sum(axis=1), rtol=1e-3)


@pytest.mark.parametrize("v", [1.4, 1.6])
def test_a_reaction_that_speeds_itself_up_settles_if_the_others_hold_it_in_check(v):
    """The steady states of a ligand N, which comes in at the rate v, and of a carrier with one and two of it."""
    reactions = {
        "first": ("N + T -> A", f"1e4*N*(T + A) - {v}"),
        "second": ("A + N -> B", "1e4*N*(A - T) + A"),
        "release": ("B -> 2 S + T", "B - 1e4*N*A"),
    }
    species = {"N": 1e-4, "T": 1.0, "A": 0.5, "B": 0.5, "S": 100.0}
    r = ks.simulate(network(reactions, species=species, fast=list(reactions)), [0], outputs=["T", "A", "B"])
    x = brentq(lambda x: 2 * x * (1 + 2 * x) / (1 + 2 * x + x**2) - v, 0, 10)  # 1e4 N
    assert_allclose(r.values[0], 2 * np.array([1 + x, x, x**2]) / (1 + x) ** 2, rtol=1e-8)


def random_system(seed):
    """Fast binding and conversion, slow reactions among all species, and a cubic rule that steers one of them."""
    rng = np.random.default_rng(seed)
    names = [f"S{i}" for i in range(7)]
    a = rng.permutation(7)
    sides = [([a[0], a[1]], [a[2]]), ([a[2]], [a[3]]), ([a[4], a[rng.integers(2)]], [a[5]])]
    sides += [(list(rng.choice(7, rng.integers(1, 3), replace=False)), [rng.integers(7)]) for _ in range(6)]
    constants = 10 ** rng.uniform(-1, 0.5, (9, 2))
    initial = rng.uniform(0.2, 2, 7) * (rng.random(7) > 0.2)
    reactions, parameters = {}, {"c": 2.0}
    effects = np.zeros((7, 9))
    for j, (used, made) in enumerate(sides):
        left, right = ([names[i] for i in side] for side in (used, made))
        rate = f"f{j}*{'*'.join(left)} - r{j}*{'*'.join(right)}"
        reactions[f"R{j}"] = (
            f"{' + '.join(left)} <-> {' + '.join(right)}",
            f"y*({rate})" if j == 3 else rate,
        )
        parameters |= {f"f{j}": constants[j, 0], f"r{j}": constants[j, 1]}
        np.add.at(effects[:, j], used, -1)
        np.add.at(effects[:, j], made, 1)

    def rates(x, y):
        v = np.array(
            [
                f * x[used].prod() - r * x[made].prod()
                for (used, made), (f, r) in zip(sides, constants, strict=True)
            ]
        )
        v[3] *= y
        return v

    options = {"species": dict(zip(names, initial, strict=True)), "parameters": parameters}
    options |= {"fast": ["R0", "R1", "R2"], "algebraic_rules": {"y": "y^3 + y - c*(1 + S0)"}}
    return reactions, options, effects, rates, initial


@pytest.mark.parametrize("seed", range(8))
def test_values_of_random_networks_match_ida(seed):
    reactions, options, effects, rates, initial = random_system(seed)
    pools = null_space(effects[:, :3].T).T
    settled = solve_ivp(
        lambda _, x: effects[:, :3] @ rates(x, 1)[:3], (0, 1e4), initial, "LSODA", rtol=1e-12, atol=1e-14
    )
    x = settled.y[:, -1]
    start = np.append(x, brentq(lambda y: y**3 + y - 2 * (1 + x[0]), 0, 10, xtol=1e-15))

    def residuals(_, z, dz, out):
        v = rates(z[:7], z[7])
        out[:] = [*(pools @ (dz[:7] - effects @ v)), *v[:3], z[7] ** 3 + z[7] - 2 * (1 + z[0])]

    solution = ida.IDA(residuals, rtol=1e-10, atol=1e-11, first_step=1e-12, max_num_steps=50_000).solve(
        TIMES, start, np.zeros(8)
    )
    assert solution.success
    assert_columns_close(ks.simulate(network(reactions, **options), TIMES).values, solution.y, 1e-6, 1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_derivatives_of_random_networks_match_differences(seed):
    reactions, options, *_ = random_system(seed)
    options["parameters"] |= {"at": 1.3, "level": 0.05}
    events = {
        "dose": {"when": "time > at", "set": {"S0": "S0 + c", "S3": "2*S3", "c": "c/2"}},
        "top_up": {"when": "made > level", "set": {"S1": "S1 + y"}},
    }
    net = network(
        reactions,
        **options | {"parameters": options["parameters"] | {"made": 0.0}},
        events=events,
        rate_rules={"made": "y/50"},
    )
    present = [f"{name}(0)" for name, value in options["species"].items() if value]
    r = ks.response(net, TIMES, wrt=[*options["parameters"], *present], outputs=["S*", "y", "R0", "R3"])
    assert r.stats["events"] == 2
    assert_columns_close(r.coefficients, central_differences(net, r, 1e-4), 1e-5, 1e-6)
    backward = ks.response(net, TIMES, wrt=r.wrt, outputs=r.outputs, method="adjoint")
    assert_columns_close(backward.coefficients, r.coefficients, 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("rules", "error", "message"),
    [
        ({"y": "A - exp(-time)"}, ks.UnsupportedError, "rule for 'y' does not determine 'y'.*index above 1"),
        ({"x": "x^2 - A", "y": "x^3 - A"}, ks.UnsupportedError, "rule for 'y' does not determine"),
        (
            {"x": "x + y - A", "y": "2*x + 2*y - 2*A"},
            ks.IntegrationError,
            "do not determine.*rule for '[xy]'",
        ),
        (
            {"x": "0.1*x + 0.7*y - A", "y": "0.3*x + 2.1*y - 3*A"},
            ks.IntegrationError,
            "do not determine.*rule for '[xy]'",
        ),
        ({"y": "y^2 + A + 0.3"}, ks.IntegrationError, "rule for 'y'"),
        ({"y": "y^2 - (A - 0.5)"}, ks.IntegrationError, r"t = 0\.69.*rule for 'y' may lose its solution"),
        ({"y": "ln(y - 5) - A"}, ks.IntegrationError, "rule for 'y' or its slope is not finite"),
        ({"A": "A^2 - 1"}, ks.ModelError, "Both a rule and reaction 'lose' change 'A'"),
    ],
)
def test_rules_that_do_not_determine_their_variables_are_refused(rules, error, message):
    with pytest.raises(error, match=message):
        ks.simulate(network({"lose": ("A ->", "A")}, species={"A": 1.0}, algebraic_rules=rules), TIMES)


@pytest.mark.parametrize(
    ("reactions", "error", "message"),
    [
        ({"f": ("A -> B", "1")}, ks.UnsupportedError, "fast reaction 'f' has no equilibrium"),
        ({"f": ("-> A", "1 + A")}, ks.IntegrationError, "fast reaction 'f'"),
        (
            {"f": ("A -> B", "A"), "g": ("A ->", "A")},
            ks.UnsupportedError | ks.IntegrationError,
            "fast reaction '[fg]'",
        ),
        ({"f": ("A -> n B", "A - B")}, ks.UnsupportedError, "stoichiometry of the fast reaction 'f' changes"),
    ],
)
def test_fast_reactions_with_no_equilibrium_are_refused(reactions, error, message):
    options = {"species": {"A": 1.0, "B": 0.0}, "rules": {"n": "1 + time"}, "fast": list(reactions)}
    with pytest.raises(getattr(error, "__args__", error), match=message):
        ks.simulate(network(reactions, **options), TIMES)


def test_a_first_guess_is_never_taken_for_a_value():
    with pytest.raises(ks.UnsupportedError, match="initial value of 'A' needs 'y'"):
        network({}, species={"A": "y"}, algebraic_rules={"y": "y^2 - 2"})
    with pytest.raises(ks.ModelError, match="An event and an algebraic rule both set 'y'"):
        ruled("y^2 - A", events={"e": {"when": "time > 1", "set": {"y": "1"}}})
    with pytest.raises(ks.ArgumentError, match="an algebraic rule sets 'y'"):
        ruled("y^2 - A").with_doses({"time": [1], "species": "y", "amount": 1})


def test_a_stoichiometry_of_a_fast_reaction_may_be_a_parameter():
    reactions = {"split": ("A <-> n B", "A - B"), "lose": ("A ->", "k*A")}
    net = network(reactions, species={"A": 1.0, "B": 0.0}, parameters={"n": 3.0, "k": 1.0}, fast=["split"])
    assert_closed_form(net, TIMES, "B", lambda t, k: 0.75 * np.exp(-0.75 * k * t), {"k": 1.0})
    with pytest.raises(ks.UnsupportedError, match="'n' is part of the stoichiometry of a fast reaction"):
        ks.response(net, TIMES)
