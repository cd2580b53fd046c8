"""Runs ks.simulate_reduced and ks.reduce at their defaults on every model of a folder, against ks.simulate.

A model's run has 101 even times up to the last of its .json file, or with --given-times those of the file. The errors
are computed here, and the reduced network is read back from its SBML file. The status is 1 if an error is over 1%.
"""

from __future__ import annotations

import argparse
import collections
import functools
import re
import sys
import tempfile
import warnings
from pathlib import Path

import libsbml
import numpy as np
from numpy.typing import NDArray

import kinsens as ks
from ildm_survey import cases
from measure import best_time, timed

Floats = NDArray[np.float64]
MAX_ERROR = 0.01


def error_of(values: Floats, full: ks.Trajectory, rows: NDArray[np.bool_]) -> float:
    """Over the peaks. An output that the full run does not resolve has no peak."""
    peaks = abs(full.values[rows]).max(axis=0)
    counts = peaks > full.resolution[rows].max(axis=0)
    return float((abs(values - full.values)[rows].max(axis=0)[counts] / peaks[counts]).max(initial=0))


def cost(call: functools.partial[object], net: ks.Network, times: Floats) -> float:
    return best_time(call, 0.05, 3) / best_time(lambda: ks.simulate(net, times, threads=1), 0.02, 3)


def by_modes(net: ks.Network, times: Floats) -> dict[str, float]:
    call = functools.partial(ks.simulate_reduced, net, times, threads=1)
    run = call()
    return {
        "error": error_of(run.values, ks.simulate(net, times), times >= 0),
        "equations kept": run.n_slow.mean() / run.rank if run.rank else 1.0,
        "cost over simulate": cost(call, net, times),
    }


def by_network(net: ks.Network, times: Floats) -> dict[str, float]:
    seconds, found = timed(lambda: ks.reduce(net, times, threads=1))
    figures = {"reduced": float(bool(found.assumptions)), "seconds": seconds}
    if not found.assumptions:
        return figures
    with tempfile.TemporaryDirectory() as folder:
        found.network.to_sbml(path := Path(folder) / "reduced.xml")
        kept, document = ks.load(path), libsbml.readSBMLFromFile(str(path))
        document.setConsistencyChecks(libsbml.LIBSBML_CAT_UNITS_CONSISTENCY, False)
        document.checkConsistency()
    call = functools.partial(ks.simulate, kept, times, outputs=found.outputs, threads=1)
    return figures | {
        "error": error_of(call().values, ks.simulate(net, times), times >= found.layer),
        "equations kept": found.n_slow / found.rank,
        "cost over simulate": cost(call, net, times),
        "layer over 1% of the run": float(found.layer > 0.0101 * times[-1]),
        "errors of libSBML": document.getNumErrors(libsbml.LIBSBML_SEV_ERROR),
        "responses not compared": float(
            np.isnan(found.response_errors).all() and found.response_errors.size > 0
        ),
        "response error": float(np.nan_to_num(found.response_errors).max(initial=0)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("call", choices=["simulate_reduced", "reduce"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth model")
    parser.add_argument("--first", type=int, default=0, metavar="K", help="from the Kth on")
    parser.add_argument("--given-times", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ks.KinsensWarning)
    measure = by_network if arguments.call == "reduce" else by_modes
    figures: dict[str, dict[str, float]] = collections.defaultdict(dict)
    refusals: collections.Counter[str] = collections.Counter()
    for model, given in list(cases(arguments.folder).items())[arguments.first :: arguments.every]:
        times = np.array(given, dtype=float) if arguments.given_times else np.linspace(0, given[-1], 101)
        try:
            for name, value in measure(ks.load(model), times).items():
                figures[name][model.stem] = value
        except ks.KinsensError as error:
            print(f"{model.stem}: {error}", flush=True)
            refusals[re.sub(r"'[^']*'|-?\d[\d.e+-]*", "_", str(error))[:70]] += 1
    print(f"{'':26}{'models':>7}{'mean':>10}{'median':>10}{'90%':>10}{'largest':>10}")
    for name, by_model in figures.items():
        values = list(by_model.values())
        numbers = "".join(
            f"{value:10.3g}" for value in (np.mean(values), *np.percentile(values, [50, 90, 100]))
        )
        worst = sorted(by_model, key=by_model.__getitem__, reverse=True)[:3]
        print(f"{name:26}{len(values):7}{numbers}  {' '.join(worst)}")
    print(*(f"{count:5} refused: {cause}" for cause, count in refusals.most_common()), sep="\n")
    return int(max(figures["error"].values(), default=0) > MAX_ERROR)


if __name__ == "__main__":
    sys.exit(main())
