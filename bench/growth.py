"""How time and memory grow with the species and the columns, on generated networks. Loading is included."""

from __future__ import annotations

import argparse
import multiprocessing
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from jobs import TOLERANCE
from measure import best_time, peak_megabytes, timed
from networks import END, Generated, cascade, tissue

TIMES = np.linspace(0, END, 11)


def from_file(path: Path) -> tuple[float, float, int]:
    """Seconds, megabytes beyond those of the import, and steps, for all species by the 24 shared parameters."""
    from kinsens import load, response

    def solve() -> int:
        return int(response(load(path), TIMES, rtol=TOLERANCE, atol=TOLERANCE, threads=1).stats.steps)

    before = peak_megabytes()
    seconds, steps = timed(solve)
    megabytes = peak_megabytes() - before
    return min(seconds, best_time(solve)), megabytes, steps


def species_growth(family: Callable[[int], Generated], sizes: list[int]) -> None:
    print(family.__name__)
    last = None
    with tempfile.TemporaryDirectory() as folder:
        for size in sizes:
            path = Path(folder, "generated.net")
            family(size).write_net(path)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                seconds, megabytes, steps = pool.apply(from_file, (path,))
            growth = (
                f"   {seconds / last[0]:.1f}x the time, {megabytes / last[1]:.1f}x the memory" if last else ""
            )
            print(f"{size:>7} species{seconds:9.2f} s{megabytes:7.0f} MB{steps:7} steps{growth}", flush=True)
            last = seconds, megabytes


def column_growth(species: int) -> None:
    import kinsens as ks

    net = cascade(species).network()

    def seconds(columns: int) -> float:
        wrt = list(net.parameters)[:columns]
        return best_time(
            lambda: ks.response(net, TIMES, wrt=wrt, rtol=TOLERANCE, atol=TOLERANCE, threads=1), 0.5
        )

    for columns in (0, 1, 8, 64, 512):
        print(f"{columns:>7} columns{1e3 * seconds(columns):9.1f} ms at {species} species", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[500, 5000, 50000])
    for generate in (cascade, tissue):
        species_growth(generate, parser.parse_args().sizes)
    column_growth(500)
