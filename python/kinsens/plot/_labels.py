"""A model's names and units as text for a plot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .._result import Origin

_LONGEST_NAME = 32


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


def name(origin: Origin, key: str) -> str:
    """The display name of one id, safe to draw."""
    return names(origin, [key])[0]


def with_unit(label: str, unit: str | None) -> str:
    """An axis label such as "time (s)"."""
    return f"{label} ({plain(_shorten(unit))})" if unit else label


def time_label(origin: Origin) -> str:
    return with_unit("time", origin.time_unit)


def _shorten(text: str) -> str:
    # Generated names often differ only at their ends.
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 9]}…{text[-8:]}"
