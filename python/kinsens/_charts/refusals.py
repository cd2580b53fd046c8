"""What every plot refuses before it opens a figure: an argument that it would ignore, and an empty chart."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from kinsens._base.arguments import one_of
from kinsens._base.labels import Floats
from kinsens._base.terms import term
from kinsens._errors import ArgumentError


def require_kind(kind: str, kinds: Mapping[str, Collection[str]], **given: object) -> None:
    """`kinds` has the arguments that each kind reads. One that is None was not given."""
    one_of("kind", kind, kinds)
    for name, value in given.items():
        if value is not None and name not in kinds[kind]:
            takers = " or ".join(term(f"kind='{other}'") for other in kinds if name in kinds[other])
            raise ArgumentError(f"{term(name)} applies only to {takers}; leave it out, or choose that kind.")


def require_values(
    values: Floats, advice: str = "", why: str = "every value is undefined or unresolved"
) -> None:
    """A chart with no finite value would look like a fault, or like zeros."""
    if not np.isfinite(values).any():
        raise ArgumentError(f"There is nothing to plot: {why}. {advice}".strip())
