"""activity(R), against closed forms and against a model that has the same factors as parameters."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from rule_network import NET as RULES

RATES = {
    "make": ("-> A", "v"),
    "turn": ("A -> B", "k*A/(1 + A)"),
    "lose": ("B ->", "d*B"),
    "leak": ("A ->", "0.1*turn"),
}
MODEL = {"species": {"A": 1.0, "B": 0.5}, "parameters": {"v": 1.0, "k": 3.0, "d": 0.7}}
TIMES = [0, 0.5, 2]
NAMES = [f"activity({name})" for name in RATES]


def by_hand(rates, **model):
    scaled = {name: (equation, f"a_{name}*({rate})") for name, (equation, rate) in rates.items()}
    model["parameters"] = model["parameters"] | {f"a_{name}": 1.0 for name in rates}
    return ks.Network.from_reactions(scaled, **model)


NET, TWIN = ks.Network.from_reactions(RATES, **MODEL), by_hand(RATES, **MODEL)


def close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("method", ["forward", "adjoint"])
def test_a_decay(method):
    net = ks.Network.from_reactions({"out": ("X ->", "k*X")}, species={"X": 1.0}, parameters={"k": 0.5})
    net = net.with_values({"activity(out)": 2})
    r = ks.response(net, [3], wrt="activity(*)", outputs=["X", "out"], method=method)
    close(r.values[0], [np.exp(-3), np.exp(-3)])
    close(r.scaled().coefficients[0, :, 0], [-3, -2])


def test_a_model_that_names_none_pays_nothing():
    net = ks.Network.from_reactions(RATES, **MODEL)
    r = ks.response(net.with_values({"k": 2}), TIMES, wrt="*")
    assert r.wrt == ("A(0)", "B(0)", "v", "k", "d")
    assert not net._shared.variants


def test_patterns_parameters_and_the_hash_stay_as_they_are():
    net = NET.with_values({"activity(turn)": 0.5})
    r, plain = (ks.response(each, TIMES, wrt="*", outputs="*") for each in (net, NET))
    assert (r.wrt, r.outputs, net.parameters) == (plain.wrt, plain.outputs, NET.parameters)
    assert (r.origin.model_hash, r.origin.values) == (plain.origin.model_hash, {"activity(turn)": 0.5})
    assert ks.elasticities(net, [0], wrt="*").wrt == ks.elasticities(NET, [0], wrt="*").wrt


def test_patterns_match_reactions_in_any_order_and_from_any_iterable():
    r = ks.response(NET, TIMES, wrt=iter(["k", "activity(l*)", "A(0)", "activity(make)"]))
    assert r.wrt == ("k", "activity(lose)", "activity(leak)", "A(0)", "activity(make)")
    close(r.coefficients, ks.response(TWIN, TIMES, wrt=["k", "a_l*", "A(0)", "a_make"]).coefficients)


@pytest.mark.parametrize(("wrt", "twin"), [("k", "k"), ("activity(*)", "a_*")])
def test_a_knock_down_from_rest(wrt, twin):
    r = ks.response(NET, [1, np.inf], wrt=wrt, start="steady_state", changes={"activity(turn)": 0.5})
    want = ks.response(TWIN, [1, np.inf], wrt=twin, start="steady_state", changes={"a_turn": 0.5})
    close(r.coefficients, want.coefficients)
    close(r.values, want.values)
    assert r.stats.changes == {"activity(turn)": 0.5}


@pytest.mark.parametrize("perturbation", ["relative", "additive"])
def test_control(perturbation):
    call = {"times": TIMES, "perturbation": perturbation, "outputs": ["A", "B", "turn"]}
    for analysis in (
        lambda net, name: ks.control(net.with_values({name: 0.5}), **call),
        lambda net, name: ks.control(net, **call, start="steady_state", changes={name: 0.5}),
        lambda net, name: ks.sweep(net, samples={name: [0.5, 2]}, analysis="control", **call),
        lambda net, name: ks.sweep(
            net, samples={"k": [3, 4]}, analysis="control", **call, start="steady_state", changes={name: 0.5}
        ),
    ):
        found, want = analysis(NET, "activity(turn)"), analysis(TWIN, "a_turn")
        close(found.coefficients, want.coefficients)
        close(found.scaled().coefficients, want.scaled().coefficients)


def test_the_steady_state():
    s, twin = ks.steady_state(NET), ks.steady_state(TWIN)
    close(s.response(wrt="activity(*)").coefficients, twin.response(wrt="a_*").coefficients)
    close(
        s.elasticities(wrt=["A", "activity(*)"]).coefficients,
        twin.elasticities(wrt=["A", "a_*"]).coefficients,
    )
    stopped = pickle.loads(pickle.dumps(ks.steady_state(NET.with_values({"activity(lose)": 2}), time=0)))
    close(stopped["B"], s["B"] / 2)
    close(stopped.response(wrt="activity(lose)").scaled()["B", "activity(lose)"], -1)


def test_all_activities_together_speed_a_cycle_up():
    rates = {
        "in": ("-> X", "1"),
        "auto": ("2 X + Y -> 3 X", "X^2*Y"),
        "swap": ("X -> Y", "b*X"),
        "out": ("X ->", "X"),
    }
    net = ks.Network.from_reactions(rates, species={"X": 1.0, "Y": 1.0}, parameters={"b": 3.0})
    cycle = ks.limit_cycle(net, wrt="activity(*)")
    close(cycle.scaled().period_sensitivity.sum(), -1)


def test_a_sweep_from_a_file_in_batches_and_in_a_store(tmp_path):
    factors = np.linspace(0.5, 2, 16)
    pd.DataFrame({"activity(turn)": factors}).to_csv(tmp_path / "samples.csv", index=False)
    call = {"samples": tmp_path / "samples.csv", "analysis": "response", "wrt": "activity(lose)"}
    r = ks.sweep(NET, TIMES, **call, store=tmp_path / "store")
    close(
        r.coefficients[:],
        ks.sweep(TWIN, TIMES, {"a_turn": factors}, analysis="response", wrt="a_lose").coefficients,
    )
    assert r.stats.batched == 16
    assert (
        ks.sweep(pickle.loads(pickle.dumps(NET)), TIMES, **call, store=tmp_path / "store").stats.computed == 0
    )
    with pytest.raises(ks.ArgumentError, match="parameter values"):
        ks.sweep(NET.with_values({"activity(make)": 2}), TIMES, **call, store=tmp_path / "store")


@pytest.mark.parametrize("from_rest", [False, True])
def test_uncertainty(from_rest):
    def ways(net, pattern, a, b):
        rest = {"start": "steady_state", "changes": {a: 0.8}} if from_rest else {}
        for stated in (
            {"cv": {pattern: 0.02, "k": 0.01}},
            {"std": 0.02, "wrt": [a, b], "correlation": {(a, b): 0.5}},
            {"covariance": pd.DataFrame([[4e-4, 1e-4], [1e-4, 9e-4]], [a, b], [a, b])},
            {"samples": {a: [0.9, 1.0, 1.2], b: [1.1, 1.0, 0.95]}},
        ):
            yield ks.propagate(net, TIMES, **stated, **rest)

    ours = ways(NET, "activity(*)", "activity(turn)", "activity(lose)")
    for found, want in zip(ours, ways(TWIN, "a_*", "a_turn", "a_lose"), strict=True):
        close(found.std, want.std)
        close(found.check().std, want.check().std)


def test_time_scales():
    found = ks.ildm(NET, TIMES, start="steady_state", changes={"activity(turn)": 9})
    close(found.eigenvalues, ks.ildm(TWIN, TIMES, start="steady_state", changes={"a_turn": 9}).eigenvalues)


def test_pickles_files_and_integrals(tmp_path):
    clash = ks.Network.from_reactions(
        RATES, **MODEL | {"parameters": MODEL["parameters"] | {"activity_turn": 5}}
    )
    net = clash.with_values({"activity(turn)": 0.5}).with_integrals({"total": "turn"})
    want = ks.simulate(TWIN.with_values({"a_turn": 0.5}).with_integrals({"total": "turn"}), TIMES).values
    net.to_sbml(tmp_path / "model.xml")
    for copy in (net, pickle.loads(pickle.dumps(net)), ks.load(tmp_path / "model.xml")):
        close(ks.simulate(copy, TIMES).values, want)
    r = ks.response(net, TIMES, wrt="activity(*)")
    assert r.origin.model_hash == ks.simulate(clash.with_integrals({"total": "turn"}), [0]).origin.model_hash
    r.save(tmp_path / "r.nc")
    loaded = ks.load_result(tmp_path / "r.nc")
    assert (loaded.wrt, loaded.origin.values) == (tuple(NAMES), {"activity(turn)": 0.5})
    assert_array_equal(loaded.coefficients, r.coefficients)


def test_rules(saved, tmp_path):
    net = ks.load(saved(RULES))
    assert ks.response(net, TIMES, wrt="activity(*)").wrt == tuple(
        f"activity({name})" for name in net.reactions
    )
    r = ks.response(net, TIMES, wrt="activity(rule(*))")
    close(r.coefficients, ks.control(net, TIMES, reactions="rule(*)").coefficients)
    halved = net.with_values({"activity(rule(R1))": 0.5})
    halved.to_sbml(tmp_path / "model.xml")
    for each in (halved, ks.load(tmp_path / "model.xml")):
        close(ks.simulate(each, TIMES).values, ks.simulate(net.with_values({"d": 0.5}), TIMES).values)
    with pytest.raises(ks.ArgumentError, match=r"write 'activity\(rule\(make\)\)'"):
        net.with_values({"activity(make)": 2})
    with pytest.warns(ks.KinsensWarning, match=r"activity\(rule\(R1,make\)\)"):
        ks.load(saved(RULES.replace("2 0 d #R1", "2 0 d #R1,make"))).with_values({"activity(rule(R1))": 2})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("activity(trun)", "Did you mean 'turn'"),
        ("activity(k)", "The reactions are make, turn"),
        ("Activity(turn)", r"Did you mean 'activity\(turn\)'"),
        ("turn", r"write 'activity\(turn\)'"),
        ("activity(z*)", "pattern"),
    ],
)
def test_a_wrong_name_gets_a_way_out(name, message):
    with pytest.raises(ks.ArgumentError, match=message):
        NET.with_values({name: 2})
    with pytest.raises(ks.ArgumentError, match=message):
        ks.response(NET, TIMES, wrt=name)


def test_display_names_and_equations(saved):
    net = ks.load(saved(RULES))
    assert (net.display_names["S1"], net.equations["R2"]) == ("A(p~0,q)", "S1 -> S2")
    for mapping in (net.display_names, net.equations):
        with pytest.raises(TypeError):
            mapping["S1"] = ""
