"""How far a step is from the time that its passes over the panel alone would take, on generated cascades."""

from __future__ import annotations

import argparse
from itertools import pairwise

import numpy as np

import kinsens as ks
from jobs import TOLERANCE
from measure import best_time
from networks import END, cascade

COLUMNS = 24
PANELS = 9  # that a step works on; adding each to the next reads or writes a panel 24 times, as a step does


def measure(species: int) -> None:
    net = cascade(species).network()
    panels = np.full((PANELS, species * COLUMNS), 0.0)

    def stream() -> None:
        for one, other in pairwise(panels):
            other += one

    def solve() -> int:
        wrt = list(net.parameters)[:COLUMNS]
        return int(
            ks.response(
                net, [END], wrt=wrt, outputs="S1", rtol=TOLERANCE, atol=TOLERANCE, threads=1, method="forward"
            ).stats.steps
        )

    steps = solve()
    step, floor = best_time(solve) / steps, best_time(stream, 1.0)
    print(
        f"{species:>7} species{1e6 * step:9.0f} µs a step{1e6 * floor:9.0f} µs to stream{step / floor:6.1f}x",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[500, 5000, 20000])
    for size in parser.parse_args().sizes:
        measure(size)
