"""Long tables, many events and long chains of assignments load, are exported, and load again."""

import itertools
import random

import pytest

from kinsens import ModelError
from kinsens._io import _antimony_large
from kinsens._io._formats import read
from kinsens._io._sbml_export import write_sbml
from kinsens._model.description import TIME
from sbml_text import importing, rule, sbml

pytestmark = pytest.mark.usefixtures("unsanitized_children")

CLOCK = '<csymbol definitionURL="http://www.sbml.org/sbml/symbols/time">t</csymbol>'


def numbered(sizes):
    """The numbers of the pieces in each link of an else-chain."""
    numbers = itertools.count()
    return [list(itertools.islice(numbers, size)) for size in sizes]


def mathml(sizes, last="<otherwise><cn>0.25</cn></otherwise>"):
    piece = (
        "<piece><cn>{0}.5</cn><apply><and/><apply><geq/>{2}<cn>{0}</cn></apply>"
        "<apply><lt/>{2}<cn>{1}</cn></apply></apply></piece>\n"
    )
    links = ("".join(piece.format(i, i + 1, CLOCK) for i in link) for link in numbered(sizes))
    opened = "<piecewise>" + "<otherwise>\n<piecewise>".join(links)
    return opened + last + "</piecewise></otherwise>" * (len(sizes) - 1) + "</piecewise>"


def infix(sizes):
    links = ("".join(f"{i}.5, time >= {i} && time < {i + 1}, " for i in link) for link in numbered(sizes))
    return "".join(f"piecewise({link}" for link in links) + "0.25" + ")" * len(sizes)


def table(sizes):
    formula = 0.25
    for link in reversed(numbered(sizes)):
        pieces = ((i + 0.5, ("and", ("geq", TIME, i), ("lt", TIME, i + 1))) for i in link)
        formula = ("piecewise", *itertools.chain.from_iterable(pieces), formula)
    return formula


def exported(model, tmp_path):
    write_sbml(model, {}, tmp_path / "out.xml")
    return read(tmp_path / "out.xml")


def test_an_else_chain_of_10000_pieces(saved, tmp_path):
    model = read(saved(sbml(rule(mathml([1] * 10_000)), 2, 4)))
    assert model.assignment_rules == exported(model, tmp_path).assignment_rules == {"y": table([10_000])}


@pytest.mark.parametrize(
    "write", [lambda sizes: sbml(rule(mathml(sizes))), lambda sizes: "y := " + infix(sizes)]
)
@pytest.mark.parametrize(
    ("sizes", "is_flat"),
    [
        ([100], False),
        ([101], False),
        ([650], False),
        ([250, 0, 201], False),
        ([1] * 197, False),  # the deepest that fits, with its conditions
        ([1] * 198, True),
        ([1] * 200, True),
        ([2, 0, 1] * 400, True),
    ],
)
def test_only_a_chain_that_is_too_deep_becomes_flat(saved, write, sizes, is_flat):
    assert read(saved(write(sizes))).assignment_rules == {"y": table([sum(sizes)] if is_flat else sizes)}


def test_a_chain_with_no_last_case_and_prefixed_tags(saved):
    text = mathml([1] * 300, last="").replace("<", "<m:").replace("<m:/", "</m:")
    text = sbml(rule(text).replace("<math xmlns=", "<m:math xmlns:m=").replace("</math", "</m:math"))
    assert read(saved(text)).assignment_rules == {"y": table([300])[:-1]}


def test_tables_within_tables(saved):
    inner = mathml([1] * 250)
    text = sbml(rule(mathml([1] * 250).replace("<cn>249.5</cn>", inner)))
    expected = tuple(table([250]) if item == 249.5 else item for item in table([250]))
    assert read(saved(text)).assignment_rules == {"y": expected}
    text = "y := " + infix([1] * 250).replace("249.5", infix([1] * 250))
    assert read(saved(text)).assignment_rules == {"y": expected}


def test_a_table_in_a_submodel_and_in_a_function(saved):
    saved(sbml(rule(mathml([1] * 300)), 3, 1), "part.xml")
    assert read(saved(importing("part.xml"))).assignment_rules == {"s0__y": table([300])}
    body = infix([1] * 300).replace("time", "t").replace(", piecewise", ", \\\n (piecewise") + ")" * 299
    model = read(saved(f"function f(t)\n{body}\nend\ny := f(time)"))
    assert repr(model.functions["f"].body) == repr(
        read(saved("y := " + infix([300]))).assignment_rules["y"]
    ).replace("('time',)", "'t'")


def test_a_fault_after_a_chain_has_its_line(saved):
    text = sbml(rule(mathml([1] * 300)) + "\n<listOfEvents><event size='1'/></listOfEvents>")
    with pytest.raises(ModelError, match=f"Line {text[: text.index('<listOfEvents')].count(chr(10)) + 1}:"):
        read(saved(text))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (
            lambda: sbml(rule("<piecewise>" + "<piece><pi/><true/></piece>" * 50_001 + "</piecewise>")),
            "50,000 pieces",
        ),
        (lambda: sbml(rule("<piecewise><otherwise>" * 10**5)), "50,000 pieces"),
        (lambda: "y := " + "piecewise(1, true, " * 50_001 + "0" + ")" * 50_001, "50,000 pieces"),
        (lambda: "k = 1\ny := k" + " + k" * 20_000, "Line 2: a formula is longer"),
        (lambda: sbml(rule("<piecewise><piece>" * 1000)), "nested deeper"),
        (
            lambda: sbml(rule(mathml([2]).replace("<cn>1.5</cn>", "<apply><plus/>" + "<pi/>" * 20_000))),
            "longer",
        ),
        (lambda: sbml(rule(mathml([1] * 300, "<otherwise><pi/></otherwise>" * 2))), "come last"),
        (
            lambda: sbml(rule(mathml([1] * 300).replace("</piecewise></", "</piecewise><pi/></", 1))),
            "one formula",
        ),
    ],
)
def test_what_is_past_a_limit_or_malformed_is_refused(saved, write, message):
    with pytest.raises(ModelError, match=message):
        read(saved(write()))


@pytest.mark.parametrize("sign", ["=", ":="])
def test_a_long_chain_of_assignments_in_antimony(saved, tmp_path, sign):
    model = read(saved("p0 = 1\n" + "".join(f"p{i + 1} {sign} p{i} + 1\n" for i in range(600))))
    for each in (model, exported(model, tmp_path)):
        assert each.initial_assignments | each.assignment_rules == {
            f"p{i + 1}": ("plus", f"p{i}", 1) for i in range(600)
        }
        assert [item.id for item in each.parameters] == [f"p{i}" for i in range(601)]
        assert each.events == ()


def test_cutting_chains_and_naming_events_change_nothing(saved, monkeypatch):
    forms = [
        "{} = {} * k",
        "{} := max({}, z)",
        "const {} = {} + 1, w = 2",
        "species {} in c = {} / c",
        "{} = {}",
    ]
    rng = random.Random(1)
    lines = [rng.choice(forms).format(f"p{i + 1}", f"p{i}") for i in range(60)]
    rng.shuffle(lines)
    text = (
        "model part()\ncompartment c = 2; k = 1; z = 2; p0 = 3\n" + "\n".join(lines) + "\n"
        'J: A => B; ; J = p60 * A; A = 1; B = 2\nat time > 1: A = p3, \\\n B = p9\nk is "a; p1 = p0"\nend\n'
        "model top()\nat q > 1: u = 1; E: at q > 2: u = 2; at 2 after q > 3: u = 3\n"
        "x: part(); y: part(), timeconv = f; f = 60; x.p30 is q; y.p12 = 4\nend"
    )
    path = saved(text)
    whole = read(path)
    monkeypatch.setattr(_antimony_large, "_FEW_LINKS", 0)
    monkeypatch.setattr(_antimony_large, "_FEW_EVENTS", 0)
    monkeypatch.setattr(_antimony_large, "_LONGEST_CHAIN", 1)
    assert vars(read(path)) == vars(whole)
