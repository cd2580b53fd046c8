"""Outputs such as peak(X), which are read off the whole course of a formula, their signal."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kinsens import _core
from kinsens._base.labels import Labels
from kinsens._compiler.layout import Layout
from kinsens._compiler.lowering import Lowered

FEATURES = ("peak", "time_of_peak", "trough", "time_of_trough", "area", "width")
# In the order of Features::Kind. An area is a state.
_LOCATED = tuple(name for name in FEATURES if name != "area")
CALL = re.compile(rf"\b({'|'.join(FEATURES)})\s*\(")


class Feature(NamedTuple):
    kind: str
    signal: str

    @property
    def name(self) -> str:
        return f"{self.kind}({self.signal})"


def all_features(signals: Labels) -> list[Feature]:
    """As [feature, signal]."""
    return [Feature(kind, signal) for kind in FEATURES for signal in signals]


def as_feature(layout: Layout, text: str) -> Feature | None:
    """None if the text has another meaning in this model, or has more to it."""
    call = CALL.match(text)
    if not call or not text.endswith(")") or text in layout.ids or text in layout.displayed_as:
        return None
    function, signal = layout.description.functions.get(call[1]), text[call.end() : -1]
    depths = itertools.accumulate((letter == "(") - (letter == ")") for letter in signal)
    if (function and len(function.arguments) == 1) or min(depths, default=-1) < 0:
        return None
    return Feature(call[1], signal.strip())


def lower_features(
    lowered: Lowered, outputs: Sequence[Feature | str], nodes: Mapping[str, int]
) -> tuple[_core.Model, _core.Outputs]:
    """The model with the integral of each signal, and its outputs. `nodes` has the signals and the plain outputs."""
    graph, features = lowered.graph, [item for item in outputs if isinstance(item, Feature)]
    # Those that are located come last.
    located = dict.fromkeys(item.signal for item in features if item.kind != "area")
    signals = sorted(dict.fromkeys(item.signal for item in features), key=located.__contains__)
    spec = lowered.spec({signal: nodes[signal] for signal in signals})
    areas = {signal: graph.state(k) for k, signal in enumerate(signals, len(lowered.layout.states))}
    roots = [
        nodes[item] if isinstance(item, str) else (areas if item.kind == "area" else nodes)[item.signal]
        for item in outputs
    ]
    core = _core.Outputs(graph, roots, [item if isinstance(item, str) else item.name for item in outputs])
    if located:
        numbers = {signal: k for k, signal in enumerate(signals[-len(located) :])}
        requests = [
            (k, numbers[item.signal], _LOCATED.index(item.kind))
            for k, item in enumerate(outputs)
            if isinstance(item, Feature) and item.kind != "area"
        ]
        _core.add_features(core, graph, spec, list(numbers), requests)
    return _core.Model(graph, spec), core
