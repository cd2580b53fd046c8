"""What is asked of every tool, and how two answers are compared."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

LISTING = Path(__file__).resolve().with_name("jobs.json")
WORK = LISTING.parents[1] / "build" / "bench"
MODELS = WORK / "models"
# By the names of their modules.
PEERS = {"bngsim": "BNGsim", "roadrunner": "libRoadRunner", "sksundae": "scikit-sundae", "amici": "AMICI"}

SWEPT_SPECIES = 400  # larger models are not swept
TOLERANCE = 1e-8  # both rtol and atol
POINTS = 101
ACCURACY = 1e-4  # the most by which kinsens may differ from its own tight run with exact LU
AGREEMENT = 1e-3  # the most by which a peer may differ from kinsens


class Job(NamedTuple):
    """The responses of all species to `wrt`, at 101 even times from 0 to `end`."""

    model: Path
    species: int
    end: float
    wrt: list[str]
    tolerance: float = TOLERANCE

    @classmethod
    def of(cls, entry: dict[str, Any], folder: Path) -> Job:
        return cls(folder / entry["model"], entry["species"], entry["end"], entry["wrt"])

    @property
    def times(self) -> np.ndarray:
        return np.linspace(0.0, self.end, POINTS)

    def matches(self, texts: Iterable[str] | None) -> bool:
        """Whether the model's name holds one of the texts, if any are given."""
        return texts is None or any(text in self.model.name for text in texts)


class Answer(NamedTuple):
    species: list[str]  # as kinsens names them
    values: np.ndarray  # [time, species]
    coefficients: np.ndarray  # [time, species, wrt]


# A tool's `prepare(job)` reads the model and returns its ways to solve the job by name, the usual one first.
Ways: TypeAlias = dict[str, Callable[[], Answer]]

# From rows[sample, wrt] to the species' names and values[sample, time, species], with NaN for a failed sample.
Sweeper: TypeAlias = Callable[[np.ndarray], tuple[list[str], np.ndarray]]
# A tool's `prepare_sweeps(job)` returns, by name, what sets up each of its ways to sweep.
SweepWays: TypeAlias = dict[str, Callable[[], Sweeper]]


class NotApplicable(Exception):
    """The tool cannot take this job."""


def read_jobs(folder: Path) -> list[Job]:
    """Those of the folder's own jobs.json, or else of the repository's."""
    listing = folder / "jobs.json" if (folder / "jobs.json").exists() else LISTING
    return [Job.of(entry, folder) for entry in json.loads(listing.read_text())]


def generate_jobs(folder: Path, sizes: Iterable[int]) -> None:
    """Writes a cascade of each size, and their jobs.json."""
    from networks import END, cascade

    folder.mkdir(parents=True, exist_ok=True)
    entries = []
    for size in sizes:
        network, model = cascade(size), f"cascade_{size}.net"
        network.write_net(folder / model)
        entries.append(
            {"model": model, "species": size, "end": END, "wrt": sorted(set(network.parameter_of))}
        )
    (folder / "jobs.json").write_text(json.dumps(entries))


def difference(answer: Answer, reference: Answer, nominal: np.ndarray) -> float:
    """The largest gap in any column, or in the values, as a share of that column's peak in `reference`.

    The peak is over times and species. One below the column's absolute tolerance, atol / |p|, is noise, and
    counts as that tolerance. The comparison covers the species that `answer` has; NaN is infinitely far.
    """
    row_of = {name: row for row, name in enumerate(reference.species)}
    rows = [row_of[name] for name in answer.species]
    floors = TOLERANCE / np.where(nominal == 0, 1.0, np.abs(nominal))
    columns = [(answer.values, reference.values, TOLERANCE)]
    columns += [
        (answer.coefficients[..., j], reference.coefficients[..., j], at) for j, at in enumerate(floors)
    ]
    gaps = [
        np.abs(got - want[:, rows]).max() / max(np.abs(want).max(), floor) for got, want, floor in columns
    ]
    return float(np.nan_to_num(gaps, nan=np.inf, posinf=np.inf).max())


def sweep_difference(values: np.ndarray, reference: np.ndarray) -> float:
    """The largest gap in any sample that both have solved, as a share of that sample's peak.

    Tools give up on different samples, but to fail on most of those that `reference` has is infinitely far.
    """
    solved, wanted = (np.isfinite(each).all(axis=(1, 2)) for each in (values, reference))
    both = solved & wanted
    if 2 * both.sum() < wanted.sum():
        return np.inf
    peaks = np.maximum(np.abs(reference[both]).max(axis=(1, 2)), TOLERANCE)
    return float((np.abs(values[both] - reference[both]).max(axis=(1, 2)) / peaks).max(initial=0.0))


def one_by_one(simulate: Callable[[np.ndarray], np.ndarray], species: list[str], *errors: type) -> Sweeper:
    """A peer's sweep as a loop, in which one of the `errors` fails only its own sample."""

    def sweep(rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        values = np.empty((len(rows), POINTS, len(species)))
        for row, out in zip(rows, values, strict=True):
            try:
                out[:] = simulate(row)
            except errors:
                out[:] = np.nan
        return species, values

    return sweep
