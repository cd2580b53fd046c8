"""Measures single runs, sweeps and the default settings, and writes the tables of docs/performance.md.

The manual is left alone after a run of generated networks, or of only some jobs. The status is 1 if an answer of
kinsens is not confirmed.
"""

from __future__ import annotations

import argparse
import sys

import defaults
import manual
import run
import sweep
from options import chosen_jobs, parse, read_results

PARTS = {"single": run, "sweeps": sweep, "defaults": defaults}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="what to measure")
    parser.add_argument("--no-tables", action="store_true", help="leave the manual as it is")


def main() -> int:
    options = parse(__doc__, add_options, run.add_options, sweep.add_options)
    jobs = chosen_jobs(options)
    statuses = [PARTS[part].measure_all(jobs, options) for part in options.parts]
    if not (options.no_tables or options.generated or options.jobs):
        manual.write(read_results(options.work), manual.PAGE)
    return max(statuses)


if __name__ == "__main__":
    sys.exit(main())
