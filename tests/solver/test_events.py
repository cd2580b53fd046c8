"""Each feature of events, with the sensitivities through it, against closed forms."""

import contextlib

import numpy as np
import pytest
from numpy import exp, log

import kinsens as ks
from oracles import assert_closed_form, network


def decaying(events, parameters, **more):
    """A = 2 exp(-k t), with k = 0.5, and B, which only events change."""
    species = {"A": 2.0, "B": 0.0}
    return network(
        {"J": ("A ->", "k*A")}, species=species, parameters={"k": 0.5} | parameters, events=events, **more
    )


def event(when, assignments, **options):
    return {"when": when, "set": assignments, **options}


def test_a_dose_at_a_time_is_reported_after_it():
    at = {"k": 0.5, "on": 1.0, "dose": 3.0}
    net = decaying({"E": event("time >= on", {"A": "A + dose"})}, at)

    def solution(t, k, on, dose):
        return 2 * exp(-k * t) + (dose * exp(-k * (t - on)) if t >= 1 else 0)

    assert assert_closed_form(net, [0.5, 1, 3], "A", solution, at).stats.events == 1


def test_a_repeated_reset_by_the_state():
    at = {"k": 0.5, "low": 1.0}
    net = decaying({"E": event("A < low", {"A": "2"})}, at)

    def solution(t, k, low):
        return 2 * exp(-k * t + t // log(4) * log(2 / low))

    assert assert_closed_form(net, [1, 2, 15], "A", solution, at).stats.events == 10


@pytest.mark.parametrize("early", [True, False])
def test_a_delay_with_values_from_either_end(early):
    at = {"k": 0.5, "low": 1.0, "lag": 0.7}
    net = decaying(
        {"E": event("A < low", {"B": "A*time"}, delay="lag*A", values_from_trigger_time=early)}, at
    )

    def solution(t, k, low, lag):
        read = log(2 / low) / k + (0 if early else lag * low)
        return 2 * exp(-k * read) * read if t > 2.1 else 0

    assert_closed_form(net, [1, 2, 3], "B", solution, at)


@pytest.mark.parametrize("persistent", [True, False])
def test_a_waiting_event_whose_trigger_lapses(persistent):
    at = {"k": 0.5, "lag": 2.0}
    net = decaying({"E": event("time > 1 && time < 2", {"k": "0"}, delay="lag", persistent=persistent)}, at)
    assert_closed_form(net, [4], "A", lambda t, k, lag: 2 * exp(-k * (1 + lag if persistent else t)), at)


@pytest.mark.parametrize("rank", [0.0, 2.0])
def test_priorities_set_the_order(rank):
    events = {
        "add": event("time > on", {"A": "A + 1"}, priority="1", values_from_trigger_time=False),
        "triple": event("time > on", {"A": "3*A"}, priority="rank", values_from_trigger_time=False),
    }

    def solution(t, k, on):
        return 6 * exp(-k * t) + (1 if rank else 3) * exp(-k * (t - on))

    assert_closed_form(decaying(events, {"on": 1.0, "rank": rank}), [2], "A", solution, {"k": 0.5, "on": 1})


def test_a_cascade_inherits_the_timing():
    at = {"k": 0.5, "low": 1.0}
    events = {"second": event("B > 0.5", {"k": "2*k"}), "first": event("A < low", {"B": "1"})}
    assert_closed_form(
        decaying(events, at), [3], "A", lambda t, k, low: low * exp(-2 * (k * t - log(2 / low))), at
    )


@pytest.mark.parametrize("held", [True, False])
def test_a_trigger_that_holds_at_time_zero(held):
    at = {"k": 0.5, "gain": 3.0, "A(0)": 2}
    net = decaying({"E": event("A > 1", {"A": "gain*A"}, initial_value=held)}, {"gain": 3.0})
    assert_closed_form(net, [0, 1], "A", lambda t, k, gain, a: (1 if held else gain) * a * exp(-k * t), at)


def test_a_resized_compartment_keeps_the_amounts():
    at = {"k": 0.5, "on": 1.0, "gain": 4.0}
    net = decaying({"E": event("time > on", {"V": "gain*V"})}, at, compartments={"V": (1.0, ["A"])})
    assert_closed_form(
        net, [3], "A", lambda t, k, on, gain: 2 / gain * exp(-k * on - k * (t - on) / gain), at
    )


def test_an_event_that_rewrites_its_own_trigger():
    at = {"k": 0.5, "next": 0.5, "gap": 1.0}
    net = decaying({"E": event("time >= next", {"next": "next + gap", "A": "A + 1"})}, at)

    def solution(t, k, first, gap):
        return 2 * exp(-k * t) + sum(exp(-k * (t - first - n * gap)) for n in range(round(t)))

    assert_closed_form(net, [1, 2, 6], "A", solution, at)


def test_an_event_breaks_a_conservation_law():
    at = {"k": 0.5, "on": 1.0}
    net = network(
        {"J": ("A -> B", "k*A")},
        species={"A": 2.0, "B": 0.0},
        parameters=at,
        events={"E": event("time > on", {"B": "0"})},
    )
    assert_closed_form(net, [3], "A + B", lambda t, k, on: 2 * exp(-k * on), at)


def test_a_trigger_that_holds_only_in_a_thin_band():
    at = {"k": 0.5, "mid": 1.0}
    net = decaying({"E": event("abs(A - mid) < 1e-7", {"B": "time"})}, at)
    assert_closed_form(net, [5], "B", lambda t, k, mid: log(2 / (mid + 1e-7)) / k, at)


def tied(first, second, when=("time > a", "time > b"), **options):
    """Two events at t = 1, each with its own parameter for that time. B integrates A."""
    return network(
        {"J": ("A ->", "k*A"), "sum": ("-> B", "A")},
        species={"A": 2.0, "B": 0.0},
        parameters={"k": 0.5, "a": 1.0, "b": 1.0, "note": 0.0},
        events={"one": event(when[0], first, **options), "two": event(when[1], second, **options)},
    )


@pytest.mark.parametrize(
    "net",
    [
        tied({"A": "A + 1"}, {"A": "2*A"}, values_from_trigger_time=False),
        tied({"A": "A + 1"}, {"A": "A + 1"}),
        tied({"A": "5"}, {"note": "A"}),
        tied({"k": "1"}, {"k": "2"}),
        tied({"k": "0"}, {"k": "0"}),
        tied({"note": "1"}, {"A": "5"}, when=("time > a", "time > b && note < 1")),
        tied({"A": "1"}, {"A": "5"}, when=("time > a - 0.5", "time > b - 0.5"), delay="0.5"),
    ],
    ids=["not commuting", "one hides the other", "read", "parameter", "kink", "forestalled", "delayed"],
)
def test_a_tie_whose_order_matters_has_no_derivative(net):
    with pytest.warns(ks.KinsensWarning, match="by 'a' do not exist.*event '(one|two)'.*at t = (1|0.5)"):
        r = ks.response(net, [0.5, 2], wrt=["k", "a"], outputs=["A", "B", "note"])
    assert np.isnan(r.coefficients).any(axis=1).tolist() == [[False, False], [False, True]]
    assert ks.response(net, 2, wrt="A(0)").values == pytest.approx(ks.simulate(net, 2).values, rel=1e-6)


def test_a_tie_of_doses_that_add_up_has_its_derivative():
    net = tied({"A": "A + 1"}, {"A": "A + 3"}, values_from_trigger_time=False)

    def solution(t, k, a, b):
        return 2 * exp(-k * t) + exp(-k * (t - a)) + 3 * exp(-k * (t - b))

    assert_closed_form(net, [2], "A", solution, {"k": 0.5, "a": 1, "b": 1})


def test_a_tie_in_which_one_event_changes_the_rate_of_what_the_other_reads():
    net = tied({"A": "A + 3"}, {"B": "B + 1"})

    def solution(t, k, a, b):
        return 1 + (2 * (1 - exp(-k * t)) + 3 * (1 - exp(-k * (t - a)))) / k

    assert_closed_form(net, [2], "B", solution, {"k": 0.5, "a": 1, "b": 1})


def test_a_ball_that_bounces_infinitely_often():
    net = network(
        {},
        species={},
        parameters={"height": 1.0, "speed": 0.0, "g": 2.0, "bounce": 0.5},
        rate_rules={"height": "speed", "speed": "-g"},
        events={"E": event("height < 0", {"speed": "-bounce*speed"})},
    )
    at = {"bounce": 0.5, "g": 2}
    assert_closed_form(net, [1.2], "speed", lambda t, e, g: (1 + e) * np.sqrt(2 * g) - g * t, at)
    with pytest.raises(ks.IntegrationError, match=r"infinitely often by t = (3|2\.9999)"):
        ks.response(net, 4)
    with pytest.warns(ks.KinsensWarning, match="infinitely often"):
        assert ks.simulate(net, [1.5, 4])["height"][0] == pytest.approx(0.25, rel=1e-6)


def test_an_endless_cascade_is_refused():
    events = {"up": event("time > 1 && B < 1", {"B": "1"}), "down": event("B >= 1", {"B": "0"})}
    with pytest.raises(ks.IntegrationError, match="endless cascade"):
        ks.simulate(decaying(events, {}), 2)


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (event("time > 1", {"B": "1"}, delay="-k"), "delay of event 'E' is -0.5"),
        (event("time > 1", {"A": "ln(-k)"}), "'A' is set to -?nan"),
        (event("time > 1", {"A": "sqrt(k - 0.5)"}), "'A'.*no derivative"),
    ],
)
@pytest.mark.parametrize("times", [[2], [1.5, 2]])
def test_a_faulty_event_is_named(faulty, message, times):
    with pytest.raises(ks.IntegrationError, match=message):
        ks.response(decaying({"E": faulty}, {}), times)


def test_an_event_at_the_last_time_cannot_leave_a_nan():
    with pytest.raises(ks.IntegrationError, match=r"'A' is set to -?nan"):
        ks.simulate(decaying({"E": event("time >= 1", {"A": "ln(-k)"})}, {}), [0, 1])


@pytest.mark.parametrize("method", ["forward", "adjoint"])
@pytest.mark.parametrize("speed", [1e7, 1e9])
@pytest.mark.parametrize("bystanders", [0, 60])
def test_a_threshold_on_a_species_in_a_fast_equilibrium(speed, method, bystanders):
    """With B = A^2, the total A + 2 B = f t gives A = 1 at t = 3 / f."""
    chain = {f"pass{k}": (f"Y{k} ->", f"Y{k}*(1 + A)") for k in range(bystanders)}
    net = ks.Network.from_reactions(
        {"feed": ("-> A", "f"), "pair": ("2 A <-> B", f"{speed}*(A^2 - B)")} | chain,
        species={"A": 0.0, "B": 0.0} | {f"Y{k}": 1.0 for k in range(bystanders)},
        parameters={"f": 2.0, "when": 0.0, "seen": 0.0},
        events={
            "full": {"when": "A > 1", "set": {"when": "time"}},
            "look": {"when": "time > 2*f + 1", "set": {"seen": "A"}},
        },
    )
    r = ks.response(net, [6], wrt="f", outputs=["when", "seen"], method=method)
    # The total is then 2 f^2 + f, so A = f.
    np.testing.assert_allclose(r.coefficients[0, :, 0], [-3 / 4, 1], rtol=1e-4)


def test_the_adjoint_leaves_to_the_forward_method_what_rounding_spoils():
    """A switch in a very fast law moves the columns by its speed, and the steps of the layer are uneven."""
    law = "K*(A*(1 + 0.7*sin(time)^2 + piecewise(2, time > T, 0)) - 0.136*B)"
    reactions = {"swap": ("A <-> B", law), "feed": ("-> B", "1/(1 + A^2)")}
    arguments = {"species": {"A": 0.04, "B": 0.0}, "parameters": {"K": 1.0, "T": 1.15}}
    limit = ks.response(
        ks.Network.from_reactions(reactions, **arguments, fast=["swap"]), [4], wrt="T", outputs="B"
    )
    net, answers = ks.Network.from_reactions(reactions, **arguments), []
    for speed in np.geomspace(1e7, 1e9, 60):
        with contextlib.suppress(ks.IntegrationError):
            answers.append(
                ks.response(net.with_values({"K": speed}), [4], wrt="T", outputs="B", method="adjoint")
            )
    assert len(answers) > 30
    np.testing.assert_allclose([r["B", "T"] for r in answers], limit["B", "T"].item(), atol=5e-4)


def test_a_derivative_that_is_huge_beside_its_output_does_not_pass_for_rounding():
    reactions = {"feed": ("-> A", "v*B"), "lose": ("A ->", "k*A")}
    net = ks.Network.from_reactions(reactions, species={"A": 1.0, "B": 1.0}, parameters={"v": 0.0, "k": 2.0})
    r = ks.response(net, [1000], wrt=["v", "k"], outputs="A", method="adjoint")
    np.testing.assert_allclose(r.coefficients, [[[0.5, 0]]], atol=1e-8)
