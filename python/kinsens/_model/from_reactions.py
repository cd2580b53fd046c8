"""Networks written in Python as equations and formulas."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

from kinsens._base.arguments import number
from kinsens._base.labels import quoted
from kinsens._errors import ArgumentError, KinsensError, suggestion
from kinsens._model.description import (
    Compartment,
    Description,
    Event,
    Formula,
    Function,
    Parameter,
    Reaction,
    Species,
)
from kinsens._model.from_stoichiometry import checked_id
from kinsens._model.parser import NAME, parse_formula

_ARROW = re.compile(r"(<->|<=>|->|=>)")
# An exponent has to be set off by a space: "2E1" is two of the species E1.
_TERM = re.compile(
    rf"(?:([0-9]+(?:\.[0-9]*)?(?:[eE]-?[0-9]+(?=[\s*]))?|\.[0-9]+)\s*\*?\s*|({NAME})(?:\s*\*\s*|\s+))?({NAME})"
)
_SIGNATURE = re.compile(rf"\s*({NAME})\s*\(([^()]*)\)\s*")
_EVENT_FLAGS = ("initial_value", "persistent", "values_from_trigger_time")
_EVENT_KEYS = ("when", "set", "delay", "priority", *_EVENT_FLAGS)


def describe_reactions(
    reactions: Mapping[str, tuple[str, str | float]],
    *,
    species: Mapping[str, float | str],
    parameters: Mapping[str, float | str] | None = None,
    boundary: Iterable[str] = (),
    compartments: Mapping[str, tuple[float | str, Iterable[str]]] | None = None,
    rules: Mapping[str, str | float] | None = None,
    rate_rules: Mapping[str, str | float] | None = None,
    algebraic_rules: Mapping[str, str] | None = None,
    fast: Iterable[str] = (),
    functions: Mapping[str, str | float] | None = None,
    events: Mapping[str, Mapping[str, Any]] | None = None,
    name: str = "",
    time_unit: str = "",
) -> Description:
    """A network from equations and rate formulas.

    A rate is an amount per time, and a species is a concentration. So in a compartment, multiply a rate law that is
    written in concentrations by the size. Formulas have the infix syntax of SBML level 3.

    Parameters
    ----------
    reactions : mapping
        For each id `(equation, rate)`, as in `{"J1": ("2 A + B -> C", "k1 * A^2 * B")}`. A side may be empty.
        `<->` marks a reversible reaction, whose one formula is the net rate.
    species : mapping
        For each id the initial value, or a formula for it.
    parameters : mapping, optional
        For each id the value, or a formula for its initial value.
    boundary : list of str, optional
        The species that reactions leave unchanged.
    compartments : mapping, optional
        For each id `(size, [species])`. For a species in none, amount and concentration are the same number.
    rules : mapping, optional
        For each id a formula that holds at all times. A new id needs no other declaration.
    rate_rules : mapping, optional
        For a declared species, parameter or compartment, the formula of its time derivative.
    algebraic_rules : mapping, optional
        For each id a formula that is zero at all times, and so determines it. Its declared value, by default 1, is
        where the search for the solution starts.
    fast : list of str, optional
        The reactions that are always at equilibrium, so that their rate formulas are zero.
    functions : mapping, optional
        For each signature such as `"f(x, y)"` its formula.
    events : mapping, optional
        For each id `{"when": condition, "set": {id: formula}}`. Further keys have their meanings in SBML: "delay"
        and "priority", by default none; "initial_value", by default False; "persistent" and
        "values_from_trigger_time", by default True.
    name, time_unit : str, optional
        Labels for tables and plots.

    Returns
    -------
    Network
        With the species and reactions in the order given.

    Raises
    ------
    ArgumentError
        If an argument has the wrong form.
    ModelError
        If a formula is at fault, or the model contradicts itself.

    Examples
    --------
    >>> net = ks.Network.from_reactions(
    ...     {"decay": ("A -> 2 B", "k * A")}, species={"A": 1.0, "B": 0.0}, parameters={"k": 0.5}
    ... )
    >>> assert np.allclose(ks.simulate(net, [2])["B"], 2 * (1 - np.exp(-1)))
    """
    if not isinstance(name, str) or not isinstance(time_unit, str):
        raise ArgumentError("`name` and `time_unit` must be strings.")
    reactions, species = _by_id(reactions, "reactions"), _by_id(species, "species")
    parameters, compartments = _by_id(parameters, "parameters"), _by_id(compartments, "compartments")
    rules, rate_rules = _by_id(rules, "rules"), _by_id(rate_rules, "rate_rules")
    declared = {*species, *parameters, *compartments}
    _require_among(
        rate_rules, declared, "`rate_rules` names", "a species, parameter or compartment with a value"
    )
    algebraic_rules, fast = _by_id(algebraic_rules, "algebraic_rules"), _ids(fast, "`fast`", "reaction")
    _require_among(fast, reactions, "`fast` names", "in `reactions`")
    assembler = _Assembler(
        {*declared, *rules, *algebraic_rules, *reactions}, species, _mapping(functions, "functions")
    )
    held = set(fast)
    sizes, homes = assembler.compartments(compartments)
    return Description(
        name=name,
        compartments=sizes,
        species=assembler.species(homes, _ids(boundary, "`boundary`")),
        parameters=(
            *(Parameter(key, assembler.initial_value(key, value)) for key, value in parameters.items()),
            *(Parameter(key, None) for key in rules | algebraic_rules if key not in declared),
        ),
        reactions=tuple(assembler.reaction(key, entry, key in held) for key, entry in reactions.items()),
        functions=assembler.functions(),
        initial_assignments=assembler.initial_assignments,
        assignment_rules={
            key: assembler.formula(text, f"the rule for {key!r}") for key, text in rules.items()
        },
        rate_rules={
            key: assembler.formula(text, f"the rate rule for {key!r}") for key, text in rate_rules.items()
        },
        algebraic_rules={
            key: assembler.formula(text, f"the algebraic rule for {key!r}")
            for key, text in algebraic_rules.items()
        },
        events=tuple(assembler.event(key, entry) for key, entry in _by_id(events, "events").items()),
        time_unit=time_unit,
    )


def _mapping(value: Any, argument: str) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise ArgumentError(f"`{argument}` must be a dict, not a {type(value).__name__}.")
    return value or {}


def _by_id(value: Any, argument: str) -> dict[str, Any]:
    return {checked_id(key, argument): entry for key, entry in _mapping(value, argument).items()}


def _ids(value: Any, place: str, kind: str = "species") -> list[str]:
    ids = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else None
    if ids is None or not all(isinstance(entry, str) for entry in ids):
        raise ArgumentError(f"{place} must be a list of {kind} ids, such as ['A', 'B'].")
    return ids


def _pair(value: Any, place: str, form: str) -> tuple[Any, Any]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ArgumentError(f"{place} must be a pair {form}.")
    return value[0], value[1]


def _require_among(names: Iterable[Any], allowed: Any, subject: str, kind: str) -> None:
    for name in names:
        if name not in allowed:
            raise ArgumentError(f"{subject} {name!r}, which is not {kind}.{suggestion(str(name), allowed)}")


class _Assembler:
    def __init__(self, known: set[str], species: Mapping[str, Any], functions: Mapping[Any, Any]) -> None:
        self._known = known
        self._species = species
        self._functions: dict[str, tuple[tuple[str, ...], Any]] = {}
        self.initial_assignments: dict[str, Formula] = {}
        for signature, body in functions.items():
            name, arguments = _signature(signature)
            if name in self._functions:
                raise ArgumentError(f"The function {name!r} is defined twice.")
            self._functions[name] = arguments, body

    def formula(self, value: Any, place: str, known: Container[str] | None = None) -> Formula:
        if isinstance(value, str):
            try:
                return parse_formula(
                    value, self._known if known is None else known, functions=self._functions
                )
            except KinsensError as error:
                raise type(error)(f"In {place}: {error}") from None
        return number(
            place[0].upper() + place[1:], value, "a finite number or a formula string", math.isfinite
        )

    def initial_value(self, name: str, value: Any) -> float | None:
        formula = self.formula(value, f"the value of {name!r}")
        if isinstance(formula, float):
            return formula
        self.initial_assignments[name] = formula
        return None

    def functions(self) -> dict[str, Function]:
        return {
            name: Function(arguments, self.formula(body, f"function {name!r}", {*arguments, *self._known}))
            for name, (arguments, body) in self._functions.items()
        }

    def compartments(self, entries: Mapping[str, Any]) -> tuple[tuple[Compartment, ...], dict[str, str]]:
        compartments = []
        homes: dict[str, str] = {}
        for name, entry in entries.items():
            size, members = _pair(entry, f"Compartment {name!r}", "(size, [species])")
            members = _ids(members, f"The content of {name!r}")
            _require_among(members, self._species, f"Compartment {name!r} holds", "in `species`")
            for member in members:
                if homes.setdefault(member, name) != name:
                    raise ArgumentError(f"Species {member!r} is in both {homes[member]!r} and {name!r}.")
            size = self.initial_value(name, size)
            if size is not None and size <= 0:
                raise ArgumentError(f"The size of {name!r} must be positive, not {size:g}.")
            compartments.append(Compartment(name, size))
        return tuple(compartments), homes

    def species(self, homes: Mapping[str, str], boundary: list[str]) -> tuple[Species, ...]:
        _require_among(boundary, self._species, "`boundary` names", "in `species`")
        fixed = set(boundary)
        return tuple(
            Species(name, self.initial_value(name, value), homes.get(name), boundary=name in fixed)
            for name, value in self._species.items()
        )

    def reaction(self, name: str, entry: Any, fast: bool) -> Reaction:
        equation, rate = _pair(entry, f"Reaction {name!r}", '(equation, rate), such as ("A -> B", "k * A")')
        parts = _ARROW.split(equation) if isinstance(equation, str) else []
        if len(parts) != 3:
            raise ArgumentError(
                f"The equation of {name!r}, {quoted(str(equation))}, must have one arrow, -> or <->."
            )
        left, arrow, right = parts
        stoichiometry = (*self._side(left, -1.0, name), *self._side(right, 1.0, name))
        return Reaction(
            name,
            stoichiometry,
            self.formula(rate, f"the rate of {name!r}"),
            reversible=arrow[0] == "<",
            fast=fast,
        )

    def _side(self, text: str, sign: float, reaction: str) -> list[tuple[str, Formula]]:
        side: list[tuple[str, Formula]] = []
        for term in text.split("+") if text.strip() not in ("", "0", "∅") else ():
            match = _TERM.fullmatch(" ".join(term.split()))
            if match is None or not math.isfinite(float(match[1] or 1)):
                raise ArgumentError(
                    f"In the equation of {reaction!r}, {quoted(term.strip())} is not a term such as 'A' or '2 A'."
                )
            factor, symbol, species = match.groups()
            _require_among([species], self._species, f"The equation of {reaction!r} names", "in `species`")
            if symbol in self._species:
                raise ArgumentError(
                    f"In the equation of {reaction!r}, a + is missing in {quoted(term.strip())}."
                )
            if symbol:
                side.append((species, symbol if sign > 0 else ("minus", symbol)))
            else:
                side.append((species, sign * float(factor or 1)))
        return side

    def event(self, name: str, entry: Any) -> Event:
        entry = _mapping(entry, f"events[{name!r}]")
        _require_among(entry, _EVENT_KEYS, f"Event {name!r} has the key", f"one of {', '.join(_EVENT_KEYS)}")
        if "when" not in entry or "set" not in entry:
            raise ArgumentError(f"Event {name!r} needs a condition, 'when', and its assignments, 'set'.")
        targets = _by_id(entry["set"], f"events[{name!r}]['set']")
        _require_among(targets, self._known, f"Event {name!r} sets", "in the model")
        for flag in _EVENT_FLAGS:
            if entry.get(flag, True) not in (True, False):
                raise ArgumentError(f"{flag!r} of event {name!r} must be True or False.")
        delay, priority = (
            None if entry.get(key) is None else self.formula(entry[key], f"the {key} of {name!r}")
            for key in ("delay", "priority")
        )
        return Event(
            name,
            self.formula(entry["when"], f"the condition of {name!r}"),
            tuple(
                (key, self.formula(text, f"what {name!r} sets {key!r} to")) for key, text in targets.items()
            ),
            delay,
            priority,
            # False, so that a condition which holds from the start, such as time >= 0, fires.
            initial_value=bool(entry.get("initial_value", False)),
            persistent=bool(entry.get("persistent", True)),
            values_from_trigger_time=bool(entry.get("values_from_trigger_time", True)),
        )


def _signature(text: Any) -> tuple[str, tuple[str, ...]]:
    match = _SIGNATURE.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise ArgumentError(
            f"A key of `functions` must look like 'f(x, y)', and {quoted(str(text))} does not."
        )
    listed = match[2].split(",") if match[2].strip() else []
    arguments = tuple(checked_id(argument.strip(), "functions") for argument in listed)
    if len(set(arguments)) < len(arguments):
        raise ArgumentError(f"The function {quoted(text)} repeats an argument.")
    return match[1], arguments
