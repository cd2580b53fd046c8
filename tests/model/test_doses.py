"""Doses, against the closed form of a decay, and against libRoadRunner on the exported model."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from kinsens._model.description import Compartment, Description, Parameter, Reaction, Species
from rule_network import NET as RULES

K, VOLUME = 0.5, 2.0
BODY = ks.Network.from_reactions(
    {"clear": ("X ->", "cell*k*X")},
    species={"X": 0.0},
    parameters={"k": K, "A": 3.0, "T": 1.0, "D": 0.5},
    compartments={"cell": (VOLUME, ["X"])},
)
ONE = BODY.with_doses({"time": "T", "species": "X", "amount": "A", "duration": "D"})


def exact(times, starts, amounts, durations):
    """The concentration. It takes complex numbers too, whose steps give the derivatives."""
    times, total = np.asarray(times), np.zeros(len(times), complex)
    for start, amount, duration in zip(starts, amounts, durations, strict=True):
        since = np.where(np.real(start) <= times, times - start, 0)
        if duration == 0:
            total += np.where(np.real(start) <= times, amount * np.exp(-K * since), 0)
        else:
            ran = np.where(since.real < np.real(duration), since, duration)
            total += amount / duration * np.expm1(K * ran) / K * np.exp(-K * since)
    return total / VOLUME


def close(actual, expected):
    assert_allclose(actual, np.real(expected), rtol=2e-6, atol=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_schedule_and_its_derivatives(seed, tmp_path):
    rng = np.random.default_rng(seed)
    starts, amounts = rng.integers(0, 5, 8) * 1.5, rng.uniform(0, 5, 8)
    durations, times = rng.choice([0, 0, 1.5, 2.2], 8), np.sort(rng.uniform(0, 12, 9))
    moved = rng.random(8) < 0.6
    table = {
        "time": [f"T + {start}" if move else start for start, move in zip(starts, moved, strict=True)],
        "species": "X",
        "amount": [f"A * {amount}" for amount in amounts],
        "duration": [f"D * {duration}" if duration else None for duration in durations],
    }
    net = BODY.with_doses(table)
    net.to_sbml(tmp_path / "model.xml")

    def solution(a=3.0, t=1.0, d=0.5):
        return exact(times, starts + t * moved, a * amounts, d * durations)

    slopes = [solution(a=3 + 1e-20j), solution(t=1 + 1e-20j), solution(d=0.5 + 1e-20j)]
    for each in (net, pickle.loads(pickle.dumps(net)), ks.load(tmp_path / "model.xml")):
        r = ks.response(each, times, wrt=["A", "T", "D"])
        close(r["X"], solution())
        assert_allclose(r.coefficients[:, 0], np.imag(slopes).T * 1e20, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_doses_that_meet_each_other_and_the_start(seed):
    """A lag or a duration of 0 has its derivative from above."""
    rng = np.random.default_rng(seed)
    starts, durations = rng.integers(0, 3, (2, 3)) * 1.0
    (lags, stretches), (lag, stretch) = rng.integers(0, 2, (2, 3)), rng.integers(0, 2, 2)
    table = {
        "time": [f"T + {start}" if own else start for start, own in zip(starts, lags, strict=True)],
        "species": "X",
        "amount": [1, 2, 3],
        "duration": [f"D + {d}" if own else d for d, own in zip(durations, stretches, strict=True)],
    }
    net, times = BODY.with_doses(table).with_values({"T": lag, "D": stretch}), [0.37, 1.41, 2.7, 5.5]
    r = ks.response(net, times, wrt=["T", "D"], start=("initial", "steady_state")[seed % 2])
    here, *moved = (
        exact(times, starts + (lag + dt) * lags, [1, 2, 3], durations + (stretch + dd) * stretches).real
        for dt, dd in ((0, 0), (1e-6, 0), (0, 1e-6))
    )
    close(r["X"], here)
    assert_allclose(r.coefficients[:, 0].T, (moved - here) / 1e-6, rtol=1e-4, atol=1e-5)


def test_doses_at_one_time_add_up_also_from_two_tables():
    table = {"time": 0, "species": "X", "amount": [1, 2, 4], "duration": [0, 0, 2]}
    net = BODY.with_doses(table).with_doses(table)
    close(ks.simulate(net, [0, 1, 3])["X"], 2 * exact([0, 1, 3], [0, 0], [3, 4], [0, 2]))
    assert net.reactions == ("clear", "infusion_X", "infusion_X_")


@pytest.mark.parametrize("start", [0, 1])
def test_no_duration_loses_the_dose(start):
    durations = [0, 1e-300, 1e-20, 1e-13, 1e-10, 1e-8, 1e-5, 0.5]
    want = [exact([3], [start], [3], [duration if duration > 1e-9 else 0])[0] for duration in durations]
    close(ks.sweep(ONE.with_values({"T": start}), [3], {"D": durations})["X"][:, 0], want)
    late = BODY.with_doses({"time": f"T - 5 + {start}", "species": "X", "amount": 3, "duration": "D"})
    close(ks.sweep(late.with_values({"T": 5}), [3], {"D": durations})["X"][:, 0], want)
    tables = ({"time": start, "species": "X", "amount": 3, "duration": duration} for duration in durations)
    close([ks.simulate(BODY.with_doses(table), [3])["X"][0] for table in tables], want)


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("others", [0, 2])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_a_duration_of_zero_has_the_derivative_from_above(start, others, scale):
    """A brief infusion acts as a bolus in its middle."""
    net = BODY.with_doses(
        {"time": start * scale, "species": "X", "amount": [1] * others, "duration": [0, scale][:others]}
    )
    net = net.with_doses({"time": "T", "species": "X", "amount": "A", "duration": "D"})
    r = ks.response(
        net.with_values({"T": start * scale, "D": 0, "k": K / scale}), [3 * scale], wrt=["T", "D"]
    )
    assert_allclose(
        r.coefficients[0, 0] * scale, K * exact([3], [start], [3], [0]).real * [1, 0.5], rtol=1e-5
    )


@pytest.mark.parametrize("duration", [0, 2])
def test_the_network_rests_without_a_dose_at_the_start(duration):
    fed = ks.Network.from_reactions(
        {"in": ("-> X", "3"), "clear": ("X ->", "cell*k*X")},
        species={"X": 0.0},
        parameters={"k": K, "T": 0.0},
        compartments={"cell": (VOLUME, ["X"])},
    )
    net, times = fed.with_doses({"time": "T", "species": "X", "amount": 4, "duration": duration}), [1, 3]
    r = ks.response(net, [*times, np.inf], wrt="T", start="steady_state")
    close(r["X"], [*(3 + exact(times, [0], [4], [duration])), 3])
    assert_allclose(r["X", "T"][:2], exact(times, [1e-20j], [4], [duration]).imag * 1e20, rtol=1e-5)
    close(ks.steady_state(net)["X"], 3)


GROWTH = {
    "fixed": {},
    "rate rule": {"rate_rules": {"cell": 0.3}},
    "jumping rule": {"assignment_rules": {"cell": ("piecewise", 2.0, ("lt", ("time",), 1.5), 5.0)}},
}


@pytest.mark.parametrize("growth", GROWTH)
@pytest.mark.parametrize("boundary", [False, True])
@pytest.mark.parametrize("only_substance", [False, True])
def test_an_amount_is_an_amount(growth, boundary, only_substance, tmp_path):
    model = Description(
        compartments=(Compartment("cell", 2.0),),
        species=(Species("X", 1.0, "cell", True, only_substance, boundary, "factor"), Species("Y")),
        parameters=(Parameter("factor", 7.0),),
        reactions=(Reaction("use", (("X", -1.0), ("Y", 1.0)), 0.1),),
    )
    net = ks.Network(dataclasses.replace(model, **GROWTH[growth])).with_values({"factor": 0.5})
    net = net.with_doses({"time": [0.5, 1, 2], "species": "X", "amount": [2, 6, 1], "duration": [0, 2, 0]})
    times = np.array([0, 0.75, 2.5, 4])
    want = np.array([1, 3, 8.5, 10]) - (not boundary) * 0.05 * times
    net.to_sbml(tmp_path / "model.xml")
    for each in (net, ks.load(tmp_path / "model.xml")):
        r = ks.simulate(each, times, outputs=["amount(X)", "Y"])
        close(r.values, np.transpose([want, 0.1 * times]))


def test_the_variables_of_rate_rules():
    net = ks.Network.from_reactions(
        {},
        species={"X": 0.0},
        parameters={"gut": 0.0, "k": K},
        compartments={"cell": (VOLUME, ["X"])},
        rate_rules={"X": "-k*X", "gut": "-k*gut"},
    )
    table = {"time": [0, 1] * 2, "species": ["X", "X", "gut", "gut"], "amount": 3, "duration": [0, 2] * 2}
    r, want = ks.simulate(net.with_doses(table), [2, 4]), exact([2, 4], [0, 1], [3, 3], [0, 2])
    close(r.values, np.transpose([want, VOLUME * want]))


def test_display_names_and_rules(saved):
    net = ks.load(saved(RULES)).with_values({"s": 0, "A(p~0,q)(0)": 0, "d": K, "activity(R2)": 2})
    net = net.with_doses({"time": 0, "species": ["A(p~0,q)", "S2"], "amount": 1, "duration": [0, 2]})
    close(ks.simulate(net, [3], outputs="A_total")["A_total"], VOLUME * exact([3], [0, 0], [1, 1], [0, 2]))
    assert net.reaction_rules["rule()"] == ("infusion_S2",)


def test_ids_that_the_model_has_already(tmp_path):
    net = ks.Network.from_reactions(
        {"infusion_X": ("X ->", "0*X")},
        species={"X": 0.0},
        parameters={"dose_1": 2.0},
        events={"dose_2": {"when": "time >= 1", "set": {"X": "X + 10"}}},
    ).with_doses({"time": 1, "species": "X", "amount": "dose_1", "duration": [0, 0, 1]})
    net.to_sbml(tmp_path / "model.xml")
    close(ks.simulate(ks.load(tmp_path / "model.xml"), [3])["X"], 16)


def test_the_analyses_take_doses():
    want = exact([3], [1], [3], [0.5]).real[0]
    close(ks.control(ONE, [3], reactions="infusion_X").scaled()["X", "infusion_X"], 1)
    close(ks.response(ONE, [3], wrt="activity(infusion_X)").coefficients[0, 0], want)
    close(ks.propagate(ONE, [3], cv={"A": 0.1}).std[0], 0.1 * want)
    close(ks.simulate(ONE.with_integrals({"AUC": "X"}), [np.inf])["AUC"], 3 / VOLUME / K)
    close(ks.sweep(ONE, [3], {"T": [1] * 15 + [2]})["X"][-2:, 0], [want, want * np.exp(K)])
    assert ks.simulate(ONE, [0]).origin.model_hash != ks.simulate(BODY, [0]).origin.model_hash


def test_a_long_schedule(tmp_path):
    starts = np.arange(1500) * 0.5
    durations = np.where(np.arange(1500) % 5, 0.3, 0)
    net = BODY.with_doses({"time": starts, "species": "X", "amount": 2, "duration": durations})
    net.to_sbml(tmp_path / "model.xml")
    times = [100.1, 749.6, 755]
    close(
        ks.simulate(ks.load(tmp_path / "model.xml"), times)["X"], exact(times, starts, [2] * 1500, durations)
    )


def test_libroadrunner_agrees(tmp_path):
    roadrunner = pytest.importorskip("roadrunner")
    net = ks.Network.from_reactions(
        {"absorb": ("G -> X", "gut*G"), "clear": ("X ->", "cell*2*X/(1 + X)*L")},
        species={"G": 0.0, "X": 0.0, "L": 1.0},
        parameters={"lag": 1.0, "D": 0.0},
        boundary=["L"],
        compartments={"gut": (0.5, ["G"]), "cell": (2.0, ["X", "L"])},
    ).with_doses(
        {
            "time": [0, 0, "lag", 2, "2*lag", 3],
            "species": ["G", "G", "X", "X", "L", "L"],
            "amount": [1, 2, 3, 4, 1, 2],
            "duration": [0, 0, "D", "2 + D", 0, 1],
        }
    )
    net.to_sbml(tmp_path / "model.xml")
    runner = roadrunner.RoadRunner(str(tmp_path / "model.xml"))
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-10, 1e-12
    times = np.linspace(0, 6.1, 62) * 1.003
    want = runner.simulate(times=times, selections=["[G]", "[X]", "[L]"])
    close(ks.simulate(net, times).values[1:], np.array(want)[1:])


@pytest.mark.parametrize(("name", "what"), [("T", "time"), ("D", "duration")])
def test_a_parameter_makes_no_time_negative(name, what):
    message = f"{what}_of_dose_1' is -1, but cannot be negative"
    for start in ("initial", "steady_state"):
        with pytest.raises(ks.IntegrationError, match=message):
            ks.simulate(ONE.with_values({name: -1}), [3], start=start)
    with pytest.warns(ks.KinsensWarning, match=message):
        assert ks.sweep(ONE, [3], {name: [1, -1] + [2] * 6}).failures.keys() == {1}


@pytest.mark.parametrize("seed", range(10))
def test_one_negative_time_among_many_is_found(seed):
    rng = np.random.default_rng(seed)
    offsets, counts, (lag, period) = rng.integers(0, 4, 30), rng.integers(0, 4, 30), rng.normal(size=2)
    net = BODY.with_doses(
        {
            "time": [f"T + {i} + {n}*D" for i, n in zip(offsets, counts, strict=True)],
            "species": "X",
            "amount": 1,
        }
    )
    least = (lag + offsets + counts * period).min()
    with pytest.warns(ks.KinsensWarning, match="cannot be negative"):
        r = ks.sweep(net.with_values({"D": period}), [30], {"T": lag - least + np.array([0.01, -0.01])})
    assert r.ok.tolist() == [True, False]


def test_a_schedule_stays_fixed():
    with pytest.raises(ks.ArgumentError, match="The time of dose 1, 'T', changes during a run"):
        ONE.with_inputs({"T": "1 + time"})
    with pytest.raises(ks.ArgumentError, match="The duration of dose 2, 'X', changes"):
        BODY.with_doses({"time": "T", "species": "X", "amount": 1, "duration": ["D", "X", "A"]})
    with pytest.raises(ks.ArgumentError, match="The amount of dose 1, an infusion, 'time', changes"):
        BODY.with_doses({"time": 0, "species": "X", "amount": "time", "duration": 1})


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"time": [0, -1]}, "dose 2: the time is -1, but cannot be negative"),
        ({"duration": -2}, "the duration is -2"),
        ({"time": [0, np.nan]}, "dose 2: the time is missing"),
        ({"amount": None}, "the amount is missing"),
        ({"amount": np.inf}, "finite number"),
        ({"amount": "AA"}, "Did you mean 'A'"),
        ({"amount": "5 mg"}, "Cannot read the formula"),
        ({"time": "2024-01-05"}, "finite number"),
        ({"time": np.array([1], "timedelta64[h]")}, "finite number"),
        ({"species": "x"}, "Did you mean 'X'"),
        ({"species": "k"}, "make it an input"),
        ({"time": [0, 1], "amount": [1, 2, 3]}, "'time' has 2 and 'amount' has 3"),
        ({"duraton": 1}, "Did you mean 'duration'"),
        ({"ID": [1, 2]}, "'ID' of the doses is not"),
        ({"Time": 2}, "comes twice"),
    ],
)
def test_a_faulty_table(cells, message):
    with pytest.raises(ks.ArgumentError, match=message):
        BODY.with_doses({"time": 0, "species": "X", "amount": 1} | cells)


def test_what_takes_no_doses():
    with pytest.raises(ks.ArgumentError, match="sets 'X' at all times"):
        BODY.with_inputs({"X": 1}).with_doses({"time": 0, "species": "X", "amount": 1})
    with pytest.raises(ks.ArgumentError, match="no column 'amount'"):
        BODY.with_doses({"time": 0, "species": "X"})
    with pytest.raises(ks.ArgumentError, match="not list"):
        BODY.with_doses([(0, "X", 1)])
    assert BODY.with_doses({"time": [], "species": "X", "amount": 1}) is BODY
