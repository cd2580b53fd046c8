"""Measures one tool on one job, in a process of its own: worker.py TOOL FOLDER INDEX SCRATCH [WAY].

The run of kinsens leaves its answer in SCRATCH, and every later run compares its own with that one.
With WAY, only the warm time of that way is taken.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from jobs import AGREEMENT, Answer, Job, NotApplicable, Ways, difference, read_jobs
from measure import best_time, peak_megabytes, timed

# Another way is timed once, and in earnest only if that comes within this factor of the best so far.
_PROMISING = 1.3


def first_result(tool: str, job: Job) -> tuple[Ways, Answer]:
    """What a user waits for: importing the tool, reading the model, any compiling, and one solution."""
    ways = importlib.import_module(f"tools.run_{tool}").prepare(job)
    return ways, next(iter(ways.values()))()


def fastest(ways: Ways, usual_gap: float, gap_of: Callable[[Answer], float]) -> dict[str, Any]:
    """The warm time of the fastest way that agrees with kinsens or, if none does, of the closest."""
    (name, usual), *others = ways.items()
    trials = [{"way": name, "warm": best_time(usual), "gap": usual_gap}]
    for name, solve in others:
        try:
            seconds, answer = timed(solve)
        except Exception as error:  # a peer's less usual ways may fail as they like
            print(f"{name}: {error!r}")
            continue
        if not any(trial["gap"] <= AGREEMENT and _PROMISING * trial["warm"] < seconds for trial in trials):
            with contextlib.suppress(Exception):  # as when a repeat runs out of time
                seconds = min(seconds, best_time(solve))
        trials.append({"way": name, "warm": seconds, "gap": gap_of(answer)})
    return min(trials, key=lambda trial: (max(trial["gap"], AGREEMENT), trial["warm"]))


def measure(tool: str, job: Job, scratch: Path) -> dict[str, Any]:
    stored = scratch / "answer.npz"
    if tool == "exact":
        from tools.run_kinsens import exact

        ours, nominal = _load(stored)
        return {"gap": difference(ours, exact(job), nominal)}
    cold, (ways, answer) = timed(lambda: first_result(tool, job))
    figures = {"cold": cold, "memory": peak_megabytes()}
    if tool == "kinsens":
        from tools.run_kinsens import nominal_values

        np.savez(stored, nominal=nominal_values(job), **answer._asdict())
    ours, nominal = _load(stored)

    def gap_of(answer: Answer) -> float:
        return difference(answer, ours, nominal)

    return figures | fastest(ways, gap_of(answer), gap_of)


def turn(tool: str, job: Job, way: str) -> dict[str, Any]:
    ways, _ = first_result(tool, job)
    return {"warm": best_time(ways[way])}


def _load(path: Path) -> tuple[Answer, np.ndarray]:
    with np.load(path) as arrays:
        return Answer(arrays["species"].tolist(), arrays["values"], arrays["coefficients"]), arrays["nominal"]


def main(tool: str, folder: str, index: str, scratch: str, way: str = "") -> None:
    job = read_jobs(Path(folder))[int(index)]
    try:
        figures = turn(tool, job, way) if way else measure(tool, job, Path(scratch))
    except NotApplicable as reason:
        figures = {"note": str(reason)}
    Path(scratch, f"{tool}.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
