"""The adjoint's cost in plain simulations, and its gap to the forward method: one output at the end, all reactions.

Also the cost of that output summed over 40 times, and at each of them, relative to the one time.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import kinsens as ks
from jobs import TOLERANCE, Job, read_jobs
from measure import best_time, peak_megabytes

COMPARED = 32  # the reactions with the most control, and as many more spread over the rest
TIMES = 40
TURNS = 4  # that the two calls take, since a shared machine changes its pace


def measure(job: Job) -> None:
    net = ks.load(job.model)
    settings: dict[str, Any] = {"rtol": TOLERANCE, "atol": TOLERANCE, "threads": 1}
    # A sum of the species that the run has made, as a BioNetGen group is.
    start, end = ks.simulate(net, [0, job.end], outputs=net.species, **settings).values
    made = np.argsort(-np.where(start == 0, end, 1e-9 * abs(end - start)))[: max(1, len(end) // 20)]
    settings["outputs"] = " + ".join(net.species[i] for i in made)
    adjoint = ks.control(net, [job.end], method="adjoint", **settings).coefficients[0, 0]
    memory, times = peak_megabytes(), np.linspace(0, job.end, TIMES + 1)[1:]
    calls = (
        lambda: ks.simulate(net, [job.end], **settings),
        lambda: ks.control(net, [job.end], method="adjoint", **settings),
        lambda: ks.control(net, times, method="adjoint", weights=1, **settings),
        lambda: ks.control(net, times, method="adjoint", **settings),
    )
    plain, cost, summed, each = np.min(
        [[best_time(call, 0.3) for call in calls] for _ in range(TURNS)], axis=0
    )
    spread = np.linspace(0, len(adjoint) - 1, COMPARED).astype(int)
    some = np.union1d(np.argsort(-abs(adjoint))[:COMPARED], spread)
    forward = ks.control(
        net, [job.end], method="forward", reactions=[net.reactions[j] for j in some], **settings
    )
    gap = abs(forward.coefficients[0, 0] - adjoint[some]).max() / abs(adjoint).max()
    print(
        f"{job.model.name:<26}{len(adjoint):>7} reactions{cost:9.3f} s{cost / plain:6.1f} simulations"
        f"   summed {summed / cost:.2f}   each {each / cost:.1f}   gap {gap:.0e}{memory:7.0f} MB so far",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="models and their jobs.json")
    parser.add_argument("--jobs", nargs="+", help="only the models whose names hold one of these")
    options = parser.parse_args()
    for each in read_jobs(options.folder):
        if each.matches(options.jobs):
            measure(each)
