"""The sections on what the outputs depend on: parameters, reactions, the theorems and uncertainty."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from kinsens._analyses.control.control import control
from kinsens._analyses.control.theorems import check_theorems
from kinsens._analyses.response.response import response
from kinsens._analyses.response.result import Response
from kinsens._analyses.uncertainty.process import Band
from kinsens._analyses.uncertainty.propagate import propagate
from kinsens._analyses.uncertainty.result import CheckedUncertainty, Uncertainty
from kinsens._analyses.uncertainty.sigma_points import MOST_JOINT_RUNS
from kinsens._base.labels import Floats, Labels, abridged
from kinsens._charts.select import heights, largest, peaks
from kinsens._errors import IntegrationError
from kinsens._report._blocks import Block, by_output, caution, curve, lines, table, text
from kinsens._report._screening import screen
from kinsens._report._study import LeftOut, Study

_CURVES = 8
_CANDIDATES = 3 * _CURVES  # a peak can lie between the times of a ranking
_NEGLIGIBLE = 1e-6  # of an output's peak, for each relative change: the solver's error may be as large
_THEOREM_TIMES = 21
_THEOREM_RUNS = 4  # each with about a column for each reaction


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
    outputs = study.outputs
    if cautions:
        with contextlib.suppress(LeftOut):  # then the section is on the first ones, as the band is
            outputs, wrt, times = screen(study, analysis, _CANDIDATES)
            cautions = [_ranked(len(study.parameters), "parameters", times)]
    found = analysis(study.times, wrt, outputs=outputs, **study.solver)
    yield from cautions
    yield _leading(study, found, "parameter", "for 1% more of a parameter")


def reactions(study: Study) -> Iterator[Block]:
    def analysis(times: Floats, some: Labels | None = None, **options: Any) -> Response:
        return control(study.net, times, reactions=some, **options)

    some, outputs = study.net.reactions, study.outputs
    if not some:
        raise LeftOut("The model has no reactions.")
    if (count := len(some)) > max(study.columns(), 1):
        try:
            outputs, some, times = screen(study, analysis, _CANDIDATES)
        except LeftOut as reason:
            raise LeftOut(f"There are {count:,} reactions. {reason} Run kinsens control.") from None
        yield _ranked(count, "reactions", times)
    found = analysis(study.times, some, outputs=outputs, **study.solver)
    since = "both at rest and after" if study.from_rest else "from the start"
    yield _leading(study, found, "reaction", f"when a reaction is 1% faster {since}")


def _ranked(count: int, what: str, times: int) -> Block:
    return text(f"All {count:,} {what} were ranked at {times} of the times. Those that lead there are drawn.")


def _leading(study: Study, found: Response, what: str, cause: str) -> Block:
    """Scaled by the output's peak. By its present value, the times when it is nearly zero would set the ranks."""
    names = study.names(found.wrt)

    def view(output: str) -> list[Block]:
        if output not in found.outputs:
            return [caution("To save time, this output is not examined. Name it with --outputs.")]
        row = found.outputs.index(output)
        peak = peaks(found.values)[row]
        if peak == 0:
            return [text("This output is zero or undefined throughout.")]
        effects = found.coefficients[:, row] * found.nominal / peak
        sizes = heights(effects)
        curves = [curve(names[i], effects[:, i]) for i in largest(sizes, _CURVES) if sizes[i] > _NEGLIGIBLE]
        undefined = unranked(study, found.wrt, sizes)
        if np.isnan(sizes).all():
            return undefined
        if not curves:
            return [
                text(f"No {'other ' * len(undefined)}{what} that was examined moves this output."),
                *undefined,
            ]
        name = study.name(found.outputs[row])
        heading = text(
            f"The change in {name}, in percent of its peak, {cause}. The largest of those examined are shown."
        )
        return [heading, lines(study.times, curves, "% of the output's peak"), *undefined]

    return by_output(map(view, study.outputs))


def unranked(study: Study, ids: Labels, sizes: Floats) -> list[Block]:
    """A caution on those that a ranking passes over because their size is NaN, if there are any."""
    names = [name.short for name in study.names([ids[i] for i in np.flatnonzero(np.isnan(sizes))])]
    if names and len(names) == len(ids):
        return [caution("Nothing to draw: every coefficient is undefined or unresolved.")]
    return [caution(f"Undefined or unresolved, and so not ranked: {abridged(names)}.")] if names else []


def theorems(study: Study) -> Iterator[Block]:
    if study.from_rest:
        raise LeftOut("The check starts from the initial values, not from rest. Run kinsens theorems.")
    times, count = study.times[:: math.ceil(len(study.times) / _THEOREM_TIMES)], len(study.net.reactions)
    if _THEOREM_RUNS * count > study.columns(len(times) * study.size):
        raise LeftOut(
            f"With {count:,} reactions and {study.steps:,} steps the check would take long. Run kinsens theorems."
        )
    found = check_theorems(study.net, times, **study.solver)
    residuals = {name.replace("_", " "): values for name, values in found._residuals().items()}
    yield text(
        "The gap between the two sides of each theorem of control analysis, relative to its terms. "
        "Only the time stretch tests the accuracy of the run."
    )
    rows = [[name, f"{np.fmax.reduce(values):.1e}"] for name, values in residuals.items()]
    rows += [
        [name.replace("_", " "), f"Does not apply: {why}."] for name, why in found.not_applicable.items()
    ]
    yield table("Theorems", ["Theorem", "Largest residual"], rows)
    if any((values > 0).any() for values in residuals.values()):
        curves = [curve(name, np.where(values > 0, values, np.nan)) for name, values in residuals.items()]
        yield lines(times, curves, "residual", log=True)


def uncertainty(study: Study) -> Iterator[Block]:
    wrt, cautions = affordable_parameters(study)
    found = propagate(
        study.net, study.times, wrt=wrt, outputs=study.outputs, cv=study.cv, scale="log", **study.solver
    )
    yield text(
        f"The 95% band, to first order, if each of {len(wrt):,} parameters is log-normal and independent, with a "
        f"coefficient of variation of {100 * study.cv:.3g}%. This is an assumption, not a property of the model."
    )
    yield from cautions
    if (runs := 2 * len(wrt) + 1 + MOST_JOINT_RUNS * (len(wrt) > 1)) > study.runs:
        yield caution(
            f"No horizon: its {runs:,} runs would take long. Run kinsens uncertainty --check sigma."
        )
    else:
        try:
            found = found.check()
        except IntegrationError as error:
            yield caution(f"No horizon. {error}")
    band = found.band()
    yield by_output(_band(study, found, band, row) for row in range(len(found.outputs)))


def _band(study: Study, found: Uncertainty, band: Band, row: int) -> list[Block]:
    curves = [
        curve("95% band, lower edge", band.lower[:, row], "lower"),
        curve("95% band", band.upper[:, row], "upper"),
        curve("nominal", found.mean[:, row]),
    ]
    axis = study.quantity(found.outputs[row])
    if not np.isfinite(found.std[:, row]).any():
        return [caution("No band to draw: the deviation of this output is undefined throughout.")]
    if not isinstance(found, CheckedUncertainty):
        return [lines(study.times, curves, axis)]
    curves.append(curve("nonlinear mean", found.nonlinear_mean[:, row], "dashed"))
    horizon = float(found.horizon[row])
    ends = math.isfinite(horizon)
    verdict = (
        f"First order agrees with {found.runs:,} runs of the nonlinear model, to {found.tolerance:g} standard "
        f"deviations, {f'only up to the horizon at t = {study.duration(horizon)}' if ends else 'at all these times'}."
    )
    return [text(verdict), lines(study.times, curves, axis, horizon=horizon if ends else None)]
