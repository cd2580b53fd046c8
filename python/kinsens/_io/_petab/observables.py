"""The observable table and the measurement table."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, cast

import numpy as np

from kinsens._base.labels import Labels
from kinsens._io._petab.parameters import SCALES
from kinsens._io._petab.rows import Row
from kinsens._model.description import Formula, ids_in
from kinsens._model.study import Measurements, Observable, Overrides, Protocol
from kinsens._model.substitution import substituted

_DISTRIBUTIONS = ("normal", "laplace")


def read_observable(row: Row, version: int, known: Container[str], aliases: Mapping[str, str]) -> Observable:
    name = row.id("observableId")
    formula, noise = (
        substituted(row.formula(key, known), aliases) for key in ("observableFormula", "noiseFormula")
    )
    if version == 1:
        transformation = row.word("observableTransformation", SCALES, "lin")
        distribution = row.word("noiseDistribution", _DISTRIBUTIONS, "normal")
        placeholders = _numbered(row, "observable", formula, noise)
        noise_placeholders = _numbered(row, "noise", noise)
    else:
        kinds = (*_DISTRIBUTIONS, *(f"log-{kind}" for kind in _DISTRIBUTIONS))
        prefix, _, distribution = row.word("noiseDistribution", kinds, "normal").rpartition("-")
        transformation = prefix or "lin"
        placeholders = tuple(map(str, row.items("observablePlaceholders")))
        noise_placeholders = tuple(map(str, row.items("noisePlaceholders")))
    if len({*placeholders, *noise_placeholders}) < len(placeholders + noise_placeholders):
        raise row.fault("a placeholder is declared twice. Give each a name of its own.")
    return Observable(
        formula,
        substituted(noise, {name: formula}),
        placeholders,
        noise_placeholders,
        cast(Any, transformation),
        cast(Any, distribution),
        row.text("observableName"),
    )


def _numbered(row: Row, kind: str, *formulas: Formula) -> Labels:
    """Format 1 knows its placeholders by their names."""
    pattern = re.compile(rf"{kind}Parameter\d+_{row.id('observableId')}")
    found = {name for formula in formulas for name in ids_in(formula) if pattern.fullmatch(name)}
    names = tuple(f"{kind}Parameter{k + 1}_{row.id('observableId')}" for k in range(len(found)))
    for name in names:
        if name not in found:
            raise row.fault(f"the placeholder {name!r} is missing. Number them from 1, without gaps.")
    return names


def read_measurements(
    rows: Sequence[Row],
    observables: Mapping[str, Observable],
    models: Labels,
    experiment_of: Callable[[Row], str],
    protocols: Mapping[str, Protocol],
    aliases: Mapping[str, str],
) -> Measurements:
    def overrides(row: Row, heading: str, placeholders: Labels) -> Overrides:
        given = row.items(heading)
        if len(given) != len(placeholders):
            wanted = f"the placeholders {';'.join(placeholders)}" if placeholders else "no placeholder for it"
            raise row.fault(
                f"{heading} has {len(given)} values, but {row.id('observableId')!r} has {wanted}. "
                "Give one value for each, with semicolons between them."
            )
        return tuple(aliases.get(item, item) if isinstance(item, str) else item for item in given)

    records = []
    for row in rows:
        name = row.reference("observableId", observables, "the observable table")
        observable, experiment = observables[name], experiment_of(row)
        time, value, start = row.number("time"), row.finite("measurement"), protocols[experiment].start
        if time < start or time == -math.inf:
            raise row.fault(
                f"time is {time:g}, but the experiment starts at {start:g}. Delete the row or change it."
            )
        if value <= 0 and observable.transformation != "lin":
            raise row.fault(
                f"measurement is {value:g}, but the noise of {name!r} is logarithmic. Give the positive value "
                "itself, or choose other noise."
            )
        is_named = len(models) > 1 or (row.has("modelId") and models != ("",))
        records.append(
            (
                row.reference("modelId", models, "model_files") if is_named else models[0],
                experiment,
                name,
                time,
                value,
                overrides(row, "observableParameters", observable.placeholders),
                overrides(row, "noiseParameters", observable.noise_placeholders),
                f"{row.file.name}, {row.line}",
            )
        )
    found = Measurements(*cast(Any, zip(*records, strict=True)))
    return found._replace(times=np.array(found.times), values=np.array(found.values))
