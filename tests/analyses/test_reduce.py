"""ks.reduce, against the classical reductions and the full network."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import kinsens as ks
from oracles import binding_network, network
from sbml_text import faults
from stiff_networks import michaelis_menten

TIMES = np.linspace(0, 8, 81)


def measured_error(r, net, reduced=None, **start):
    full, kept = (
        ks.simulate(each, r.times, outputs=r.outputs, **start).values[r.times >= r.layer]
        for each in (net, reduced or r.network)
    )
    return (abs(kept - full).max(axis=0) / abs(full).max(axis=0)).max()


def test_a_complex_that_holds_much_of_its_substrate_gives_the_total_law():
    r = ks.reduce(michaelis_menten(1000), TIMES)
    assert (r.fast_reactions, r.fast_species, r.n_slow, r.rank) == (("binding",), (), 1, 2)
    assert (r.ratios, r.unused) == (("kon/koff",), ())

    def bound(total):
        return (total + 1 - np.sqrt((total + 1) ** 2 - 2 * total)) / 2

    [total] = solve_ivp(lambda _, y: -bound(y), (0, 8), [1.0], t_eval=TIMES, rtol=1e-11, atol=1e-13).y
    assert_allclose(r["C"], bound(total), rtol=1e-6)
    assert_allclose(r["S"] + r["C"] + r["P"], 1, rtol=1e-12)
    assert_allclose(r.error, measured_error(r, michaelis_menten(1000)), rtol=0.1)
    assert "binding (E + S -> C) is at equilibrium" in r.summary()


def test_a_complex_far_from_equilibrium_is_steady_and_keeps_its_totals():
    net = michaelis_menten(1000, enzyme=0.01).with_values({"koff": 10, "kcat": 50})
    r = ks.reduce(net, TIMES / 3)
    assert (r.fast_reactions, r.n_slow) == ((), 1)
    assert r.fast_species in [("C",), ("E",)]
    assert_allclose(r["C"], 0.01 * r["S"] / (0.06 + r["S"]), rtol=1e-6)
    assert_allclose(np.c_[r["S"] + r["C"] + r["P"], 100 * (r["E"] + r["C"])], 1, rtol=1e-12)
    assert r.network.parameters == net.parameters


def test_the_time_stretch_holds_where_a_law_is_a_balance_of_rates(tmp_path):
    net = michaelis_menten(1000, enzyme=0.01).with_values({"koff": 10, "kcat": 50})
    ks.reduce(net, TIMES / 3).network.to_sbml(tmp_path / "reduced.xml")
    r = ks.check_theorems(ks.load(tmp_path / "reduced.xml"), [0.5, 1, 2])
    assert set(r.not_applicable) == {"summation", "connectivity", "control_matrix"}
    assert r.time_stretch.max() < 1e-5


@pytest.mark.parametrize("law", ["make - B", "make*make - lose", "make - lose - 0.1"])
def test_no_theorem_holds_for_another_law_of_rates(law):
    reactions = {"make": ("A -> B", "A"), "lose": ("B ->", "9*B"), "steady": ("C -> B", law)}
    with pytest.raises(ks.UnsupportedError, match="'steady' reads that of another"):
        ks.check_theorems(network(reactions, species={"A": 1.0, "B": 0.0, "C": 1.0}, fast=["steady"]), [1])


def test_a_binding_and_its_reverse_are_at_equilibrium_together():
    reactions = {"on": ("A + B -> C", "a*A*B"), "off": ("C -> A + B", "b*C"), "lose": ("C ->", "C")}
    net = network(reactions, species={"A": 1.0, "B": 2.0, "C": 0.0}, parameters={"a": 1e4, "b": 2e4})
    r = ks.reduce(net, TIMES)
    assert (r.fast_reactions, r.ratios) == (("on", "off"), ("a/b",))
    fluxes = [ks.simulate(each, TIMES[1:], outputs=["on", "off"]).values for each in (r.network, net)]
    assert_allclose(*fluxes, rtol=1e-3)


def test_a_chain_of_steady_species_finds_a_carrier_for_each():
    reactions = {
        "in": ("A <-> B", "A - 3000*B"),
        "mid": ("B <-> C", "9000*B - 8000*C"),
        "out": ("C -> D", "2000*C"),
    }
    r = ks.reduce(network(reactions, species={"A": 1.0, "B": 0.0, "C": 0.0, "D": 0.0}), TIMES)
    assert (r.fast_species, r.n_slow) == (("B", "C"), 1)
    assert_allclose(r.values.sum(axis=1), 1, rtol=1e-12)


def test_the_variable_of_a_rate_rule_gets_an_algebraic_rule(tmp_path):
    options = {"parameters": {"x": 1.0, "m": 0.0, "h": 1.0}, "rules": {"drive": "x^2 - m"}}
    net = network(
        {}, species={}, rate_rules={"x": "-m*h", "m": "5000*drive", "h": "7000*(1 + x - h)"}, **options
    )
    r = ks.reduce(net := net.with_values({"h": 2}), TIMES)
    assert r.fast_species == ("m", "h")
    r.network.to_sbml(tmp_path / "reduced.xml")
    assert faults(tmp_path / "reduced.xml") == []
    assert measured_error(r, net, ks.load(tmp_path / "reduced.xml")) < 1e-3


def test_parameters_that_only_set_the_speed_no_longer_act():
    reactions = {"iso": ("A <-> B", "V*(A - B/Keq)/(1 + A/Ka + B/Kb)"), "lose": ("B ->", "k*B")}
    net = network(
        reactions, species={"A": 1.0, "B": 0.0}, parameters={"V": 3e3, "Keq": 2, "Ka": 1, "Kb": 2, "k": 1}
    )
    r = ks.reduce(net, TIMES)
    assert (r.unused, r.ratios) == (("V", "Ka", "Kb"), ())
    later = TIMES[r.layer <= TIMES]
    full, kept = (ks.response(each, later, wrt=r.wrt) for each in (net, r.network))
    gaps = abs((kept.coefficients - full.coefficients) * full.nominal).max(axis=0)
    assert_allclose(r.response_errors, gaps / abs(full.values).max(axis=0)[:, None], rtol=1e-6)
    assert 0 < r.response_errors.max() < 0.01


def test_only_the_chosen_outputs_count():
    net = michaelis_menten(10)
    with pytest.warns(ks.KinsensWarning, match="Nothing can be reduced.*within 1% "):
        nothing = ks.reduce(net, TIMES)
    assert (nothing.network, nothing.error, nothing.assumptions, nothing.n_slow) == (net, 0, (), 2)
    assert "Nothing can be reduced" in repr(nothing)
    r = ks.reduce(net, TIMES, "P", 0.03)
    assert r.n_slow == 1
    assert measured_error(r, net) <= 0.03


def test_the_error_holds_between_the_times():
    """The pulse leaves no trace at the one time that is asked for."""
    reactions = {"in": ("-> A", "1 + 3*exp(-(20*(time - 3))^2)"), "out": ("A ->", "30*A")}
    with pytest.warns(ks.KinsensWarning, match="Nothing can be reduced"):
        ks.reduce(network(reactions, species={"A": 1 / 30}), [8])


@pytest.mark.parametrize("max_error", [0.001, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_random_networks_stay_within_the_error(seed, max_error):
    net = binding_network(4, seed)
    r = ks.reduce(net, 50 * TIMES, max_error=max_error, wrt=list(net.parameters)[:2])
    assert r.n_slow < r.rank
    assert measured_error(r, net) <= r.error * 1.01 + 1e-6 <= max_error * 1.01
    laws = net.structure.conservation
    assert_allclose(r.values @ laws.T, np.tile(net.structure.totals, (len(TIMES), 1)), rtol=1e-9)


def test_a_reduced_network_can_be_reduced_further():
    reactions = {"ab": ("A <-> B", "1e5*(A - B)"), "bc": ("B <-> C", "100*(B - C)"), "out": ("C ->", "C")}
    net = network(reactions, species={"A": 1.0, "B": 0.0, "C": 0.0}, fast=["ab"])
    r = ks.reduce(net, TIMES, max_error=0.02)
    assert (r.fast_reactions, r.rank, r.n_slow) == (("bc",), 2, 1)


def test_from_rest():
    reactions = {"in": ("-> A", "u"), "swap": ("A <-> B", "1e4*(A - B)"), "out": ("B ->", "B")}
    net, start = (
        network(reactions, species={"A": 0.0, "B": 0.0}, parameters={"u": 1.0}),
        {"start": "steady_state"},
    )
    start["changes"] = {"u": 2.0, "activity(out)": 3.0}
    r = ks.reduce(net, TIMES, **start)
    assert r.fast_reactions == ("swap",)
    assert_allclose(r["B"], 2 / 3 + np.exp(-1.5 * TIMES) / 3, rtol=1e-6)


def test_the_result_is_kept_and_drawn(tmp_path):
    r = ks.reduce(michaelis_menten(1000), TIMES)
    assert_allclose(ks.simulate(pickle.loads(pickle.dumps(r)).network, TIMES).values, r.values, atol=1e-7)
    r.save(tmp_path / "reduction.nc")
    loaded = ks.load_result(tmp_path / "reduction.nc")
    assert loaded.summary() == r.summary()
    with pytest.raises(ks.ArgumentError, match="has no network"):
        _ = loaded.network
    reduced, full = loaded.plot(outputs="P").lines
    assert_allclose(np.c_[reduced.get_ydata(), full.get_ydata()], np.c_[r["P"], r.full_values[:, 3]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 0}, "max_error"),
        ({"times": [0]}, "some length"),
        ({"times": [np.inf]}, "finite"),
        ({"wrt": "k"}, "'k'"),
        ({"outputs": "Q"}, "'Q'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ks.ArgumentError, match=message):
        ks.reduce(michaelis_menten(), **{"times": TIMES} | options)
