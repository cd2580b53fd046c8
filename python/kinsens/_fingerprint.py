"""The hash by which a saved result knows its model. Stores resume by it, so a change needs a new format."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from operator import attrgetter

from ._description import Description

_SPECIES = ("initial", "compartment", "initial_is_amount", "only_substance", "boundary", "conversion_factor")


def fingerprint(model: Description) -> str:
    """Of the ids, equations and values. Display names, units and constraints do not count."""
    content = [
        list(map(attrgetter("id", "size"), model.compartments)),
        list(map(attrgetter("id", *_SPECIES), model.species)),
        list(map(attrgetter("id", "value"), model.parameters)),
        list(map(attrgetter("id", "stoichiometry", "rate"), model.reactions)),
        *(model.functions, model.initial_assignments, model.assignment_rules, model.rate_rules, model.events),
    ]
    return hashlib.sha256(json.dumps(content, check_circular=False).encode()).hexdigest()


def format_1_fingerprints(model: Description) -> list[str]:
    """Format 1 hashed the labels too, and had none for a compartment that is in litres by default."""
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
    return [hashlib.sha256(repr(each).encode(errors="replace")).hexdigest() for each in (model, unlabelled)]
