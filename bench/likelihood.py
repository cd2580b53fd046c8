"""PEtab problems on one thread: the value and the gradient beside AMICI's, and the adjoint beside the forward method.

CASES is a folder or a zip file. Each JSON file in it names a problem as its "model", and may have a "point".
"""

from __future__ import annotations

import argparse
import contextlib
import cProfile
import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import kinsens as ks
from measure import ONE_THREAD, best_time

ROUNDS = 3
ALLOWED_GAP = 1e-4
CACHE = Path(__file__).parent.parent / "build" / "bench" / "amici"


def cases(source: Path, wanted: list[str] | None) -> Iterator[tuple[str, Path, dict[str, Any]]]:
    with tempfile.TemporaryDirectory() as scratch:
        if source.suffix == ".zip":
            with zipfile.ZipFile(source) as archive:
                archive.extractall(source := Path(scratch))
        for path in sorted(source.glob("*.json")):
            if not wanted or any(word in path.stem for word in wanted):
                case = json.loads(path.read_text())
                yield path.stem, source / case["model"], case


def gap(problem: ks.Problem, values: dict[str, float] | None) -> float:
    """Between the two methods' p d(nllh)/dp, as a share of the largest."""
    forward, adjoint = (problem.evaluate(values, method=method) for method in ("forward", "adjoint"))
    differences, sizes = (
        abs(x * forward.values) for x in (forward.gradient - adjoint.gradient, forward.gradient)
    )
    return float(differences.max(initial=0.0) / (sizes.max(initial=0.0) or 1.0))


def gaps(options: argparse.Namespace) -> None:
    """The nominal point is mostly an optimum, where the gradient is what is left of terms that cancel."""
    worst = 0.0
    for name, path, case in cases(options.cases, options.jobs):
        problem = ks.load_petab(path)
        found = gap(problem, case.get("point"))
        nominal = (
            f"   at the nominal point {gap(problem, None):.0e}" if "point" in case and options.nominal else ""
        )
        print(f"{name:<38}{found:.0e}{nominal}", flush=True)
        worst = max(worst, found if np.isfinite(found) else np.inf)
    sys.exit(None if worst <= ALLOWED_GAP else f"A gap is {worst:.1e}, which is above {ALLOWED_GAP:g}.")


def python_share(problem: ks.Problem) -> float:
    """Of one call, under the profiler, which only slows the Python."""
    with cProfile.Profile() as profile:
        problem.evaluate(threads=1)
    own = [(entry.inlinetime, "_core." in str(entry.code)) for entry in profile.getstats()]
    return sum(seconds for seconds, is_core in own if not is_core) / sum(seconds for seconds, _ in own)


class Amici:
    def __init__(self, python: Path, path: Path) -> None:
        CACHE.mkdir(parents=True, exist_ok=True)
        variables = os.environ | ONE_THREAD | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
        with (CACHE / f"{path.parent.name}.log").open("w") as log:
            self.process = subprocess.Popen(
                [python, Path(__file__).with_name("likelihood_amici.py"), path, CACHE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=variables,
                text=True,
            )

    def ask(self, method: str, limit: float | None = None) -> dict[str, Any] | None:
        """None if it takes longer than the limit, after which it cannot be asked again."""
        assert self.process.stdin
        assert self.process.stdout
        print(method, file=self.process.stdin, flush=True)
        if not select.select([self.process.stdout], [], [], limit)[0]:
            return None
        return dict(json.loads(self.process.stdout.readline()))

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def race(problem: ks.Problem, amici: Amici) -> tuple[float, dict[str, float]]:
    """The tools take turns. A method of AMICI counts if its value agrees; its adjoint is stopped once it has lost."""
    ours, theirs, waited = [], {"forward": np.inf, "adjoint": np.inf}, 0.0
    nllh = problem.evaluate().nllh
    for method in theirs:
        for _ in range(ROUNDS):
            began = time.perf_counter()
            answer = amici.ask(
                method, None if method == "forward" or theirs["forward"] == np.inf else 2 * waited + 1
            )
            waited = time.perf_counter() - began if method == "forward" else waited
            if answer is None:
                break
            if abs(answer["nllh"] - nllh) <= 1e-4 * max(1, abs(nllh)):
                theirs[method] = min(theirs[method], answer["seconds"])
            ours.append(best_time(lambda: problem.evaluate(threads=1), 0.3))
    return min(ours), theirs


def speed(options: argparse.Namespace) -> None:
    ratios = []
    for name, path, _ in cases(options.cases, options.jobs):
        problem = ks.load_petab(path)
        value, both = np.min(
            [
                [
                    best_time(lambda p=problem, g=g: p.evaluate(gradient=g, threads=1), 0.2)
                    for g in (False, True)
                ]
                for _ in range(ROUNDS)
            ],
            axis=0,
        )
        share = min(python_share(problem) for _ in range(ROUNDS))
        line = f"{name:<38}{1e3 * both:9.2f} ms{both / value:6.1f} values   Python {share:6.1%}"
        if options.amici:
            with contextlib.closing(Amici(options.amici, path)) as amici:
                ours, theirs = race(problem, amici)
            ratios.append(min(theirs.values()) / ours)
            line += f"   {1e3 * ours:9.2f} ms against AMICI's" + "".join(
                f" {method} {1e3 * seconds:9.1f}" for method, seconds in theirs.items()
            )
            line += f"   {ratios[-1]:5.1f}×"
        print(line, flush=True)
    if ratios := [ratio for ratio in ratios if ratio < np.inf]:
        print(f"Geometric mean {statistics.geometric_mean(ratios):.1f}×, least {min(ratios):.1f}×")


def fit(options: argparse.Namespace) -> None:
    from scipy.optimize import minimize

    for name, path, case in cases(options.cases, options.jobs):
        problem, began = ks.load_petab(path), time.perf_counter()
        ends = np.array(
            [
                minimize(problem.objective, x, jac=True, bounds=problem.bounds).fun
                for x in problem.starts(options.fit)
            ]
        )
        print(
            f"{name:<38}best {ends.min():.4f}, reached by {np.count_nonzero(ends < ends.min() + 0.01)} of {len(ends)} "
            f"starts, in {time.perf_counter() - began:.0f} s; published {case['nllh']:.4f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--jobs", nargs="+", help="only the problems whose names hold one of these")
    parser.add_argument("--amici", type=Path, metavar="PYTHON", help="one that has amici[petab] and scipy")
    parser.add_argument("--gaps", action="store_true", help="compare the two methods, and fail above 1e-4")
    parser.add_argument("--nominal", action="store_true", help="with --gaps: at the nominal point too")
    parser.add_argument("--fit", type=int, metavar="STARTS", help="run L-BFGS-B from so many seeded starts")
    given = parser.parse_args()
    (gaps if given.gaps else fit if given.fit else speed)(given)
