"""How the cost grows with the events, the pieces of a table, or the links of a chain of initial values.

Each time covers making the network, and its response at 101 times.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import kinsens as ks

Arguments = dict[str, Any]


def fed(rate: str = "0", parameters: Arguments | None = None, **more: Any) -> Arguments:
    reactions = {"feed": ("-> A", rate), "loss": ("A ->", "k * A")}
    return {
        "reactions": reactions,
        "species": {"A": 1.0},
        "parameters": {"k": 0.5, **(parameters or {})},
        **more,
    }


def level(i: int) -> float:
    return 1 + i * 7 % 10 / 10


def events(n: int) -> Arguments:
    return fed(events={f"e{i}": {"when": f"time >= {i + 0.5}", "set": {"A": "A + 1"}} for i in range(n)})


def events_by_parameters(n: int) -> Arguments:
    doses = {f"e{i}": {"when": f"time >= lag + t{i}", "set": {"A": f"A + d{i}"}} for i in range(n)}
    values = {f"t{i}": i + 0.25 for i in range(n)} | {f"d{i}": level(i) for i in range(n)}
    return fed(parameters={"lag": 0.25, **values}, events=doses)


def pieces(n: int) -> Arguments:
    return fed("piecewise(" + "".join(f"{level(i)}, time < {i + 0.5}, " for i in range(n)) + "0)")


def else_chain(n: int) -> Arguments:
    return fed("".join(f"piecewise({level(i)}, time < {i + 0.5}, " for i in range(n)) + "0" + ")" * n)


def ramps(n: int) -> Arguments:
    cases = (
        f"{level(i)} + {level(i + 1) - level(i)} * (time - {i}), time >= {i} && time < {i + 1}, "
        for i in range(n)
    )
    return fed(f"piecewise({''.join(cases)}0)")


def sum_of_pulses(n: int) -> Arguments:
    return fed(" + ".join(f"piecewise(k, time > {i + 0.25} && time < {i + 0.5}, 0)" for i in range(n)))


def pieces_by_a_species(n: int) -> Arguments:
    return fed("k * A + piecewise(" + "".join(f"{level(i)}, A < {1.5 + 1.4 * i}, " for i in range(n)) + "0)")


def initial_assignments(n: int) -> Arguments:
    chain = {f"p{i}": f"p{i - 1} + k / {n}" if i else "k" for i in range(n)}
    return fed(f"p{n - 1}", chain)


def seconds(family: Callable[[int], Arguments], n: int, runs: int) -> float:
    """The mean over some runs, so that a short job meets as much noise as a long one."""
    arguments, start = family(n), time.process_time()
    for _ in range(runs):
        ks.response(ks.Network.from_reactions(**arguments), np.linspace(0, n, 101), wrt="k", threads=1)
    return (time.process_time() - start) / runs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs=2, type=int, default=[1000, 10_000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sizes = options.sizes
    for family in (
        *(events, events_by_parameters, pieces, else_chain, ramps, sum_of_pulses),
        *(pieces_by_a_species, initial_assignments),
    ):
        rounds = [[seconds(family, n, max(sizes) // n) for n in sizes] for _ in range(options.rounds)]
        small, large = np.min(rounds, axis=0)
        print(f"{family.__name__:22}{small:7.2f} s{large:7.2f} s{large / small:6.1f}x", flush=True)
