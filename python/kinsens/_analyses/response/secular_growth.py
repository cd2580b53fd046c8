"""The warning that a response grows only because the model oscillates."""

from __future__ import annotations

from kinsens import _core
from kinsens._analyses.response.result import Response
from kinsens._base.arguments import finite_part
from kinsens._base.terms import term
from kinsens._errors import warn


def warn_of_secular_growth(r: Response) -> None:
    run = finite_part(r.times)
    if found := _core.find_secular_growth(r.times[run], r.values[run], r.coefficients[run], r.nominal):
        warn(
            f"The response of {r.outputs[found[0]]!r} to {r.wrt[found[1]]!r} swings ever wider, because the "
            "model oscillates and its phase drifts. For bounded responses and those of the period, use "
            f"{term('kinsens.limit_cycle')}."
        )
