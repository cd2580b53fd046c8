"""Scaled steady-state control coefficients beside COPASI's, the summation theorems, and the cost of each analysis.

python bench/steady_state.py FOLDER

FOLDER holds the models, as for run.py. The status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import basico
import numpy as np

import kinsens as ks

T = TypeVar("T")

MOST_DIFFERENCE = 1e-4
MOST_RESIDUAL = 1e-6
LARGE_NETWORKS = ("egfr_net", "multisite_phos")


def cpu_timed(call: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def copasi_control(path: Path) -> dict[tuple[str, str], float]:
    """The scaled coefficients by the SBML ids of the output and the reaction."""
    basico.load_model(str(path))
    basico.run_mca()
    reaction_ids = {f"({name})": key for name, key in basico.get_reactions()["sbml_id"].items()}
    ids = reaction_ids | dict(basico.get_species()["sbml_id"])
    tables = basico.get_concentration_control_coefficients(), basico.get_flux_control_coefficients()
    return {
        (ids[row], ids[column]): value
        for table in tables
        for (row, column), value in table.stack().items()
        if column in ids
    }


def glycolysis(folder: Path) -> bool:
    path = folder / "teusink_glycolysis.xml"
    net = ks.load(path)
    control = ks.steady_state(net).control(outputs=net.species + net.reactions).scaled()
    theirs = copasi_control(path)
    difference = np.max([abs(control[key] - value) for key, value in theirs.items()])
    residual = abs(control.coefficients[len(net.species) :].sum(axis=1) - 1).max()
    print(
        f"{path.stem}: {len(theirs)} coefficients within {difference:.1e} of COPASI's (at most {MOST_DIFFERENCE})"
    )
    print(f"{path.stem}: the flux rows sum to 1 within {residual:.1e}")
    return bool(difference <= MOST_DIFFERENCE and residual <= MOST_RESIDUAL)


def oscillator(name: str, net: ks.Network) -> bool:
    seconds, cycle = cpu_timed(lambda: ks.limit_cycle(net, threads=1))
    residual = abs(cycle.control().scaled().period_sensitivity.sum() + 1)
    print(
        f"{name}: period {cycle.period:.8g} in {seconds:.3f} CPU s; its control sums to -1 within {residual:.1e}"
    )
    return bool(residual <= MOST_RESIDUAL)


def large_network(path: Path) -> None:
    net = ks.load(path)
    finding, state = cpu_timed(lambda: ks.steady_state(net, eigenvalues=False, threads=1))
    responding, response = cpu_timed(state.response)
    print(
        f"{path.stem}: {len(net.species):,} species; steady state in {finding:.2f} CPU s, "
        f"{len(response.wrt)} responses in {responding:.2f}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    met = [
        glycolysis(folder),
        oscillator("oscillator", ks.examples.oscillator()),
        oscillator("kholodenko_mapk", ks.load(folder / "kholodenko_mapk.xml")),
    ]
    for name in LARGE_NETWORKS:
        large_network(folder / f"{name}.net")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
