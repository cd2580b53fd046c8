"""Writes PEtab problems. A table is text, with ` | ` between its cells."""

import textwrap

import yaml

import kinsens as ks

DECAY = ks.Network.from_reactions({"loss": ("A ->", "k*A")}, species={"A": 2.0}, parameters={"k": 0.5})
# A = s / k + (A(0) - s / k) exp(-k t)
TURNOVER = ks.Network.from_reactions(
    {"make": ("-> A", "s"), "loss": ("A ->", "k*A")}, species={"A": 1.0}, parameters={"s": 1.0, "k": 0.5}
)


def estimated(version=1, **values):
    """A parameter table."""
    head = "parameterId | lowerBound | upperBound | nominalValue | estimate" + " | parameterScale" * (
        version == 1
    )
    tail = "1 | lin" if version == 1 else "true"
    return "\n".join([head, *(f"{name} | -100 | 100 | {value!r} | {tail}" for name, value in values.items())])


def write(folder, version, models, **tables):
    """The keywords are the kinds of table, in the singular."""
    models = models if isinstance(models, dict) else {"model": models}
    for name, net in models.items():
        net.to_sbml(folder / f"{name}.xml")
    if version == 1:
        tables.setdefault("condition", "conditionId\nc")
    for kind, text in tables.items():
        lines = (
            "\t".join(map(str.strip, line.split("|"))) for line in textwrap.dedent(text).strip().splitlines()
        )
        (folder / f"{kind}s.tsv").write_text("\n".join(lines).replace("OR", "||") + "\n")
    files = {f"{kind}_files": [f"{kind}s.tsv"] for kind in tables}
    if version == 1:
        config = {
            "parameter_file": files.pop("parameter_files")[0],
            "problems": [files | {"sbml_files": ["model.xml"]}],
        }
    else:
        config = files | {
            "model_files": {name: {"language": "sbml", "location": f"{name}.xml"} for name in models}
        }
    (path := folder / "problem.yaml").write_text(
        yaml.safe_dump({"format_version": f"{version}.0.0", **config})
    )
    return path


def load(folder, version, models, **tables):
    return ks.load_petab(write(folder, version, models, **tables))


def readings(version, *rows, formula="A"):
    """The tables of one observable with a noise of 1, and a measurement of 0 for each (experiment, time).

    In format 1 an experiment is `CONDITION` or `BEFORE+CONDITION`.
    """
    if version == 1:
        head = "preequilibrationConditionId | simulationConditionId"
        rows = [(" | ".join(name.rpartition("+")[::2]), time) for name, time in rows]
    else:
        head = "experimentId"
    lines = [
        f"observableId | {head} | time | measurement",
        *(f"y | {name} | {time} | 0" for name, time in rows),
    ]
    return {
        "observable": f"observableId | observableFormula | noiseFormula\ny | {formula} | 1",
        "measurement": "\n".join(lines),
    }
