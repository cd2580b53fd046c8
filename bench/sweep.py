"""Sweeps: simulations a second against the peers, the gain from a second thread, and memory while streaming."""

from __future__ import annotations

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import kinsens as ks
from jobs import AGREEMENT, POINTS, TOLERANCE, Job, generate_jobs, read_jobs
from measure import best_time, peak_megabytes, timed

Table = dict[str, np.ndarray]
# Each runs every sample of a table on one thread, and gives the species' names and values[sample, time, species].
Runner = Callable[[], tuple[list[str], np.ndarray]]

SMALL = 30  # species
VARIED = 5  # parameters, each by up to a tenth


def draw(job: Job, count: int) -> Table:
    values = ks.load(job.model).parameters
    names = [name for name in job.wrt if values.get(name, 0) > 0][:VARIED]
    return ks.samples.log_uniform({name: (values[name] / 1.1, values[name] * 1.1) for name in names}, count)


def as_rows(table: Table) -> list[dict[str, float]]:
    return [dict(zip(table, row, strict=True)) for row in np.column_stack(list(table.values())).tolist()]


def with_kinsens(job: Job, table: Table, threads: int = 1) -> Runner:
    net = ks.load(job.model)
    options = {"rtol": TOLERANCE, "atol": TOLERANCE, "threads": threads, "progress": False}
    return lambda: (list(net.species), ks.sweep(net, job.times, table, outputs=net.species, **options).values)


def with_roadrunner(job: Job, table: Table) -> Runner:
    import roadrunner

    runner, samples = roadrunner.RoadRunner(str(job.model)), as_rows(table)
    names = runner.model.getFloatingSpeciesIds()
    runner.timeCourseSelections = [
        name if runner.getHasOnlySubstanceUnits(name) else f"[{name}]" for name in names
    ]
    runner.integrator.relative_tolerance = runner.integrator.absolute_tolerance = TOLERANCE
    runner.integrator.maximum_num_steps = 10**6

    def simulate(sample: dict[str, float]) -> np.ndarray:
        for name, value in sample.items():
            runner[name] = value
        runner.reset()
        return runner.simulate(0, job.end, POINTS)

    return lambda: (names, np.array([simulate(sample) for sample in samples]))


def with_bngsim(job: Job, table: Table, *, batch: bool, codegen: bool) -> Runner:
    import bngsim

    model, samples = bngsim.Model.from_sbml(str(job.model)), as_rows(table)
    simulator = bngsim.Simulator(model, codegen=codegen)
    options = {"rtol": TOLERANCE, "atol": TOLERANCE, "max_steps": 10**6}

    def simulate(sample: dict[str, float]) -> bngsim.Result:
        model.set_params(sample)
        return simulator.run((0, job.end), POINTS, start="initial", **options)

    def run() -> tuple[list[str], np.ndarray]:
        if batch:
            results = simulator.run_batch((0, job.end), POINTS, params=samples, **options)
        else:
            results = [simulate(sample) for sample in samples]
        return list(results[0].species_names), np.array([result.species for result in results])

    return run


# A peer is credited with the fastest of its ways.
PEERS = {
    "roadrunner": [with_roadrunner],
    "bngsim": [
        functools.partial(with_bngsim, batch=batch, codegen=codegen)
        for batch in (False, True)
        for codegen in (False, True)
    ],
}


def cpu_seconds(run: Runner, repeats: int) -> float:
    def once() -> float:
        start = time.process_time()
        run()
        return time.process_time() - start

    return min(once() for _ in range(repeats))


def throughput(jobs: list[Job], count: int, repeats: int) -> bool:
    print(f"Simulations a second of CPU time, on one thread, at rtol = atol = {TOLERANCE:g}")
    met = True
    for job in jobs:
        table = draw(job, count)
        own = with_kinsens(job, table)
        (species, expected), rate = own(), count / cpu_seconds(own, repeats)
        line = f"  {job.model.stem:22} kinsens {rate:7,.0f}"
        for peer in filter(find_spec, PEERS if job.model.suffix == ".xml" else ()):
            runners = [prepare(job, table) for prepare in PEERS[peer]]
            gap = 0.0
            for names, values in (run() for run in runners):
                wanted = expected[..., [species.index(name) for name in names]]
                gap = np.maximum(gap, np.abs(values - wanted).max() / np.abs(wanted).max())
            theirs = count / min(cpu_seconds(run, repeats) for run in runners)
            line += f" | {peer} {theirs:7,.0f}, ratio {rate / theirs:.2f}, differs by {gap:.0e}"
            met &= bool(rate >= theirs and gap <= AGREEMENT)
        print(line, flush=True)
    return met


def scaling(jobs: list[Job], count: int) -> bool:
    print("Two threads against one, in wall time; the aim is 1.8")
    gains = []
    for job in jobs:
        table = draw(job, count)
        one, two = (best_time(with_kinsens(job, table, threads)) for threads in (1, 2))
        gains.append(one / two)
        print(f"  {job.model.stem:22} {gains[-1]:.2f}", flush=True)
    return min(gains) >= 1.8


def stream(count: int) -> None:
    table, times = {"k1": np.linspace(1, 5, count)}, np.linspace(0, 1, 501)
    with tempfile.TemporaryDirectory() as store:
        seconds, r = timed(lambda: ks.sweep(ks.examples.pathway(), times, table, store=store, progress=False))
    print(peak_megabytes(), r.ok.sum() * 8 * np.prod(r.values.shape[1:]) / 1e6, seconds)


def memory() -> bool:
    print("Peak memory of a process that streams to a store; the aim is a growth of at most a tenth")
    peaks = []
    for count in (10_000, 100_000):
        answer = subprocess.check_output([sys.executable, __file__, "--stream", str(count)])
        peak, result, seconds = map(float, answer.split())
        print(f"  {count:7,} samples: {peak:.0f} MB, for {result:.0f} MB of results, in {seconds:.1f} s")
        peaks.append(peak)
    return peaks[1] <= 1.1 * peaks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="models and their jobs.json; without it, a generated network")
    add("--parts", nargs="+", choices=("throughput", "scaling", "memory"), help="by default all")
    add("--samples", type=int, default=300)
    add("--repeats", type=int, default=3)
    add("--stream", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.stream:
        return stream(arguments.stream)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BNGSIM_CODEGEN_CACHE_DIR"] = scratch
        if arguments.folder is None:
            generate_jobs(Path(scratch), [SMALL])
        jobs = [job for job in read_jobs(arguments.folder or Path(scratch)) if job.species <= SMALL]
        parts = {
            "throughput": lambda: throughput(jobs, arguments.samples, arguments.repeats),
            "scaling": lambda: scaling(jobs, arguments.samples),
            "memory": memory,
        }
        missed = [name for name in arguments.parts or parts if not parts[name]()]
    sys.exit(f"Short of the aim: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
