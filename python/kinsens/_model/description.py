"""The one description of a network that every format is read into. Its meaning is that of SBML level 3."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeAlias, get_args, get_type_hints

# A formula is a float, the id of a quantity or reaction, or a tuple (operator, *arguments).
# Operators have their MathML names and take formulas; true is 1.0 and false 0.0.
#   any number of arguments   plus times min max and or xor eq lt leq gt geq
#   one or two                minus
#   two                       divide power rem quotient neq implies, root (degree, x), log (base, x)
#   one                       not abs floor ceiling factorial exp ln, sin cos tan sec csc cot,
#                             and their forms such as sinh, arcsin and arcsinh
#   ("piecewise", value, condition, value, condition, ..., [otherwise])
#   ("time",)
#   ("rateOf", id)  ("amount", id)  ("concentration", id)
#   ("call", id of a Function, *arguments)
#   ("spline", id of a Spline, argument)
#   ("perturbation", k, y): e_k y, where e_k is a parameter of value 0 that has no id. Initial assignments do not
#                           see it, and y sees no perturbation, so y may read the rate that it is added to.
#   ("elasticity", reaction, species): the derivative of a rate by an amount; only within such a y
Formula: TypeAlias = float | str | tuple[Any, ...]

TIME: Formula = ("time",)

# The deepest formula that a reader lets through, so that whatever walks one may recurse.
MAX_FORMULA_DEPTH = 200


class Compartment(NamedTuple):
    id: str
    size: float | None = 1.0  # None: a rule or an initial assignment has to give it
    name: str = ""
    unit: str = ""


class Species(NamedTuple):
    id: str
    initial: float | None = 0.0
    compartment: str | None = None  # None: amount and concentration are the same number
    initial_is_amount: bool = False
    only_substance: bool = False  # in formulas the id means the amount, not the concentration
    boundary: bool = False  # reactions leave it alone; true of constant species too
    conversion_factor: str | None = None  # its own, or else the model's
    name: str = ""
    unit: str = ""


class Parameter(NamedTuple):
    id: str  # a local parameter is "REACTION.LOCAL", also in its rate formula
    value: float | None
    name: str = ""
    unit: str = ""
    listed: bool = True  # false for a named stoichiometry, which is not among `Network.parameters`


class Reaction(NamedTuple):
    id: str
    # (species, coefficient), negative for a reactant. A species may come more than once.
    stoichiometry: tuple[tuple[str, Formula], ...]
    rate: Formula  # extent per time
    name: str = ""
    reversible: bool = False
    fast: bool = (
        False  # it is at equilibrium: its rate law is zero, and its id means the flux that keeps it so
    )


class Function(NamedTuple):
    arguments: tuple[str, ...]
    body: Formula


class Spline(NamedTuple):
    """A piecewise polynomial: sum_k pieces[i][k] (x - knots[i])^k from knots[i] on, and zero before knots[0]."""

    knots: tuple[float, ...]
    pieces: tuple[tuple[float, ...], ...]  # one for each knot, all of one length


class Event(NamedTuple):
    id: str
    trigger: Formula
    assignments: tuple[tuple[str, Formula], ...]
    delay: Formula | None = None
    priority: Formula | None = None
    initial_value: bool = True  # the trigger's value just before t = 0
    persistent: bool = True
    values_from_trigger_time: bool = True


class Constraint(NamedTuple):
    """The model is undefined from the first time at which the condition is false."""

    condition: Formula
    message: str = ""


@dataclass(frozen=True, eq=False)
class Description:
    """Unknown ids, duplicates and cycles are found when it is lowered to the core.

    Pickles hold the names of its fields and of those of its records. So a new one goes last and has a default.
    """

    name: str = ""
    compartments: tuple[Compartment, ...] = ()
    species: tuple[Species, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    reactions: tuple[Reaction, ...] = ()
    functions: Mapping[str, Function] = field(default_factory=dict)
    splines: Mapping[str, Spline] = field(default_factory=dict)
    initial_assignments: Mapping[str, Formula] = field(default_factory=dict)
    assignment_rules: Mapping[str, Formula] = field(default_factory=dict)
    rate_rules: Mapping[str, Formula] = field(default_factory=dict)
    events: tuple[Event, ...] = ()
    time_unit: str = ""
    perturbations: int = field(default=0, repr=False)  # how many; only control analysis adds any
    frozen_time: float | None = field(default=None, repr=False)  # what `time` means after the initial values
    # They change no number, so they stay out of the model's hash, which in format 1 is that of the repr.
    constraints: tuple[Constraint, ...] = field(default=(), repr=False)
    # The first factors that BioNetGen's rates have for their volumes. Older stores were made without them.
    unit_conversions: tuple[Formula, ...] = field(default=(), repr=False)
    # The reactions of each of BioNetGen's rules. The key is "a,b" for those that two rules share, and "" for none.
    reaction_rules: Mapping[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    # Ids that mean another id when they name an output: BioNetGen's groups may have the names of parameters.
    output_aliases: Mapping[str, str] = field(default_factory=dict, repr=False)
    # The ids that the file leaves unset, and whose values are defaults. The hash has them as unset.
    defaulted: tuple[str, ...] = field(default=(), repr=False)
    # Every run starts from the steady state, as in an experiment with an equilibration.
    starts_at_rest: bool = field(default=False, repr=False)
    # For each variable a formula that is zero, and so determines it. The variable's own value is a first guess.
    algebraic_rules: Mapping[str, Formula] = field(default_factory=dict, repr=False)

    def entries(self) -> tuple[Compartment | Species | Parameter | Reaction, ...]:
        """All that formulas can name."""
        return self.compartments + self.species + self.parameters + self.reactions

    def to_plain(self) -> dict[str, Any]:
        """The fields, with a dict for each record."""
        data = {item.name: getattr(self, item.name) for item in fields(self)}
        return _with_records(data, lambda _, record: record._asdict())

    @staticmethod
    def from_plain(data: Mapping[str, Any]) -> Description:
        return Description(**_with_records(data, lambda kind, record: kind(**record)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Description(**state)))


def _with_records(data: Mapping[str, Any], convert: Callable[[Any, Any], Any]) -> dict[str, Any]:
    """A description's fields, with `convert(class, record)` for each record in a tuple or a mapping."""
    converted = dict(data)
    for name, hint in get_type_hints(Description).items():
        for kind in get_args(hint):
            if name in data and hasattr(kind, "_fields"):
                converted[name] = (
                    {key: convert(kind, record) for key, record in data[name].items()}
                    if isinstance(data[name], Mapping)
                    else tuple(convert(kind, record) for record in data[name])
                )
    return converted


def new_id(wanted: str, taken: set[str]) -> str:
    """An id like the one wanted that was not taken, and now is."""
    while wanted in taken:
        wanted += "_"
    taken.add(wanted)
    return wanted


def ids_in(formula: Formula) -> Iterator[str]:
    """The ids whose values a formula reads directly."""
    waiting = [formula]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, tuple) and item[0] not in ("rateOf", "perturbation"):
            waiting.extend(item[2:] if item[0] in ("call", "spline") else item[1:])
