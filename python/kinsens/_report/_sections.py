"""The sections of a report in their order, and the two that describe the model."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from kinsens._base.arguments import one_of
from kinsens._base.labels import Floats, Labels, Names, listed
from kinsens._base.terms import term
from kinsens._charts.influence import level
from kinsens._charts.select import largest
from kinsens._compiler.moieties import conservation_laws
from kinsens._errors import ArgumentError, IntegrationError, KinsensError, KinsensWarning
from kinsens._report import _features, _influence, _long_run, _theorems, _time_scales, _uncertainty
from kinsens._report._blocks import Block, Name, Section, by_output, caution, curve, lines, table, text
from kinsens._report._study import LeftOut, Study

_TERMS = 24
_CURVES = 8
_SPREAD = 30  # between the means of outputs on one scale


def chosen_titles(sections: Names | None) -> Labels:
    """Those of the sections that a user has named, in the page's order. Case, hyphens and blanks are free."""
    titles = {title.lower().replace(" ", "_"): title for title in _makers()}
    keys = tuple(titles) if sections is None else listed(sections, term("sections"))
    keys = tuple(re.sub("[ -]", "_", key.lower()) for key in keys)
    if not keys:
        raise ArgumentError(f"{term('sections')} is empty. Name some of {', '.join(titles)}.")
    for key in keys:
        one_of("sections", key, titles)
    return tuple(title for key, title in titles.items() if key in keys)


def _makers() -> dict[str, Callable[[Study], Iterator[Block]]]:
    return {
        "Trajectories": _trajectories,
        "Parameters": _influence.parameters,
        "Reactions": _influence.reactions,
        "Features": _features.section,
        "Steady state": _long_run.rest,
        "Limit cycle": _long_run.cycle,
        "Time scales": _time_scales.time_scales,
        "Uncertainty": _uncertainty.uncertainty,
        "Theorems": _theorems.theorems,
        "Model": _model,
    }


def section(title: str, study: Study) -> Section:
    """Keeps what a section had made before it failed, and puts its warnings on the page."""
    blocks: list[Block] = []
    reason = ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KinsensWarning)
        try:
            blocks.extend(_makers()[title](study))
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
    if rules := [
        [key, origin.equations.get(key, ""), f"{len(ids):,}"] for key, ids in net.reaction_rules.items()
    ]:
        yield table("Rules", ["Id", "Rate constants", "Reactions"], rules, folded=True)
    equations = [[*described(key)[:2], text.replace("->", "→")] for key, text in net.equations.items()]
    yield table("Reactions", [*header[:2], "Equation"], equations, folded=True)
    values = [[*described(key), f"{value:.10g}"] for key, value in net.parameters.items()]
    yield table("Parameters", [*header, "Value"], values, folded=True)
    laws = conservation_laws(net.structure, _TERMS)
    yield table("Conservation laws, in amounts", [], [[law] for law in laws])


def _settings(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:.10g}" for name, value in values.items())


def _trajectories(study: Study) -> Iterator[Block]:
    names = study.output_names()
    if len(names) < study.all_outputs:
        yield text(
            f"The selector has the {len(names)} of {study.all_outputs:,} outputs that move most. "
            "Choose others with --outputs."
        )
    if study.observables:
        yield text("The outputs are the network's observables. Name species with --outputs.")
    if len(study.times) > len(study.asked):
        added = len(study.times) - len(set(study.asked))
        yield text(f"The {len(study.asked)} times miss a part of some outputs, so the page has {added} more.")

    def view(output: str, name: Name, values: Floats) -> list[Block]:
        if not np.isfinite(values).any():
            return [caution("Nothing to draw: this output is undefined throughout.")]
        return [lines(study.times, [curve(name, values)], study.quantity(output))]

    yield by_output(map(view, study.outputs, names, study.values.T))
    if len(names) > 1:
        yield from _overview(study, names)


def _overview(study: Study, names: list[Name]) -> Iterator[Block]:
    """On one scale, unless their units differ or the largest would flatten the others."""
    shown = largest(study.moves, _CURVES)
    levels = np.array([level(study.times, study.values[:, i]) for i in shown])
    units = {study.origin.units.get(study.outputs[i], "") for i in shown}
    sized = levels > 0
    is_shared = len(units) == 1 and levels[sized].max(initial=0) <= _SPREAD * levels[sized].min(
        initial=np.inf
    )
    series = study.values[:, shown] / np.where(sized & (not is_shared), levels, 1.0)
    axis = (
        "multiple of its own mean"
        if not is_shared
        else f"value ({unit})"
        if (unit := units.pop())
        else "value"
    )
    yield text("All the outputs:" if len(shown) == len(names) else f"The {len(shown)} that move most:")
    yield lines(
        study.times, [curve(names[i], values) for i, values in zip(shown, series.T, strict=True)], axis
    )
