"""Compares ks.steady_state and ks.limit_cycle with long simulations, on every SBML model of a folder.

A model settles if its outputs, and their responses to the `wrt` of the .json file of the same name, agree at the
last two of the times 1e-2, ..., 1e10 that a run reaches. It oscillates if the run uses up its steps, and an output
swings alike in two late windows. The status is 1 if a steady state differs from the end of the simulation.
"""

from __future__ import annotations

import argparse
import collections
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import kinsens as ks

TIMES = 10.0 ** np.arange(-2, 11)
FEWEST_TIMES = 9
STEPS = 60_000


def as_far_as_it_goes(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float | None]:
    """A run's result, and the time at which it used up its steps, if it did."""
    try:
        return call(*arguments, **options, max_steps=STEPS, threads=1), None
    except ks.IntegrationError as error:
        return error.partial, error.time if error.cause == "step limit" else None


def agree(one: np.ndarray, other: np.ndarray, floor: np.ndarray, tolerance: float) -> bool:
    return bool((abs(one - other) <= tolerance * abs(other) + floor).all())


def settled(net: ks.Network, wrt: list[str]) -> tuple[ks.Response | None, float | None]:
    r, stop = as_far_as_it_goes(ks.response, net, TIMES, wrt=wrt, method="forward")
    if r is None or len(r.times) < FEWEST_TIMES:
        return None, stop
    peaks, slopes = abs(r.values).max(axis=0), r.coefficients * np.where(r.nominal == 0, 1, r.nominal)
    rests = agree(r.values[-2], r.values[-1], 1e-9 * peaks, 1e-6)
    return (r if rests and agree(slopes[-2], slopes[-1], 1e-8 * peaks[:, None], 1e-5) else None), stop


def oscillates(net: ks.Network, end: float) -> bool:
    early, late = np.split(ks.simulate(net, np.linspace(0.3, 0.9, 6000) * end, threads=1).values, 2)
    swings, turns = np.ptp(late, axis=0), (np.diff(np.sign(np.diff(late, axis=0)), axis=0) != 0).sum(axis=0)
    shifts = abs(early.max(axis=0) - late.max(axis=0)) + abs(early.min(axis=0) - late.min(axis=0))
    return bool(((swings > 1e-3 * abs(late).max(axis=0)) & (turns >= 6) & (shifts < 0.03 * swings)).any())


def judge_rest(net: ks.Network, run: ks.Response) -> str:
    found = ks.steady_state(net, threads=1).response(wrt=run.wrt)
    peaks, sizes = abs(run.values).max(axis=0), np.where(run.nominal == 0, 1, run.nominal)
    # The simulation itself errs by some rtol of each peak, and by rounding below its resolution.
    floors = 1e-7 * peaks + (0 if run.resolution is None else run.resolution[-1] / 10)
    is_same = agree(found.values, run.values[-1], floors, 1e-5) and agree(
        found.coefficients * sizes, run.coefficients[-1] * sizes, 100 * floors[:, None], 1e-4
    )
    return "found" if is_same else "differs"


def judge_cycle(net: ks.Network, wrt: list[str], period: str | None) -> str:
    cycle = ks.limit_cycle(net, wrt, period=period, threads=1)
    return "found" if np.isfinite(cycle.period_sensitivity).all() else "found, but not all derivatives"


def judge(path: Path, period: str | None) -> tuple[str, str, str]:
    """What the simulation does, what the analysis gives, and its message."""
    case = path.with_suffix(".json")
    wrt = json.loads(case.read_text()).get("wrt", []) if case.exists() else []
    kind = "other"
    try:
        net = ks.load(path)
        run, _ = settled(net, wrt)
        if run is not None:
            kind = "settles"
            return kind, judge_rest(net, run), ""
        _, stop = as_far_as_it_goes(ks.simulate, net, TIMES)
        if stop and oscillates(net, stop):
            kind = "oscillates"
            return kind, judge_cycle(net, wrt, period), ""
    except ks.KinsensError as error:
        return kind, "" if kind == "other" else "refused", str(error)
    return kind, "", ""


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--period", action="append", default=[], metavar="MODEL=T", help="that of a forced model"
    )
    arguments = parser.parse_args()
    periods = dict(item.split("=", 1) for item in arguments.period)
    warnings.simplefilter("ignore", ks.KinsensWarning)
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for path in sorted(arguments.folder.glob("*.xml")):
        kind, outcome, message = judge(path, periods.get(path.stem))
        counts[kind, outcome] += 1
        if outcome not in ("", "found"):
            print(f"{path.stem} {kind}: {outcome}. {message[:140]}", flush=True)
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{count:5} {kind} {outcome}")
    return int(counts["settles", "differs"] > 0)


if __name__ == "__main__":
    sys.exit(main())
