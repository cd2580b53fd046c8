"""SBML's constraints are read and written, and cost no user a model or a store."""

import dataclasses
import pickle

import libsbml
import pytest

import kinsens as ks
from kinsens._description import Constraint
from kinsens._fingerprint import fingerprint, format_1_fingerprints
from kinsens.io._formats import read
from sbml_text import COMP, DECAY, decay, math, sbml, submodels

pytestmark = pytest.mark.usefixtures("unsanitized_children")

XHTML = 'xmlns="http://www.w3.org/1999/xhtml"'
POSITIVE = ("geq", "A", 0.0)


def listed(*contents):
    entries = "".join(f"<constraint>{content}</constraint>" for content in contents)
    return f"<listOfConstraints>{entries}</listOfConstraints>"


def constrained(*contents):
    return sbml(decay(extra=listed(*contents)), 2, 4)


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ("", ""),
        (
            f"<message><p {XHTML}>A is\n <b>neg</b>ative: A &lt; 0 &amp; α</p></message>",
            "A is negative: A < 0 & α",
        ),
        (f"<message><body {XHTML}><p>One.</p><p>Two.</p></body></message>", "One. Two."),
        ("<message>no markup</message><notes>not this</notes>", "no markup"),
    ],
)
def test_a_constraint_is_read_with_the_text_of_its_message(saved, message, text):
    for content in (math("A >= 0") + message, message + math("A >= 0")):
        model = read(saved(constrained(content, math("B < 9"))))
        assert model.constraints == (Constraint(POSITIVE, text), Constraint(("lt", "B", 9.0)))


def test_a_submodel_brings_its_constraints(saved):
    inner = '<listOfParameters><parameter id="p" value="7" constant="true"/></listOfParameters>'
    inner += listed(math("p > 0") + "<message>too low</message>")
    part = f'<comp:modelDefinition id="part">{inner}</comp:modelDefinition>'
    after = f"<comp:listOfModelDefinitions>{part}</comp:listOfModelDefinitions>"
    model = read(saved(sbml(submodels("part"), 3, 1, root=COMP, after=after)))
    assert model.constraints == (Constraint(("gt", "s0__p", 0.0), "too low"),)


def test_a_constraint_without_a_formula_is_passed_over(saved):
    assert read(saved(sbml(listed("<message>empty</message>")))).constraints == ()


@pytest.mark.parametrize(
    ("formula", "fault"),
    [("delay(A, 1) > 0", "delay"), ("Z > 0", "'Z' is not"), ("f(A) > 0", "no function 'f'")],
)
def test_one_that_cannot_be_evaluated_leaves_the_model_and_the_others(saved, formula, fault):
    with pytest.warns(ks.KinsensWarning, match=f"Constraint 1 is not checked: .*{fault}"):
        net = ks.load(saved(constrained(math(formula), math("A >= 0"))))
    assert net._description.constraints == (Constraint(POSITIVE),)


def test_constraints_are_written(saved, tmp_path):
    net = ks.load(saved(constrained(math("A >= 0") + "<message>A &lt; 0</message>", math("true"))))
    net.to_sbml(tmp_path / "out.xml")
    document = libsbml.readSBMLFromFile(str(tmp_path / "out.xml"))
    document.checkConsistency()
    assert document.getNumErrors(libsbml.LIBSBML_SEV_ERROR) == 0, document.getErrorLog().toString()
    assert read(tmp_path / "out.xml").constraints == (Constraint(POSITIVE, "A < 0"), Constraint(1.0))


def test_constraints_leave_the_hashes_and_older_pickles_alone(saved):
    plain = read(saved(DECAY))
    model = dataclasses.replace(plain, constraints=(Constraint(POSITIVE),))
    assert fingerprint(model) == fingerprint(plain)
    assert format_1_fingerprints(model) == format_1_fingerprints(plain)
    del vars(plain)["constraints"]
    assert pickle.loads(pickle.dumps(plain)).constraints == ()
