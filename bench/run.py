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
from pathlib import Path
from statistics import geometric_mean

import kinsens
from jobs import ACCURACY, AGREEMENT, Job, read_jobs
from measure import run_alone
from options import Figures, chosen_jobs, parse, record
from worker import LONG, PROMISING, Plan

HERE = Path(__file__).resolve().parent
SLOW_PEERS = ("roadrunner", "sksundae", "amici")
START = 10  # seconds allowed for importing a tool and reading a model, where it does not compile
LONGEST_TURN = 10  # seconds; a longer solution averages the noise out by itself
COLUMNS = {"warm": ("warm ms", 1e3), "cold": ("cold s", 1.0), "memory": ("peak MB", 1.0)}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("single runs").add_argument
    add(
        "--no-cold", action="store_true", help="keep what the peers have compiled, and report warm times only"
    )
    add("--quick", action="store_true", help="--no-cold, with fewer repeats, and less time for what has lost")
    add("--no-accuracy", action="store_true", help="leave out the tight run with exact LU")
    add("--limit", type=float, default=1800, help="seconds for kinsens or BNGsim on one job")
    add(
        "--slow-limit",
        type=float,
        default=90,
        help="the same for the other peers, which then skip larger jobs",
    )
    add("--peer-species", type=int, default=2000, help="larger networks are run by kinsens alone")


def run_tool(
    tool: str, job: Job, scratch: Path, options: argparse.Namespace, plan: Plan, limit: float
) -> Figures:
    home = options.work / job.model.stem
    cache, log, saved = home / tool, home / f"{tool}.log", scratch / f"{tool}.json"
    if not options.no_cold and not plan.way and cache.exists():
        shutil.rmtree(cache)
    cache.mkdir(parents=True, exist_ok=True)
    saved.unlink(missing_ok=True)
    index = str(read_jobs(options.folder).index(job))
    command = [
        sys.executable,
        HERE / "worker.py",
        tool,
        options.folder,
        index,
        scratch,
        json.dumps(plan._asdict()),
    ]
    status = run_alone(command, limit, log, {"BENCH_CACHE": str(cache), "CCACHE_DISABLE": "1"})
    if not saved.exists():
        if status is None:
            return {"note": f"over {limit:.0f} s", "timed_out": True}
        return {"note": f"FAILED with status {status}: see {log}"}
    figures: Figures = json.loads(saved.read_text())
    return {
        key: value for key, value in figures.items() if not (options.no_cold and key in ("cold", "memory"))
    }


def losers(tool: str, earlier: list[dict[str, Figures]]) -> list[str]:
    """The ways that clearly lost to the tool's best on each of the last two jobs on which they were tried."""
    verdicts: dict[str, list[bool]] = {}
    for figures in (job.get(tool, {}) for job in earlier):
        for way, seconds in figures.get("ways", {}).items():
            verdicts.setdefault(way, []).append(seconds > PROMISING * figures["warm"])
    return [way for way, lost in verdicts.items() if lost[-2:] == [True, True]]


def run_job(
    job: Job, earlier: list[dict[str, Figures]], too_slow: dict[str, int], options: argparse.Namespace
) -> dict[str, Figures]:
    """Runs and prints each tool. `too_slow` has the species at which a slow peer ran out of time."""
    print(f"\n{job.model.name}: {job.species} species, {len(job.wrt)} columns", flush=True)
    tools = ["kinsens"] if options.no_accuracy else ["kinsens", "exact"]
    tools += options.peers if job.species <= options.peer_species else []
    plan = Plan(budget=0.3, quick=True) if options.quick else Plan()
    results: dict[str, Figures] = {}

    def rival() -> str | None:
        agreeing = [peer for peer in options.peers if is_right(peer, results.get(peer, {}))]
        return min(agreeing, key=lambda peer: results[peer]["warm"], default=None)

    with tempfile.TemporaryDirectory() as scratch:
        for tool in tools:
            if job.species >= too_slow.get(tool, math.inf):
                results[tool] = {"note": "not run: over its limit on a smaller job"}
                continue
            limit = options.slow_limit if tool in SLOW_PEERS else options.limit
            best = results[leader]["warm"] if (leader := rival()) else 0.0
            # A peer that is stopped for being slower than another may still win a larger job. AMICI has to compile.
            racing = options.quick and best > LONG and tool in SLOW_PEERS and tool != "amici"
            left_out = losers(tool, earlier) if options.quick else []
            limit = START + PROMISING * best if racing else limit
            results[tool] = run_tool(tool, job, Path(scratch), options, plan._replace(losers=left_out), limit)
            if tool in SLOW_PEERS and results[tool].get("timed_out") and not racing:
                too_slow[tool] = job.species
            if "note" in results["kinsens"]:
                break
        # A shared machine changes its pace for seconds on end, so the two that decide the ratio take turns.
        if (leader := rival()) and results[leader]["warm"] < (LONG if options.quick else LONGEST_TURN):
            for tool in ("kinsens", leader) * (options.rounds - 1):
                turn = plan._replace(way=results[tool]["way"])
                again = run_tool(tool, job, Path(scratch), options, turn, options.limit)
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


def measure_all(jobs: list[Job], options: argparse.Namespace) -> int:
    options.no_cold |= options.quick
    # pip did this for the peers, but leaves it out for an editable install.
    compileall.compile_dir(Path(kinsens.__file__).parent, quiet=1)
    too_slow: dict[str, int] = {}
    results: dict[str, dict[str, Figures]] = {}
    for job in jobs:
        tools = results[job.model.name] = run_job(job, list(results.values()), too_slow, options)
        row = {"species": job.species, "columns": len(job.wrt), "tools": tools}
        for table in ("single",) if options.no_cold else ("single", "cold"):
            record(options.work, table, job.model.stem, row)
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
    chosen = parse(__doc__, add_options)
    sys.exit(measure_all(chosen_jobs(chosen), chosen))
