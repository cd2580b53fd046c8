"""What SBML files mean, and which are refused."""

from math import exp

import pytest

import kinsens as ks
from kinsens import KinsensWarning, ModelError, UnsupportedError
from kinsens._io._formats import read
from kinsens._model.description import Compartment, Event, Function, Parameter, Species
from sbml_text import COMP, DECAY, MATHML, PART, decay, importing, math, rule, sbml, submodels

pytestmark = pytest.mark.usefixtures("unsanitized_children")


def symbol(name, text="x"):
    return (
        f'<csymbol encoding="text" definitionURL="http://www.sbml.org/sbml/symbols/{name}">{text}</csymbol>'
    )


def test_a_plain_model(saved):
    model = read(saved(DECAY))
    assert model.compartments == (Compartment("cell", 2.0),)
    assert model.species == (Species("A", 3.0, "cell", name="α-form"), Species("B", 1.0, "cell", True))
    assert model.parameters == (Parameter("k", 0.5),)
    assert model.reactions[0][:3] == ("J", (("A", -1.0), ("B", 2.0)), ("times", "k", "A", "cell"))


def test_level_1(saved):
    body = """<listOfCompartments><compartment name="c"/></listOfCompartments>
    <listOfSpecies><species name="A" compartment="c" initialAmount="2"/></listOfSpecies>
    <listOfReactions><reaction name="J"><listOfReactants>
    <speciesReference species="A" stoichiometry="3" denominator="2"/></listOfReactants>
    <kineticLaw formula="k * log(A)"><listOfParameters><parameter name="k" value="4"/></listOfParameters>
    </kineticLaw></reaction></listOfReactions>"""
    model = read(saved(sbml(body, 1, 2, model='name="m"')))
    assert model.compartments[0].size == 1
    assert model.parameters == (Parameter("J.k", 4.0),)
    assert model.reactions[0][1:3] == ((("A", -1.5),), ("times", "J.k", ("ln", "A")))
    with pytest.raises(ModelError, match="rate of 'J'"):
        read(saved(sbml(body.replace("k * log", "k * * log"), 1, 2, model='name="m"')))


def test_a_local_parameter_hides_a_global_one_in_its_rate_only(saved):
    law = f'<kineticLaw>{math("k")}<listOfParameters><parameter id="k" value="9"/></listOfParameters></kineticLaw>'
    model = read(
        saved(sbml(decay(law, reference=f"<stoichiometryMath>{math('k')}</stoichiometryMath>"), 2, 4))
    )
    assert model.parameters == (Parameter("k", 0.5), Parameter("J.k", 9.0))
    assert model.reactions[0][1:3] == ((("A", ("minus", "k")), ("B", 2.0)), "J.k")


def test_level_3_stoichiometry_conversion_factors_and_points(saved):
    body = f"""<listOfCompartments><compartment id="c" spatialDimensions="0" constant="true"/></listOfCompartments>
    <listOfSpecies><species id="A" compartment="c" initialAmount="2" hasOnlySubstanceUnits="false"
    boundaryCondition="false" constant="true"/></listOfSpecies>
    <listOfReactions><reaction id="J" reversible="false"><listOfProducts>
    <speciesReference id="n" species="A" stoichiometry="3" constant="true"/></listOfProducts>
    <kineticLaw>{math("1")}</kineticLaw></reaction></listOfReactions>"""
    model = read(saved(sbml(body, model='conversionFactor="f"')))
    assert model.compartments == ()
    assert model.species == (Species("A", 2.0, None, True, True, True, "f"),)
    assert model.parameters == (Parameter("n", 3.0, listed=False),)
    assert model.reactions[0].stoichiometry == (("A", "n"),)


@pytest.mark.parametrize("version", [1, 4])
def test_events_take_the_defaults_of_level_2(saved, version):
    event = f"""<listOfEvents><event><trigger>{math("A < 1")}</trigger><delay>{math("2")}</delay>
    <listOfEventAssignments><eventAssignment variable="A">{math("B")}</eventAssignment></listOfEventAssignments>
    </event></listOfEvents>"""
    model = read(saved(sbml(decay(extra=event), 2, version)))
    assert model.events == (Event("event 1", ("lt", "A", 1.0), (("A", "B"),), 2.0, None, True, True, True),)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('<cn type="e-notation">1.1<sep/>-23</cn>', 1.1e-23),
        ('<cn type="integer">10000000000000000000000</cn>', 1e22),
        ('<cn type="rational">3<sep/>4</cn>', 0.75),
        ("<apply><root/><ci>a</ci></apply>", ("root", 2.0, "a")),
        ("<apply><root/><degree><cn>3</cn></degree><ci>a</ci></apply>", ("root", 3.0, "a")),
        ("<apply><log/><ci>a</ci></apply>", ("log", 10.0, "a")),
        ("<apply><times/></apply>", ("times",)),
        ("<ci>time</ci>", "time"),
        (symbol("time"), ("time",)),
        (symbol("avogadro", ""), 6.02214179e23),
        (f"<apply>{symbol('rateOf')}<ci>a</ci></apply>", ("rateOf", "a")),
        ("<semantics><ci>a</ci><annotation>b</annotation></semantics>", "a"),
        ("piecewise(1, true, 2)", ("piecewise", 1.0, 1.0, 2.0)),
        ("implies(a, quotient(b, arccoth(c)))", ("implies", "a", ("quotient", "b", ("arccoth", "c")))),
        pytest.param("<apply><plus/>" + "<ci>a</ci>" * 5000 + "</apply>", ("plus", *"a" * 5000), id="long"),
        pytest.param(
            "<apply><plus/>" * 900 + "<ci>a</ci>" + "<ci>a</ci></apply>" * 900,
            ("plus", *"a" * 901),
            id="nested",
        ),
    ],
)
def test_mathml(saved, content, expected):
    assert read(saved(sbml(rule(content)))).assignment_rules == {"y": expected}


def test_functions_and_the_stand_in_for_rate_of(saved):
    definitions = f"""<listOfFunctionDefinitions>
    <functionDefinition id="f">{math("lambda(x, 2 * x)")}</functionDefinition>
    <functionDefinition id="rateOf">{math("lambda(x, NaN)")}</functionDefinition></listOfFunctionDefinitions>"""
    call = "<apply><ci>f</ci><apply><ci>rateOf</ci><ci>A</ci></apply></apply>"
    model = read(saved(sbml(definitions + rule(call), 2, 4)))
    assert model.functions == {"f": Function(("x",), ("times", 2.0, "x"))}
    assert model.assignment_rules == {"y": ("call", "f", ("rateOf", "A"))}


def test_unit_labels(saved):
    units = """<listOfUnitDefinitions>
    <unitDefinition id="substance"><listOfUnits><unit kind="mole" scale="-6"/></listOfUnits></unitDefinition>
    <unitDefinition id="volume"><listOfUnits><unit kind="litre" multiplier="0.001"/></listOfUnits></unitDefinition>
    <unitDefinition id="time"><listOfUnits><unit kind="second" multiplier="60"/></listOfUnits></unitDefinition>
    <unitDefinition id="u"><listOfUnits><unit kind="second" exponent="-1"/></listOfUnits></unitDefinition>
    </listOfUnitDefinitions>"""
    model = read(saved(sbml(units + decay().replace('id="k"', 'id="k" units="u"'), 2, 4)))
    assert (model.time_unit, model.species[0].unit, model.parameters[0].unit) == ("min", "µmol/mL", "1/s")
    in_litres = units.replace('id="volume"', 'id="spare"')
    assert read(saved(sbml(in_litres + decay(), 2, 4))).species[0].unit == "µmol/L"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "<listOfCompartments>",
            "<notes>no XHTML</notes><annotation><a/><a/></annotation><listOfCompartments>",
        ),
        ('id="k"', 'id="k" metaid="1 2" sboTerm="2"'),
        ("</listOfReactions>", "</listOfReactions><listOfRules/>"),
        ('<?xml version="1.0" encoding="UTF-8"?>', ""),
        ("<?xml", "\n <?xml"),
        ("<?xml", "\ufeff<?xml"),
        ("\n", "\r\n"),
        ("<ci> k ", "<ci>\N{NO-BREAK SPACE}k"),
    ],
)
def test_harmless_faults_are_let_through(saved, old, new):
    assert vars(read(saved(DECAY.replace(old, new)))) == vars(read(saved(DECAY)))


def test_the_declared_encoding_is_heeded(saved):
    assert read(saved(DECAY.replace("UTF-8", "UTF-16").encode("utf-16"))).species[0].name == "α-form"
    assert read(saved(DECAY.replace("UTF-8", "ISO-8859-7").encode("iso-8859-7"))).species[0].name == "α-form"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('stoichiometry="2"', 'stochiometry="2"', "Line 12.*stochiometry"),
        ('value="0.5"', 'value="0,5"', "Line 9"),
        ("listOfProducts", "listOfProduct", "listOfProduct"),
        ("<times/>", "<product/>", "MathML"),
        (math("k * A * cell"), f'<math xmlns="{MATHML}"/>', "rate of 'J': a <math> element is empty"),
        (math("k * A * cell"), "<math/>", "Line \\d+: a <math> element is empty"),
        ("<times/>", "<divide/>", "rate of 'J'.*'divide' cannot take 3"),
        ("<ci> k </ci>", "<cn>0,5</cn>", "0,5"),
        ("<ci> k </ci>", '<cn type="rational">2.5<sep/>2</cn>', "2.5"),
        ('initialAmount="1"', 'initialAmount="1" initialConcentration="1"', "both"),
    ],
)
def test_faults_that_would_change_the_equations_are_refused(saved, old, new, message):
    with pytest.raises(ModelError, match=message):
        read(saved(DECAY.replace(old, new)))


def test_two_rules_for_one_variable_are_refused(saved):
    again = f'<assignmentRule variable="y">{math("2")}</assignmentRule></listOfRules>'
    with pytest.raises(ModelError, match="'y' has more than one assignment rule"):
        read(saved(sbml(rule("1").replace("</listOfRules>", again))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sbml(rule(f"<apply>{symbol('delay')}<ci>a</ci><cn>1</cn></apply>")), r"'y': delay\(\)"),
        (sbml(decay(law=""), 2, 4), "'J' has no kinetic law"),
        (
            sbml(
                "", root='xmlns:q="http://www.sbml.org/sbml/level3/version1/qual/version1" q:required="true"'
            ),
            "qual",
        ),
    ],
    ids=["delay", "no kinetics", "package"],
)
def test_unsupported_features_are_refused_by_name(saved, text, message):
    with pytest.raises(UnsupportedError, match=message):
        read(saved(text))


def hierarchy(top, **definitions):
    parts = (
        f'<comp:modelDefinition id="{name}">{body}</comp:modelDefinition>'
        for name, body in definitions.items()
    )
    listed = f"<comp:listOfModelDefinitions>{''.join(parts)}</comp:listOfModelDefinitions>"
    return sbml(top, 3, 1, root=COMP, after=listed)


def test_submodels_are_flattened_across_files(saved):
    saved(PART, "parts/inner.xml")
    saved(importing("inner.xml"), "parts/middle.xml")
    assert read(saved(importing("parts/middle.xml"))).parameters == (Parameter("s0__s0__p", 7.0),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (hierarchy(submodels("a"), a=submodels("b"), b=submodels("a")), "'a' contains itself"),
        (importing("model"), "contains itself"),
        (importing("absent.xml"), "Cannot open 'absent.xml'"),
        (hierarchy(submodels("b"), a=""), "'b', which is not defined"),
        (
            hierarchy(submodels("a0"), a9="", **{f"a{i}": submodels(*[f"a{i + 1}"] * 10) for i in range(9)}),
            "limit",
        ),
        (
            hierarchy(submodels("a0"), a99="", **{f"a{i}": submodels(f"a{i + 1}") for i in range(99)}),
            "deeper",
        ),
    ],
    ids=["cycle", "own file", "no file", "no model", "a billion copies", "deep"],
)
def test_bad_hierarchies_are_refused(saved, text, message):
    with pytest.raises(ModelError, match=message):
        read(saved(text))


def test_a_subnormal_value(saved):
    assert read(saved(DECAY.replace('"0.5"', '"1e-310"'))).parameters == (Parameter("k", 1e-310),)


def unset(rate="k * A", k='value="2"'):
    flags = 'hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"'
    return sbml(f"""<listOfCompartments><compartment id="c" constant="true"/>
    <compartment id="spare" constant="true"/></listOfCompartments>
    <listOfSpecies><species id="A" compartment="c" initialAmount="3" {flags}/>
    <species id="B" compartment="c" {flags}/></listOfSpecies>
    <listOfParameters><parameter id="k" {k} constant="true"/></listOfParameters>
    <listOfReactions><reaction id="J" reversible="false">
    <listOfReactants><speciesReference species="A" constant="true"/></listOfReactants>
    <listOfProducts><speciesReference id="n" species="B" constant="true"/></listOfProducts>
    <kineticLaw>{math(rate)}</kineticLaw></reaction></listOfReactions>""")


def test_unset_values_take_defaults_with_one_warning(saved):
    with pytest.warns(
        KinsensWarning, match="0 for 'B'; the size 1 for 'c'; .* 1 for 'A' in 'J', 'n'"
    ) as caught:
        network = ks.load(saved(unset()))
    assert len(caught) == 1
    assert ks.simulate(network, [1]).values[0] == pytest.approx([3 * exp(-2), 3 - 3 * exp(-2)], rel=1e-6)


def test_a_size_stays_unset_unless_it_is_read(saved):
    for rate, size in [("k * A", None), ("k * A * spare", 1)]:
        with pytest.warns(KinsensWarning):
            assert read(saved(unset(rate))).compartments[1].size == size


def test_an_unset_parameter_that_is_read_is_an_error(saved):
    with pytest.warns(KinsensWarning), pytest.raises(ModelError, match="'k' has no value"):
        ks.simulate(ks.load(saved(unset(k=""))), [1])


DISTRIB = 'xmlns:d="http://www.sbml.org/sbml/level3/version1/distrib/version1" d:required="true"'
NORMAL = '<apply><csymbol definitionURL="http://www.sbml.org/sbml/symbols/distrib/normal"/><pi/><pi/></apply>'


def test_error_bars_change_nothing(saved):
    bar = f"""<d:listOfUncertainties><d:uncertainty><d:uncertParameter d:type="distribution">{math(NORMAL)}
    </d:uncertParameter></d:uncertainty></d:listOfUncertainties>"""
    text = sbml(rule("2").replace('"false"/>', f'"false">{bar}</parameter>'), root=DISTRIB)
    assert vars(read(saved(text))) == vars(read(saved(sbml(rule("2")))))
    assert vars(read(saved("k = 2; k.stdev = 0.1"))) == vars(read(saved("k = 2")))


@pytest.mark.parametrize(
    "text",
    [
        sbml(rule(NORMAL), root=DISTRIB),
        sbml(
            f'<listOfFunctionDefinitions><functionDefinition id="f">{math("lambda(x, x)")}'
            "<d:drawFromDistribution/></functionDefinition></listOfFunctionDefinitions>",
            root=DISTRIB,
        ),
        "k = uniform(1, 2)",
    ],
    ids=["SBML", "draft", "Antimony"],
)
def test_a_random_draw_is_refused(saved, text):
    with pytest.raises(UnsupportedError, match="a random draw"):
        read(saved(text))


def test_a_default_leaves_the_hash_by_which_stores_resume(tmp_path):
    """A store of this model could be made without the defaults, since nothing reads W."""
    (tmp_path / "m.ant").write_text("loss: A -> $W; k*A\nA = 2; k = 1\n")
    with pytest.warns(ks.KinsensWarning, match="'W'"):
        net = ks.load(tmp_path / "m.ant")
    assert (
        ks.simulate(net, [1], outputs="A").origin.model_hash
        == "cf3721d60612a3f54783cc9c231db87058c1ae4d35b150aa346608998ffcd8dd"
    )
