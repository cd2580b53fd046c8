"""The digests by which a sweep knows its store."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping

import numpy as np

from kinsens._base.labels import Floats, Labels
from kinsens._model.origin import Origin


def identity(
    origin: Origin,
    swept: Labels,
    labels: Labels | None,
    samples: Floats,
    times: Floats,
    kind: str,
    wrt: Labels,
    outputs: Labels,
    changes: Mapping[str, float] | None = None,
    **options: object,
) -> dict[str, str]:
    """A digest of each thing that decides what a store holds, under the name that a refusal gives it.

    `changes` is None for a run from the initial values.
    """
    parts: dict[str, object] = {
        "model": origin.model_hash,
        "parameter values": sorted(origin.values.items()),
        "samples": [swept, labels, hashlib.sha256(np.ascontiguousarray(samples, "<f8").data).hexdigest()],
        "times": times.tolist(),
        "analysis": [kind, wrt],
        "outputs": outputs,
        **{name: value for name, value in options.items() if name != "threads"},
    }
    if changes is not None:
        parts |= {"analysis": [kind, wrt, "steady_state"], "changes": sorted(changes.items())}
    return {name: digest(part) for name, part in parts.items()}


def digest(part: object) -> str:
    return hashlib.sha256(json.dumps(part).encode()).hexdigest()[:32]
