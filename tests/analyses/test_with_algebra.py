"""Each analysis of a network with algebraic equations gives the limit of the network in which they are only fast."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from oracles import network

TIMES = np.linspace(0.5, 6, 12)
SPEED = 1e7


def both(reactions, fast, rules, **options):
    """With the equations, and with rates that are SPEED times their formulas. A rule falls with its variable."""
    quick = {
        key: (text, f"{SPEED}*({rate})" if key in fast else rate) for key, (text, rate) in reactions.items()
    }
    rate_rules = {key: f"{SPEED}*({rule})" for key, rule in rules.items()}
    return network(reactions, fast=fast, algebraic_rules=rules, **options), network(
        quick, rate_rules=rate_rules, **options
    )


@pytest.fixture(scope="module")
def enzyme():
    reactions = {
        "feed": ("-> S", "v/(1 + y)"),
        "bind": ("E + S <-> C", "E*S - K*C"),
        "turn": ("C -> E + P", "cat*C"),
        "lose": ("P ->", "d*P"),
    }
    return both(
        reactions,
        ["bind"],
        {"y": "P - y - y^3"},
        species={"S": 3.0, "E": 1.0, "C": 0.0, "P": 0.0},
        parameters={"v": 1.0, "K": 0.5, "cat": 2.0, "d": 1.5, "y": 0.0},
        compartments={"cell": (2.0, ["S", "E", "C"])},
    )


WRT = ["v", "K", "cat", "d", "E(0)"]
FLUXES = ["S", "C", "y", "bind", "turn"]
ANALYSES = {
    "response": lambda net: ks.response(net, [*TIMES, np.inf], wrt=WRT).coefficients,
    "flux response": lambda net: ks.response(net, TIMES, wrt=WRT, outputs=FLUXES, rtol=1e-11).coefficients,
    "adjoint": lambda net: (
        ks.response(net, TIMES, wrt=WRT, outputs=["C", "y"], method="adjoint").coefficients
    ),
    "kernel": lambda net: (
        ks.control_kernel(
            net, TIMES, outputs=["C", "y"], at=7, reactions=["feed", "turn", "lose"]
        ).coefficients
    ),
    "relative control": lambda net: ks.control(net, TIMES).coefficients,
    "additive control": lambda net: ks.control(net, TIMES, perturbation="additive").coefficients,
    "operator": lambda net: (
        ks.control_operator(net, TIMES, {"bind": "time", "turn": "sin(time)"}).coefficients
    ),
    "fundamental": lambda net: ks.fundamental_matrix(net, TIMES).matrices,
    "steady control": lambda net: ks.steady_state(net).control(outputs=FLUXES).coefficients,
    "steady response": lambda net: (
        ks.steady_state(net).response(wrt=[*WRT, "total(C)"], outputs="S").coefficients
    ),
    "steady fluxes": lambda net: ks.steady_state(net).fluxes,
    "newton": lambda net: ks.steady_state(net, method="newton").values,
    "eigenvalues": lambda net: ks.steady_state(net).eigenvalues[:2],
    "relaxation": lambda net: ks.steady_state(net).relaxation(TIMES).coefficients,
    "from rest": lambda net: (
        ks.response(net, TIMES, wrt=WRT, start="steady_state", changes={"K": 2, "S(0)": 4}).coefficients
    ),
    "features": lambda net: ks.features(net, 6, outputs=["P", "y"], wrt=WRT).coefficients,
    "sweep": lambda net: (
        ks.sweep(net, [*TIMES, np.inf], {"K": np.geomspace(0.1, 2, 9)}, analysis="control").coefficients
    ),
    "plain sweep": lambda net: ks.sweep(net, TIMES, {"K": np.geomspace(0.1, 2, 9)}).values,
    "propagate": lambda net: ks.propagate(net, TIMES, wrt=WRT, cv=0.02).std,
    "identifiability": lambda net: (
        ks.identifiability(net, TIMES, outputs=["S", "P"], wrt=WRT[:4], noise=0.1).fisher / 1e3
    ),
    "elasticities": lambda net: ks.elasticities(net, TIMES, reactions=["feed", "turn"]).coefficients,
}


@pytest.mark.parametrize("name", ANALYSES)
def test_an_analysis_gives_the_limit(enzyme, name):
    algebraic, quick = map(ANALYSES[name], enzyme)
    assert np.isfinite(algebraic).all()
    assert_allclose(algebraic, quick, rtol=1e-4, atol=3e-5)


def test_a_steady_state_has_a_mode_for_each_pool(enzyme):
    s = ks.steady_state(enzyme[0])
    assert (s.independent, s.laws, s.stable, s.jacobian.shape) == (("S", "P"), ("total(C)",), True, (2, 2))


@pytest.mark.parametrize("sign", ["", "-"])
def test_stability_does_not_depend_on_the_sign_of_a_rule(sign):
    def net(rate):
        return network({"r": ("-> X", rate)}, species={"X": 8.0}, algebraic_rules={"y": f"{sign}(y^3 - X)"})

    assert_allclose(ks.steady_state(net("2 - y")).eigenvalues, [-1 / 12])
    with pytest.warns(ks.KinsensWarning, match="unstable"):
        assert not ks.steady_state(net("y - 2"), method="newton").stable


def test_a_fast_reaction_that_does_nothing_hides_no_mode():
    reactions = {"swap": ("A <-> B", "k*(A - B)"), "a": ("-> A", "3*(1 - A)"), "b": ("-> B", "g*(B - 1)")}
    net = network(reactions, species={"A": 1.0, "B": 1.0}, parameters={"k": 0.0, "g": -1.0}, fast=["swap"])
    assert ks.steady_state(net).eigenvalues is None
    with pytest.warns(ks.KinsensWarning, match="unstable"):
        ks.steady_state(net.with_values({"g": 1}))
    assert ks.steady_state(net.with_values({"g": 1, "k": 1})).stable
    for call in (
        lambda: ks.ildm(net, [1]),
        lambda: ks.control_kernel(net, [0, 1], outputs="A", reactions="a"),
    ):
        with pytest.raises(ks.UnsupportedError, match="'swap' is zero here"):
            call()


def test_a_kernel_sums_to_the_control_through_events_and_laws_that_read_rates():
    reactions = {
        "in": ("-> A", "u"),
        "on": ("A -> B", "4*A^2"),
        "out": ("B ->", "3*B*y"),
        "hold": ("A -> B", "on - out"),
    }
    options = {
        "species": {"A": 1.0, "B": 1.0},
        "parameters": {"u": 1.0},
        "algebraic_rules": {"y": "y^3 + y - 1 - A"},
    }
    events = {"dose": {"when": "time > 0.5", "set": {"A": "A + B", "u": "y"}}}
    net, (nodes, weights) = (
        network(reactions, fast=["hold"], events=events, **options),
        np.polynomial.legendre.leggauss(24),
    )
    times, weights = np.r_[nodes + 1, nodes + 3] / 4, np.r_[weights, weights] / 4
    kernel = ks.control_kernel(net, times, outputs="B", at=1, reactions="in", perturbation="relative")
    assert_allclose(weights @ kernel["B", "in"], ks.control(net, [1])["B", "in"], rtol=1e-5)
    push = "piecewise(1, time > 0.6 && time < 0.9, 0)"
    kernel = ks.control_kernel(net, 0.75 + 0.15 * nodes, outputs="B", at=1, perturbation="additive")
    expected = ks.control_operator(net, [1], {name: {name: push} for name in net.reactions}, outputs="B")
    assert_allclose(0.6 * weights[:24] @ kernel.coefficients[:, 0], expected.coefficients[0, 0], atol=1e-6)


def test_a_fast_reaction_may_feed_a_waste():
    reactions = {"in": ("-> A", "2 - X"), "f": ("A -> W", "A"), "x": ("-> X", "1 - X")}
    s = ks.steady_state(network(reactions, species={"A": 1.0, "W": 0.0, "X": 0.0}, fast=["f"]))
    assert_allclose([s["A"], s["W"], s["X"], s["f"]], [0, np.inf, 1, 1], atol=1e-9)


def test_the_modes_are_those_of_the_pools():
    reactions = {"bind": ("E + S <-> C", "E*S - C"), "turn": ("C -> E + P", "C"), "lose": ("P ->", "500*y")}
    options = {"species": {"S": 3.0, "E": 1.0, "C": 0.0, "P": 0.0}, "parameters": {"y": 0.0}}
    algebraic, quick = (
        ks.ildm(net, TIMES) for net in both(reactions, ["bind"], {"y": "P - y - y^3"}, **options)
    )
    assert_allclose(algebraic.time_scales, quick.time_scales[:, :2], rtol=1e-3)
    assert_allclose(algebraic.relaxed, quick.relaxed, atol=1e-5)
    assert (algebraic.independent, algebraic.fast_species(), algebraic.fast_reactions()) == (
        ("S", "P"),
        ("P",),
        ("lose",),
    )
    assert_allclose(algebraic.fast_reaction_pointer.sum(axis=1), 1)
    assert_allclose(algebraic.ranking()["time_scale"][:2], [0, 0.002], rtol=1e-3)


def test_a_limit_cycle():
    reactions = {
        "in": ("-> X", "a"),
        "swap": ("X <-> Z", "q*X - Z"),
        "out": ("X ->", "X"),
        "xy": ("X -> Y", "b*X"),
        "yx": ("Y -> X", "w*Y"),
    }
    options = {
        "species": {"X": 1.0, "Y": 1.0, "Z": 0.0},
        "parameters": {"a": 1.0, "b": 3.0, "q": 0.2, "w": 1.0},
    }
    nets = both(reactions, ["swap"], {"w": "X^2 - w - 0.01*w^3"}, **options)
    algebraic, quick = (ks.limit_cycle(net, ["a", "b", "q"], points=8, rtol=1e-9) for net in nets)
    for name in (
        "period",
        "period_sensitivity",
        "amplitude_sensitivity",
        "phase_response",
        "parameter_phase_response",
    ):
        assert_allclose(getattr(algebraic, name), getattr(quick, name), rtol=1e-3, atol=1e-4, err_msg=name)
    assert_allclose(algebraic.floquet_multipliers, quick.floquet_multipliers, atol=1e-5)


def test_the_theorems_that_need_no_elasticities_hold(enzyme):
    r = ks.check_theorems(enzyme[0], TIMES)
    assert set(r.not_applicable) == {"connectivity", "control_matrix"}
    assert max(r.summation.max(), r.time_stretch.max()) < 1e-6


def test_what_does_not_apply_says_so(enzyme):
    net = enzyme[0]
    with pytest.raises(ks.UnsupportedError, match="algebraic equations"):
        ks.simulate_reduced(net, TIMES)
    with pytest.raises(ks.UnsupportedError, match="'bind' is a fast reaction"):
        ks.elasticities(net, TIMES, reactions="bind")
    assert ks.elasticities(net, TIMES).outputs == ("feed", "turn", "lose")


def test_a_report_has_every_section(enzyme, tmp_path):
    assert set(ks.report(enzyme[0], TIMES, tmp_path / "page.html")) == {"Limit cycle"}


def test_pickles_and_hashes_know_the_equations(enzyme):
    net = enzyme[0]
    again = ks.simulate(pickle.loads(pickle.dumps(net)), TIMES)
    assert_allclose(again.values, ks.simulate(net, TIMES).values, rtol=0)
    options = {
        "reactions": {"r": ("A <-> B", "A - B")},
        "species": {"A": 1.0, "B": 0.0},
        "parameters": {"y": 1.0},
    }
    kinds = ({}, {"fast": ["r"]}, {"algebraic_rules": {"y": "y - A"}})
    assert len({ks.simulate(network(**options, **kind), [0]).origin.model_hash for kind in kinds}) == 3
