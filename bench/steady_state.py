"""Scaled steady-state control coefficients beside COPASI's, the summation theorems, and the cost of each analysis.

python bench/steady_state.py FOLDER

FOLDER holds the models, as for run.py. The status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import basico
import COPASI
import numpy as np

import kinsens as ks

T = TypeVar("T")

MOST_DIFFERENCE = 1e-4
MOST_RESIDUAL = 1e-6
LARGE_NETWORKS = ("egfr_net", "multisite_phos", "fceri_ji", "fceri_fyn")
SAMPLES = 1000
SPREAD = 0.3  # of the logarithm of each maximal rate
LEAST_SPEEDUP = 10
CHAINS = (2000, 8000)
MOST_GROWTH = 6  # in the time, from one chain to the other


def cpu_timed(call: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


class Copasi:
    """Scaled control through COPASI's own classes, without the tables that basico makes of each result."""

    def __init__(self, path: Path) -> None:
        self._document = basico.load_model(str(path))
        self._model = self._document.getModel()
        self._values = {value.getSBMLId(): value for value in self._model.getModelValues()}
        self._task = self._document.getTask("Metabolic Control Analysis")
        self._task.getProblem().setSteadyStateRequested(True)
        self._ids = {f"({name})": key for name, key in basico.get_reactions()["sbml_id"].items()}
        self._ids |= dict(basico.get_species()["sbml_id"])

    def run(self, sample: dict[str, float]) -> tuple[float, dict[tuple[str, str], float] | None]:
        """The seconds of the analysis alone, and the coefficients by output and reaction at a stable state."""
        for name, value in sample.items():
            self._values[name].setInitialValue(value)
            self._model.updateInitialValues(self._values[name].getInitialValueReference())
        self._task.initializeRaw(COPASI.CCopasiTask.OUTPUT_UI)
        seconds, _ = cpu_timed(lambda: self._task.processRaw(True))
        self._task.restore()
        steady = self._document.getTask("Steady-State")
        if (
            steady.getResult() != COPASI.CSteadyStateMethod.found
            or steady.getEigenValuesReduced().getMaxrealpart() >= 0
        ):
            return seconds, None
        tables = (
            basico.get_concentration_control_coefficients(run_first=False),
            basico.get_flux_control_coefficients(run_first=False),
        )
        ids = self._ids
        entries = (item for table in tables for item in table.stack().items())
        return seconds, {(ids[row], ids[column]): value for (row, column), value in entries if column in ids}


def difference(ours: ks.Trajectory, theirs: dict[tuple[str, str], float]) -> float:
    """As a share of the largest coefficient, which also magnifies the error of COPASI's finite differences."""
    gaps = [ours[key][0] - value for key, value in theirs.items()]
    return float(np.abs(gaps).max() / np.abs(list(theirs.values())).max())


def glycolysis(folder: Path) -> bool:
    path = folder / "teusink_glycolysis.xml"
    net, copasi = ks.load(path), Copasi(path)
    names = [name for name in net.parameters if "_Vm" in name]
    nominal = ks.response(net, [0], wrt=names).nominal
    table = nominal * np.random.default_rng(0).lognormal(0, SPREAD, (SAMPLES, len(names)))
    samples, outputs = dict(zip(names, table.T, strict=True)), net.species + net.reactions
    seconds, ours = cpu_timed(
        lambda: ks.sweep(net, [np.inf], samples, analysis="control", outputs=outputs, threads=1).scaled()
    )
    runs = [copasi.run(dict(zip(names, row, strict=True))) for row in table]
    found = np.array([theirs is not None for _, theirs in runs])
    differences = [
        difference(ours.sample(row), theirs)
        for row, (_, theirs) in enumerate(runs)
        if theirs and ours.ok[row]
    ]
    residual = abs(ours.coefficients[ours.ok, 0, len(net.species) :].sum(axis=-1) - 1).max()
    theirs_in_all, theirs_if_found = (
        sum(runs[row][0] for row in rows) for rows in (range(SAMPLES), np.flatnonzero(found))
    )
    print(
        f"{path.stem}: of {SAMPLES:,} samples, {ours.ok.sum()} come to rest; COPASI finds a stable state in "
        f"{found.sum()}, and both in {len(differences)}\n"
        f"  the coefficients agree within {np.max(differences):.1e} of the largest (at most {MOST_DIFFERENCE}), "
        f"in the median {np.median(differences):.1e}; the flux rows sum to 1 within {residual:.1e}\n"
        f"  {seconds:.2f} CPU s against {theirs_in_all:.0f}, or {theirs_in_all / seconds:.0f} times the rate (at least "
        f"{LEAST_SPEEDUP}); the samples that COPASI solves take it {theirs_if_found:.0f} s"
    )
    is_right = np.max(differences) <= MOST_DIFFERENCE and residual <= MOST_RESIDUAL
    return bool(is_right and theirs_in_all >= LEAST_SPEEDUP * seconds)


def chain(length: int) -> float:
    """The CPU seconds from the reactions of a chain of enzymes to the control of its flux by each."""
    links = {
        f"J{i}": (f"S{i} -> S{i + 1}", f"{3 + i % 3}*(S{i} - S{i + 1}/10)/(1 + S{i} + S{i + 1})")
        for i in range(length - 1)
    }
    ends = {"in": ("-> S0", "1"), "out": (f"S{length - 1} ->", f"S{length - 1}")}
    net = ks.Network.from_reactions(links | ends, species={f"S{i}": 0.0 for i in range(length)})
    return cpu_timed(lambda: ks.steady_state(net, threads=1).control(outputs="out"))[0]


def chains() -> bool:
    short, long = (min(chain(length) for _ in range(3)) for length in CHAINS)
    print(
        f"chains of {CHAINS[0]:,} and {CHAINS[1]:,} enzymes: {short:.2f} and {long:.2f} CPU s, or {long / short:.1f} "
        f"times as long (at most {MOST_GROWTH})"
    )
    return long <= MOST_GROWTH * short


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
    warnings.simplefilter(
        "ignore", ks.KinsensWarning
    )  # of samples that do not rest, and constants that are zero
    met = [
        glycolysis(folder),
        chains(),
        oscillator("oscillator", ks.examples.oscillator()),
        oscillator("kholodenko_mapk", ks.load(folder / "kholodenko_mapk.xml")),
    ]
    for name in LARGE_NETWORKS:
        large_network(folder / f"{name}.net")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
