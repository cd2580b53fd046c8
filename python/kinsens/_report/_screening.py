"""Which columns a section draws, when it cannot afford all: the adjoint ranks every one of them at a few times."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kinsens._analyses.response.ranking import influence_on
from kinsens._analyses.response.result import Response
from kinsens._base.labels import Floats, Labels
from kinsens._charts.influence import durations, shares_of_area
from kinsens._charts.select import largest
from kinsens._engine.run import COLUMNS_FOR_A_READOUT, COLUMNS_FOR_THE_ADJOINT
from kinsens._errors import KinsensError
from kinsens._report._study import LeftOut, Study

_FEWEST_TIMES, _MOST_TIMES = 8, 24


def screen(study: Study, analysis: Callable[..., Response], each: int) -> tuple[Labels, Labels, int]:
    """The outputs that were ranked for, the columns that are among the `each` leading for any, and how many times.

    `analysis` takes the times and the options of `response`.
    """
    readouts = (study.columns() - COLUMNS_FOR_THE_ADJOINT) // COLUMNS_FOR_A_READOUT
    count = min(readouts // _FEWEST_TIMES, study.columns() // each)
    if count < 1:
        raise LeftOut("Ranking them would take long.")
    rows = list(dict.fromkeys([study.first, *largest(study.moves, count)]))[:count]
    outputs = tuple(study.outputs[row] for row in rows)
    times = _telling_times(study, rows, min(readouts // len(rows), _MOST_TIMES))
    try:
        found = analysis(times, outputs=outputs, method="adjoint", **study.solver)
    except KinsensError as error:
        raise LeftOut(f"Only the adjoint could rank them in time. {error}") from None
    sizes = [influence_on(found, row).size for row in range(len(outputs))]
    columns = sorted({column for row in sizes for column in largest(row, each)})
    return outputs, tuple(found.wrt[column] for column in columns), len(times) - 1


def _telling_times(study: Study, rows: list[int], count: int) -> Floats:
    """The first time, which costs little, and so many that each stands for an equal part of the outputs' integrals.

    A brief pulse thus gets its share. A quarter go by the clock, since an effect can come after it.
    """
    density = 0.25 * durations(study.times)
    for values in study.values.T[rows]:
        density += 0.75 * shares_of_area(study.times, values) / len(rows)
    progress = np.cumsum(density)
    marks = np.searchsorted(progress, progress[-1] * (np.arange(count) + 0.5) / count)
    return np.unique(study.times[[0, *marks]])
