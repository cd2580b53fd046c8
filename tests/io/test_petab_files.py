"""PEtab's files as people save them, and with faults."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from petab_files import TURNOVER, write
from sbml_text import decay, math, sbml

TABLES = {
    1: {
        "parameter": """
            parameterId | parameterScale | lowerBound | upperBound | nominalValue | estimate | objectivePriorType | objectivePriorParameters
            k | log10 | 0.01 | 10 | 0.5 | 1 | normal | 1;2
            gain | lin | | | 1.5 | 0
        """,  # noqa: E501
        "observable": """
            observableId | observableFormula | noiseFormula | observableTransformation
            y | observableParameter1_y * A | 0.5 | log
        """,
        "condition": "conditionId | conditionName | s\nlow | the low dose | 0.5\nhigh | | 2.5",
        "measurement": """
            observableId | simulationConditionId | time | measurement | observableParameters
            y | low | 0 | 1.25 | gain
            y | high | inf | 7.5 | 1.5
        """,
    },
    2: {
        "parameter": "parameterId | lowerBound | upperBound | nominalValue | estimate\nk | 0.01 | 10 | 0.5 | true",
        "observable": "observableId | observableFormula | noiseFormula | noiseDistribution\n"
        "y | 1.5 * A | 0.5 | log-normal",
        "condition": "conditionId | targetId | targetValue\nlow | s | 0.5\nhigh | s | 2.5",
        "experiment": "experimentId | time | conditionId\none | 0 | low\ntwo | 0 | high",
        "measurement": "observableId | experimentId | time | measurement\ny | one | 0 | 1.25\ny | two | inf | 7.5",
    },
}
NLLH = np.log(1.2) ** 2 / 0.5 + np.log(2 * np.pi * 0.25 * 1.25 * 7.5)


def edited(folder, version, name, old, new):
    path = write(folder, version, TURNOVER, **TABLES[version])
    text = (folder / name).read_text()
    assert old.replace("|", "\t") in text
    (folder / name).write_text(text.replace(old.replace("|", "\t"), new.replace("|", "\t"), 1))
    return path


def upper_keys(text):
    head, _, rest = text.partition("\n")
    return "\t".join(cell if cell == "s" else cell.upper() for cell in head.split("\t")) + "\n" + rest


SAVED = {
    "as it is": lambda text: text,
    "commas": lambda text: text.replace("\t", ","),
    "decimal commas": lambda text: (
        text.replace("1;2", '"1;2"').replace("\t", ";").replace(".", ",").replace("1,5 *", "1.5 *")
    ),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "a title and empty rows": lambda text: "My table\n\n" + text.replace("\n", "\n\t\t\n"),
    "words apart": lambda text: (
        text.replace("Id", " id").replace("Transf", "_transf").replace("Distr", " Distr")
    ),
    "spaces": lambda text: text.replace("\t", " \t "),
    "capitals": lambda text: (
        upper_keys(text).replace("log", "LOG").replace("true", "TRUE").replace("inf", "Inf")
    ),
}


@pytest.mark.parametrize("version", TABLES)
@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(tmp_path, version, form):
    path = write(tmp_path, version, TURNOVER, **TABLES[version])
    for table in tmp_path.glob("*.tsv"):
        table.write_bytes(SAVED[form](table.read_text()).encode())
    assert_allclose(ks.load_petab(path).evaluate().nllh, NLLH, rtol=1e-7)


@pytest.mark.parametrize(
    ("version", "kind", "old", "new", "line", "cause"),
    [
        (
            1,
            "measurement",
            "y|high",
            "z|high",
            3,
            "observableId is 'z', which is not in the observable table",
        ),
        (
            1,
            "measurement",
            "high",
            "hihg",
            3,
            "'hihg', which is not in the condition table. Did you mean 'high'",
        ),
        (1, "measurement", "7.5", "n.d.", 3, "measurement is 'n.d.'. Write a plain number"),
        (1, "measurement", "7.5", "", 3, "measurement is empty"),
        (1, "measurement", "7.5", "inf", 3, "Write a finite number"),
        (1, "measurement", "7.5", "-1", 3, "the noise of 'y' is logarithmic"),
        (1, "measurement", "|0|", "|-1|", 2, "time is -1, but the experiment starts at 0"),
        (
            1,
            "measurement",
            "gain",
            "gain;2",
            2,
            "has 2 values, but 'y' has the placeholders observableParameter1_y",
        ),
        (1, "measurement", "gain", "gian", 2, "reads 'gian', which is in neither.*Did you mean 'gain'"),
        (1, "measurement", "gain", "2*gain", 2, "Write numbers or ids"),
        (1, "observable", "* A", "* a1", 2, "observableFormula reads 'a1'"),
        (1, "observable", "* A", "* (A", 2, "in observableFormula: .*brackets do not match"),
        (1, "observable", "* A", "* hill(A)", 2, "PEtab has no function 'hill'"),
        (1, "observable", "Parameter1", "Parameter2", 2, "'observableParameter1_y' is missing"),
        (1, "observable", "|log", "|sqrt", 2, "Write one of lin, log, log10"),
        (1, "observable", "\ny|", "\nA|", 2, "'A' is also an id of the model"),
        (
            1,
            "observable",
            "|0.5",
            "|inf",
            2,
            "the petab library finds a fault. No or non-finite noiseFormula",
        ),
        (1, "condition", "high", "low", 3, "'low' is already in .*line 2"),
        (1, "condition", "high", "high dose", 3, "Write an id"),
        (1, "condition", "|s\n", "|ss\n", 2, "sets 'ss', which is not in the model. Did you mean 's'"),
        (1, "condition", "|s\n", "|k\n", 2, "sets 'k', which is in the parameter table"),
        (1, "condition", "|s\n", "|loss\n", 2, "a formula of the model gives 'loss' its value"),
        (1, "condition", "2.5", "dose", 3, "reads 'dose'"),
        (1, "parameter", "k|log10", "kk|log10", 2, "'kk' is neither in a model nor read.*Did you mean 'k'"),
        (1, "parameter", "k|log10", "A|log10", 2, "the petab library finds a fault. 'A' cannot be in"),
        (1, "parameter", "0.01|10", "10|0.01", 2, "lowerBound, 10, is above upperBound"),
        (1, "parameter", "0.01|10", "-2|1", 2, "Give the bounds and the nominal value on the linear scale"),
        (1, "parameter", "|1|normal", "|maybe|normal", 2, "estimate is 'maybe'"),
        (1, "parameter", "1;2", "1", 2, "in this form: location;scale"),
        (1, "parameter", "1;2", "1;0", 2, "the scale of a normal prior must be positive"),
        (1, "parameter", "normal|1;2", "uniform|20;30", 2, "no probability between the bounds"),
        (1, "parameter", "1.5", "", 3, "nominalValue is empty"),
        (2, "experiment", "two|0|high", "two|inf|high", 3, "or -inf for an equilibration"),
        (2, "experiment", "two|0|high", "one|0|high", 3, "another condition sets 's' at the same time"),
        (2, "experiment", "high", "none", 3, "conditionId is 'none'"),
        (2, "condition", "high|s", "low|s", 3, "'s' is already set in .*line 2"),
        (2, "condition", "2.5", "2 * A", 3, "reads 'A', but the condition starts the experiment 'two'"),
        (2, "condition", "2.5", "", 3, "targetValue is empty"),
        (2, "observable", "noiseDistribution", "observableTransformation", 2, "belongs to the other format"),
        (2, "measurement", "two", "three", 3, "not in the experiment table"),
        (2, "parameter", "k|", "A|", 2, "the petab library finds a fault. .'A'. is not allowed"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(tmp_path, version, kind, old, new, line, cause):
    with pytest.raises(ks.ModelError, match=f"{kind}s.tsv, line {line}: .*{cause}"):
        ks.load_petab(edited(tmp_path, version, f"{kind}s.tsv", old, new))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(40))


@pytest.mark.parametrize(
    ("version", "name", "old", "new", "cause"),
    [
        (1, "measurements.tsv", "time", "t", "measurements.tsv: the table needs a column 'time'"),
        (1, "observables.tsv", "Transformation", "Transform", "may be meant as 'observableTransformation'"),
        (1, "measurements.tsv", "7.5|1.5", "7.5|1.5|3", "measurements.tsv.*line 3 has 6 cells"),
        (1, "problem.yaml", "measurements.tsv", "absent.tsv", "Cannot read .*absent.tsv"),
        (1, "problem.yaml", "measurements.tsv", "https://example.org/m.tsv", "is a URL. Download"),
        (1, "problem.yaml", "model.xml", "conditions.tsv", "must be SBML"),
        (1, "problem.yaml", "sbml_files", "sbml", "'sbml_files' is a required property"),
        (1, "problem.yaml", "1.0.0", "3", "format_version is '3'"),
        (1, "problem.yaml", "format_version", "version", "It is no PEtab problem"),
        (1, "problem.yaml", "problems:", "problems: [", "cannot be read as YAML"),
        (1, "problem.yaml", "problems:", f"{BOMB}problems:", "aliases written out"),
        (2, "problem.yaml", "language: sbml", "language: pysb", "Export it to SBML"),
        (
            2,
            "problem.yaml",
            "model_files:",
            "extensions: {sciml: {version: '1', required: true}}\nmodel_files:",
            "sciml",
        ),
        (2, "model.xml", "<listOfSpecies>", "<listOfSpecies", "model.xml: "),
    ],
    ids=lambda item: str(item)[:20],
)
def test_a_fault_of_a_whole_file(tmp_path, version, name, old, new, cause):
    with pytest.raises((ks.ModelError, ks.UnsupportedError), match=cause):
        ks.load_petab(edited(tmp_path, version, name, old, new))


def test_what_is_no_problem(tmp_path):
    with pytest.raises(ks.ModelError, match="Give the path of the problem's YAML file"):
        ks.load_petab(tmp_path)
    for path in (3, "https://example.org/problem.yaml"):
        with pytest.raises(ks.ArgumentError, match="path"):
            ks.load_petab(path)


def test_the_extra_is_named_if_it_is_missing(tmp_path, monkeypatch):
    monkeypatch.setattr("kinsens._io._petab.find_spec", lambda _: None)
    with pytest.raises(ks.UnsupportedError, match=r"kinsens\[petab\]"):
        ks.load_petab(tmp_path / "problem.yaml")


def test_the_mapping_table_reaches_local_parameters(tmp_path):
    local = '<listOfParameters><parameter id="u" value="1"/><parameter id="w" value="1"/></listOfParameters>'
    path = write(
        tmp_path,
        2,
        TURNOVER,
        mapping="petabEntityId | modelEntityId | name\nlocal_u | J.u\nlocal_w | J.w\ny | | a note",
        parameter=TABLES[2]["parameter"].replace("\nk ", "\nlocal_u "),
        observable="observableId | observableFormula | noiseFormula\ny | ln(A) + local_w | 1",
        condition="conditionId | targetId | targetValue\nc | local_w | 3",
        experiment="experimentId | time | conditionId\ne | 0 | c",
        measurement="observableId | experimentId | time | measurement\ny | e | 0 | 0\ny | e | 1 | 0",
    )
    (tmp_path / "model.xml").write_text(
        sbml(decay(f"<kineticLaw>{math('u * w * A * cell')}{local}</kineticLaw>"), 2, 4)
    )
    e = ks.load_petab(path).evaluate(jacobian=True)
    assert_allclose([np.diff(e.simulated), e.jacobian[1]], [[-1.5], [-3]], rtol=1e-6)
