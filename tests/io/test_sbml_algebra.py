"""Algebraic rules and fast reactions in SBML files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from oracles import network
from sbml_text import decay, faults, math, sbml

TIMES = np.linspace(0, 3, 13)


def with_rules(parameters, *rules):
    """The decay of A, with more parameters. Those in capitals are constant."""
    listed = "".join(
        f'<parameter id="{name}" constant="{str(name.isupper()).lower()}"'
        + ("/>" if value is None else f' value="{value}"/>')
        for name, value in parameters.items()
    )
    written = "".join(f"<algebraicRule>{math(rule)}</algebraicRule>" for rule in rules)
    return sbml(
        decay().replace(
            "</listOfParameters>", f"{listed}</listOfParameters><listOfRules>{written}</listOfRules>"
        ),
        2,
        4,
    )


def test_each_rule_gets_a_variable_that_nothing_else_sets(saved):
    net = ks.load(saved(with_rules({"x": 1, "y": 1, "C": 2}, "x + y^3 - C", "y - A")))
    r = ks.simulate(net, TIMES)
    assert_allclose(r["x"], 2 - 27 * np.exp(-1.5 * TIMES), atol=1e-5)
    assert list(net.parameters) == ["k", "C"]


def test_a_variable_with_no_value_comes_first(saved):
    r = ks.simulate(ks.load(saved(with_rules({"x": 5, "y": None}, "x - y"))), [0], outputs=["x", "y"])
    assert r.values.tolist() == [[5, 5]]


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        (with_rules({"x": 1, "y": 1}, "x + y - A"), ks.UnsupportedError, "choice between '[xy]' and '[xy]'"),
        (with_rules({"x": 1, "y": 1, "z": 1}, "x - y", "y - z"), ks.UnsupportedError, "do not determine"),
        (with_rules({"x": 1}, "A - 2*B"), ks.UnsupportedError, r"A - 2 \* B.*'A', 'B'.*index above 1"),
        (with_rules({"x": 1}, "x - A", "x - B"), ks.UnsupportedError, "overdetermined"),
        (with_rules({"C": 1}, "C - 1"), ks.ModelError, "all that it reads is constant"),
    ],
    ids=["two for one", "three for two", "index 2", "one for two", "constants"],
)
def test_rules_that_do_not_fit_their_variables_are_refused(saved, text, error, message):
    with pytest.raises(error, match=message):
        ks.load(saved(text))


def test_a_fast_reaction_is_read(saved):
    r = ks.simulate(ks.load(saved(sbml(decay(reaction='fast="true"'), 2, 4))), [0, 1])
    assert_allclose(r.values, [[0, 6.5]] * 2)


@pytest.mark.parametrize("fast", [[], ["bind"]])
def test_the_export_is_valid_and_means_the_same(tmp_path, fast):
    net = network(
        {
            "bind": ("A + X <-> B", "A*X - B"),
            "lose": (
                "B ->",
                "max(y, 0.5, A) * B * (time > 0.4) + min(rem(time, 0.7), quotient(time, 2)) * late(time) * B",
            ),
        },
        species={"A": 1.0, "B": 0.0, "X": 2.0, "Idle": 3.0, "Z": 1.0},
        boundary=["X"],
        parameters={"u": 0.0, "n": 1.0, "v": 0.0},
        functions={"late(t)": "implies(t > 1, t > 2)"},
        rules={"speed": "rateOf(u)"},
        rate_rules={"u": "piecewise(B, n, 0) + v"},
        algebraic_rules={"y": "y^3 - X*A*Idle", "Z": "Z^2 - X - y"},
        events={"stop": {"when": "late(time) && time > 1.5", "set": {"n": "0"}}},
        fast=fast,
    ).with_inputs({"v": ([0, 1, 3], [0, 2, 1])})
    net.to_sbml(path := tmp_path / "out.xml")
    assert faults(path) == []
    assert f'version="{1 if fast else 2}"' in path.read_text().splitlines()[1]
    outputs = ["A", "B", "y", "Z", "u", "speed", "bind"]
    assert_allclose(
        *(ks.simulate(each, TIMES, outputs=outputs).values for each in (ks.load(path), net)), rtol=1e-6
    )
