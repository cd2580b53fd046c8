"""The solver's options, for analyses that make several runs and adapt them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from . import _core
from ._arguments import settings


class Options(NamedTuple):
    """As the user gave them. Unlike the core's settings, they pickle and can be edited."""

    rtol: float
    atol: float | None
    threads: int | None
    max_steps: int
    linear_solver: Literal["auto", "exact"] = "auto"

    def settings(self) -> _core.Settings:
        return settings(*self)

    def impatient(self, simulation: Mapping[str, Any]) -> Options:
        """For a run with columns, which has stalled if it needs far more steps than these stats of a plain one."""
        return self._replace(max_steps=min(self.max_steps, 20 * simulation["steps"] + 10_000))
