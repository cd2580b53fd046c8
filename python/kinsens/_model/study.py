"""A problem of estimation as plain data, with the meaning of PEtab 2: models, experiments and measurements."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from kinsens._base.labels import Floats, Labels
from kinsens._model.description import Description, Formula, Parameter

Scale: TypeAlias = Literal["lin", "log", "log10"]
Changes: TypeAlias = Mapping[str, Formula]
Overrides: TypeAlias = tuple[float | str, ...]

LOG_OF_BASE = {"log": 1.0, "log10": float(np.log(10))}


class Prior(NamedTuple):
    """A family's density, cut off at the parameter's bounds."""

    family: str  # a key of `priors.FAMILIES`
    arguments: tuple[float, ...]
    of: Scale = "lin"  # the function of the parameter that has this distribution
    is_on_scale: bool = False  # the density is that of this function, and not of the parameter


class TableParameter(NamedTuple):
    id: str
    nominal: float  # NaN if there is none
    is_estimated: bool
    lower: float
    upper: float
    scale: Scale
    prior: Prior | None
    start_prior: Prior | None


class Observable(NamedTuple):
    formula: Formula
    noise: Formula
    placeholders: Labels
    noise_placeholders: Labels
    transformation: Scale
    distribution: Literal["normal", "laplace"]
    name: str = ""


class Protocol(NamedTuple):
    """What an experiment does. No formula reads the time."""

    initial: Changes  # made before the initial assignments
    equilibrates: bool = False  # then the model comes to rest, on a clock of its own
    start: float = 0.0  # of the clock
    periods: tuple[tuple[float, Changes], ...] = ()  # from the start on, in order


class Measurements(NamedTuple):
    """The columns of the table."""

    models: Labels
    experiments: Labels
    observables: Labels
    times: Floats
    values: Floats
    overrides: tuple[Overrides, ...]  # of the observable's placeholders
    noise_overrides: tuple[Overrides, ...]
    places: Labels  # for messages


class Study(NamedTuple):
    """Pickles hold the names of its fields and of those of its records. So a new one goes last and has a default."""

    name: str
    # Each has all parameters of the table, and a rule for each observable that has no placeholders.
    models: Mapping[str, Description]
    parameters: tuple[TableParameter, ...]  # those that are estimated come first
    observables: Mapping[str, Observable]
    protocols: Mapping[str, Protocol]  # by experiment
    conditions: Mapping[str, Changes]  # those that can start a run
    measurements: Measurements

    @property
    def estimated(self) -> tuple[TableParameter, ...]:
        return tuple(item for item in self.parameters if item.is_estimated)

    def to_plain(self) -> dict[str, Any]:
        def with_priors(item: TableParameter) -> dict[str, Any]:
            return {key: x._asdict() if isinstance(x, Prior) else x for key, x in item._asdict().items()}

        return self._asdict() | {
            "models": {key: item.to_plain() for key, item in self.models.items()},
            "parameters": list(map(with_priors, self.parameters)),
            "observables": {key: item._asdict() for key, item in self.observables.items()},
            "protocols": {key: item._asdict() for key, item in self.protocols.items()},
            "measurements": self.measurements._asdict(),
        }

    @staticmethod
    def from_plain(data: Mapping[str, Any]) -> Study:
        def with_priors(item: Mapping[str, Any]) -> TableParameter:
            fields: dict[str, Any] = {
                key: Prior(**x) if isinstance(x, dict) else x for key, x in item.items()
            }
            return TableParameter(**fields)

        records: dict[str, Any] = {
            "models": {key: Description.from_plain(item) for key, item in data["models"].items()},
            "parameters": tuple(map(with_priors, data["parameters"])),
            "observables": {key: Observable(**item) for key, item in data["observables"].items()},
            "protocols": {key: Protocol(**item) for key, item in data["protocols"].items()},
            "measurements": Measurements(**data["measurements"]),
        }
        return Study(**(dict(data) | records))


def with_rules(model: Description, rules: Changes, observables: Mapping[str, Observable]) -> Description:
    """With these observables as quantities of the model."""
    new = tuple(Parameter(name, None, observables[name].name) for name in rules)
    return dataclasses.replace(
        model, parameters=model.parameters + new, assignment_rules={**model.assignment_rules, **rules}
    )


def on_scale(value: float, scale: Scale) -> float:
    """The logarithm of what is not positive is taken as minus infinity."""
    if scale == "lin":
        return value
    return -np.inf if value <= 0 else float(np.log(value) if scale == "log" else np.log10(value))


def off_scale(value: Floats, scale: Scale) -> Floats:
    return value if scale == "lin" else np.exp(value) if scale == "log" else 10.0**value
