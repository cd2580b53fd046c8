"""Runs ks.ildm on every model of a folder, and counts the outcomes.

A model's times are those of the .json file of the same name, or else of jobs.json. Each runs in a process of its
own. A result has to meet the identities that hold for any split. The status is 1 if one does not, or if a process
crashes or runs out of time.
"""

from __future__ import annotations

import argparse
import collections
import json
import multiprocessing
import re
import sys
import warnings
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

import kinsens as ks
from jobs import read_jobs

FAULTS = ("wrong", "crashed", "out of time")


def cases(folder: Path) -> dict[Path, list[float]]:
    if any(job.model.exists() for job in read_jobs(folder)):
        return {
            job.model: job.times[::20].tolist() for job in read_jobs(folder) if job.model.suffix == ".xml"
        }
    entries = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
    return {folder / entry["model"]: entry["times"] for entry in entries}


def judge_modes(net: ks.Network, times: list[float]) -> tuple[str, str]:
    r = ks.ildm(net, times, threads=1)
    undefined = [
        name
        for name, value in vars(r).items()
        if isinstance(value, np.ndarray) and name != "gap" and np.isnan(value).any()
    ]
    excess = np.abs(r.fast_species_pointer.sum(axis=1) - (len(r.modes) - r.n_slow)).max()
    if undefined or not excess < 1e-3:
        return "wrong", f"undefined: {undefined}; the pointers' sum is off by {excess:.2g}"
    return "some fast modes" if (r.n_slow < len(r.modes)).any() else "no fast mode", ""


def judge(model: Path, times: list[float], pipe: Connection) -> None:
    warnings.simplefilter("ignore", ks.KinsensWarning)
    try:
        net = ks.load(model)
        pipe.send(judge_modes(net, times))
    except ks.KinsensError as error:
        cause = re.sub(r"'[^']*'|-?\d[\d.e+-]*", "_", str(error)).removeprefix("Stopped at t = _: ")
        pipe.send((f"refused: {cause[:70]}", str(error)))


def outcome(model: Path, times: list[float], limit: float) -> tuple[str, str]:
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=judge, args=(model, times, writer))
    process.start()
    writer.close()
    try:
        return reader.recv() if reader.poll(limit) else ("out of time", f"{limit:g} s")
    except EOFError:
        return "crashed", "no answer"
    finally:
        process.kill()
        process.join()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth model")
    parser.add_argument("--limit", type=float, default=120, help="seconds for a model")
    arguments = parser.parse_args()
    models = list(cases(arguments.folder).items())[:: arguments.every]
    ks.ildm(ks.load(models[0][0]), 0)  # imports the libraries once, for every process to inherit
    counts: collections.Counter[str] = collections.Counter()
    for model, times in models:
        kind, detail = outcome(model, times, arguments.limit)
        counts[kind] += 1
        if detail:
            print(f"{model.name}: {kind.partition(':')[0]}: {detail}", flush=True)
    print(*(f"{count:5} {kind}" for kind, count in counts.most_common()), sep="\n")
    return int(any(counts[kind] for kind in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
