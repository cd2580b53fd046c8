"""Limit cycles, against closed forms, theorems and differences."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks


def system(rates, **values):
    return ks.Network.from_reactions({}, species={}, parameters=values, rate_rules=rates)


def hopf(mu=0.25, w=2.0, shear=0.6):
    """r' = r (mu - r^2) and angle' = w + shear r^2. The asymptotic phase is angle + shear ln r."""
    growth, speed = "(mu - x^2 - y^2)", "(w + b*(x^2 + y^2))"
    return system(
        {"x": f"{growth}*x - {speed}*y", "y": f"{growth}*y + {speed}*x"}, x=1.0, y=0.1, mu=mu, w=w, b=shear
    )


def forced(drive, **parameters):
    return ks.Network.from_reactions(
        {"in": ("-> X", drive), "out": ("X ->", "k*X")},
        species={"X": 0.0},
        parameters={"k": 0.5, **parameters},
    )


def assert_matches_differences(net, values, step=1e-4, tolerance=3e-4, **options):
    cycle = ks.limit_cycle(net, list(values), **options)
    for column, (name, value) in enumerate(values.items()):
        up, down = (ks.limit_cycle(net.with_values({name: value + h}), [], **options) for h in (step, -step))
        for quantity in ("period", "minimum", "maximum", "fourier", "values", "peak_phase"):
            change = getattr(up, quantity) - getattr(down, quantity)
            slope = ((change + 0.5) % 1 - 0.5 if quantity == "peak_phase" else change) / (2 * step)
            found = cycle.coefficients if quantity == "values" else getattr(cycle, f"{quantity}_sensitivity")
            assert_allclose(
                found[..., column], slope, atol=tolerance * max(1, np.nanmax(np.abs(slope))), err_msg=quantity
            )
    return cycle


def test_the_hopf_normal_form():
    c = ks.limit_cycle(hopf(), ["mu", "w", "b"])
    speed, radius = 2.15, 0.5
    angle = speed * c.times
    assert c.period == pytest.approx(2 * np.pi / speed, rel=1e-8)
    assert_allclose(c.period_sensitivity, -c.period / speed * np.array([0.6, 1, 0.25]), rtol=1e-6)
    assert_allclose(c.floquet_multipliers, [1, np.exp(-0.5 * c.period)], rtol=1e-6)
    assert c.reference == "x"
    assert_allclose(c.values.T, [radius * np.sin(angle), -radius * np.cos(angle)], atol=1e-7)
    assert_allclose(c.coefficients[:, 0].T, [np.sin(angle), 0 * angle, 0 * angle], atol=1e-6)
    assert_allclose(c.amplitude, 1, rtol=1e-7)
    assert_allclose(c.amplitude_sensitivity, [[2, 0, 0]] * 2, atol=1e-6)
    assert_allclose(c.fourier[:3], [[0, 0], [-0.5j, -0.5], [0, 0]], atol=1e-7)
    assert_allclose(c.scaled().fourier_sensitivity[1], [[0.5, 0, 0]] * 2, atol=1e-6)
    x, y = c.values.T
    assert_allclose(c.phase_response.T, np.array([0.6 * x - y, x + 0.6 * y]) / radius**2 / speed, atol=1e-6)


def test_the_oscillator_of_the_paper():
    net = ks.examples.oscillator()
    c = assert_matches_differences(net, {"v0": 8.0, "q": 3.0}, outputs=["S1", "S2", "J1"])
    assert c.period == pytest.approx(2.07246908453, rel=1e-8)
    assert_allclose(c.period_sensitivity, [-0.637771971221, -0.425152929496], rtol=1e-6)
    assert_allclose(c.floquet_multipliers, [1, 0.334759122735], rtol=1e-6)
    # Speeding every reaction only changes the clock.
    control = c.control().scaled()
    assert control.period_sensitivity.sum() == pytest.approx(-1, abs=1e-6)
    assert_allclose(control.amplitude_sensitivity.sum(-1), [0, 0, 1], atol=1e-5)
    assert_allclose(control.coefficients.sum(-1), [[0, 0, 1]] * 101, atol=1e-4)
    assert_allclose(control.fourier_sensitivity.sum(-1), [[0, 0, 1]] * 6, atol=1e-4)
    inflow = c.control(perturbation="additive", reactions="J0")
    assert_allclose(inflow.coefficients[:, :, 0], c.coefficients[:, :, 0], atol=1e-5)
    assert inflow.scaled().period_sensitivity[0] == pytest.approx(control.period_sensitivity[0], rel=1e-6)


def test_totals_move_the_cycle_and_other_initial_values_do_not():
    net = ks.Network.from_reactions(
        {
            "J0": ("-> S1", "8*E"),
            "J1": ("S1 -> S2", "S1*(1 + S2^3)"),
            "J2": ("S2 ->", "5*S2"),
            "J3": ("S1 ->", "S1"),
            "J4": ("E <-> F", "0.1*E*S2 - F"),
        },
        species={"S1": 1.0, "S2": 3.0, "E": 1.1, "F": 0.0},
    )
    c = assert_matches_differences(net, {"E(0)": 1.1, "S1(0)": 1.0}, reference="S2")
    assert abs(c.period_sensitivity[0]) > 1
    assert not c.coefficients[:, :, 1].any()
    assert c.independent == ("S1", "S2", "E")


def test_a_stiff_relaxation_oscillator():
    net = system({"x": "(y - x^3/3 + x)/eps", "y": "a - x"}, x=2.0, y=0.0, eps=1e-3, a=0.3)
    c = ks.limit_cycle(net, "a")
    up, down = (ks.limit_cycle(net.with_values({"a": 0.3 + h}), []) for h in (1e-3, -1e-3))
    assert c.period_sensitivity[0] == pytest.approx((up.period - down.period) / 2e-3, rel=1e-4)
    assert_allclose(c.fourier_sensitivity[..., 0], (up.fourier - down.fourier) / 2e-3, atol=1e-4)
    # A steady push on y is the parameter a.
    assert -c.phase_response[:-1, 1].mean() * c.period == pytest.approx(c.period_sensitivity[0], abs=0.1)


def test_a_relay_with_extremes_at_its_kinks():
    rates = {"x": "piecewise(a, z < h, 0) - x", "y": "x - y", "z": "y - z"}
    assert_matches_differences(system(rates, x=0.0, y=0.0, z=0.0, a=2.0, h=0.7), {"a": 2.0, "h": 0.7})


def rossler(c):
    return system({"x": "-y - z", "y": "x + 0.2*y", "z": "0.2 + z*(x - c)"}, x=1.0, y=1.0, z=0.1, c=c)


@pytest.mark.parametrize(("c", "laps"), [(2.5, 1), (2.8, 1), (2.9, 2), (3.5, 2), (4.0, 4)])
def test_the_period_is_the_least_of_the_stable_orbit(c, laps):
    cycle = ks.limit_cycle(rossler(c), [])
    assert cycle.period / laps == pytest.approx(5.78, abs=0.05)
    assert abs(cycle.floquet_multipliers[1]) < 1


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (ks.examples.pathway(), "comes to rest"),
        (hopf(mu=-0.1), "comes to rest"),
        (system({"x": "1", "y": "x - y"}, x=0.0, y=1.0), "No stable cycle"),
        (rossler(5.7), "No stable cycle"),
    ],
)
def test_what_has_no_stable_cycle_is_refused(net, message):
    with pytest.raises(ks.IntegrationError, match=message):
        ks.limit_cycle(net, [], max_steps=40_000)


def test_a_sine_forcing():
    net = forced("1 + a*cos(w*time)", a=0.8, w=3.0)
    c = ks.limit_cycle(net, ["k", "a", "w"], period="2*pi/w")
    gain = 1 / (0.5 + 3j)
    assert_allclose(c.floquet_multipliers, [np.exp(-0.5 * c.period)], rtol=1e-7)
    assert_allclose(c.period_sensitivity, [0, 0, -c.period / 3])
    assert_allclose(c["X"], 2 + (0.8 * gain * np.exp(3j * c.times)).real, rtol=1e-7)
    slopes = [[-4, 0, 0], [-0.8 * gain**2, gain, -0.8j * gain**2]]
    assert_allclose(c.fourier_sensitivity[:2, 0], slopes, atol=1e-6)
    assert c.phase_response is None
    assert_allclose(
        ks.limit_cycle(net, "k", period=2 * np.pi / 3).coefficients, c.coefficients[..., :1], atol=1e-6
    )
    with pytest.raises(ks.IntegrationError, match="'w' changes the period"):
        ks.limit_cycle(net, period=2 * np.pi / 3)
    with pytest.raises(ks.IntegrationError, match="does not repeat"):
        ks.limit_cycle(net, "k", period=2.09)
    with pytest.raises(ks.ArgumentError, match="Give the period"):
        ks.limit_cycle(net)


def test_a_square_wave_whose_edges_move():
    net = forced("piecewise(1, time - P*floor(time/P) < on, 0)", P=4.0, on=1.3)
    c = assert_matches_differences(net, {"k": 0.5, "P": 4.0, "on": 1.3}, period="P")
    assert c.maximum[0] == pytest.approx(2 * (1 - np.exp(-0.65)) / (1 - np.exp(-2)), rel=1e-7)


def test_a_forcing_that_ends_is_refused():
    with pytest.raises(ks.IntegrationError, match="does not repeat"):
        ks.limit_cycle(forced("piecewise(1 + sin(2*pi*time), time < 50, 0)"), period=1)


def dosed(events, **parameters):
    return ks.Network.from_reactions(
        {"clear": ("X ->", "k*X")},
        species={"X": 0.0},
        parameters={"k": 0.1, "D": 5.0, "tau": 12.0, **parameters},
        events=events,
    )


BOLUSES = {
    "by the clock": dosed({"dose": {"when": "time - tau*floor(time/tau) >= 3", "set": {"X": "X + D"}}}),
    "by a count": dosed({"dose": {"when": "time >= 3 + n*tau", "set": {"X": "X + D", "n": "n + 1"}}}, n=0.0),
    "by the next time": dosed(
        {"dose": {"when": "time >= due", "set": {"X": "X + D", "due": "due + tau"}}}, due=3.0
    ),
    "by the last time": dosed(
        {"dose": {"when": "time >= due", "set": {"X": "X + D", "due": "time + tau"}}}, due=3.0
    ),
    "with a delay": dosed(
        {
            "order": {"when": "time - tau*floor(time/tau) >= 1", "delay": "2", "set": {"due": "1"}},
            "dose": {"when": "due > 0.5", "set": {"X": "X + D", "due": "0"}},
        },
        due=0.0,
    ),
    "from the tenth on": dosed(
        {"dose": {"when": "time > 10*tau && time - tau*floor(time/tau) >= 3", "set": {"X": "X + D"}}}
    ),
}


@pytest.mark.parametrize("name", BOLUSES)
def test_periodic_doses_have_their_closed_form(name):
    def exact(k, dose, tau):
        trough = dose / np.expm1(k * tau)
        return np.array([trough, trough + dose, dose / (k * tau), 3 / tau])

    c = ks.limit_cycle(BOLUSES[name], ["k", "D", "tau"], period="tau", outputs="X")
    at = np.array([0.1, 5, 12])
    slopes = np.array([exact(*(at + 1e-20j * unit)).imag / 1e-20 for unit in np.eye(3)]).T
    assert_allclose(
        [c.minimum[0], c.maximum[0], c.fourier[0, 0].real, c.peak_phase[0]], exact(*at), rtol=1e-7
    )
    found = [
        c.minimum_sensitivity,
        c.maximum_sensitivity,
        c.fourier_sensitivity[0].real,
        c.peak_phase_sensitivity,
    ]
    assert_allclose(np.vstack(found), slopes, rtol=1e-5, atol=1e-7)


def test_doses_need_their_period_and_have_to_last():
    for name in ("by the clock", "by a count"):
        with pytest.raises(ks.KinsensError, match=r"Give .*period"):
            ks.limit_cycle(BOLUSES[name], [])
    assert ks.limit_cycle(BOLUSES["by the last time"], "tau").period_sensitivity == pytest.approx([1])
    course = dosed({"dose": {"when": "time >= n*tau && n < 100", "set": {"X": "X + D", "n": "n + 1"}}}, n=0.0)
    with pytest.raises(ks.IntegrationError, match="does not repeat"):
        ks.limit_cycle(course, [], period=12)


@pytest.mark.parametrize("delay", [0.0, 0.4])
def test_integrate_and_fire(delay):
    """V = I (1 - exp(-t)) reaches h at ln(I / (I - h)), and is reset so much later."""
    fire = {"fire": {"when": "V >= h", "delay": "d", "set": {"V": "0"}}}
    net = ks.Network.from_reactions(
        {"J": ("-> V", "I - V")}, species={"V": 0.2}, parameters={"I": 3.0, "h": 1.0, "d": delay}, events=fire
    )
    c = ks.limit_cycle(net, ["I", "h"] + ["d"] * (delay > 0))
    assert c.period == pytest.approx(np.log(1.5) + delay, rel=1e-8)
    assert_allclose(c.period_sensitivity, [1 / 3 - 1 / 2, 1 / 2, 1][: len(c.wrt)], rtol=1e-6)
    # A push gains the time that the rise would take for it, unless the reset is on its way.
    v = c.values[:, 0]
    assert_allclose(c.phase_response[:, 0], np.where(v < 1, 1 / (3 - v), 0), atol=1e-6)
    assert_allclose(c.parameter_phase_response[:, 0], c.phase_response[:, 0], atol=1e-9)
    assert_matches_differences(net, {"I": 3.0, "h": 1.0}, points=24)


@pytest.mark.parametrize("speed", [1e6, 1e8, 1e9])
@pytest.mark.parametrize("delay", [0.0, 0.2])
def test_the_phase_response_to_a_parameter_of_a_very_fast_reaction(delay, speed):
    """The buffer holds q V. A rise of q lowers V by V / (1 + q), and with it the leak."""
    net = ks.Network.from_reactions(
        {"J": ("-> V", "3 - V"), "buffer": ("V <-> W", f"{speed}*(q*V - W)")},
        species={"V": 0.2, "W": 0.1},
        parameters={"q": 0.5},
        events={"fire": {"when": "V >= 1", "delay": str(delay), "set": {"V": "0", "W": "0"}}},
    )
    c = ks.limit_cycle(net, "q", outputs="V", points=24)
    v = c.values[:, 0]
    assert_allclose(c.parameter_phase_response[:, 0], np.where(v < 1, v / 1.5 / (3 - v), 0), atol=1e-5)


def dividing_cell(**events):
    """A cyclin that rises with the mass arms the division, which waits for its fall."""
    return ks.Network.from_reactions(
        {
            "make": ("-> C", "ks*m"),
            "lose": ("C ->", "(0.1 + kd*armed)*C"),
            "grow": ("-> m", "mu*m"),
            "bind": ("E <-> F", "C*E - F"),
            "spill": ("-> W", "F"),
        },
        species={"C": 0.1, "m": 1.0, "E": 1.0, "F": 0.0, "W": 0.0},
        parameters={"ks": 0.3, "kd": 3.0, "mu": 0.1, "armed": 0.0, "n": 0.0, "extra": 0.5},
        events={
            "arm": {"when": "F > 0.5", "set": {"armed": "1"}},
            "divide": {"when": "armed > 0.5 && F < 0.3", "set": {"m": "m/2", "armed": "0", "n": "n + 1"}},
            **events,
        },
    )


def test_a_cell_divides_in_its_doubling_time():
    c = assert_matches_differences(dividing_cell(), {"ks": 0.3, "kd": 3.0, "mu": 0.1}, step=1e-5, points=30)
    assert c.period == pytest.approx(np.log(2) / 0.1, rel=1e-8)
    assert_allclose(c.scaled().period_sensitivity, [0, 0, -1], atol=1e-6)
    assert (c.outputs, c.independent) == (("C", "m", "E", "F"), ("C", "m", "E"))
    for output in ("W", "n"):
        with pytest.raises(ks.UnsupportedError, match="does not repeat"):
            ks.limit_cycle(dividing_cell(), [], outputs=output)


def test_a_one_off_event_changes_a_total_and_a_parameter():
    once = {"when": "time > 300", "set": {"E": "E + extra", "kd": "2*kd"}}
    c = assert_matches_differences(dividing_cell(once=once), {"extra": 0.5, "kd": 3.0}, step=1e-5, points=30)
    same = ks.limit_cycle(dividing_cell().with_values({"E(0)": 1.5, "kd": 6.0}), ["E(0)", "kd"], points=30)
    assert_allclose(c.maximum, same.maximum, rtol=1e-7)
    assert_allclose(c.maximum_sensitivity, same.maximum_sensitivity * [1, 2], atol=1e-6)


def test_a_phase_that_is_marked_by_a_jump():
    events = {"refill": {"when": "x < low", "set": {"x": "x + D", "y": "y/2"}}}
    values = {"k": 0.7, "low": 1.0, "D": 2.0}
    net = ks.Network.from_reactions(
        {"J": ("x -> y", "k*x"), "K": ("y ->", "y")},
        species={"x": 2.0, "y": 0.0},
        parameters=values,
        events=events,
    )
    c = assert_matches_differences(net, values, points=20)
    assert (c.period, c.peak_phase[0]) == (pytest.approx(np.log(3) / 0.7), 0)


def test_the_response_to_a_brief_change_sums_to_that_of_the_period():
    c = ks.limit_cycle(hopf(), ["mu", "w", "b", "x"])
    assert_allclose(c.parameter_phase_response, np.tile([0.6, 1, 0.25, 0], (101, 1)) / 2.15, atol=1e-6)
    assert_allclose(c.peak_phase, [0.25, 0.5], atol=1e-7)
    c = ks.limit_cycle(ks.examples.oscillator(), points=401).scaled()
    assert_allclose(c.parameter_phase_response[:-1].mean(axis=0), -c.period_sensitivity, rtol=1e-5, atol=1e-7)
    assert len(c.plot("phase_response", wrt="k*").lines) >= 3
    assert "peak phase" in c.plot("peak_phase", output="S2").get_xlabel()


def test_a_total_that_only_rate_rules_keep():
    """With a + b = 3, a rests at 2, and sets the speed. A leak would drain it."""
    growth = "(1 - x^2 - y^2)"
    rates = {"x": f"{growth}*x - a*y", "y": f"{growth}*y + a*x", "a": "g*b - a - leak*a", "b": "a - g*b"}
    with pytest.warns(ks.KinsensWarning, match="'leak'.*total drift"):
        c = ks.limit_cycle(system(rates, x=1.0, y=0.0, a=3.0, b=0.0, g=2.0, leak=0.0), ["a", "g", "leak"])
    assert_allclose(
        [c.period, *c.period_sensitivity], np.pi * np.array([1, -1 / 3, -1 / 6, np.nan]), rtol=1e-6
    )
    assert np.isnan(c.phase_response).all(axis=0).tolist() == [False, False, True, True]


def test_an_orbit_of_a_family_is_that_of_the_initial_values():
    net = system({"x": "a*x - x*y", "y": "x*y - y"}, x=2.0, y=1.0, a=1.0)
    c = assert_matches_differences(net, {"a": 1.0, "x": 2.0}, step=2e-3, tolerance=1e-3)
    assert c.maximum[0] == pytest.approx(2, rel=1e-6)


@pytest.mark.parametrize("rate", [1e-3, 1e-6])
def test_a_very_slow_mode(rate):
    growth = "(z - x^2 - y^2)"
    net = system(
        {"x": f"{growth}*x - z*y", "y": f"{growth}*y + z*x", "z": "k*(w - z)"},
        x=1.0,
        y=0.0,
        z=1.0,
        w=4.0,
        k=rate,
    )
    c = ks.limit_cycle(net, "w")
    assert_allclose(
        [c.period, c.period_sensitivity[0], c.amplitude[0]], [np.pi / 2, -np.pi / 8, 4], rtol=1e-4
    )


@pytest.mark.parametrize("gap", [0, 1e-13, 1e-9, 1e-6])
def test_a_start_on_or_beside_the_unstable_state(gap):
    net = system({"x": "1 - 4*x + x^2*y", "y": "3*x - x^2*y"}, x=1 + gap, y=3.0)
    assert ks.limit_cycle(net, []).period == pytest.approx(
        ks.limit_cycle(net.with_values({"x": 2}), []).period
    )


@pytest.mark.parametrize("capacity", [30.0, 100.0])
def test_deep_troughs(capacity):
    from scipy.integrate import solve_ivp

    def period(m):
        def logs(t, u):
            x, y = np.exp(np.minimum(u, 50))  # a trial step may go anywhere
            return [1 - x / capacity - y / (1 + x), x / (1 + x) - m]

        run = solve_ivp(
            logs, (0, 30 * capacity), [0, 0], "DOP853", rtol=1e-11, atol=1e-11, events=lambda t, u: u[0]
        )
        return run.t_events[0][-1] - run.t_events[0][-3]

    rates = {"x": f"x*(1 - x/{capacity}) - x*y/(1 + x)", "y": "x*y/(1 + x) - m*y"}
    c = ks.limit_cycle(system(rates, x=1.0, y=1.0, m=0.3), "m")
    assert c.period == pytest.approx(period(0.3), rel=1e-6)
    assert c.period_sensitivity[0] == pytest.approx((period(0.3001) - period(0.2999)) / 2e-4, rel=1e-4)


def test_a_cycle_beside_an_absent_invader():
    rates = {"x": "1 - 4*x + x^2*y", "y": "3*x - x^2*y", "z": "z*(x - z) + seed"}
    with pytest.warns(ks.KinsensWarning) as caught:
        c = ks.limit_cycle(system(rates, x=2.0, y=3.0, z=0.0, seed=0.0), ["seed", "x"])
    assert "such as 'z'" in str(caught[0].message)
    assert_allclose([c.maximum[2], *c.period_sensitivity], [0, np.nan, 0])


def test_a_forcing_of_size_zero_leaves_the_cycle_free():
    rates = {"x": "1 + light*sin(time) - 4*x + x^2*y", "y": "3*x - x^2*y"}
    with pytest.warns(ks.KinsensWarning, match="'light'.*never stops"):
        c = ks.limit_cycle(system(rates, x=2.0, y=3.0, light=0.0), "light")
    assert np.isnan(c.period_sensitivity).all()
    assert c.period == pytest.approx(7.15692, rel=1e-5)


def test_the_advice_of_the_warning_of_drift_can_be_followed():
    with pytest.warns(ks.KinsensWarning, match="limit_cycle"):
        ks.response(dividing_cell(), np.linspace(0, 200, 2001), wrt="mu")
    assert ks.limit_cycle(dividing_cell(), "mu").period == pytest.approx(np.log(2) / 0.1)


def test_threads_change_nothing():
    constants = {f"k{i}": 8 / 70 for i in range(70)}
    net = system(
        {"x": " + ".join(constants) + " - x*(2 + y^3)", "y": "x*(1 + y^3) - 5*y"}, x=1.0, y=3.0, **constants
    )
    one, two = (ks.limit_cycle(net, "k*", threads=n, points=5) for n in (1, 2))
    assert np.array_equal(one.coefficients, two.coefficients)
    assert_allclose(one.period_sensitivity, -0.637771971221, rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"period": 2},
        {"points": 1},
        {"harmonics": 10**6},
        {"reference": "Q"},
        {"rtol": 1e-3},
        {"outputs": "abs(x)"},
    ],
)
def test_bad_arguments(options):
    with pytest.raises((ks.ArgumentError, ks.UnsupportedError)):
        ks.limit_cycle(hopf(), **options)


def test_response_warns_of_drift_and_only_of_that():
    times = np.linspace(0, 20, 101)
    with pytest.warns(ks.KinsensWarning, match="'v0'.*limit_cycle"):
        ks.response(ks.examples.oscillator(), times)
    with pytest.warns(ks.KinsensWarning, match="limit_cycle"):
        ks.control(ks.examples.oscillator(), times)
    # Warnings are errors here.
    ks.response(ks.examples.oscillator(), times, wrt=["S1(0)", "S2(0)"])
    ks.response(forced("1 + cos(3*time)").with_values({"k": 0.05}), times)
    ks.response(hopf(mu=-0.3), times)
    ks.response(ks.examples.pathway(), times)


@pytest.mark.parametrize("cycles", [2.2, 4, 25])
@pytest.mark.parametrize("per_cycle", [9, 50])
def test_only_what_changes_the_period_is_warned_of(cycles, per_cycle):
    """Without shear the period is 2 pi / w, whatever mu is."""
    net, times = hopf(mu=1.0, shear=0.0), np.linspace(0, cycles * np.pi, int(cycles * per_cycle))
    ks.response(net, times, wrt=["mu", "x(0)", "y(0)"])
    with pytest.warns(ks.KinsensWarning, match="to 'w' swings") as said:
        ks.response(net, times, wrt=["mu", "w"])
    assert said[0].filename == __file__
    ks.propagate(net, times, cv={"w": 0.5 / (cycles * 2 * np.pi)})  # half a radian by the end
    with pytest.warns(ks.KinsensWarning, match="phase drifts") as said:
        ks.propagate(net, times, cv={"w": 1.5 / (cycles * 2 * np.pi)})
    assert said[0].filename == __file__


@pytest.mark.parametrize("slope", ["w*cos(w*time^2/9)", "w*cos(w*time)*exp(-time/5)", "w*cos(w*time) + 1.5"])
def test_swings_that_do_not_repeat_are_no_drift(slope):
    net = system({"x": slope}, x=0.0, w=2.0)
    ks.response(net, np.linspace(0, 12, 201), wrt="w")


def test_results_pickle_save_and_plot(tmp_path):
    c = pickle.loads(pickle.dumps(ks.limit_cycle(ks.examples.oscillator(), points=11)))
    c.save(tmp_path / "c.nc")
    assert ks.load_result(tmp_path / "c.nc").to_xarray().identical(c.to_xarray())
    assert [len(c.plot(kind).lines) for kind in ("orbit", "phase_response", "curves")] == [2, 2, 5]
    assert len(c.plot("amplitude").patches) == 5
    assert c.control().scaled().plot("period").get_xlabel() == "scaled relative control of the period"
