"""The sections on the parameters and the reactions that matter for an output."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from kinsens._analyses.control.control import control
from kinsens._analyses.response.ranking import doubt, influence_on
from kinsens._analyses.response.response import response
from kinsens._analyses.response.result import Response
from kinsens._base.labels import Floats, Labels, abridged
from kinsens._charts.influence import Influence, level
from kinsens._charts.labels import cause
from kinsens._charts.select import heights, largest
from kinsens._report._blocks import (
    Block,
    bars,
    by_output,
    caution,
    curve,
    finding,
    lines,
    listing,
    opposed_bars,
    text,
)
from kinsens._report._screening import screen
from kinsens._report._study import LeftOut, Study

_BARS, _CURVES, _NAMED = 12, 8, 3
_CANDIDATES = 2 * _BARS  # a ranking at a few times is rough
NEGLIGIBLE = 1e-6  # of an influence or a scaled coefficient: the solver's error may be as large
_WHOLE = 0.99  # of an output's integral
_ONE_SIDED = 0.8  # of an influence, for its mean


def affordable_parameters(study: Study) -> tuple[Labels, list[Block]]:
    """The parameters to examine, and a caution if they are not all."""
    everything = study.parameters
    if not everything:
        raise LeftOut("There is no parameter with a finite value other than zero.")
    some = everything[: max(study.columns(), 1)]
    words = f"To save time, only the first {len(some):,} of {len(everything):,} parameters are examined."
    return some, [caution(f"{words} Choose others with --wrt.")] * (len(some) < len(everything))


def parameters(study: Study) -> Iterator[Block]:
    def analysis(times: Floats, wrt: Labels = study.parameters, **options: Any) -> Response:
        return response(study.net, times, wrt=wrt, **options)

    wrt, cautions = affordable_parameters(study)
    outputs, among = study.outputs, f"Of the first {len(wrt):,} parameters, it" if cautions else "It"
    if cautions:
        with contextlib.suppress(LeftOut):  # then the section is on the first ones, as the band is
            outputs, wrt, times = screen(study, analysis, _CANDIDATES)
            cautions, among = [_ranked(len(study.parameters), "parameters", times)], "It"
            study.leading["parameters"] = wrt
    found = analysis(study.times, wrt, outputs=outputs, **study.solver)
    yield from cautions
    yield _leading(study, found, "parameter", "for 1% more of a parameter", f"{among} responds most to")


def reactions(study: Study) -> Iterator[Block]:
    def analysis(times: Floats, some: Labels = study.reactions, **options: Any) -> Response:
        return control(study.net, times, reactions=some, **options)

    some, outputs, what = study.reactions, study.outputs, study.reaction
    if not some:
        raise LeftOut("The model has no reactions.")
    if (count := len(some)) > max(study.columns(), 1):
        try:
            outputs, some, times = screen(study, analysis, _CANDIDATES)
        except LeftOut as reason:
            raise LeftOut(f"There are {count:,} {what}s. {reason} Run kinsens control.") from None
        study.leading["reactions"] = some
        yield _ranked(count, f"{what}s", times)
    found = analysis(study.times, some, outputs=outputs, **study.solver)
    since = "both at rest and after" if study.from_rest else "from the start"
    yield _leading(study, found, what, f"when a {what} is 1% faster {since}", "It is controlled most by")


def _ranked(count: int, what: str, times: int) -> Block:
    return text(f"All {count:,} {what} were ranked at {times} of the times. Those that lead there are drawn.")


def _leading(study: Study, found: Response, what: str, change: str, opening: str) -> Block:
    """The curves are in percent of the output's mean, so that the mean magnitude of each is its influence."""
    names, by = study.names(found.wrt), cause(found.kind, found.wrt)

    def view(output: str) -> list[Block]:
        if output not in found.outputs:
            return [caution("To save time, this output is not examined. Name it with --outputs.")]
        row, name = found.outputs.index(output), study.name(output)
        if not study.is_resolved(output):
            return [text("This output is zero, unresolved or undefined after the first time.")]
        measure = influence_on(found, row)
        shown = [i for i in largest(measure.size, _BARS) if measure.size[i] > NEGLIGIBLE]
        undefined = unranked(study, found.wrt, measure.size) + _partly_defined(study, found.wrt, measure)
        if np.isnan(measure.size).all():
            return undefined
        if not shown:
            words = f"No {'other ' * bool(undefined)}{what} that was examined moves this output."
            return [text(words), finding(words), *undefined]
        effects = found.coefficients[:, row] * found.nominal / level(found.times, found.values[:, row])
        low, high = measure.parts()
        leaders = [f"{names[i].short} ({_effect(measure.size[i], measure.mean[i])})" for i in shown[:_NAMED]]
        return [
            finding(f"{opening} {listing(leaders)}."),
            text(
                f"The change in {name} {change}, in percent of its mean. The bars give the influence, which is the "
                "mean size of that change over the run, and the curves its course."
            ),
            opposed_bars([names[i] for i in shown], low[shown], high[shown], f"influence on {name}", by),
            lines(
                study.times,
                [curve(names[i], effects[:, i]) for i in shown[:_CURVES]],
                "% of the output's mean",
                legend=by,
            ),
            *map(caution, filter(None, [doubt(found, row, shown[0])])),
            *undefined,
        ]

    return by_output(map(view, study.outputs))


def _effect(size: float, mean: float) -> str:
    sign = "±" if abs(mean) < _ONE_SIDED * size else "+" if mean > 0 else "\N{MINUS SIGN}"
    return f"{sign}{size:.3g}%"


def _partly_defined(study: Study, ids: Labels, measure: Influence) -> list[Block]:
    partly = np.flatnonzero((measure.defined > 0) & (measure.defined < _WHOLE))
    names = abridged([name.short for name in study.names([ids[i] for i in partly])])
    return [caution(f"Undefined for a part of the run, and ranked by the rest: {names}.")] * bool(len(partly))


def unranked(study: Study, ids: Labels, sizes: Floats) -> list[Block]:
    """A caution on those that a ranking passes over because their size is NaN, if there are any."""
    names = [name.short for name in study.names([ids[i] for i in np.flatnonzero(np.isnan(sizes))])]
    if names and len(names) == len(ids):
        return [caution("Nothing to draw: every coefficient is undefined or unresolved.")]
    return [caution(f"Undefined or unresolved, and so not ranked: {abridged(names)}.")] if names else []


def ranked_bars(study: Study, ids: Labels, values: Floats, kind: str, of: str) -> list[Block]:
    """The leading scaled coefficients of one number. `kind` is "response" or "control"."""
    sizes, axis = heights(values[None]), f"scaled {kind} of {of}"
    undefined = unranked(study, ids, sizes)
    if undefined and np.isnan(sizes).all():
        return undefined
    shown = [i for i in largest(sizes, _BARS) if sizes[i] > NEGLIGIBLE]
    if not shown:
        return [text(f"The {axis} is zero for all {'else ' * len(undefined)}that was examined."), *undefined]
    return [bars(study.names([ids[i] for i in shown]), values[shown], axis, cause(kind, ids)), *undefined]
