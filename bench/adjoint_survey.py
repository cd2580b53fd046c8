"""The gap between the adjoint and the forward method, at their defaults, on folders or archives of cases.

A case is a JSON file with a `model`, `times` and `outputs`. The columns are its own `wrt`, and then all parameters.
A gap is relative to the largest magnitude of that coefficient over time, plus a hundredth of the output's peak for a
relative change.
"""

from __future__ import annotations

import argparse
import json
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import kinsens as ks

ALLOWED = 1e-4


def gap(net: ks.Network, case: dict[str, Any], start: Any) -> tuple[float, str]:
    wrt = list(dict.fromkeys([*case.get("wrt", ()), *net.parameters]))
    settings = {"wrt": wrt, "outputs": case["outputs"], "start": start}
    forward = ks.response(net, case["times"], method="forward", **settings)
    try:
        adjoint = ks.response(net, case["times"], method="adjoint", **settings)
    except ks.KinsensError as error:
        return np.inf, str(error)
    want, got = forward.coefficients, adjoint.coefficients
    if (np.isnan(want) != np.isnan(got)).any():
        return np.inf, "they differ in which derivatives exist"
    peaks = np.fmax(np.fmax.reduce(abs(forward.values)), np.fmax.reduce(forward.resolution))
    sizes = np.where(forward.nominal != 0, abs(forward.nominal), 1.0)
    scale = np.fmax.reduce(abs(want)) + 1e-2 * peaks[:, None] / sizes
    gaps = np.nan_to_num(abs(got - want) / scale)
    if not gaps.size:
        return 0.0, ""
    time, output, column = np.unravel_index(gaps.argmax(), gaps.shape)
    return gaps.max(), f"{forward.outputs[output]} by {wrt[column]} at t = {forward.times[time]:g}"


def survey(folder: Path, only_events: bool, start: str) -> bool:
    gaps, refused = [], 0
    for path in sorted(folder.rglob("*.json")):
        case = json.loads(path.read_text())
        model = path.parent / case["model"]
        if "outputs" not in case or (only_events and b"<event" not in model.read_bytes()):
            continue
        try:
            found, where = gap(ks.load(model), case, start)
        except ks.KinsensError:
            refused += 1
            continue
        gaps.append(found)
        if found > ALLOWED / 10:
            print(f"  {path.stem}: {found:.1e}, {where}", flush=True)
    agree = sum(found <= ALLOWED for found in gaps)
    print(
        f"{agree} of {len(gaps)} agree within {ALLOWED:g}; median gap {np.median(gaps):.0e}, largest {max(gaps):.0e}; "
        f"the forward method refuses {refused} more"
    )
    return agree == len(gaps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--events", action="store_true", help="only the SBML models that have events")
    parser.add_argument("--start", choices=["initial", "steady_state"], default="initial")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    passed = True
    for each in options.cases:
        with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
            if each.is_file():
                shutil.unpack_archive(each, scratch)
            passed &= survey(Path(scratch) if each.is_file() else each, options.events, options.start)
    raise SystemExit(not passed)
