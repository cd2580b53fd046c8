"""Times the response coefficients of kinsens beside its peers, and checks every answer.

Each tool solves each job in a process of its own, on one thread, at rtol = atol = 1e-8. A ratio is the peer's
figure over that of kinsens. The status is 1 if kinsens fails, is inaccurate, or differs from BNGsim.
"""

from __future__ import annotations

import argparse
import compileall
import json
import math
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any, TypeAlias

import kinsens
from jobs import ACCURACY, AGREEMENT, Job, generate_jobs, read_jobs
from measure import run_alone

HERE = Path(__file__).resolve().parent
PEERS = ("bngsim", "roadrunner", "sksundae", "amici")  # by the names of their modules
SLOW_PEERS = PEERS[1:]
LONGEST_TURN = 10  # seconds; a longer solution averages the noise out by itself
COLUMNS = {"warm": ("warm ms", 1e3), "cold": ("cold s", 1.0), "memory": ("peak MB", 1.0)}

Figures: TypeAlias = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="models and their jobs.json; without it, generated networks")
    add(
        "--sizes", nargs="+", type=int, default=[30, 100, 300, 1000], help="species of the generated networks"
    )
    add("--jobs", nargs="+", metavar="TEXT", help="only the models whose names hold one of these")
    add(
        "--peers",
        nargs="*",
        choices=PEERS,
        default=[peer for peer in PEERS if find_spec(peer)],
        help="the peers",
    )
    add(
        "--no-cold", action="store_true", help="keep what the peers have compiled, and report warm times only"
    )
    add("--no-accuracy", action="store_true", help="leave out the tight run with exact LU")
    add("--limit", type=float, default=1800, help="seconds for kinsens or BNGsim on one job")
    add(
        "--slow-limit",
        type=float,
        default=90,
        help="the same for the other peers, which then skip larger jobs",
    )
    add("--rounds", type=int, default=3, help="turns that kinsens and the fastest peer take on each job")
    add("--peer-species", type=int, default=2000, help="larger networks are run by kinsens alone")
    add(
        "--work", type=Path, default=HERE.parent / "build" / "bench", help="for caches, logs and results.json"
    )
    options = parser.parse_args()
    if options.folder and not (options.folder / "jobs.json").is_file():
        parser.error(f"there is no jobs.json in {options.folder}")
    return options


def run_tool(
    tool: str, index: int, job: Job, scratch: Path, options: argparse.Namespace, way: str = ""
) -> Figures:
    home = options.work.resolve() / job.model.stem
    cache, log = home / tool, home / f"{tool}.log"
    if not options.no_cold and not way and cache.exists():
        shutil.rmtree(cache)
    cache.mkdir(parents=True, exist_ok=True)
    limit = options.slow_limit if tool in SLOW_PEERS else options.limit
    command = [sys.executable, HERE / "worker.py", tool, options.folder, str(index), scratch, way]
    status = run_alone(command, limit, log, {"BENCH_CACHE": str(cache), "CCACHE_DISABLE": "1"})
    if status is None:
        return {"note": f"over {limit:g} s", "timed_out": True}
    if status != 0:
        return {"note": f"FAILED with status {status}: see {log}"}
    figures: Figures = json.loads((scratch / f"{tool}.json").read_text())
    return {
        key: value for key, value in figures.items() if not (options.no_cold and key in ("cold", "memory"))
    }


def run_job(
    index: int, job: Job, too_slow: dict[str, int], options: argparse.Namespace
) -> dict[str, Figures]:
    """Runs and prints each tool. `too_slow` has the species at which a slow peer ran out of time."""
    print(f"\n{job.model.name}: {job.species} species, {len(job.wrt)} columns", flush=True)
    tools = ["kinsens"] if options.no_accuracy else ["kinsens", "exact"]
    tools += options.peers if job.species <= options.peer_species else []
    results: dict[str, Figures] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for tool in tools:
            if job.species >= too_slow.get(tool, math.inf):
                results[tool] = {"note": "not run: over its limit on a smaller job"}
            else:
                results[tool] = run_tool(tool, index, job, Path(scratch), options)
            if tool in SLOW_PEERS and results[tool].get("timed_out"):
                too_slow[tool] = job.species
            if "note" in results["kinsens"]:
                break
        # A shared machine changes its pace for seconds on end, so the two that decide the ratio take turns.
        agreeing = [peer for peer in options.peers if is_right(peer, results.get(peer, {}))]
        rival = min(agreeing, key=lambda peer: results[peer]["warm"], default=None)
        if rival and results[rival]["warm"] < LONGEST_TURN:
            for tool in ("kinsens", rival) * (options.rounds - 1):
                again = run_tool(tool, index, job, Path(scratch), options, results[tool]["way"])
                results[tool]["warm"] = min(results[tool]["warm"], again.get("warm", math.inf))
    for tool, figures in results.items():
        print(f"  {tool:<11}{describe(tool, figures, results['kinsens'])}", flush=True)
    return results


def is_right(tool: str, figures: Figures) -> bool:
    return bool(figures.get("gap", math.inf) <= (ACCURACY if tool == "exact" else AGREEMENT))


def describe(tool: str, figures: Figures, ours: Figures) -> str:
    if "note" in figures:
        return str(figures["note"])
    verdict = f"gap {figures['gap']:.0e}" + ("" if is_right(tool, figures) else " DIFFERS")
    if tool == "exact":
        return f"{verdict} (kinsens against itself with exact LU at 1e-11)"
    cells = [
        f"{figures[key] * factor:10.2f} {title}"
        + (f"{figures[key] / ours[key]:8.1f}x" if figures is not ours else " " * 9)
        for key, (title, factor) in COLUMNS.items()
        if key in figures
    ]
    return "".join(cells).rstrip() + ("" if figures is ours else f"  {verdict}, {figures['way']}")


def summarise(results: dict[str, dict[str, Figures]], peers: list[str]) -> None:
    print("\nGeometric means of the ratios, over the jobs on which the answers agree")
    for title, rivals in {**{peer: [peer] for peer in peers}, "the best": peers}.items():
        ratios: dict[str, list[float]] = {}
        for job in results.values():
            agreeing = [job[peer] for peer in rivals if is_right(peer, job.get(peer, {}))]
            for key in COLUMNS:
                if agreeing and key in agreeing[0]:
                    best = min(figures[key] for figures in agreeing)
                    ratios.setdefault(key, []).append(best / job["kinsens"][key])
        means = [
            f"{key} {geometric_mean(each):.1f}x (least {min(each):.1f}x)" for key, each in ratios.items()
        ]
        jobs = f"{len(ratios.get('warm', ()))} of {len(results)} jobs"
        print(f"  {title:<11}{', '.join([*means, jobs])}")


def main() -> int:
    options = parse_arguments()
    if options.folder is None:
        options.folder = options.work / "generated"
        generate_jobs(options.folder, options.sizes)
    # pip did this for the peers, but leaves it out for an editable install.
    compileall.compile_dir(Path(kinsens.__file__).parent, quiet=1)
    too_slow: dict[str, int] = {}
    results = {
        job.model.name: run_job(index, job, too_slow, options)
        for index, job in enumerate(read_jobs(options.folder))
        if job.matches(options.jobs)
    }
    if not results:
        sys.exit(f"No job in {options.folder} matches {options.jobs}.")
    (options.work / "results.json").write_text(json.dumps(results, indent=1))
    summarise(results, options.peers)
    faults = [
        f"{tool} on {name}"
        for name, job in results.items()
        for tool in ("kinsens", "exact", "bngsim")
        if tool in job and not is_right(tool, job[tool])
    ]
    print(f"\nNot confirmed: {', '.join(faults)}" if faults else "\nEvery check of kinsens passed.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
