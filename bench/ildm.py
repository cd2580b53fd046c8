"""Times one point of ks.ildm, with every array, beside one scipy.linalg.schur of the same Jacobian.

Both run on one thread, and the figures are processor time. "Default" stops at the first cut that fails and passes
over small gaps. "Deep" has a tolerance that nothing fails, so it relaxes the state at every cut that it reaches.
The status is 1 if a point of egfr_net costs more than ten Schur forms.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import ONE_THREAD

os.environ.update(ONE_THREAD)

import numpy as np
from scipy.linalg import schur

import kinsens as ks
from jobs import Job, generate_jobs, read_jobs

MOST_SCHUR_FORMS = 10
SEARCHES = {"default": None, "deep": 1e300}


def processor_time(call: Callable[[], object], calls: int) -> float:
    seconds = []
    for _ in range(calls):
        start = time.process_time()
        call()
        seconds.append(time.process_time() - start)
    return min(seconds)


def report(job: Job, calls: int) -> float:
    """Prints a row for each search, and returns the largest ratio. The integration is taken out of the time."""
    net = ks.load(job.model)
    structure = net.structure
    elasticities = ks.elasticities(net, job.end, wrt=structure.species).coefficients[0]
    jacobian = np.asarray(structure.reduced @ elasticities @ structure.link)
    reference = processor_time(lambda: schur(jacobian), calls)
    integration = processor_time(lambda: ks.simulate(net, job.end, threads=1), calls)
    ratios = []
    for name, tolerance in SEARCHES.items():

        def analyse(tolerance: float | None = tolerance) -> ks.Modes:
            return ks.ildm(net, job.end, tolerance=tolerance, threads=1)

        slow = analyse().n_slow[0]
        point = processor_time(analyse, calls) - integration
        ratios.append(point / reference)
        cells = job.model.stem, len(jacobian), name, slow, f"{1e3 * point:.1f}", f"{1e3 * reference:.1f}"
        print("|", " | ".join(map(str, cells)), f"| {ratios[-1]:.1f} |", flush=True)
    return max(ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="models and their jobs.json; without it, generated networks")
    add("--jobs", nargs="+", default=["egfr_net"], metavar="NAME", help="the folder's models to time")
    add(
        "--sizes", nargs="+", type=int, default=[100, 200, 400, 800], help="species of the generated networks"
    )
    add("--calls", type=int, default=3, help="the best of so many calls counts")
    arguments = parser.parse_args()
    print("| Network | Modes | Search | Slow modes | Point, ms | Schur, ms | Ratio |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.folder is None:
            generate_jobs(Path(scratch), arguments.sizes)
        jobs = read_jobs(arguments.folder or Path(scratch))
        chosen = [job for job in jobs if arguments.folder is None or job.model.stem in arguments.jobs]
        ratios = {job.model.stem: report(job, arguments.calls) for job in chosen}
    return int(ratios.get("egfr_net", 0) > MOST_SCHUR_FORMS)


if __name__ == "__main__":
    sys.exit(main())
