"""A model's names and units as text for a plot."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from kinsens._model.origin import Origin

_LONGEST_NAME = 44
_LONGEST_INLINE_NAME = 16


def plain(text: str) -> str:
    """Text that Matplotlib draws as it is, on one line."""
    text = " ".join(text.split()).replace("$", r"\$")
    # A legend skips any label that starts with an underscore.
    return f" {text}" if text.startswith("_") else text


def names(origin: Origin, ids: Sequence[str]) -> list[str]:
    """The display names of `ids`, safe to draw."""
    return [plain(text) for text in distinct_names(origin, ids)]


def distinct_names(origin: Origin, ids: Sequence[str]) -> list[str]:
    """The display names of `ids`. One that is cut short, or shared, is given with its id."""
    displayed = [origin.display_names.get(key) or key for key in ids]
    uses = Counter(displayed)
    return [
        _shorten(f"{key}: {text}" if text != key and (uses[text] > 1 or text != _shorten(text)) else text)
        for key, text in zip(ids, displayed, strict=True)
    ]


def display_name(origin: Origin, key: str) -> str:
    """The display name of one id, safe to draw."""
    return names(origin, [key])[0]


def with_unit(label: str, unit: str | None) -> str:
    """An axis label such as "time (s)"."""
    return f"{label} ({plain(_shorten(unit))})" if unit else label


def with_units(origin: Origin, ids: Sequence[str]) -> tuple[list[str], str | None]:
    """The display names of `ids` and the unit that they share. If they share none, each name has its own."""
    labels, units = names(origin, ids), [origin.units.get(key) for key in ids]
    return (labels, units[0]) if len(set(units)) == 1 else (list(map(with_unit, labels, units)), None)


def value_label(origin: Origin, key: str) -> str:
    """An axis label such as "ATP (mM)". After a long name the unit goes on the next line."""
    label, unit = display_name(origin, key), with_unit("", origin.units.get(key)).strip()
    return (label + ("\n" if len(label) > 2 * _LONGEST_INLINE_NAME else " ") + unit).rstrip()


def about(quantity: str, origin: Origin, key: str, *more: str) -> str:
    """An axis label such as "response of ATP at t = 5". A long name gets a line of its own."""
    label = display_name(origin, key)
    return ("\n" if len(label) > _LONGEST_INLINE_NAME else " ").join([quantity, label, *more]).strip()


def coefficient_kind(kind: str, is_scaled: bool) -> str:
    return f"{'scaled' if is_scaled else 'unscaled'} {kind}"


def time_label(origin: Origin, label: str = "time") -> str:
    return with_unit(label, origin.time_unit)


def at_time(origin: Origin, time: float) -> str:
    """Such as "at t = 5 min"."""
    if time == math.inf:
        return "at the steady state"
    return f"at t = {time:.4g} {plain(origin.time_unit)}".strip()


def _shorten(text: str) -> str:
    # Generated names often differ only at their ends.
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 13]}…{text[-12:]}"
