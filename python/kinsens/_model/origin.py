"""How a result knows its model. Stores resume by the hash, so a change needs a new format."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any

from kinsens._model.description import Description, Formula, ids_in
from kinsens._model.printer import equations
from kinsens._pickling import public, restore, versioned

_BRIEF_NAME = 12  # letters, on average


@public
@dataclasses.dataclass(frozen=True)
class Origin:
    """The model that a result came from, which is the result's `origin`.

    Attributes
    ----------
    model_name : str
        The model's name, or an empty string.
    model_hash : str
        A SHA-256 of the model's ids, equations and own values. Labels and `values` do not count.
    values : mapping of str to float
        Those that were given to `Network.with_values`.
    display_names, units : mapping of str to str
        By id, for those that have one.
    time_unit : str
        The unit of time, or an empty string.
    equations : mapping of str to str
        Of the reactions, by id, as plots show them. A rule of BioNetGen has its rate constants here.

    Examples
    --------
    >>> origin = ks.simulate(ks.examples.pathway().with_values({"k1": 2}), [0, 1]).origin
    >>> origin.model_name, origin.values
    ('pathway', {'k1': 2.0})
    """

    model_name: str = ""
    model_hash: str = ""
    values: Mapping[str, float] = dataclasses.field(default_factory=dict)
    display_names: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    units: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    time_unit: str = ""
    # They follow from the model, so an origin that was stored without them is the same.
    equations: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False, compare=False)

    def _plain(self) -> dict[str, Any]:
        fields = {name: item for name, item in vars(self).items() if name != "equations" or item}
        return {name: dict(item) if isinstance(item, Mapping) else item for name, item in fields.items()}

    def __getstate__(self) -> dict[str, Any]:
        return versioned(self._plain())

    __setstate__ = restore


class Equations(Mapping[str, str]):
    """An origin's `equations`. They are written when first read, so that only a plot or a file pays for them."""

    def __init__(self, model: Description) -> None:
        self._model = model

    @functools.cached_property
    def _texts(self) -> dict[str, str]:
        model = self._model
        texts = {key: text.replace("->", "→") for key, text in equations(_with_names(model)).items()}
        return texts | _rate_constants(model)

    def __getitem__(self, key: str) -> str:
        return self._texts[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


def _with_names(model: Description) -> Description:
    """With the species' names in the reactions, if those tell them apart and are brief or briefer than the ids."""
    names = {item.id: item.name or item.id for item in model.species}
    letters = sum(map(len, names.values()))
    if len(set(names.values())) < len(names) or letters > max(_BRIEF_NAME * len(names), sum(map(len, names))):
        return model
    reactions = (
        item._replace(stoichiometry=tuple((names[key], count) for key, count in item.stoichiometry))
        for item in model.reactions
    )
    return dataclasses.replace(model, reactions=tuple(reactions))


def _rate_constants(model: Description) -> dict[str, str]:
    """Of each rule. Most rules have only a number, and their authors know them by these."""
    parameters, rates = (
        {item.id for item in model.parameters},
        {item.id: item.rate for item in model.reactions},
    )
    return {
        f"rule({rule})": ", ".join(sorted({name for key in ids for name in ids_in(rates[key])} & parameters))
        for rule, ids in model.reaction_rules.items()
    }


_SPECIES = ("initial", "compartment", "initial_is_amount", "only_substance", "boundary", "conversion_factor")


def _as_written(model: Description) -> Description:
    if not (unset := set(model.defaulted)):
        return model
    return dataclasses.replace(
        model,
        compartments=tuple(
            item._replace(size=None) if item.id in unset else item for item in model.compartments
        ),
        species=tuple(item._replace(initial=None) if item.id in unset else item for item in model.species),
        parameters=tuple(
            item._replace(value=None) if item.id in unset else item for item in model.parameters
        ),
    )


def fingerprint(model: Description) -> str:
    """Of the ids, equations and values. Display names, units and constraints do not count."""
    model = _as_written(model)
    content = [
        list(map(attrgetter("id", "size"), model.compartments)),
        list(map(attrgetter("id", *_SPECIES), model.species)),
        list(map(attrgetter("id", "value"), model.parameters)),
        list(map(attrgetter("id", "stoichiometry", "rate"), model.reactions)),
        *(model.functions, model.initial_assignments, model.assignment_rules, model.rate_rules, model.events),
    ]
    if model.splines:  # so that other models keep their hashes
        content.append(model.splines)
    if model.starts_at_rest:
        content.append(["starts at rest"])
    if (fast := [item.id for item in model.reactions if item.fast]) or model.algebraic_rules:
        content.append(["algebraic", fast, list(model.algebraic_rules.items())])
    return hashlib.sha256(json.dumps(content, check_circular=False).encode()).hexdigest()


def format_1_fingerprints(model: Description) -> list[str]:
    """Format 1 hashed the labels too, and had none for a compartment that is in litres by default.

    Its models had no algebraic equations.
    """
    model = _as_written(model)
    litres = {item.id for item in model.compartments if item.unit == "L"}
    unlabelled = dataclasses.replace(
        model,
        compartments=tuple(
            item._replace(unit="") if item.id in litres else item for item in model.compartments
        ),
        species=tuple(
            item._replace(unit="") if item.compartment in litres and not item.only_substance else item
            for item in model.species
        ),
    )
    if model.algebraic_rules:
        return []
    texts = (repr(each).replace(", fast=False)", ")") for each in (model, unlabelled))
    return [hashlib.sha256(text.encode(errors="replace")).hexdigest() for text in texts]


def fixed_volume_fingerprints(model: Description, varied: Iterable[str]) -> list[str]:
    """The hashes, in both formats, that a BioNetGen network had while its rates did not follow its volumes.

    There are none if a volume reads one of the names that are `varied` (set, swept or differentiated by), since
    the numbers stored under those hashes are then wrong.
    """
    read: set[str] = set()
    waiting = list(model.unit_conversions)
    while waiting:
        new = set(ids_in(waiting.pop())) - read
        read |= new
        waiting += [model.initial_assignments.get(name, 0.0) for name in new]
    if not read or not read.isdisjoint(varied):
        return []

    def fixed(rate: Formula) -> Formula:
        if not isinstance(rate, tuple) or len(rate) < 3 or rate[1] not in model.unit_conversions:
            return rate
        return ("times", *rate[2:]) if len(rate) > 3 else rate[2]

    reactions = tuple(item._replace(rate=fixed(item.rate)) for item in model.reactions)
    earlier = dataclasses.replace(model, reactions=reactions)
    return [fingerprint(earlier), *format_1_fingerprints(earlier)]
