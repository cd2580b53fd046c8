"""A model's names and units as text for a plot."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from kinsens._model.activities import is_activity
from kinsens._model.origin import Origin

_LONGEST_NAME = 44
_LONGEST_BEFORE_A_UNIT = 32


def plain(text: str) -> str:
    """Text that Matplotlib draws as it is, on one line."""
    text = " ".join(text.split()).replace("$", r"\$")
    # A legend skips any label that starts with an underscore.
    return f" {text}" if text.startswith("_") else text


def names(origin: Origin, ids: Sequence[str]) -> list[str]:
    """The display names of `ids`, safe to draw."""
    return [plain(text) for text in distinct_names(origin, ids)]


def distinct_names(origin: Origin, ids: Sequence[str]) -> list[str]:
    """The display names of `ids`. One that is cut short, or shared, is given with its id, and so is an equation."""
    parts = list(map(wrapped, ids))
    displayed = [f"{before}{origin.display_names.get(key) or key}{after}" for before, key, after in parts]
    uses = Counter(displayed)

    def label(name: str, key: str, text: str) -> str:
        if text == name:
            return f"{name}: {equation}" if (equation := origin.equations.get(key)) else name
        needs_id = uses[text] > 1 or (text != _shorten(text) and not text.startswith(f"{name} "))
        return f"{name}: {origin.display_names[key]}" if needs_id else text

    return [
        _shorten(label(name, key, text))
        for name, (_, key, _), text in zip(ids, parts, displayed, strict=True)
    ]


def wrapped(name: str) -> tuple[str, str, str]:
    """The id in a name such as S1(0) or activity(J1), between the text before and after it."""
    if is_activity(name):
        before, _, rest = name.partition("(")
        return f"{before}(", rest[:-1], ")"
    return ("", name[:-3], "(0)") if name.endswith("(0)") else ("", name, "")


def are_fluxes(origin: Origin, ids: Sequence[str]) -> bool:
    return all(key in origin.equations for key in ids)


def subjects(origin: Origin, ids: Sequence[str]) -> list[str]:
    """What some outputs are. A reaction's name alone would read as the control that it has."""
    named = zip(ids, distinct_names(origin, ids), strict=True)
    return [f"flux through {name}" if key in origin.equations else name for key, name in named]


def subject(origin: Origin, key: str) -> str:
    return subjects(origin, [key])[0]


def output_names(origin: Origin, ids: Sequence[str]) -> list[str]:
    """Safe to draw. If all are fluxes, the title of their axis has to say so."""
    return names(origin, ids) if are_fluxes(origin, ids) else list(map(plain, subjects(origin, ids)))


def cause(kind: str, ids: Sequence[str]) -> str:
    """A title for the columns of this kind of coefficient, such as "control by reaction"."""
    if kind == "response":
        kinds = {
            "activity" if is_activity(name) else "initial value" if name.endswith("(0)") else "parameter"
            for name in ids
        }
        return f"response to {' or '.join(sorted(kinds, reverse=True))}"
    if kind == "elasticity":
        return "elasticity to species or parameter"
    if kind == "control operator":
        return "control by push"
    kinds = {"rule" if name.startswith("rule(") else "reaction" for name in ids}
    return f"control by {' or '.join(sorted(kinds))}"


def effect(kind: str, origin: Origin, ids: Sequence[str]) -> str:
    """A title for the outputs of this kind of coefficient, such as "control of flux"."""
    if kind == "elasticity":
        return "elasticity of rate"
    return f"{kind.split()[-1]} of {'flux' if are_fluxes(origin, ids) else 'output'}"


def display_name(origin: Origin, key: str) -> str:
    """The display name of one id, safe to draw."""
    return names(origin, [key])[0]


def with_unit(label: str, unit: str | None) -> str:
    """An axis label such as "time (s)"."""
    return f"{label} ({plain(_shorten(unit))})" if unit else label


def with_units(origin: Origin, ids: Sequence[str]) -> tuple[list[str], str | None]:
    """The display names of `ids` and the unit that they share. If they share none, each name has its own."""
    labels, units = output_names(origin, ids), [origin.units.get(key) for key in ids]
    return (labels, units[0]) if len(set(units)) == 1 else (list(map(with_unit, labels, units)), None)


def value_label(origin: Origin, key: str) -> str:
    """An axis label such as "ATP (mM)". After a long name the unit goes on the next line."""
    label, unit = plain(subject(origin, key)), with_unit("", origin.units.get(key)).strip()
    return (label + ("\n" if len(label) > _LONGEST_BEFORE_A_UNIT else " ") + unit).rstrip()


def about(quantity: str, origin: Origin, key: str, *more: str) -> str:
    """An axis label such as "response of ATP at t = 5", on as many lines as fit the height of a chart."""
    lines = [quantity]
    for part in filter(None, [plain(subject(origin, key)), *more]):
        if len(lines[-1]) + len(part) < _LONGEST_NAME:
            lines[-1] += f" {part}"
        else:
            lines.append(part)
    return "\n".join(lines)


def coefficient_kind(kind: str, is_scaled: bool) -> str:
    return f"{'scaled' if is_scaled else 'unscaled'} {kind}"


def time_label(origin: Origin, label: str = "time") -> str:
    return with_unit(label, origin.time_unit)


def at_time(origin: Origin, time: float) -> str:
    """Such as "at t = 5 min"."""
    if time == math.inf:
        return "at the steady state"
    return f"at t = {time:.4g} {plain(origin.time_unit)}".strip()


def over_time(origin: Origin, first: float, last: float) -> str:
    """Such as "from t = 0 to 5 min"."""
    return f"from t = {first:.4g} to {last:.4g} {plain(origin.time_unit)}".strip()


def _shorten(text: str) -> str:
    # Generated names often differ only at their ends.
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 13]}…{text[-12:]}"
