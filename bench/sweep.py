"""Times sweeps of simulations beside the peers, widely spread samples, two threads, and memory while streaming.

Every parameter of a job is varied by a log-normal factor. The status is 1 if kinsens differs from its own single
calls, or from every peer that ran.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import math
import multiprocessing
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import kinsens as ks
import manual
from jobs import AGREEMENT, SWEPT_SPECIES, TOLERANCE, Job, sweep_difference
from measure import peak_megabytes, timed
from options import Figures, chosen_jobs, parse, positive, record
from sweep_worker import Failure, Worker
from tools.run_kinsens import nominal_values, prepare_sweeps

NARROW, WIDE = 0.2, 1.0  # σ of the logarithm
FIGURES = ("peers", "spread", "threads", "memory")
SWEEPING_PEERS = ("bngsim", "roadrunner", "amici")
SCREENED = 4  # samples on which each way of each peer is first tried
FINALISTS = 2  # of those ways, how many run all the samples, beside the best of each peer
NOISE = 2.0  # the factor by which a shared machine changes its pace
STREAMED = (10_000, 100_000)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sweeps").add_argument
    add("--figures", nargs="+", choices=FIGURES, default=FIGURES, help="which to measure")
    add("--samples", type=positive, help="by default 16 to 256, by the size of the model")


def sample_count(job: Job, options: argparse.Namespace) -> int:
    if options.samples or job.species > 200:
        return options.samples or 16
    # A sample that fails takes any tool many times as long.
    _, values = prepare_sweeps(job)["batch=1"]()(draw(job, 16, NARROW))
    return 256 if job.species <= 50 and np.isfinite(values).all() else 64


def draw(job: Job, count: int, sigma: float) -> np.ndarray:
    """rows[sample, wrt]"""
    return nominal_values(job) * np.random.default_rng(0).lognormal(0.0, sigma, (count, len(job.wrt)))


@dataclass
class Entrant:
    """One way of one tool, on some rows. Each piece of the rows keeps its shortest time."""

    worker: Worker
    way: str
    rows: np.ndarray
    piece: int
    shortest: np.ndarray | float = math.inf

    def turn(self) -> None:
        seconds, self.species, self.values = self.worker.sweep(self.way, self.rows, self.piece)
        self.shortest = np.minimum(self.shortest, seconds)

    @property
    def seconds(self) -> float:
        """For one sample."""
        return float(np.sum(self.shortest)) / len(self.rows)

    def gap(self, reference: Entrant) -> float:
        columns = [reference.species.index(name) for name in self.species]
        return sweep_difference(self.values, reference.values[: len(self.rows), :, columns])

    def figures(self, reference: Entrant) -> Figures:
        failed = int((~np.isfinite(self.values).all(axis=(1, 2))).sum())
        return {"seconds": self.seconds, "failed": failed, "gap": self.gap(reference), "way": self.way}


def survives(entrant: Entrant, reference: Entrant, notes: Figures) -> bool:
    """Gives a peer's way a turn. If it fails as a whole, or differs, the notes say so."""
    name = f"{entrant.worker.tool}, {entrant.way}"
    try:
        entrant.turn()
    except Failure as error:
        notes[name] = str(error)
    else:
        if (gap := entrant.gap(reference)) > AGREEMENT:
            notes[name] = f"differs by {gap:.0e}"
    return name not in notes


def ranked_ways(job: Job, peers: list[Worker], reference: Entrant, notes: Figures) -> list[Entrant]:
    """The peers' ways that agree on the first few samples, the fastest first."""
    ways = []
    for peer in peers:
        try:
            ways += [Entrant(peer, way, reference.rows[:SCREENED], SCREENED) for way in peer.load(job)]
        except Failure as error:
            notes[peer.tool] = str(error)
    ways = [way for way in ways if survives(way, reference, notes)]
    for _ in range(2):
        bar = NOISE**2 * min((way.seconds for way in ways), default=0.0)
        ways = [way for way in ways if way.seconds > bar or survives(way, reference, notes)]
    return sorted(ways, key=lambda way: way.seconds)


def beside_peers(job: Job, rows: np.ndarray, workers: dict[str, Worker], rounds: int) -> Figures:
    own = {
        way: Entrant(workers["kinsens"], way, rows, len(rows)) for way in ("batch=1", "batches", "defaults")
    }
    if "avx2" in workers:
        own["avx2"] = Entrant(workers["avx2"], "batches", rows, len(rows))
        workers["avx2"].load(job)
    workers["kinsens"].load(job)
    reference, notes = own["batch=1"], {}
    reference.turn()
    peers = [worker for name, worker in workers.items() if name in SWEEPING_PEERS]
    finalists: list[Entrant] = []
    bar = math.inf
    for way in ranked_ways(job, peers, reference, notes):
        # A short run finds a quiet moment more easily, so a peer is timed in pieces about as long as our sweep.
        entrant = Entrant(way.worker, way.way, rows, max(SCREENED, len(rows) // 8))
        is_close = len(finalists) < FINALISTS and way.seconds < bar
        is_first = all(other.worker is not way.worker for other in finalists)
        if (is_close or is_first) and survives(entrant, reference, notes):
            finalists.append(entrant)
            bar = min(bar, NOISE * way.seconds)
    for turn in range(rounds):
        if turn:
            finalists = [entrant for entrant in finalists if survives(entrant, reference, notes)]
        for entrant in own.values():
            entrant.turn()
    figures: Figures = {"species": job.species, "samples": len(rows), "notes": notes}
    figures["kinsens"] = {name: entrant.figures(reference) for name, entrant in own.items()}
    if best := min(finalists, key=lambda entrant: entrant.seconds, default=None):
        figures["peer"] = best.figures(reference) | {"tool": best.worker.tool}
    return figures


def in_turns(calls: dict[str, Callable[[], object]], rounds: int) -> Figures:
    """The shortest time of each."""
    turns = [[timed(call)[0] for call in calls.values()] for _ in range(rounds)]
    return dict(zip(calls, np.min(turns, axis=0).tolist(), strict=True))


def widely_spread(job: Job, rows: np.ndarray, worker: Worker, rounds: int) -> Figures:
    worker.load(job)
    single, batches = (Entrant(worker, way, rows, len(rows)) for way in ("batch=1", "batches"))
    for entrant in (single, batches) * rounds:
        entrant.turn()
    return {"samples": len(rows), "kinsens": {each.way: each.figures(single) for each in (single, batches)}}


def threads_on_sweep(job: Job, rows: np.ndarray, rounds: int) -> Figures:
    sweepers = {str(n): prepare_sweeps(job, threads=n)["batches"]() for n in (1, 2)}
    calls = {n: functools.partial(sweeper, rows) for n, sweeper in sweepers.items()}
    return {"samples": len(rows), **in_turns(calls, rounds + 2)}


def threads_on_response(job: Job, rounds: int) -> Figures:
    net = ks.load(job.model)
    solve = functools.partial(
        ks.response, net, job.times, wrt=job.wrt, outputs=net.species, rtol=TOLERANCE, atol=TOLERANCE
    )
    calls = {str(n): functools.partial(solve, threads=n) for n in (1, 2)}
    return {"columns": len(job.wrt), **in_turns(calls, rounds + 2)}


def stream(count: int) -> Figures:
    table, times = {"k1": np.linspace(1, 5, count)}, np.linspace(0, 1, 501)
    with tempfile.TemporaryDirectory() as store:
        r = ks.sweep(ks.examples.pathway(), times, table, store=store, progress=False)
        return {
            "peak": peak_megabytes(),
            "results": int(r.ok.sum()) * 8 * math.prod(r.values.shape[1:]) / 1e6,
        }


def has_avx2() -> bool:
    """Without it, the core would ignore KINSENS_SIMD."""
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and {"avx2", "fma"} <= set(cpu.read_text().split())


def is_confirmed(figures: Figures) -> bool:
    differing = any(note.startswith("differs") for note in figures.get("notes", {}).values())
    consistent = all(each["gap"] <= AGREEMENT for each in figures.get("kinsens", {}).values())
    return consistent and ("peer" in figures or not differing)


def measure_all(jobs: list[Job], options: argparse.Namespace) -> int:
    results: dict[str, dict[str, Figures]] = {}
    faults = []
    warnings.simplefilter("ignore", ks.KinsensWarning)  # failed samples are counted instead

    def keep(table: str, row: str, figures: Figures) -> None:
        results.setdefault(table, {})[row] = figures
        record(options.work, table, row, figures)
        print(f"{table}: {row}", *(f"\n  {k}: {v}" for k, v in figures.get("notes", {}).items()), flush=True)
        if not is_confirmed(figures):
            faults.append(f"{row} ({table})")

    peers = [peer for peer in options.peers if peer in SWEEPING_PEERS]
    workers = {tool: Worker(tool, options.work) for tool in ("kinsens", *peers)}
    if has_avx2():
        workers["avx2"] = Worker("kinsens", options.work, KINSENS_SIMD="avx2")
    with contextlib.ExitStack() as stack:
        for worker in workers.values():
            stack.enter_context(worker)
        for job in (job for job in jobs if job.species <= SWEPT_SPECIES):
            name, count, rounds = job.model.stem, sample_count(job, options), options.rounds
            if "peers" in options.figures:
                keep("sweeps", name, beside_peers(job, draw(job, count, NARROW), workers, rounds))
            if "spread" in options.figures:
                keep("spread", name, widely_spread(job, draw(job, count, WIDE), workers["kinsens"], rounds))
            if "threads" in options.figures:
                keep("sweep-threads", name, threads_on_sweep(job, draw(job, 4 * count, NARROW), rounds))
    if "threads" in options.figures:
        largest = max(jobs, key=lambda job: job.species)
        keep("response-threads", largest.model.stem, threads_on_response(largest, options.rounds))
    if "memory" in options.figures and not find_spec("zarr"):
        print("Memory is not measured: a store needs the extra kinsens[cluster].")
    elif "memory" in options.figures:
        for count in STREAMED:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                keep("memory", str(count), fresh.submit(stream, count).result())
    for table, rows in results.items():
        print(f"\n{manual.render(table, rows)}")
    print(f"\nNot confirmed: {', '.join(faults)}" if faults else "\nEvery check of the sweeps passed.")
    return 1 if faults else 0


if __name__ == "__main__":
    chosen = parse(__doc__, add_options)
    sys.exit(measure_all(chosen_jobs(chosen), chosen))
