"""The section on the height, the time and the length of a response, and on what controls them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kinsens._analyses.features.features import features
from kinsens._analyses.features.result import Features
from kinsens._base.labels import Floats, Labels
from kinsens._charts.labels import cause
from kinsens._charts.select import heights, largest
from kinsens._model.activities import is_activity
from kinsens._report._blocks import Block, by_output, caution, finding, grid, table, text
from kinsens._report._influence import NEGLIGIBLE
from kinsens._report._study import Study

_ROWS = 8
_DISTINCT = 0.01  # of an output's range: a lower peak above both ends is no finding


def section(study: Study) -> Iterator[Block]:
    outputs = tuple(
        output
        for output, values, moves in zip(study.outputs, study.values.T, study.moves, strict=True)
        if np.isfinite(values).all() and moves > 0 and study.is_resolved(output)
    )
    if not outputs:
        yield text("Every output is constant, or is undefined at some times.")
        return
    room = max(study.columns(), 1)
    reactions = _examined(study.reactions, study.leading.get("reactions", ()), room)
    parameters = _examined(study.parameters, study.leading.get("parameters", ()), room - len(reactions))
    activities = tuple(f"activity({name})" for name in reactions)
    parameters = tuple(name for name in parameters if not is_activity(name) or name not in activities)
    end = float(study.times[-1])
    found = features(study.net, end, outputs, activities + parameters, **study.solver).scaled()
    yield text(
        f"From t = 0 to {study.duration(end)}. The width is the time spent above halfway from the start to the peak."
    )
    for some, everything, what, command in (
        (
            reactions,
            study.reactions,
            f"{study.reaction}s",
            f"kinsens features --wrt 'activity({'rule(*)' if study.net.reaction_rules else '*'})'",
        ),
        (
            (*parameters, *(set(activities) & set(study.parameters))),
            study.parameters,
            "parameters",
            "kinsens features",
        ),
    ):
        if len(some) < len(everything):
            part = f"only {len(some):,} that lead over the run" if some else "none"
            yield caution(
                f"To save time, of the {len(everything):,} {what} {part} are examined. Run {command}."
            )
    yield by_output(
        _view(study, found, output, reactions, parameters)
        if output in outputs
        else [text("This output is constant, or is undefined at some times.")]
        for output in study.outputs
    )


def _examined(everything: Labels, leading: Labels, room: int) -> Labels:
    """All if they fit, or else those that another section has found to lead."""
    return everything if len(everything) <= room else leading if len(leading) <= room else ()


def _view(study: Study, found: Features, output: str, reactions: Labels, parameters: Labels) -> list[Block]:
    row, unit, clock = found.outputs.index(output), study.origin.units.get(output, ""), study.origin.time_unit
    units = {"peak": unit, "trough": unit, "area": f"{unit} {clock}" if unit and clock else ""}
    titles = [name.replace("_", " ") for name in found.features]
    rows = [
        [title, f"{value:.6g}" if np.isfinite(value) else "undefined", units.get(name, clock)]
        for name, title, value in zip(found.features, titles, found.values[:, row], strict=True)
    ]
    blocks = [table("Features", ["Feature", "Value", "Unit"], rows)]
    by_reaction, by_parameter = np.split(found.coefficients[:, row], [len(reactions)], axis=1)
    for kind, ids, scaled in (("control", reactions, by_reaction), ("response", parameters, by_parameter)):
        if shown := _leading(scaled):
            names, of = study.names([ids[i] for i in shown]), f"feature of {study.name(output)}"
            change = (
                f"when a {study.reaction} is 1% faster" if kind == "control" else "for 1% more of a parameter"
            )
            # A feature that is zero, as a trough often is, has no relative change.
            defined = np.flatnonzero(np.isfinite(scaled[:, shown]).any(axis=1))
            cells = scaled[defined][:, shown].T
            grey = "" if np.isfinite(cells).all() else " Grey marks where that is undefined."
            blocks += [
                text(f"The change in each feature, in percent, {change}.{grey}"),
                grid([titles[k] for k in defined], names, cells, of, cause(kind, ids)),
            ]
    return blocks + _pulse(study, found, output, reactions, by_reaction[found.features.index("peak")])


def _leading(scaled: Floats) -> list[int]:
    """Of scaled[feature, column]. Each is measured against its feature's largest, so that no feature takes all rows."""
    tops = heights(scaled.T)[:, None]
    sizes = heights(scaled / np.where(tops > NEGLIGIBLE, tops, np.nan))
    return [i for i in largest(sizes, _ROWS) if sizes[i] > NEGLIGIBLE]


def _pulse(study: Study, found: Features, output: str, reactions: Labels, control: Floats) -> list[Block]:
    """A finding, if the output rises and falls again."""
    peak, trough, time, width = (found[name, output] for name in ("peak", "trough", "time_of_peak", "width"))
    ends = study.values[[0, -1], study.outputs.index(output)]
    if not (time > study.times[0] and peak - ends.max() > _DISTINCT * (peak - trough)):
        return []
    words = (
        f"It peaks at {study.amount(output, peak)} at t = {study.duration(time, 4)}, with a width of "
        f"{study.duration(width, 4)} at half height."
    )
    for i in largest(heights(control[None]), 1):
        if abs(control[i]) > NEGLIGIBLE:
            [name] = study.names([reactions[i]])
            among = "" if reactions == study.reactions else "of those examined "
            verb = "raises" if control[i] > 0 else "lowers"
            change = f"1% more {verb} it by {abs(control[i]):.3g}%"
            words += f" The peak is controlled most {among}by {name.short}, of which {change}."
    return [finding(words)]
