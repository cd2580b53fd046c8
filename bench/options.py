"""What the parts of the suite share: their common options, their jobs, and the file of their results."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

from jobs import MODELS, PEERS, WORK, Job, generate_jobs, read_jobs

Figures: TypeAlias = dict[str, Any]


def parse(description: str | None, *more: Callable[[argparse.ArgumentParser], None]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        type=Path,
        help="models, and any jobs.json of theirs; by default they are fetched",
    )
    add("--generated", action="store_true", help="generated networks instead, which need no download")
    add(
        "--sizes",
        nargs="+",
        type=int,
        help="their species, if not 30, 100, 300 and 1000; implies --generated",
    )
    add("--jobs", nargs="+", metavar="TEXT", help="only the models whose names hold one of these")
    installed = [peer for peer in PEERS if find_spec(peer)]
    add("--peers", nargs="*", choices=PEERS, default=installed, help="the peers")
    add("--rounds", type=positive, default=3, help="turns that the tools take on each job")
    add("--work", type=Path, default=WORK, help="for caches, logs and results.json")
    for add_options in more:
        add_options(parser)
    options = parser.parse_args()
    options.generated |= bool(options.sizes)
    if options.generated and options.folder:
        parser.error("give either a folder or generated networks")
    options.work = options.work.resolve()
    return options


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def chosen_jobs(options: argparse.Namespace) -> list[Job]:
    """Generates or fetches the models unless there is a folder, and leaves theirs in `options.folder`."""
    if options.generated:
        options.folder = options.work / "generated"
        generate_jobs(options.folder, options.sizes or [30, 100, 300, 1000])
    elif options.folder is None:
        from fetch import fetch

        options.folder = options.work / MODELS.name
        fetch(options.folder, options.jobs)
    jobs = [job for job in read_jobs(options.folder) if job.matches(options.jobs)]
    if not jobs:
        sys.exit(f"No job in {options.folder} matches {options.jobs}.")
    if missing := [job.model.name for job in jobs if not job.model.is_file()]:
        sys.exit(f"{options.folder} lacks {', '.join(missing)}. Without a folder, the models are fetched.")
    return jobs


def read_results(work: Path) -> dict[str, dict[str, Figures]]:
    """The figures, by table and row."""
    path = work / "results.json"
    return json.loads(path.read_text()) if path.exists() else {}


def record(work: Path, table: str, row: str, figures: Figures) -> None:
    """Replaces one row, so that parts and jobs can be measured apart, and an interruption loses only its own."""
    results = read_results(work)
    results.setdefault(table, {})[row] = figures
    work.mkdir(parents=True, exist_ok=True)
    draft = work / "results.draft"
    draft.write_text(json.dumps(results, indent=1))
    draft.replace(work / "results.json")
