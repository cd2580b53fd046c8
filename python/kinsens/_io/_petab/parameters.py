"""The parameter table, with its priors."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import cast

from kinsens._io._petab.rows import Row
from kinsens._model.priors import FAMILIES, Truncated
from kinsens._model.study import Prior, Scale, TableParameter, on_scale

SCALES = ("lin", "log", "log10")
# For each name, the family and what has that distribution. None is the parameter on its scale.
_PRIORS_1: dict[str, tuple[str, Scale | None]] = {
    **{family: (family, "lin") for family in ("uniform", "normal", "laplace")},
    **{f"log{family.title()}": (family, "log") for family in ("normal", "laplace")},
    **{f"parameterScale{family.title()}": (family, None) for family in ("uniform", "normal", "laplace")},
}
_PRIORS_2: dict[str, tuple[str, Scale | None]] = {
    **{family: (family, "lin") for family in FAMILIES},
    **{f"log-{family}": (family, "log") for family in ("uniform", "normal", "laplace")},
}


def read_parameters(rows: Mapping[str, Row], version: int, scale: Scale | None) -> tuple[TableParameter, ...]:
    found = [_parameter(row, version) for row in rows.values()]
    if version == 2 and any(item.prior for item in found):  # then the others have uniform ones
        found = [item._replace(prior=item.prior or _flat(item)) for item in found]
    if scale:
        found = [
            item._replace(scale=scale) if item.is_estimated and (scale == "lin" or item.lower > 0) else item
            for item in found
        ]
    return tuple(sorted(found, key=lambda item: not item.is_estimated))


def _flat(item: TableParameter) -> Prior | None:
    is_proper = item.is_estimated and 0 < item.upper - item.lower < math.inf
    return Prior("uniform", (item.lower, item.upper)) if is_proper else None


def _parameter(row: Row, version: int) -> TableParameter:
    name = row.id("parameterId")
    scale = cast(Scale, row.word("parameterScale", SCALES) if version == 1 else "lin")
    if row.word("estimate", ("true", "false", "1", "0")) in ("false", "0"):
        return TableParameter(name, row.number("nominalValue"), False, -math.inf, math.inf, scale, None, None)
    nominal, lower, upper = (
        row.number("nominalValue", math.nan),
        row.number("lowerBound"),
        row.number("upperBound"),
    )
    if lower > upper:
        raise row.fault(f"lowerBound, {lower:g}, is above upperBound, {upper:g}. Swap them.")
    if scale != "lin" and (lower < 0 or nominal < 0):
        raise row.fault(
            f"{name!r} is estimated on the {scale} scale, so it cannot be {min(lower, nominal):g}. "
            "Give the bounds and the nominal value on the linear scale."
        )
    item = TableParameter(name, nominal, True, lower, upper, scale, None, None)
    if version == 2:
        prior = _prior(row, item, "priorDistribution", "priorParameters", _PRIORS_2)
        return item._replace(prior=prior, start_prior=prior)
    return item._replace(
        prior=_prior(row, item, "objectivePriorType", "objectivePriorParameters", _PRIORS_1),
        start_prior=_prior(row, item, "initializationPriorType", "initializationPriorParameters", _PRIORS_1),
    )


def _prior(
    row: Row, item: TableParameter, kind: str, numbers: str, known: Mapping[str, tuple[str, Scale | None]]
) -> Prior | None:
    if not row.has(kind) and not row.has(numbers):
        return None
    name = row.word(kind, known, "parameterScaleUniform" if known is _PRIORS_1 else None)
    family, of = known[name]
    if name == "parameterScaleUniform" and not row.has(numbers):
        return None
    wanted = FAMILIES[family].arguments
    arguments = [value for value in row.items(numbers) if isinstance(value, float) and math.isfinite(value)]
    if not len(arguments) == len(wanted) == len(row.items(numbers)):
        raise row.fault(
            f"a {name} prior needs finite numbers in {numbers}, in this form: {';'.join(wanted)}."
        )
    for meaning, value in zip(wanted, arguments, strict=True):
        if value <= 0 and (name == "log-uniform" or (meaning != "location" and family != "uniform")):
            raise row.fault(
                f"the {meaning} of a {name} prior must be positive, but is {value:g} in {numbers}."
            )
    if name == "log-uniform":  # its bounds are those of the parameter itself
        arguments = [on_scale(value, "log") for value in arguments]
    prior = Prior(family, tuple(arguments), of or item.scale, is_on_scale=of is None)
    if item.lower == item.upper:
        return None
    if not Truncated(prior, item).mass > 0:
        raise row.fault(
            f"the {name} prior has no probability between the bounds. Change {numbers} or the bounds."
        )
    return prior
