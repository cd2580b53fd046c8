"""The warning that a response grows only because the model oscillates."""

from __future__ import annotations

from kinsens import _core
from kinsens._analyses.response.result import Response
from kinsens._base.arguments import finite_part
from kinsens._base.terms import term
from kinsens._errors import warn
from kinsens._network import Network

MAX_CYCLE_STATES = 1000  # independent ones, in `limit_cycle`


def warn_of_secular_growth(r: Response, net: Network) -> None:
    run = finite_part(r.times)
    if found := _core.find_secular_growth(r.times[run], r.values[run], r.coefficients[run], r.nominal):
        warn(
            f"The response of {r.outputs[found[0]]!r} to {r.wrt[found[1]]!r} swings ever wider, because the "
            f"model oscillates and its phase drifts. {_advice(net)}"
        )


def _advice(net: Network) -> str:
    long_run = net._compiled.long_run
    if len(long_run.reduction(net._inputs).independent) > MAX_CYCLE_STATES:
        return "It holds only for changes too small to shift the phase much."
    forced = (
        f" If the clock sets the pace, give it the {term('period')} as a formula."
        if long_run.reads_time
        else ""
    )
    return f"For bounded responses and those of the period, use {term('kinsens.limit_cycle')}.{forced}"
