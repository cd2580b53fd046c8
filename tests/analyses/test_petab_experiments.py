"""What conditions, equilibrations and periods mean in each format of PEtab, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from petab_files import DECAY, TURNOVER, estimated, load, readings

CHANGES, PERIODS = "conditionId | targetId | targetValue\n", "experimentId | time | conditionId\n"


def simulated(problem):
    return problem.evaluate().simulated


def turnover(**more):
    reactions = {"make": ("-> A", "s"), "loss": ("A ->", "k*A")}
    given = {"species": {"A": 1.0}, "parameters": {"s": 1.0, "k": 0.5}}
    return ks.Network.from_reactions(
        reactions | more.pop("reactions", {}),
        **{key: given[key] | more.pop(key, {}) for key in given},
        **more,
    )


def test_an_empty_cell_keeps_a_state_and_restores_a_constant(tmp_path):
    condition = "conditionId | s | A\nbefore | 4 | 7\nkept | | NaN\nset | | 3"
    tables = readings(1, ("before+kept", 0), ("before+kept", "inf"), ("before+set", 0), ("kept", 0))
    problem = load(tmp_path, 1, TURNOVER, parameter=estimated(k=0.5), condition=condition, **tables)
    assert_allclose(simulated(problem), [8, 2, 3, 1], rtol=1e-7)
    assert problem.experiments == ("before+kept", "set", "kept")


def test_a_parameter_feeds_several_targets_and_differs_after_rest(tmp_path):
    # At rest A = p / q. Then A = (p/q) exp(-p t) + 1 - exp(-p t).
    condition = "conditionId | s | k\nbefore | p | q\nafter | p | p"
    tables = readings(1, ("before+after", 1))
    problem = load(tmp_path, 1, TURNOVER, parameter=estimated(p=2.0, q=0.5), condition=condition, **tables)
    value, by_p, by_q = 1 + 3 * np.exp(-2), (2 - 3) * np.exp(-2), -8 * np.exp(-2)
    for method in ("forward", "adjoint"):
        assert_allclose(problem.evaluate(method=method).gradient, [value * by_p, value * by_q], rtol=1e-6)
    r = ks.response(problem.network(), [1], wrt=["p", "q"])
    assert_allclose(r.coefficients[0, 0], [by_p, by_q], rtol=1e-6)


@pytest.mark.parametrize(("version", "end"), [(1, 12), (2, 4)])
def test_initial_assignments_are_made_again_only_in_format_1(tmp_path, version, end):
    net = turnover(parameters={"s": "2 * half", "half": "dose", "dose": 0.0})
    if version == 1:
        tables = {"condition": "conditionId | dose\na | 1\nb | 3", **readings(1, ("a+b", 0), ("a+b", "inf"))}
    else:
        tables = {
            "condition": CHANGES + "a | dose | 1\nb | dose | 3",
            "experiment": PERIODS + "e | -inf | a\ne | 0 | b",
        }
        tables |= readings(2, ("e", 0), ("e", "inf"))
    assert_allclose(
        simulated(load(tmp_path, version, net, parameter=estimated(version, k=0.5), **tables)), [4, end]
    )


def test_a_condition_may_read_a_value_of_the_model(tmp_path):
    net = turnover(parameters={"twice": "2 * other", "other": 3.0})
    condition = "conditionId | s | other | A\na | twice | | \nb | twice | 5 | s\nc | s | |"
    tables = readings(1, ("a", "inf"), ("b", 0), ("c", "inf"))
    problem = load(tmp_path, 1, net, parameter=estimated(k=0.5), condition=condition, **tables)
    assert_allclose(simulated(problem), [12, 10, 2], rtol=1e-7)


def test_a_condition_may_set_what_only_an_observable_reads(tmp_path):
    tables = readings(1, ("a", 0), ("b", 0), formula="gain * A") | {"parameter": estimated(k=0.5, g=3.0)}
    e = load(tmp_path, 1, DECAY, condition="conditionId | gain\na | 5\nb | g", **tables).evaluate()
    assert_allclose([e.simulated, e.gradient], [[10, 6], [0, 12]])
    with pytest.raises(ks.ModelError, match="experiment 'a': 'gain' has no value"):
        load(tmp_path, 1, DECAY, condition="conditionId | gain\na | \nb | g", **tables)


def test_events_fire_at_rest_and_not_again(tmp_path):
    # On its way to 2, A passes 1.5 once, which triples s. The trigger still holds when the run starts.
    net = turnover(events={"boost": {"when": "A > 1.5", "set": {"s": "3 * s"}}})
    tables = {"experiment": PERIODS + "e | -inf |", **readings(2, ("e", 0), ("e", 5))}
    problem = load(tmp_path, 2, net, parameter=estimated(2, k=0.5), **tables)
    assert_allclose(simulated(problem), [6, 6], rtol=1e-6)
    assert_allclose(problem.evaluate().gradient, [2 * 6 * -12], rtol=1e-5)
    with pytest.raises(ks.UnsupportedError, match="events or inputs change 'A'"):
        problem.network()
    assert ks.simulate(problem.network(equilibrate=False), [0])["A"] == 1


@pytest.mark.parametrize("start", ["-inf", "0"])
def test_a_condition_triggers_an_event(tmp_path, start):
    net = turnover(
        species={"A": 2.0}, parameters={"u": 0.0}, events={"hit": {"when": "u > 1", "set": {"A": "A + u"}}}
    )
    tables = {"condition": CHANGES + "on | u | 5", "experiment": PERIODS + f"e | {start} |\ne | 3 | on"}
    problem = load(tmp_path, 2, net, parameter=estimated(2, k=0.5), **tables, **readings(2, ("e", 3)))
    assert_allclose(simulated(problem), [7])


def test_a_period_comes_before_the_events_of_its_time(tmp_path):
    net = turnover(events={"double": {"when": "time >= 2", "set": {"A": "2 * A"}}})
    tables = {"condition": CHANGES + "reset | A | 5 * k", "experiment": PERIODS + "e | 0 |\ne | 2 | reset"}
    problem = load(tmp_path, 2, net, parameter=estimated(2, k=0.5), **tables, **readings(2, ("e", 2)))
    for method in ("forward", "adjoint"):
        e = problem.evaluate(method=method)
        assert_allclose([e.simulated, e.gradient], [[5], [50]])


@pytest.mark.parametrize("by_rule", [False, True])
def test_a_resized_compartment_keeps_concentrations(tmp_path, by_rule):
    net = ks.Network.from_reactions(
        {"loss": ("A ->", "k*A")},
        species={"A": 2.0, "B": 3.0, "C": 1.0},
        boundary=["B"],
        parameters={"k": 0.5, "size": 1.0},
        compartments={"cell": (1.0, ["A", "B", "C"])},
        rules={"cell": "size"} if by_rule else {},
    )
    target = "size" if by_rule else "cell"
    tables = {
        "condition": CHANGES + f"grow | {target} | 4\ngrow | C | 7",
        "experiment": PERIODS + "e | 0 |\ne | 1 | grow",
    }
    tables |= readings(2, ("e", 1), ("e", 5), formula="A + 10 * B + 100 * C")
    problem = load(tmp_path, 2, net, parameter=estimated(2, k=0.5), **tables)
    expected = 730 + 2 * np.exp([-0.5, -1])
    assert_allclose(simulated(problem), expected, rtol=1e-8)
    assert_allclose(ks.simulate(problem.network(), [1, 5], outputs="y")["y"], expected, rtol=1e-8)


@pytest.mark.parametrize("start", [-20, 0.1, 0.7, 5])
def test_the_clock_starts_with_the_first_period(tmp_path, start):
    net = ks.Network.from_reactions(
        {"grow": ("-> A", "k * time")},
        species={"A": "time"},
        parameters={"k": 2.0, "u": 0.0},
        events={"late": {"when": "time >= 7.3", "set": {"A": "A + 1000"}}},
    )
    tables = {"condition": CHANGES + "c | u | time", "experiment": PERIODS + f"e | {start} | c"}
    tables |= readings(2, ("e", start), ("e", 7.3), ("", 0), formula="A + u + time")
    problem = load(tmp_path, 2, net, parameter=estimated(2, k=2.0), **tables)
    expected = [3 * start, 2 * start + 7.3**2 - start**2 + 1007.3, 0]
    assert_allclose(simulated(problem), expected, rtol=1e-7)
    assert_allclose(ks.simulate(problem.network("e"), [0], outputs="y")["y"], expected[0])


def test_what_grows_at_rest_matters_only_if_it_is_seen(tmp_path):
    net = turnover(reactions={"loss": ("A -> W", "k*A")}, species={"W": 0.0})
    tables = {"parameter": estimated(k=0.5), "condition": "conditionId | W\na |\nb | 0"}
    assert_allclose(simulated(load(tmp_path, 1, net, **tables, **readings(1, ("a+a", 1)))), [2], rtol=1e-7)
    assert_allclose(
        simulated(load(tmp_path, 1, net, **tables, **readings(1, ("a+b", 3), formula="W"))), [3], rtol=1e-7
    )
    with pytest.raises(ks.IntegrationError, match="'W' never stops changing"):
        load(tmp_path, 1, net, **tables, **readings(1, ("a+a", 3), formula="W")).evaluate()


def test_no_steady_state_is_an_error(tmp_path):
    problem = load(tmp_path, 1, TURNOVER, parameter=estimated(k=-1.0), **readings(1, ("c+c", 1)))
    with pytest.raises(ks.IntegrationError, match="In the equilibration before the experiment 'c'"):
        problem.evaluate()


def test_models_share_the_parameters_of_the_table(tmp_path):
    tables = readings(2, ("", 1), ("", 1))
    head, first, second = tables["measurement"].splitlines()
    tables["measurement"] = f"{head} | modelId\n{first} | one\n{second} | two"
    problem = load(tmp_path, 2, {"one": DECAY, "two": TURNOVER}, parameter=estimated(2, k=1.0), **tables)
    e = problem.evaluate()
    assert_allclose(e.simulated, [2 / np.e, 1], rtol=1e-6)
    assert_allclose(e.gradient, [-4 / np.e**2 - (1 - 1 / np.e)], rtol=1e-6)
    assert problem.network(model="two").reactions == ("make", "loss")
    with pytest.raises(ks.ArgumentError, match="Give model, one of 'one', 'two'"):
        problem.network()


def test_a_network_from_rest_says_so_everywhere(tmp_path):
    tables = {"condition": "conditionId | s\na | 2\nb | 1", **readings(1, ("a+b", 1))}
    problem = load(tmp_path, 1, TURNOVER, parameter=estimated(k=0.5), **tables)
    net = problem.network("b")
    assert_allclose(ks.sweep(net, [0], {"k": [1.0, 4.0]})["A"][:, 0], [2, 0.5], rtol=1e-7)
    assert_allclose(ks.propagate(net, [0], cv={"k": 0.01}).check().std, [[0.04]], rtol=1e-6)
    assert net._origin().model_hash != problem.network("b", equilibrate=False)._origin().model_hash
    for call in (lambda: ks.fundamental_matrix(net, [1]), lambda: net.to_sbml(tmp_path / "net.xml")):
        with pytest.raises(ks.UnsupportedError, match="equilibrate=False"):
            call()
    assert_allclose(ks.steady_state(problem.network("a"))["A"], 4)
    with pytest.raises(ks.ArgumentError, match="They are 'b', 'a'"):
        problem.network("zzz")
