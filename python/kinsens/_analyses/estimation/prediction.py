"""An observable at times that were not measured, with the deviation that the data leave it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from kinsens._analyses.estimation.likelihood import Likelihood
from kinsens._analyses.identifiability.information import TIGHT_RTOL, Readouts, deviations
from kinsens._base.labels import Floats
from kinsens._engine.options import RTOL, Options
from kinsens._errors import IntegrationError, warn
from kinsens._model.study import Measurements, Study


def predict(
    problem: Any, values: Mapping[str, float], rows: Sequence[int], times: Floats
) -> tuple[Floats, Floats]:
    """The values and deviations that these measurements would have at other times. Without information, NaN."""
    study: Study = problem._study
    columns = [tuple(column[row] for row in rows) for column in study.measurements]
    planned = Measurements(*cast(Any, columns))._replace(
        times=times, values=study.measurements.values[list(rows)]
    )
    likelihood, table = Likelihood(study._replace(measurements=planned)), problem._table(values)
    information = None
    try:
        information = problem.identifiability(values) if problem.estimated else None
    except IntegrationError as error:
        warn(f"The plot has no bands. {error}")
    point = likelihood.at(
        table, 2 if information else 0, "forward", Options(TIGHT_RTOL if information else RTOL)
    )
    if information is None or point.jacobians is None:
        return point.simulated, np.full(len(times), np.nan)
    return point.simulated, deviations(
        information, Readouts(point.simulated, point.resolution, point.jacobians[0])
    )
