"""The sections of a report in their order, and the two that describe the model."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from kinsens._charts.select import largest
from kinsens._compiler.moieties import conservation_laws
from kinsens._errors import IntegrationError, KinsensError, KinsensWarning
from kinsens._report import _influence, _long_run, _time_scales
from kinsens._report._blocks import Block, Section, by_output, caution, curve, lines, table, text
from kinsens._report._study import LeftOut, Study

_TERMS = 24
_CURVES = 8


def sections(study: Study) -> list[Section]:
    makers = {
        "Model": _model,
        "Trajectories": _trajectories,
        "Parameters": _influence.parameters,
        "Reactions": _influence.reactions,
        "Theorems": _influence.theorems,
        "Steady state": _long_run.rest,
        "Limit cycle": _long_run.cycle,
        "Time scales": _time_scales.time_scales,
        "Uncertainty": _influence.uncertainty,
    }
    return [_section(title, make, study) for title, make in makers.items()]


def _section(title: str, make: Callable[[Study], Iterator[Block]], study: Study) -> Section:
    """Keeps what a section had made before it failed, and puts its warnings on the page."""
    blocks: list[Block] = []
    reason = ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KinsensWarning)
        try:
            blocks.extend(make(study))
        except (KinsensError, LeftOut) as error:
            reason = str(error)
            if isinstance(error, IntegrationError) and error.cause == "step limit":
                reason += " A report limits the steps of its sections, so use this analysis by itself."
    cautions = [caution(message) for message in dict.fromkeys(str(warning.message) for warning in caught)]
    if blocks and reason:
        return Section(title, [*blocks, *cautions, caution(f"The rest is left out. {reason}")], "")
    return Section(title, blocks + cautions, reason)


def _model(study: Study) -> Iterator[Block]:
    net, origin = study.net, study.origin

    def described(key: str) -> list[str]:
        return [key, origin.display_names.get(key, ""), origin.units.get(key, "")]

    header = ["Id", "Name", "Unit"]
    if origin.values:
        yield text(f"Changed: {_settings(origin.values)}.")
    if study.from_rest:
        changes = study.from_rest["changes"]
        yield text(
            "Every run starts from the steady state for the values below. "
            + (f"At t = 0 these change: {_settings(changes)}." if changes else "None changes at t = 0.")
        )
    yield table("Species", header, [described(key) for key in net.species], folded=True)
    equations = [[*described(key)[:2], equation] for key, equation in study.equations.items()]
    yield table("Reactions", [*header[:2], "Equation"], equations, folded=True)
    values = [[*described(key), f"{value:.10g}"] for key, value in net.parameters.items()]
    yield table("Parameters", [*header, "Value"], values, folded=True)
    laws = conservation_laws(net.structure, _TERMS)
    yield table("Conservation laws, in amounts", [], [[law] for law in laws])


def _settings(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:.10g}" for name, value in values.items())


def _trajectories(study: Study) -> Iterator[Block]:
    names = study.names(study.outputs)
    if len(names) < study.all_outputs:
        yield text(
            f"The selector has the {len(names)} of {study.all_outputs:,} outputs that move most. "
            "Choose others with --outputs."
        )
    yield by_output(
        [lines(study.times, [curve(name, values)], study.quantity(key))]
        if np.isfinite(values).any()
        else [caution("Nothing to draw: this output is undefined throughout.")]
        for key, name, values in zip(study.outputs, names, study.values.T, strict=True)
    )
    if len(names) > 1:
        shown = largest(study.moves, _CURVES)
        yield text("All the outputs:" if len(shown) == len(names) else f"The {len(shown)} that move most:")
        yield lines(study.times, [curve(names[i], study.values[:, i]) for i in shown], "value")
