"""The summation theorems of the features on published models, and what the features cost.

Speeding up every reaction only rescales time. So the scaled control by all activities sums to 0 for a peak, and to -1
for its time and its width. This holds for a peak that is over before the end, in a model that has no clock.
"""

from __future__ import annotations

import argparse
import json
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kinsens as ks
from jobs import read_jobs
from measure import best_time

SUMS = {"peak": 0.0, "time_of_peak": -1.0, "width": -1.0}
ALLOWED = 1e-4
MOST_REACTIONS = 1100


def models(folder: Path) -> Iterator[tuple[Path, float]]:
    if (folder / "jobs.json").exists():
        yield from ((job.model, job.end) for job in read_jobs(folder))
        return
    for path in sorted(folder.glob("*.json")):
        case = json.loads(path.read_text())
        yield folder / case["model"], case["times"][-1]


def residuals(net: ks.Network, end: float) -> np.ndarray:
    """As [feature, output], for the outputs that rise by a hundredth or more, and fall back below half of that."""
    f = ks.features(net, end, wrt="activity(*)")
    run = ks.simulate(net, [0, end])
    first, last = run.values
    peak = f.values[0]
    pulses = (
        (peak - first > 1e-2 * abs(peak)) & (last - first < 0.49 * (peak - first)) & (peak > f.resolution[0])
    )
    sums = f.scaled().coefficients.sum(axis=-1)
    return np.array([sums[f.features.index(name), pulses] - total for name, total in SUMS.items()])


def survey(folder: Path, timed: bool) -> bool:
    found = []
    for path, end in models(folder):
        try:
            net = ks.load(path)
            model = net._description
            if not 0 < len(net.reactions) <= MOST_REACTIONS or model.events or model.rate_rules:
                continue
            if any(net._compiled.reads(name).time for name in (*net.reactions, *net.species)):
                continue
            own = abs(residuals(net, end))
        except ks.KinsensError as error:
            print(f"{path.stem:<24} refused: {error}"[:200], flush=True)
            continue
        if not own.size:
            continue
        found.append(own)
        line = f"{path.stem:<24}{own.shape[1]:4} peaks  " + "  ".join(f"{x:.0e}" for x in own.max(axis=1))
        if timed:
            settings = {"wrt": "activity(*)", "threads": 1}
            cost = best_time(lambda: ks.features(net, end, **settings), 0.5)  # noqa: B023
            plain = best_time(lambda: ks.response(net, np.linspace(0, end, 101), **settings), 0.5)  # noqa: B023
            line += f"{cost / plain:6.1f} responses"
        if timed or not own.max() <= ALLOWED / 3:
            print(line, flush=True)
    every = np.hstack(found)
    for name, row in zip(SUMS, every, strict=True):
        print(
            f"{name}: {np.count_nonzero(row <= ALLOWED)} of {len(row)} peaks in {len(found)} models "
            f"within {ALLOWED:g}, {np.isnan(row).sum()} NaN; "
            f"median {np.nanmedian(row):.0e}, largest {np.nanmax(row):.0e}"
        )
    return not (every > ALLOWED).any()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="models, with a jobs.json or a JSON case for each")
    parser.add_argument("--timed", action="store_true", help="also give the cost, in responses at 101 times")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    raise SystemExit(not survey(options.folder, options.timed))
