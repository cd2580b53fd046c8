"""Times the whole control matrix of a network beside BNGsim's responses to the parameters of its job.

The matrix has every species and every reaction, at 11 times. BNGsim runs on one thread, in its default way. The
status is 1 if the matrix fails the time-stretch sum, or takes ten times as long as BNGsim on one thread.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import kinsens as ks
from jobs import ACCURACY, TOLERANCE, read_jobs
from measure import timed

TARGET = 10


def report(label: str, call: Callable[[], object], repeats: int) -> float:
    before = time.process_time()
    seconds = min(timed(call)[0] for _ in range(repeats))
    print(
        f"{label:<44}{seconds:7.2f} s at best, {(time.process_time() - before) / repeats:7.2f} s of CPU on average"
    )
    return seconds


def stretch_gap(net: ks.Network, r: ks.Response) -> float:
    """How far the rows are from summing to t ds/dt, as a share of the largest such sum."""
    slopes = ks.simulate(net, r.times, outputs=[f"rateOf({name})" for name in r.outputs], rtol=1e-12).values
    expected = r.times[:, None] * slopes
    return float(np.abs(r.coefficients.sum(axis=2) - expected).max() / np.abs(expected).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="models and their jobs.json")
    parser.add_argument("--job", default="egfr_net", help="the model's name, without its suffix")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    job = next((job for job in read_jobs(options.folder) if job.model.stem == options.job), None)
    if job is None:
        parser.error(f"there is no job {options.job} in {options.folder}")
    cache = Path(__file__).resolve().parents[1] / "build" / "bench" / job.model.stem / "bngsim"
    cache.mkdir(parents=True, exist_ok=True)
    os.environ["BENCH_CACHE"] = str(cache)
    from tools.run_bngsim import prepare

    solve = prepare(job)["default"]
    solve()  # compiles
    peer = report(f"BNGsim, {len(job.wrt)} parameters", solve, options.repeats)
    net, times = ks.load(job.model), np.linspace(0.0, job.end, 11)
    ratios, last = {}, {}
    for threads in options.threads:

        def control(threads: int = threads) -> None:
            last["r"] = ks.control(net, times, rtol=TOLERANCE, atol=TOLERANCE, threads=threads)

        label = f"kinsens, {len(net.reactions)} reactions, {threads} thread(s)"
        ratios[threads] = report(label, control, options.repeats) / peer
        print(f"  {ratios[threads]:.1f} times BNGsim's time")
    gap = stretch_gap(net, last["r"])
    print(f"The rows sum to t ds/dt within {gap:.0e}")
    return int(not gap <= ACCURACY or ratios.get(1, 0) >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
