"""Where trajectories end, when that is no regular root or follows events, against closed forms."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import kinsens as ks


def network(reactions, species, parameters=None, **more):
    return ks.Network.from_reactions(reactions, species=species, parameters=parameters or {}, **more)


def system(rates, **values):
    return network({}, {}, values, rate_rules=rates)


def driven(inflow, **parameters):
    return network({"in": ("-> X", inflow), "out": ("X ->", "k*X")}, {"X": 0.0}, {"k": 2.0, **parameters})


def assert_ends(net, output, value, slopes, rtol=1e-6):
    """Both ways to a steady state, with the derivatives by some names."""
    s = pickle.loads(pickle.dumps(ks.steady_state(net, outputs=output)))
    r = ks.response(net, [np.inf], wrt=list(slopes), outputs=output)
    assert s.reached
    assert_allclose([s.values[0], r.values[0, 0]], value, rtol=rtol, atol=1e-12)
    for found in (s.response(wrt=list(slopes)).coefficients[0], r.coefficients[0, 0]):
        assert_allclose(found, list(slopes.values()), rtol=10 * rtol, atol=1e-8)
    return s


class TestSingular:
    def test_the_final_size_of_an_epidemic(self):
        reactions = {"infect": ("S -> I", "b*S*I"), "recover": ("I -> R", "g*I")}
        net = network(reactions, {"S": 0.999, "I": 0.001, "R": 0.0}, {"b": 3.0, "g": 1.0})
        left = brentq(lambda s: s - 0.999 * np.exp(-3 * (1 - s)), 0, 0.3)
        slope = -left * (1 - left) / (1 - 3 * left)
        s = assert_ends(net, "S", left, {"b": slope, "g": -3 * slope})
        assert (s.stats.method, s.stable, s["infect"]) == ("integration", True, 0)
        assert_allclose(s.control().scaled().coefficients, np.array([[3, -3]]) * slope / left, rtol=1e-5)

    @pytest.mark.parametrize("slow", [1.0, 1e-6, 1e-11])
    def test_a_slow_leak_behind_a_fast_equilibrium_is_waited_for(self, slow):
        rates = {"a": "b - a - k*a", "b": "a - b", "p": "f*k*a + 0*p", "q": "(1 - f)*k*a + 0*q"}
        assert_ends(system(rates, a=1.0, b=1.0, p=1.0, q=0.0, k=slow, f=0.25), "p", 1.5, {"f": 2}, rtol=1e-5)

    def test_a_slow_mode_that_only_a_derivative_shows(self):
        net = system({"a": "b - a", "b": "a - b", "c": "1e-9*(u - c)"}, a=1.0, b=0.0, c=2.0, u=2.0)
        assert_ends(net, "a + c", 2.5, {"u": 1, "a": 0.5})

    def test_what_dies_out_slowly_ends_at_zero(self):
        net = network({"pair": ("2 A -> B", "k*A^2")}, {"A": 1.0, "B": 0.0}, {"k": 1.0})
        assert_ends(net, "B", 0.5, {"k": 0, "A(0)": 0.5})
        assert ks.steady_state(net)["A"] == 0

    def test_a_slow_power_law_is_waited_for(self):
        assert ks.steady_state(system({"x": "-x^4", "y": "1e6*(1 - y)"}, x=1.0, y=0.0)).values.tolist() == [
            0,
            1,
        ]

    def test_a_power_law_that_ends_in_rounding(self):
        net = system({"x": "x*(1 - 1000*x) - x"}, x=1e-3)
        assert ks.steady_state(net)["x"] == 0

    def test_a_derivative_without_a_limit_is_nan_and_the_state_stands(self):
        net = network(
            {"on": ("R -> Ra", "L*R"), "J": ("-> X", "s - X")},
            {"R": 1.0, "Ra": 0.0, "X": 0.0},
            {"L": 0.0, "s": 2.0},
        )
        s = ks.steady_state(net)
        with pytest.warns(ks.KinsensWarning, match="'L' do not exist.*keeps changing"):
            r = s.response()
        assert_allclose(s.values, [1, 0, 2])
        assert_allclose(r.coefficients, [[np.nan, 0], [np.nan, 0], [0, 1]], atol=1e-8)
        assert list(r.stats.unsettled) == ["L"]

    def test_a_run_for_derivatives_that_fails_leaves_the_state(self):
        net = system({"a": "b - k*a", "b": "k*a - b"}, a=1.0, b=0.0, k=1.0)
        s = ks.steady_state(net.with_values({"a": 0.5, "b": 0.5}), max_steps=40)
        with pytest.warns(ks.KinsensWarning, match="Raise max_steps"):
            r = s.response(wrt="k")
        assert_allclose([*r.values, *r.coefficients[:, 0]], [0.5, 0.5, np.nan, np.nan], rtol=1e-6)

    def test_a_state_on_a_kink(self):
        net = network({"J": ("X ->", "k*max(X - h, 0)")}, {"X": 3.0}, {"k": 2.0, "h": 1.0})
        assert ks.steady_state(net)["X"] == pytest.approx(1, rel=1e-6)

    def test_a_stoichiometry_that_is_a_parameter(self):
        net = network({"J": ("A <-> n B", "A - B")}, {"A": 1.0, "B": 0.0}, {"n": 2.0})
        assert_ends(net, "B", 2 / 3, {"n": 1 / 9})

    def test_relaxation_is_integrated(self):
        fed = network(
            {"in": ("-> X", "a"), "out": ("X ->", "X")},
            {"X": 0.0},
            {"a": 1.0, "b": 0.0},
            rate_rules={"a": "b - a", "b": "a - b"},
        )
        assert_allclose(
            ks.steady_state(fed).relaxation([0, 1])["X", "in"], [0, 0.5 * (1 - 1 / np.e)], atol=1e-7
        )


class TestAfterInputs:
    @pytest.mark.parametrize(
        "inflow",
        [
            "piecewise(1, time < 1e7, u)",
            "u + 5*exp(-time/1000)*sin(time/100)",
            "u*time/(10 + time)",
            "u/(1 + exp(50 - time))",
            "u*exp(time)/(1 + exp(time))",
            "u*time^20/(3^20 + time^20)",
            "piecewise(1 + sin(time), time < 500, u)",
        ],
    )
    def test_an_input_that_ends(self, inflow):
        assert_ends(driven(inflow, u=6.0), "X", 3, {"u": 0.5, "k": -1.5})

    def test_an_input_of_size_zero_still_has_its_derivative(self):
        assert_ends(driven("1 + u*(time > 1e5)", u=0.0), "X", 0.5, {"u": 0.5})
        with pytest.warns(ks.KinsensWarning, match="'u'.*never stops"):
            assert_ends(driven("1 + u*sin(time)", u=0.0), "X", 0.5, {"u": np.nan, "k": -0.25})

    def test_a_late_pulse_flips_a_switch(self):
        net = system({"x": "x - x^3 + 3*exp(-(time - 1e4)^2)"}, x=-1.0)
        assert ks.steady_state(net)["x"] == pytest.approx(1)

    def test_events_change_totals_and_parameters(self):
        events = {"add": {"when": "time > 1e4", "delay": "1e5", "set": {"A": "A + D", "f": "2*f"}}}
        net = network(
            {"J": ("A <-> B", "f*A - B")}, {"A": 1.0, "B": 0.0}, {"f": 1.0, "D": 2.0}, events=events
        )
        s = assert_ends(net, "A", 1, {"D": 1 / 3, "f": -2 / 3})
        assert_allclose([s.totals[0], s.eigenvalues[0], s.elasticities()["J", "A"]], [3, -3, 2])
        assert_allclose(s.control().coefficients, [[0]], atol=1e-7)

    def test_an_event_at_a_trace_is_waited_for(self):
        events = {"late": {"when": "X < 1e-13", "set": {"done": "1"}}}
        net = network(
            {"J": ("X ->", "X"), "K": ("-> Y", "done - Y")},
            {"X": 1.0, "Y": 0.0},
            {"done": 0.0},
            events=events,
        )
        assert_allclose(ks.steady_state(net).values, [0, 1])

    def test_a_long_course_of_doses_ends(self):
        events = {"dose": {"when": "time >= n && n < 300", "set": {"X": "X + 1", "n": "n + 1"}}}
        net = network({"J": ("X -> U", "X")}, {"X": 0.0, "U": 0.0}, {"n": 1.0}, events=events)
        assert_allclose(ks.steady_state(net).values, [0, 299], rtol=1e-7)

    @pytest.mark.parametrize("inflow", ["1 + sin(time)", "time - 24*floor(time/24) < 0.1", "time"])
    def test_forcing_that_never_ends_is_refused(self, inflow):
        with pytest.raises(ks.UnsupportedError, match=r"'in' never stops.*limit_cycle.*time=0"):
            ks.steady_state(driven(inflow))

    def test_events_that_never_end_are_refused(self):
        net = network(
            {"J": ("-> V", "2 - V")}, {"V": 0.0}, events={"fire": {"when": "V > 1", "set": {"V": "0"}}}
        )
        with pytest.raises(ks.IntegrationError, match=r"'fire' keeps firing.*limit_cycle") as caught:
            ks.simulate(net, [0, 0.5, np.inf])
        assert caught.value.partial.times.tolist() == [0, 0.5]

    def test_outputs_of_time(self):
        assert_ends(driven("1"), "X + exp(-k*time)", 0.5, {"k": -0.25})
        with pytest.warns(ks.KinsensWarning, match="changes with the time for good"):
            assert np.isnan(ks.steady_state(driven("1"), outputs="X*sin(time)").values[0])


class TestWhatNothingReads:
    def test_it_grows_for_good(self):
        net = driven("u", u=1.0).with_integrals({"AUC": "X", "debt": "-X", "twice": "time*X"})
        s = ks.steady_state(net)
        assert_allclose(s.values, [0.5, np.inf, -np.inf, np.inf])
        assert_allclose(s.response(wrt="u").coefficients[:, 0], [0.5, np.nan, np.nan, np.nan])
        assert s.stable

    def test_it_has_a_limit(self):
        net = network({"J": ("X ->", "k*X")}, {"X": 3.0}, {"k": 2.0}).with_integrals(
            {"AUC": "X", "AUMC": "time*X"}
        )
        assert_ends(net, "AUC", 1.5, {"k": -0.75})
        assert_ends(net, "AUMC", 0.75, {"k": -0.75})
        assert_ends(driven("1").with_integrals({"lag": "1/k - X"}), "lag", 0.25, {"k": -0.25})

    def test_a_logarithm_is_no_limit(self):
        net = system({"x": "-x^2"}, x=1.0).with_integrals({"AUC": "x"})
        assert ks.steady_state(net).values.tolist() == [0, np.inf]

    def test_a_source_that_a_total_ties_may_be_negative(self):
        net = network({"J": ("P -> X", "3 - X")}, {"X": 0.0, "P": 1.0})
        assert_allclose(ks.steady_state(net).values, [3, -2])


class TestTheRightRoot:
    @pytest.mark.parametrize("unit", [1e-24, 1e-12, 1.0, 1e12])
    @pytest.mark.parametrize("push", [0.1, 5.0])
    def test_a_switch_in_any_unit(self, unit, push):
        reactions = {
            "make": ("-> A", "c*(0.02 + 3*A^2/(c^2 + A^2) + push*D)"),
            "lose": ("A ->", "A"),
            "fade": ("D ->", "D"),
        }
        net = network(reactions, {"A": 0.0, "D": 1.0}, {"c": unit, "push": push})
        roots = np.sort(np.roots([1, -3.02, 1, -0.02]).real)
        assert ks.steady_state(net)["A"] / unit == pytest.approx(roots[2 if push > 1 else 0], rel=1e-8)

    @pytest.mark.parametrize("gap", [-1e-11, -1e-7, 1e-11, 1e-7])
    def test_a_start_beside_a_saddle(self, gap):
        net = system({"x": "-(x - 1)*(x - 2)*(x - 3)"}, x=2 + gap)
        assert ks.steady_state(net)["x"] == pytest.approx(2 + np.sign(gap))

    def test_an_absent_invader_stays_absent(self):
        net = system({"x": "s - x - x*y", "y": "y*(x - 1) + seed"}, x=0.0, y=0.0, s=2.0, seed=0.0)
        with pytest.warns(ks.KinsensWarning) as caught:
            r = ks.response(net, [np.inf], wrt=["s", "seed"])
        assert "only while 'y' is absent" in str(caught[0].message)
        assert_allclose(r.coefficients[0], [[1, np.nan], [0, np.nan]])

    def test_a_species_that_is_used_up_below_zero_is_warned_of(self):
        with pytest.warns(ks.KinsensWarning, match="'X' is negative"):
            assert ks.steady_state(driven("-2"))["X"] == pytest.approx(-1)

    def test_the_state_inside_a_relaxation_oscillation(self):
        net = system({"x": "1000*(y - x^3/3 + x)", "y": "0.3 - x"}, x=2.0, y=0.0).with_integrals(
            {"total": "x"}
        )
        with pytest.warns(ks.KinsensWarning, match="unstable.*limit_cycle"):
            s = ks.steady_state(net)
        assert_allclose(s.values, [0.3, 0.009 - 0.3, np.inf])

    def test_a_saddle_is_not_returned_where_the_steps_run_out(self):
        with pytest.raises(ks.IntegrationError, match=r"No steady state.*max_steps"):
            ks.steady_state(system({"x": "x*(1 - x)"}, x=1e-6), max_steps=50)

    @pytest.mark.parametrize(("start", "end"), [(0.0, 0), (6.0, 2)])
    def test_a_chain_that_inhibits_itself_is_followed(self, start, end):
        reactions = {"in": ("-> S", "2.5"), "use": ("S ->", "10*S/(1 + S + S^2)"), "leak": ("S ->", "0.15*S")}
        roots = np.sort(np.roots(np.polyadd(np.polymul([-0.15, 2.5], [1, 1, 1]), [-10, 0])).real)
        assert ks.steady_state(network(reactions, {"S": start}))["S"] == pytest.approx(roots[end])


def chain(count, law):
    links = {
        f"J{i}": (f"S{i} -> S{i + 1}", law.format(S=f"S{i}", P=f"S{i + 1}", k=f"k{i}")) for i in range(count)
    }
    species = dict.fromkeys((f"S{i}" for i in range(count + 1)), 0.0)
    ends = {"in": ("-> S0", "1"), "out": (f"S{count} -> W", f"S{count}")}
    return network(links | ends, species | {"W": 0.0}, {f"k{i}": 3.0 + i % 3 for i in range(count)})


@pytest.mark.parametrize(
    "law", ["{k}*{S}", "{k}*{S}^2/(1 + {S}^2)", "{k}*{S}*(1 - {P}/{S}/9)/(1 + {S} + {P})"]
)
def test_a_chain_of_conversions_needs_no_trajectory(law):
    net = chain(150, law)
    net = net.with_values({f"S{i}(0)": 0.01 for i in range(151)}) if "{P}" in law else net
    s, late = ks.steady_state(net), ks.simulate(net, [3000])
    assert (s.stats.steps, s.reached, s["W"]) == (0, True, np.inf)
    assert_allclose(s.values[:-1], late.values[0, :-1], rtol=1e-7)
    assert late.stats.repeated_tiles == 0


def test_a_reversible_chain_with_a_reversible_inflow():
    links = {f"J{i}": (f"S{i} <-> S{i + 1}", f"2*S{i} - S{i + 1}") for i in range(300)}
    ends = {"in": ("<-> S0", "2 - S0"), "out": ("S300 ->", "S300")}
    net = network(links | ends, {f"S{i}": 0.0 for i in range(301)})
    s, late = ks.steady_state(net), ks.simulate(net, [3000])
    assert (s.stats.steps, late.stats.repeated_tiles) == (0, 0)
    assert_allclose([s.values, late.values[0]], 1, rtol=1e-7)


@pytest.mark.parametrize("seed", range(30))
def test_random_conversions_end_where_scipy_takes_them(seed):
    """Some of the laws rise throughout, and need no trajectory. The others can have several states."""
    from scipy.integrate import solve_ivp

    random = np.random.default_rng(seed)
    laws = [
        "S",
        "S/(1 + S)",
        "S**3/(1 + S**3)",
        "(S - P/2)/(1 + S + P)",
        "S/(1 + P)",
        "9*S/(1 + S**4)",
        "S*P**2/(1 + P**2)",
    ]
    pairs = [random.choice(4, 2, replace=False) for _ in range(5)]
    chosen = [f"{random.uniform(0.5, 3):.3f}*{random.choice(laws[: 5 + 2 * (seed % 2)])}" for _ in pairs]
    reactions = {
        f"J{j}": (f"X{a} -> X{b}", law.replace("S", f"X{a}").replace("P", f"X{b}").replace("**", "^"))
        for j, ((a, b), law) in enumerate(zip(pairs, chosen, strict=True))
    }
    reactions |= {f"open{i}": (f"<-> X{i}", f"0.1*(2 - X{i})") for i in range(4)}
    start = random.uniform(0, 6, 4)

    def rates(_, x):
        total = 0.1 * (2 - x)
        for (a, b), law in zip(pairs, chosen, strict=True):
            total[[a, b]] += np.array([-1, 1]) * eval(law, {"S": x[a], "P": x[b]})
        return total

    s = ks.steady_state(network(reactions, {f"X{i}": value for i, value in enumerate(start)}))
    assert_allclose(
        s.values, solve_ivp(rates, (0, 3000), start, "LSODA", rtol=1e-9, atol=1e-11).y[:, -1], rtol=1e-6
    )
    assert seed % 2 or s.stats.steps == 0


def test_a_front_runs_down_a_long_chain():
    from scipy.stats import gamma

    net = chain(500, "{S}")
    r = ks.simulate(net, [450, 500, 550], outputs="S499")
    assert_allclose(r["S499"], gamma.cdf(r.times, 500), rtol=1e-4)
    assert r.stats.steps < 5000


@pytest.mark.parametrize("seed", range(6))
def test_few_outputs_take_the_transposed_system_to_the_same_numbers(seed):
    random = np.random.default_rng(seed)
    reactions, constants = {}, {"start": 1.3}
    for j in range(7):
        a, b, c = random.choice(8, 3, replace=False)
        reactions[f"J{j}"] = (f"S{a} + S{b} <-> S{c}", f"f{j}*S{a}*S{b} - r{j}*S{c}")
        constants |= {f"f{j}": 10 ** random.uniform(-1, 2), f"r{j}": 10 ** random.uniform(-1, 2)}
    species = {f"S{i}": random.uniform(0.1, 2) for i in range(8)} | {"S0": "start^2"}
    s = ks.steady_state(network(reactions, species, constants))
    wrt, outputs = ["*", "S3(0)", *s.laws], ["S1", "S2*f0"]
    each = np.hstack([s.response(wrt=name, outputs=outputs).coefficients for name in s.response(wrt=wrt).wrt])
    assert_allclose(
        s.response(wrt=wrt, outputs=outputs).coefficients, each, rtol=1e-9, atol=1e-13 * abs(each).max()
    )
