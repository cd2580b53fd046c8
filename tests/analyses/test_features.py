import dataclasses

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import kinsens as ks
from kinsens import ArgumentError, KinsensWarning
from kinsens._model.description import Function

R = ks.Network.from_reactions
CHAIN = R(
    {"in": ("A -> B", "a*A"), "out": ("B ->", "b*B")},
    species={"A": 1.0, "B": 0.0},
    parameters={"a": 1.0, "b": 2.0},
)
BODY = R({"out": ("X ->", "k*X")}, species={"X": 0.0}, parameters={"k": 0.5, "D": 3.0, "lag": 1.0, "T": 2.0})
LOCATED = ("peak", "time_of_peak", "trough", "time_of_trough", "width")


def check(f, output, exact, values, rtol=2e-6):
    """`exact` gives some features for the parameters. Its derivatives are by central differences."""
    for feature, want in exact(**values).items():
        assert f[feature, output] == pytest.approx(want, rel=rtol, abs=1e-9), feature
        for name in f.wrt:
            step = 1e-5 * values[name]
            above, below = (exact(**{**values, name: values[name] + h})[feature] for h in (step, -step))
            slope, floor = (above - below) / (2 * step), rtol * max(abs(want), 1e-3) / values[name]
            assert f[feature, output, name] == pytest.approx(slope, rel=rtol, abs=floor), (feature, name)


def pulse(a, b, end):
    def y(t):
        return a * (np.exp(-a * t) - np.exp(-b * t)) / (b - a)

    top = np.log(b / a) / (b - a)
    rise, fall = (
        brentq(lambda t: y(t) - y(top) / 2, *span, xtol=1e-300, rtol=1e-15) for span in ((0, top), (top, end))
    )
    area = a * (-np.expm1(-a * end) / a + np.expm1(-b * end) / b) / (b - a)
    return {
        "peak": y(top),
        "time_of_peak": top,
        "width": fall - rise,
        "area": area,
        "trough": 0,
        "time_of_trough": 0,
    }


@pytest.mark.parametrize("seed", range(12))
def test_a_pulse_on_any_scale(seed):
    rng = np.random.default_rng(seed)
    a = 10 ** rng.uniform(-4, 4)
    values = {"a": a, "b": a * 10 ** (rng.uniform(0.1, 2) * rng.choice([-1, 1]))}
    end = 10 ** rng.uniform(0.7, 3) / min(values.values())
    check(ks.features(CHAIN.with_values(values), end, "B"), "B", lambda **p: pulse(**p, end=end), values)


def test_a_fast_species_that_follows_a_pulse():
    """Its rate is a small difference of large terms."""
    net = R(
        {"in": ("A -> B", "a*A"), "out": ("B ->", "b*B"), "follow": ("-> C", "1e9*(B - C)")},
        species={"A": 1.0, "B": 0.0, "C": 0.0},
        parameters={"a": 1.0, "b": 2.0},
    )
    check(ks.features(net, 9, "C"), "C", lambda **p: pulse(**p, end=9), net.parameters, rtol=5e-5)


def test_a_formula_of_the_species_and_its_negative():
    def exact(a, b):
        found = pulse(a, b, 9)
        return {"peak": b * found["peak"] ** 2, "time_of_peak": found["time_of_peak"]}

    f = ks.features(CHAIN, 9, ["b*B^2", "-b*B^2"])
    check(f, "b*B^2", exact, CHAIN.parameters)
    np.testing.assert_allclose(f.values[2:4, 1], f.values[:2, 0] * [-1, 1])
    np.testing.assert_allclose(f.coefficients[2:4, 1], f.coefficients[:2, 0] * [[-1], [1]])


@pytest.mark.parametrize("size", [1, 1e-15])
def test_a_flash_in_an_output_that_no_rate_reads(size):
    def exact(D, lag, T):
        height = size * D
        return {"peak": height, "time_of_peak": 300 * T, "width": 2e-3 * lag * np.log(2) ** 0.5}

    name = f"{size}*D*exp(-(1000*(time - 300*T)/lag)^2)"
    f = ks.features(BODY, 1000, name, ["D", "lag"])
    check(f, name, exact, {"D": 3.0, "lag": 1.0, "T": 2.0}, rtol=1e-4)
    assert f["area", name] == pytest.approx(size * 3e-3 * np.pi**0.5, rel=1e-6)


def test_a_peak_on_a_bolus_moves_with_it():
    def exact(k, D, lag, T):
        area = -D / k * np.expm1(-k * (10 - lag))
        return {
            "peak": D,
            "time_of_peak": lag,
            "width": np.log(2) / k,
            "area": area,
            "trough": 0,
            "time_of_trough": 0,
        }

    net = BODY.with_doses({"time": ["lag"], "species": ["X"], "amount": ["D"]})
    check(ks.features(net, 10), "X", exact, net.parameters)


@pytest.mark.parametrize("when", ["time >= lag", "time > lag", "X < exp(-k*lag)"])
def test_a_trough_just_before_an_event(when):
    def exact(k, D, lag, T):
        return {"trough": np.exp(-k * lag), "time_of_trough": lag, "peak": np.exp(-k * lag) + D}

    bolus = {"e": {"when": when, "set": {"X": "X + D"}}}
    net = R({"out": ("X ->", "k*X")}, species={"X": 1.0}, parameters=BODY.parameters, events=bolus)
    check(ks.features(net, 2), "X", exact, net.parameters)


def test_a_peak_at_the_end_of_an_infusion():
    def exact(k, D, lag, T):
        peak = -D / (T * k) * np.expm1(-k * T)
        rise = -np.log1p(-peak / 2 * T * k / D) / k
        return {"peak": peak, "time_of_peak": lag + T, "width": T - rise + np.log(2) / k}

    net = BODY.with_doses({"time": ["lag"], "species": ["X"], "amount": ["D"], "duration": ["T"]})
    check(ks.features(net, 10), "X", exact, net.parameters)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("test", [">", ">="])
def test_a_slow_fall_to_an_event(seed, test):
    """The last bit of the time changes no digit of the output."""
    values = {"k": 10 ** np.random.default_rng(seed).uniform(-3, 0), "lag": 1.7}
    net = R(
        {"out": ("X ->", "k*X")},
        species={"X": 1.0},
        parameters=values,
        events={"e": {"when": f"time {test} lag", "set": {"X": "2"}}},
    )
    check(
        ks.features(net, 2), "X", lambda k, lag: {"trough": np.exp(-k * lag), "time_of_trough": lag}, values
    )


def test_a_corner_with_a_smooth_side():
    """X rises in a line, and falls as a parabola."""
    net = R(
        {"J": ("-> X", "piecewise(a, time < T, T - time)")},
        species={"X": 0.0},
        parameters={"a": 0.2, "T": 2.0},
    )
    check(ks.features(net, 3), "X", lambda a, T: {"peak": a * T, "time_of_peak": T}, net.parameters)


def test_a_peak_on_an_event_that_the_state_triggers():
    net = R(
        {"J": ("-> X", "k*X")},
        species={"X": 1.0},
        parameters={"k": 0.5, "top": 3.0},
        events={"divide": {"when": "X > top", "set": {"X": "0.1"}}},
    )

    def exact(k, top):
        return {
            "peak": top,
            "time_of_peak": np.log(top) / k,
            "trough": 0.1,
            "width": np.log(2 * top / (1 + top)) / k,
        }

    check(ks.features(net, 4), "X", exact, net.parameters)


def test_extremes_at_the_ends():
    def exact(a, b):
        return {"peak": 1, "time_of_peak": 0, "trough": np.exp(-3 * a), "time_of_trough": 3, "width": 0}

    check(ks.features(CHAIN, 3, "A"), "A", exact, CHAIN.parameters)


@pytest.mark.parametrize("end", [3, 30, 3000])
def test_a_rise_that_levels_off_peaks_at_the_end(end):
    def exact(v, k):
        peak = -v / k * np.expm1(-k * end)
        return {"peak": peak, "time_of_peak": end, "width": end + np.log1p(-peak / 2 * k / v) / k}

    net = R({"J": ("-> X", "v - k*X")}, species={"X": 0.0}, parameters={"v": 3.0, "k": 2.0})
    check(ks.features(net, end), "X", exact, net.parameters)


def test_a_plateau_that_is_reached_outright_peaks_at_its_start():
    name = "min(1 - A, b/4)"
    f = ks.features(CHAIN, 20, name)
    check(f, name, lambda a, b: {"peak": b / 4, "time_of_peak": -np.log(1 - b / 4) / a}, CHAIN.parameters)


def test_a_long_infusion_peaks_when_it_stops():
    net = BODY.with_values({"T": 200}).with_doses(
        {"time": [0], "species": ["X"], "amount": ["D"], "duration": ["T"]}
    )
    f = ks.features(net, 300, wrt=["k", "D", "T"])
    check(f, "X", lambda k, D, T, lag: {"peak": D / (T * k), "time_of_peak": T}, net.parameters)


def test_a_plateau_with_two_smooth_sides_has_no_time():
    name = "D*tanh(50*sin(time))"
    with pytest.warns(KinsensWarning, match="flat at its peak"):
        f = ks.features(BODY, 3, name, wrt=[])
    assert f["peak", name] == pytest.approx(3) and np.isnan(f["time_of_peak", name])


def test_an_output_at_rest_has_no_derivative_by_what_would_move_it():
    """Raising v raises the peak, and lowering it does not."""
    net = R({"J": ("-> X", "v - k*X")}, species={"X": 1.5}, parameters={"v": 3.0, "k": 2.0, "idle": 1.0})
    with pytest.warns(KinsensWarning, match="'v'.*do not exist"):
        f = ks.features(net, 10)
    assert f.values[:, 0] == pytest.approx([1.5, 0, 1.5, 0, 15, 0])
    assert np.isnan(f["peak", "X", "v"]) and f["peak", "X", "idle"] == 0
    assert f["area", "X", "v"] == pytest.approx(5 - 0.25)


def test_of_two_equal_peaks_the_first_counts():
    net = BODY.with_values({"k": 30.0}).with_doses({"time": ["lag", 5], "species": "X", "amount": [3, "D"]})
    with pytest.warns(KinsensWarning, match="'D'.*do not exist"):
        f = ks.features(net, 9)
    assert f["time_of_peak", "X"] == 1 and f["time_of_peak", "X", "lag"] == pytest.approx(1)
    assert np.isnan([f[feature, "X", "D"] for feature in ("peak", "time_of_peak", "width")]).all()
    assert f["width", "X", "k"] == pytest.approx(-2 * np.log(2) / 900, rel=1e-5)
    assert ks.features(net.with_values({"D": 3.001}), 9)["time_of_peak", "X"] == 5


def test_of_peaks_that_creep_up_the_last_counts():
    f = ks.features(
        BODY.with_doses({"time": range(100), "species": "X", "amount": "D"}), 99.5, wrt=["k", "D"]
    )
    check(f, "X", lambda k, D, **_: {"peak": -D / np.expm1(-k), "time_of_peak": 99}, BODY.parameters)


def test_a_plateau_at_half_the_peak():
    name = "piecewise(0, time < 1, D/2, time < 2, 3, time < 4, 0)"
    with pytest.warns(KinsensWarning, match="do not exist"):
        f = ks.features(BODY, 5, name, "D")
    assert f["width", name] == pytest.approx(2) and np.isnan(f["width", name, "D"])


def test_a_dose_at_a_time_of_zero_has_its_derivatives_from_above():
    net = R(
        {"in": ("A -> B", "A"), "out": ("B ->", "2*B")}, species={"A": 0.0, "B": 0.0}, parameters={"lag": 0.0}
    ).with_doses({"time": ["lag"], "species": ["A"], "amount": [1]})
    f = ks.features(net, 9, "B")
    assert [f[name, "B", "lag"] for name in ("peak", "time_of_peak", "width")] == pytest.approx(
        [0, 1, 0], abs=1e-5
    )


def test_an_oscillator_against_scipy():
    net = R(
        {"x": ("-> X", "a - (b + 1)*X + X^2*Y"), "y": ("-> Y", "b*X - X^2*Y")},
        species={"X": 1.0, "Y": 1.0},
        parameters={"a": 1.0, "b": 2.05},
    )

    def exact(a, b):
        def rates(_t, s):
            return [a - (b + 1) * s[0] + s[0] ** 2 * s[1], b * s[0] - s[0] ** 2 * s[1]]

        def solve(event):
            return solve_ivp(rates, (0, 30), [1, 1], "DOP853", events=event, rtol=1e-13, atol=1e-14)

        turns = solve(lambda t, s: rates(t, s)[1])
        best = turns.y_events[0][:, 1].argmax()
        peak = turns.y_events[0][best, 1]
        passes = np.append(solve(lambda _t, s: s[1] - (1 + peak) / 2).t_events[0], 30)
        return {"peak": peak, "time_of_peak": turns.t_events[0][best], "width": np.diff(passes)[::2].sum()}

    check(ks.features(net, 30, "Y"), "Y", exact, net.parameters, rtol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_the_summation_theorems(seed):
    rng = np.random.default_rng(seed)
    k = rng.lognormal(0, 0.7, 8).tolist()
    reactions = {"off": ("X0 ->", "X0")}
    for i in range(1, 5):
        reactions[f"on{i}"] = (f"-> X{i}", f"{k[2 * i - 2]}*X{i - 1}*(1 - X{i})")
        reactions[f"off{i}"] = (f"X{i} ->", f"{k[2 * i - 1]}*X{i}/(0.5 + X{i})")
    net = R(reactions, species={f"X{i}": float(i == 0) for i in range(5)})
    sums = ks.features(net, 1000, "X[1-4]*", "activity(*)").scaled().coefficients.sum(axis=-1)
    np.testing.assert_allclose(sums[[0, 1, 4, 5]].T, [[0, -1, -1, -1]] * 4, atol=1e-6)


def test_a_trace_beside_a_large_species():
    reactions = {"in": ("A -> B", "a*A"), "out": ("B ->", "b*B"), "trace": ("-> C", "1e-18*(a*A - b*B)")}
    net = R(reactions, species={"A": 1.0, "B": 0.0, "C": 0.0}, parameters=CHAIN.parameters)
    f = ks.features(net, 9, "C")
    assert [f["peak", "C"] * 1e18, f["time_of_peak", "C"]] == pytest.approx([0.25, np.log(2)], rel=1e-6)


def test_from_rest():
    """B rests at v / b, and a stimulus then adds the pulse of the chain."""
    net = R(
        {"make": ("-> B", "v"), "in": ("A -> B", "a*A"), "out": ("B ->", "b*B")},
        species={"A": 0.0, "B": 0.0},
        parameters={"a": 1.0, "b": 2.0, "v": 3.0},
    )

    def exact(a, b, v):
        found = pulse(a, b, 9)
        return found | {"peak": found["peak"] + v / b, "trough": v / b, "area": found["area"] + 9 * v / b}

    check(ks.features(net, 9, "B", start="steady_state", changes={"A(0)": 1}), "B", exact, net.parameters)


def test_many_columns_give_the_same_on_any_number_of_threads():
    reactions = {f"J{i}": (f"X{i} -> X{i + 1}", f"{1 + i / 70}*X{i}") for i in range(70)}
    net = R(reactions, species={f"X{i}": float(i == 0) for i in range(71)})
    one, two = (ks.features(net, 200, "X69", "activity(*)", threads=n) for n in (1, 2))
    np.testing.assert_array_equal(one.coefficients, two.coefficients)
    assert one.stats.tiles == 2 and one.scaled().coefficients[1].sum() == pytest.approx(-1, abs=1e-6)


def test_a_feature_is_an_output_up_to_each_time():
    times = np.array([0, 0.3, 5])
    r = ks.response(CHAIN, times, outputs=["B", "peak(B)", "area(A)", "time_of_peak([AB]*)"], wrt="b")
    assert r.outputs[3:] == ("time_of_peak(A)", "time_of_peak(B)")
    np.testing.assert_allclose(r["peak(B)"], [0, r["B"][1], 0.25], rtol=1e-7)
    np.testing.assert_allclose(r["peak(B)", "b"][:2], r["B", "b"][:2], rtol=1e-7)
    np.testing.assert_allclose(r["time_of_peak(B)"], [0, 0.3, np.log(2)], rtol=1e-7)
    np.testing.assert_allclose(r["area(A)"], 1 - np.exp(-times), rtol=1e-7)
    assert ks.control(CHAIN, 9, outputs="width(B)").scaled().coefficients.sum() == pytest.approx(-1)


def test_a_sweep_of_features(tmp_path):
    rates = [0.5, 2.0, 4.0]
    r = ks.sweep(
        CHAIN, 20, {"b": rates}, analysis="features", outputs="B", wrt="a", store=tmp_path / "s.zarr"
    )
    for feature in LOCATED:
        np.testing.assert_allclose(
            r[feature, "B"][:, 0], [pulse(1, b, 20)[feature] for b in rates], rtol=1e-6
        )
    assert r["peak", "B", "a"][1, 0] == pytest.approx(ks.features(CHAIN, 20)["peak", "B", "a"])
    plain = ks.sweep(CHAIN, 20, {"b": np.tile(rates, 3)}, outputs="peak(B)")
    np.testing.assert_allclose(plain["peak(B)"][:3], r["peak", "B"], rtol=1e-7)


def test_the_uncertainty_of_a_feature():
    r = ks.propagate(CHAIN, 20, outputs="time_of_peak(B)", std={"b": 0.01})
    assert r.std[0, 0] == pytest.approx(0.01 * (np.log(2) - 0.5), rel=1e-5)
    assert r.check().nonlinear_std[0, 0] == pytest.approx(r.std[0, 0], rel=1e-3)


def test_a_function_of_the_model_keeps_its_name():
    decay = R({"J": ("X ->", "X")}, species={"X": 2.0})._description
    net = ks.Network(
        dataclasses.replace(decay, functions={"area": Function(("r",), ("times", 3.0, "r", "r"))})
    )
    assert ks.simulate(net, [0], outputs="area(X)").values[0, 0] == 12
    assert ks.features(net, 50, wrt=[])["area", "X"] == pytest.approx(2)
    with pytest.raises(ArgumentError, match="another meaning"):
        ks.sweep(net, 1, {"X(0)": [1]}, analysis="features")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ks.features(CHAIN, np.inf), "end"),
        (lambda: ks.features(CHAIN, 1, "C"), "'C' is not in the model"),
        (lambda: ks.simulate(CHAIN, [np.inf], outputs="peak(B)"), "needs a finite time"),
        (lambda: ks.simulate(CHAIN, [1], outputs="peak(B)/peak(A)"), "no part of a formula"),
        (lambda: ks.simulate_reduced(CHAIN, [1], outputs="peak(B)"), "an output by itself"),
        (lambda: ks.features(CHAIN, 1)["top", "B"], "not among the features"),
        (lambda: ks.features(CHAIN, 1)["peak"], r"f\[FEATURE, OUTPUT\]"),
        (lambda: ks.features(CHAIN, 1).plot("heatmap", feature="peak"), "applies only to"),
        (lambda: ks.features(CHAIN, 1, wrt=[]).plot(), "no wrt to plot"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ArgumentError, match=message):
        call()


def test_an_output_that_is_not_finite_is_named():
    with pytest.raises(ks.IntegrationError, match="the output '1/B' is infinite"):
        ks.features(CHAIN, 1, "1/B")


def test_files_and_plots(tmp_path):
    f = ks.features(CHAIN, 9)
    f.save(tmp_path / "f.nc")
    assert ks.load_result(tmp_path / "f.nc")["width", "B", "a"] == f["width", "B", "a"]
    assert list(f.to_frame()) == ["feature", "output", "wrt", "values", "coefficients", "nominal"]
    assert len(ks.features(CHAIN, 9, wrt=[]).to_frame()) == 12
    bars = f.scaled().plot(output="B", feature="time_of_peak").patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(-1)
    ax = f.plot("heatmap", output="B")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("feature of B", "response to parameter")
