"""Resolves the names that users give for outputs, and for the quantities that can be set.

A display name, such as BioNetGen's A(b!1).B(a!1), counts only where the text has no other meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from kinsens._base.labels import Labels, Names, expanded, is_pattern, matching, only
from kinsens._base.terms import term
from kinsens._compiler.layout import Layout
from kinsens._errors import ArgumentError, suggestion


def _by_id(layout: Layout, name: str) -> str:
    """S3 for the display name of that species, and S3(0) for it with (0). Any other name stays."""
    key = name.removesuffix("(0)")
    if name in layout.ids or key in layout.ids:
        return name
    species = only(key, layout.displayed_as.get(key, ()))
    return name if species is None else species + name[len(key) :]


def settable_names(layout: Layout) -> Iterator[str]:
    return map(layout.settable_name, layout.slots)


def output_names(layout: Layout, outputs: Names, is_formula: Callable[[str], bool]) -> Labels:
    """The ids and formulas that `outputs` stands for. What is a valid formula is no pattern."""
    known, aliases = layout.ids, layout.description.output_aliases

    def is_glob(text: str) -> bool:
        if not is_pattern(text) or is_formula(text):
            return False
        if text in layout.displayed_as:
            return bool(matching(text, known))
        return text.endswith(("*", "*)")) or bool(matching(text, known, layout.display_names))

    def resolved(text: str) -> str:
        if text in layout.displayed_as and text not in known and not is_formula(text):
            return _by_id(layout, text)
        return aliases.get(text, text)

    return tuple(
        dict.fromkeys(
            map(resolved, expanded(outputs, "outputs", lambda: known, is_glob, layout.display_names))
        )
    )


def headings(layout: Layout) -> set[str]:
    """The headings under which a table means a quantity of the model."""
    return {*layout.slots, *(f"{name}(0)" for name in (*layout.slots, *layout.displayed_as))}


def quantity(layout: Layout, name: object) -> str:
    """The id that a name such as "k1", "J1.k" or "S1(0)" sets."""
    if not isinstance(name, str):
        raise ArgumentError(f"A name must be text, not {name!r}.")
    name = _by_id(layout, name)
    key = name if name in layout.declared else name.removesuffix("(0)")
    if key in layout.assigned:
        raise ArgumentError(
            f"An assignment rule sets {key!r} at all times. Name what that rule reads instead."
        )
    if key == name and name in layout.species:
        raise ArgumentError(f"{name!r} is a species. For its initial value write '{name}(0)'.")
    if key in layout.rates:
        raise ArgumentError(
            f"{key!r} is a reaction. Name one of its parameters, or use {term('kinsens.control')}."
        )
    if key not in layout.slots:
        hint = suggestion(name, settable_names(layout))
        raise ArgumentError(f"{name!r} is no parameter, compartment or initial value of the model.{hint}")
    return key


def wrt_names(layout: Layout, wrt: Names, also: Labels = ()) -> Labels:
    """The names that `wrt` stands for, among those that can be set and those `also` known."""

    def is_glob(name: str) -> bool:
        return is_pattern(name) and name not in also and name.removesuffix("(0)") not in layout.slots

    found = expanded(wrt, "wrt", lambda: [*settable_names(layout), *also], is_glob, layout.display_names)
    return tuple(dict.fromkeys(name if name in also else _by_id(layout, name) for name in found))


def columns(layout: Layout, wrt: Names) -> tuple[Labels, list[int]]:
    """The names that `wrt` stands for, and their slots among the inputs."""
    names = wrt_names(layout, wrt)
    return names, [layout.slots[quantity(layout, name)] for name in names]
