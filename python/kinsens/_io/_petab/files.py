"""From a problem's YAML file to its models and the rows of its tables."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NamedTuple

import jsonschema
import yaml
from petab.v1.yaml import validate_yaml_syntax

from kinsens._base.files import local_path
from kinsens._base.labels import abridged, quoted
from kinsens._errors import ArgumentError, KinsensError, ModelError, UnsupportedError
from kinsens._io._petab.rows import Columns, Row, read_rows
from kinsens._io._sbml import read_sbml
from kinsens._io._source import read_source
from kinsens._model.description import Description

MAX_YAML_VALUES = 1_000_000  # with its aliases written out

OVERRIDES = ("observableParameters", "noiseParameters")
_FORMULAS = ("observableId", "observableFormula", "noiseFormula")
_VALUES = ("lowerBound", "upperBound", "nominalValue")
_MAPPING = Columns(("petabEntityId", "modelEntityId"))
_PRIORS_1 = tuple(
    f"{use}Prior{part}" for use in ("objective", "initialization") for part in ("Type", "Parameters")
)
_PRIORS_2 = ("priorDistribution", "priorParameters")
_BEFORE, _DURING = "preequilibrationConditionId", "simulationConditionId"
COLUMNS = {
    1: {
        "parameter": Columns(
            ("parameterId", "parameterScale", "estimate"), _VALUES + _PRIORS_1, foreign=_PRIORS_2
        ),
        "observable": Columns(_FORMULAS, ("observableName", "observableTransformation", "noiseDistribution")),
        "condition": Columns(("conditionId",), ("conditionName",), has_others=True),
        "measurement": Columns(("observableId", _DURING, "time", "measurement"), (_BEFORE, *OVERRIDES)),
        "mapping": _MAPPING,
    },
    2: {
        "parameter": Columns(("parameterId", "estimate"), _VALUES + _PRIORS_2, foreign=_PRIORS_1[:1]),
        "observable": Columns(
            _FORMULAS,
            ("observableName", "noiseDistribution", "observablePlaceholders", "noisePlaceholders"),
            foreign=("observableTransformation",),
        ),
        "condition": Columns(("conditionId", "targetId", "targetValue")),
        "experiment": Columns(("experimentId", "time", "conditionId")),
        "measurement": Columns(
            ("observableId", "time", "measurement"),
            ("experimentId", "modelId", *OVERRIDES),
            foreign=(_BEFORE, _DURING),
        ),
        "mapping": _MAPPING,
    },
}


class Model(NamedTuple):
    description: Description
    document: Any  # libSBML's


class Files(NamedTuple):
    path: Path
    version: int
    models: dict[str, Model]
    tables: dict[str, list[Row]]  # by the keys of COLUMNS
    sources: list[Path]  # of both


def read_files(path: str | os.PathLike[str]) -> Files:
    if "://" in os.fsdecode(file := local_path(path)) or "://" in os.fsdecode(path):
        raise ArgumentError("A problem is loaded from the path of its YAML file. Download its files first.")
    try:
        version, config = _configuration(file)
        locations = {key: _located(file, name) for key, name in _models(version, config).items()}
        tables = {
            kind: [_located(file, name) for name in config.get(f"{kind}_files") or ()]
            for kind in COLUMNS[version]
        }
    except KinsensError as error:
        raise type(error)(f"{file}: {error}") from None
    return Files(
        file,
        version,
        {key: _read_model(location) for key, location in locations.items()},
        {kind: list(read_rows(paths, COLUMNS[version][kind])) for kind, paths in tables.items()},
        [*locations.values(), *(path for paths in tables.values() for path in paths)],
    )


def _configuration(file: Path) -> tuple[int, dict[str, Any]]:
    """With the lists of files where format 2 has them."""
    try:
        with file.open("rb") as stream:
            config = yaml.safe_load(stream)
    except OSError as error:
        raise ModelError(f"{error.strerror or error}. Give the path of the problem's YAML file.") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ModelError(f"It cannot be read as YAML: {' '.join(str(error).split())[:400]}.") from None
    if not isinstance(config, dict) or "format_version" not in config:
        raise ModelError(
            "It is no PEtab problem. Give the YAML file that has a format_version and lists the tables."
        )
    _require_modest_size(config)
    version = str(config["format_version"]).partition(".")[0]
    if version not in ("1", "2"):
        raise UnsupportedError(
            f"Its format_version is {quoted(str(config['format_version']))}. 1 and 2 are known."
        )
    try:
        validate_yaml_syntax(config | {"format_version": f"{version}.0.0"})
    except jsonschema.ValidationError as error:
        where = ".".join(map(str, error.absolute_path)) or "the top level"
        raise ModelError(f"It does not fit PEtab {version}. In {where}: {error.message[:300]}.") from None
    extensions = config.get("extensions") or {}
    if needed := [
        str(key) for key in extensions if not isinstance(extensions, dict) or _is_required(extensions[key])
    ]:
        raise UnsupportedError(f"It needs the extension {abridged(needed)}, which is not supported.")
    if version == "2":
        return 2, config
    if len(config["problems"]) != 1:
        raise UnsupportedError("Its list of problems must have one entry. For several models, use format 2.")
    names = config["parameter_file"]
    return 1, config["problems"][0] | {"parameter_files": [names] if isinstance(names, str) else names}


def _is_required(extension: object) -> bool:
    return not isinstance(extension, dict) or bool(extension.get("required", True))


def _require_modest_size(config: object) -> None:
    waiting = [config]
    for _ in range(MAX_YAML_VALUES):
        if not waiting:
            return
        item = waiting.pop()
        waiting += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
        if len(waiting) > MAX_YAML_VALUES:
            break
    raise ModelError(
        f"With its aliases written out, it has more than the limit of {MAX_YAML_VALUES:,} values."
    )


def _models(version: int, config: dict[str, Any]) -> dict[str, str]:
    if version == 1:
        if len(config["sbml_files"]) != 1:
            raise UnsupportedError("Its sbml_files must name one model. For several, use format 2.")
        return {"": config["sbml_files"][0]}
    if not config["model_files"]:
        raise ModelError("Its model_files name no model.")
    for key, entry in config["model_files"].items():
        if entry["language"].casefold() != "sbml":
            raise UnsupportedError(f"The model {key!r} is in {quoted(entry['language'])}. Export it to SBML.")
    return {str(key): entry["location"] for key, entry in config["model_files"].items()}


def _located(file: Path, name: object) -> Path:
    if not isinstance(name, str) or "\0" in name:
        raise ModelError(f"{quoted(str(name))} is not the name of a file.")
    if "://" in name:
        raise UnsupportedError(f"{quoted(name)} is a URL. Download that file, and give its path.")
    return file.parent / name


def _read_model(path: Path) -> Model:
    try:
        source = read_source(path)
        if not source.is_xml:
            raise ModelError("The model of a PEtab problem must be SBML.")
        return Model(*read_sbml(source))
    except KinsensError as error:
        raise type(error)(f"{path}: {error}") from None
