"""The sentences with which a report opens. Each section states its own, and they are gathered here."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kinsens._report._blocks import Block, Section
from kinsens._report._study import Study


def gathered(study: Study, sections: Sequence[Section]) -> tuple[list[list[str]], list[Section]]:
    """The findings for each of the outputs, and the sections without them."""
    blocks = [block for section in sections for block in section.blocks]
    return (
        [_course(study, output, row) + _stated(blocks, row) for row, output in enumerate(study.outputs)],
        [section._replace(blocks=_without(section.blocks)) for section in sections],
    )


def _course(study: Study, output: str, row: int) -> list[str]:
    """What the output does, which the sentences after it call "it"."""
    name = study.name(output)
    name = name.replace("the", "The", output in study.origin.equations)
    defined, values = np.flatnonzero(np.isfinite(study.values[:, row])), study.resolved[:, row]
    if not defined.size:
        return [f"{name} is undefined throughout."]
    start, end = (
        f"{study.amount(output, values[i])} at t = {study.duration(study.times[i], 4)}"
        for i in defined[[0, -1]]
    )
    if np.ptp(values[defined]) == 0:
        return [f"{name} stays at {study.amount(output, values[defined[0]])}."]
    doubt = "The times are too few to follow it, so its rankings are rough: use more --points, or an earlier --end."
    return [f"{name} goes from {start} to {end}.", *[doubt] * (output in study.missed)]


def _stated(blocks: Sequence[Block], row: int) -> list[str]:
    shown = [inner for block in blocks for inner in (block["views"][row] if "views" in block else [block])]
    return [block["text"] for block in shown if block["kind"] == "finding"]


def _without(blocks: Sequence[Block]) -> list[Block]:
    rest = [
        block | {"views": list(map(_without, block["views"]))} if "views" in block else block
        for block in blocks
        if block["kind"] != "finding"
    ]
    return [block for block in rest if "views" not in block or any(block["views"])]
