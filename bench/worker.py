"""Measures one tool on one job, in a process of its own: worker.py TOOL FOLDER INDEX SCRATCH PLAN.

The run of kinsens leaves its answer in SCRATCH, and every later run compares its own with that one.
PLAN is the JSON of a `Plan`. The figures are saved after each way, so a time limit loses only the later ones.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jobs import AGREEMENT, Answer, Job, NotApplicable, Ways, difference, read_jobs
from measure import best_time, peak_megabytes, timed

# Another way is timed once, and in earnest only if that is short or within this factor of the best so far.
PROMISING = 1.3
LONG = 3.0  # seconds for a solution


class Plan(NamedTuple):
    way: str = ""  # if given, only the warm time of this way is taken
    budget: float = 2.0  # seconds for the repeats of a way
    quick: bool = False  # whether a long first solution counts as warm
    losers: Sequence[str] = ()  # ways to leave out if the usual one is long and agrees


def prepare(tool: str, job: Job) -> Ways:
    return importlib.import_module(f"tools.run_{tool}").prepare(job)


def trials(
    ways: Ways, usual: dict[str, Any], gap_of: Callable[[Answer], float], plan: Plan
) -> Iterator[dict[str, Any]]:
    """After each way, the fastest so far that agrees with kinsens or, if none does, the closest."""
    done = [usual]

    def best() -> dict[str, Any]:
        times = {trial["way"]: trial["warm"] if trial["gap"] <= AGREEMENT else math.inf for trial in done}
        return min(done, key=lambda trial: (max(trial["gap"], AGREEMENT), trial["warm"])) | {"ways": times}

    yield best()
    is_long = usual["warm"] > LONG and usual["gap"] <= AGREEMENT
    for name, solve in list(ways.items())[1:]:
        if is_long and name in plan.losers:
            continue
        try:
            seconds, answer = timed(solve)
        except NotApplicable:
            continue
        except Exception as error:  # a peer's less usual ways may fail as they like
            print(f"{name}: {error!r}")
            done.append({"way": name, "warm": math.inf, "gap": math.inf})
        else:
            promising = seconds < PROMISING * min(best()["ways"].values())
            if seconds < LONG or (promising and not (plan.quick and is_long)):
                with contextlib.suppress(Exception):  # as when a repeat runs out of time
                    seconds = min(seconds, best_time(solve, plan.budget))
            done.append({"way": name, "warm": seconds, "gap": gap_of(answer)})
        yield best()


def measure(tool: str, job: Job, scratch: Path, plan: Plan) -> Iterator[dict[str, Any]]:
    stored = scratch / "answer.npz"
    if tool == "exact":
        from tools.run_kinsens import exact

        ours, nominal = _load(stored)
        yield {"gap": difference(ours, exact(job), nominal)}
        return
    # What a user waits for: importing the tool, reading the model, any compiling, and one solution.
    preparing, ways = timed(lambda: prepare(tool, job))
    name, solve = next(iter(ways.items()))
    first, answer = timed(solve)
    figures = {"cold": preparing + first, "memory": peak_megabytes()}
    if tool == "kinsens":
        from tools.run_kinsens import nominal_values

        np.savez(stored, nominal=nominal_values(job), **answer._asdict())
    ours, nominal = _load(stored)

    def gap_of(answer: Answer) -> float:
        return difference(answer, ours, nominal)

    # The first call of kinsens compiles the model, which a peer has done by now.
    is_warm = plan.quick and first > LONG and tool != "kinsens"
    warm = first if is_warm else best_time(solve, plan.budget)
    for best in trials(ways, {"way": name, "warm": warm, "gap": gap_of(answer)}, gap_of, plan):
        yield figures | best


def turn(tool: str, job: Job, plan: Plan) -> Iterator[dict[str, Any]]:
    ways = prepare(tool, job)
    usual = next(iter(ways))
    if plan.way != usual:  # whose time sets the others' limit
        ways[usual]()
    yield {"warm": min(timed(ways[plan.way])[0], best_time(ways[plan.way], plan.budget))}


def _load(path: Path) -> tuple[Answer, np.ndarray]:
    with np.load(path) as arrays:
        return Answer(arrays["species"].tolist(), arrays["values"], arrays["coefficients"]), arrays["nominal"]


def main(tool: str, folder: str, index: str, scratch: str, plan_text: str) -> None:
    job, plan = read_jobs(Path(folder))[int(index)], Plan(**json.loads(plan_text))

    def save(figures: dict[str, Any]) -> None:
        draft = Path(scratch, "draft")
        draft.write_text(json.dumps(figures))
        draft.replace(Path(scratch, f"{tool}.json"))

    try:
        for figures in turn(tool, job, plan) if plan.way else measure(tool, job, Path(scratch), plan):
            save(figures)
    except NotApplicable as reason:
        save({"note": str(reason)})


if __name__ == "__main__":
    main(*sys.argv[1:])
