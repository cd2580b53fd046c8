"""The section on the band that uncertain parameters give."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from kinsens._analyses.uncertainty.process import Band
from kinsens._analyses.uncertainty.propagate import propagate
from kinsens._analyses.uncertainty.result import CheckedUncertainty, Uncertainty
from kinsens._analyses.uncertainty.sigma_points import MOST_JOINT_RUNS
from kinsens._errors import IntegrationError
from kinsens._report._blocks import Block, by_output, caution, curve, lines, text
from kinsens._report._influence import affordable_parameters
from kinsens._report._study import Study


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
