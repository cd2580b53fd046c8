"""Resolves the names that users give for outputs, and for the quantities that can be set.

A display name, such as BioNetGen's A(b!1).B(a!1), counts only where the text has no other meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from kinsens._base.labels import Labels, Names, abridged, expanded, is_pattern, matching, only
from kinsens._base.terms import term
from kinsens._compiler.features import as_feature
from kinsens._compiler.layout import Layout
from kinsens._errors import ArgumentError, suggestion, warn
from kinsens._model.activities import is_activity


def _by_id(layout: Layout, name: str) -> str:
    """S3 for the display name of that species, and S3(0) for it with (0). Any other name stays."""
    key = name.removesuffix("(0)")
    if name in layout.ids or key in layout.ids:
        return name
    species = only(key, layout.displayed_as.get(key, ()))
    return name if species is None else species + name[len(key) :]


def settable_names(layout: Layout) -> Iterator[str]:
    return map(layout.settable_name, own(layout.slots))


def own(names: Iterable[str]) -> list[str]:
    """Without the activities, so that a pattern means the same whether or not a network has them."""
    return [name for name in names if not is_activity(name)]


def output_names(layout: Layout, outputs: Names, is_formula: Callable[[str], bool]) -> Labels:
    """The ids and formulas that `outputs` stands for. What is a valid formula is no pattern."""
    known = layout.ids if layout.lacks_activities else dict.fromkeys(own(layout.ids))
    aliases = layout.description.output_aliases

    def is_glob(text: str) -> bool:
        if not is_pattern(text) or is_formula(text) or as_feature(layout, text):
            return False
        if text in layout.displayed_as:
            return bool(matching(text, known))
        return text.endswith(("*", "*)")) or bool(matching(text, known, layout.display_names))

    def resolved(text: str) -> Labels:
        if text in known:
            return (aliases.get(text, text),)
        if feature := as_feature(layout, text):
            signals = output_names(layout, feature.signal, is_formula)
            return tuple(feature._replace(signal=signal).name for signal in signals)
        return (
            _by_id(layout, text)
            if text in layout.displayed_as and not is_formula(text)
            else aliases.get(text, text),
        )

    texts = expanded(outputs, "outputs", lambda: known, is_glob, layout.display_names)
    return tuple(dict.fromkeys(name for text in texts for name in resolved(text)))


def headings(layout: Layout) -> set[str]:
    """The headings under which a table means a quantity of the model."""
    initial = (f"{name}(0)" for name in (*layout.slots, *layout.displayed_as))
    return {*layout.slots, *initial, *layout.activities}


def _activity(layout: Layout, name: str) -> str:
    if name in layout.activities:
        return name
    inner = name.partition("(")[2].removesuffix(")").strip()
    if f"activity(rule({inner}))" in layout.activities:
        raise ArgumentError(f"{inner!r} is a rule. For all its reactions write 'activity(rule({inner}))'.")
    if is_pattern(inner):
        raise ArgumentError(
            f"{name!r} is a pattern, but a value is for one name. Name each reaction by itself."
        )
    known = [key[len("activity(") : -1] for key in layout.activities]
    named = [item.id for item in layout.description.reactions if item.name == inner]
    hint = f" Give its id, {named[0]!r}." if named else suggestion(inner, known)
    raise ArgumentError(
        f"{name!r} is not the activity of a reaction.{hint or f' The reactions are {abridged(known)}.'}"
    )


def with_activities_expanded(layout: Layout, names: Names, what: str) -> Labels:
    """Replaces the patterns inside activity(). Only one that starts with "rule(" matches rules."""

    def matches(name: str) -> Labels:
        if not is_activity(name) or not is_pattern(name) or name in layout.activities:
            return (name,)
        of_rules = name.startswith("activity(rule(")
        known = [key for key in layout.activities if key.startswith("activity(rule(") == of_rules]
        return expanded(name, what, lambda: known)

    given = expanded(names, what, tuple, lambda _: False)  # refuses a name that comes twice
    return tuple(dict.fromkeys(match for name in given for match in matches(name)))


def shared_rules(chosen: Collection[str], rules: Iterable[str]) -> list[str]:
    """Those such as rule(a,b) that are not chosen, although rule(a) or rule(b) is."""
    return [
        label
        for label in rules
        if label not in chosen and any(f"rule({name})" in chosen for name in label[5:-1].split(","))
    ]


def warn_of_shared_activities(layout: Layout, names: Iterable[str]) -> None:
    if chosen := {name[len("activity(") : -1] for name in names if name.startswith("activity(rule(")}:
        rules = (f"rule({name})" for name in layout.description.reaction_rules)
        if left_out := [f"activity({label})" for label in shared_rules(chosen, rules)]:
            warn(
                "A rule's activity leaves out the reactions that it shares with another rule, since the file does "
                f"not give their shares. Those have {abridged(left_out)}."
            )


def quantity(layout: Layout, name: object) -> str:
    """The id that a name such as "k1", "J1.k", "S1(0)" or "activity(J1)" sets."""
    if not isinstance(name, str):
        raise ArgumentError(f"A name must be text, not {name!r}.")
    if is_activity(name):
        return _activity(layout, name)
    name = _by_id(layout, name)
    key = name if name in layout.declared else name.removesuffix("(0)")
    if key in layout.assigned:
        kind = "algebraic" if key in layout.description.algebraic_rules else "assignment"
        raise ArgumentError(f"An {kind} rule sets {key!r} at all times. Name what that rule reads instead.")
    if key == name and name in layout.species:
        raise ArgumentError(f"{name!r} is a species. For its initial value write '{name}(0)'.")
    if key in layout.rates:
        raise ArgumentError(
            f"{key!r} is a reaction. For a factor on its rate write 'activity({key})', name one of its parameters, "
            f"or use {term('kinsens.control')}."
        )
    if key not in layout.slots:
        hint = suggestion(
            name,
            layout.activities if name.lower().startswith("activ") and "(" in name else settable_names(layout),
        )
        raise ArgumentError(f"{name!r} is no parameter, compartment or initial value of the model.{hint}")
    return key


def wrt_names(layout: Layout, wrt: Names, also: Labels = ()) -> Labels:
    """The names that `wrt` stands for, among those that can be set and those `also` known."""

    def is_glob(name: str) -> bool:
        is_known = is_activity(name) or name in also or name.removesuffix("(0)") in layout.slots
        return is_pattern(name) and not is_known

    given = with_activities_expanded(layout, wrt, "wrt")
    found = expanded(given, "wrt", lambda: [*settable_names(layout), *also], is_glob, layout.display_names)
    warn_of_shared_activities(layout, found)
    return tuple(dict.fromkeys(name if name in also else _by_id(layout, name) for name in found))


def changeable(layout: Layout, name: object) -> str:
    """The id of a species, a parameter or a compartment, which a dose or an input changes during a run."""
    if not isinstance(name, str):
        raise ArgumentError(f"A name must be text, not {name!r}.")
    if (key := _by_id(layout, name)) in layout.declared:
        return str(key)
    if is_activity(name):
        raise ArgumentError(
            f"{name!r} is constant during a run. Name a parameter or a species of the rate instead."
        )
    hint = suggestion(name, [*layout.declared, *layout.displayed_as])
    raise ArgumentError(f"{name!r} is no species, parameter or compartment of the model.{hint}")


def slot(layout: Layout, name: str) -> int:
    """Where a name's value is among the inputs."""
    if (key := quantity(layout, name)) not in layout.slots:
        raise ArgumentError(
            f"This analysis cannot vary {name!r}. Set it with {term('net.with_values(...)')}."
        )
    return layout.slots[key]
