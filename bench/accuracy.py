"""The scaled coefficients of a folder's models at the default settings, against a tight run of each.

A model has a JSON file beside it with `model` and `times`, and optionally `wrt`; by default that is its first
three parameters. The outputs are the default ones, at those times and at 21 even ones.
The status is 1 if a finite scaled coefficient is off by more than 1e-2 of 1, or of its size if that is more.
"""

from __future__ import annotations

import argparse
import concurrent.futures
import contextlib
import functools
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import kinsens as ks

LARGEST_SCALED_ERROR = 1e-2
RESOLVED_SHARE = 1e-9  # of an output's peak


class Errors(NamedTuple):
    largest: float
    readings: int  # above RESOLVED_SHARE of their peaks
    undefined: int  # those among them that have no scaled coefficient


def tight_run(solve: Callable[..., ks.Response], default: ks.Response) -> ks.Response:
    """With a fixed atol far below all that `default` claims to resolve, or as near to that as rounding allows."""
    smallest = abs(default.values[abs(default.values) > default.resolution]).min(initial=1.0)
    for rtol, atol in ((1e-11, 1e-10 * smallest), (1e-10, 1e-8 * smallest), (1e-10, None)):
        with contextlib.suppress(ks.IntegrationError):
            return solve(rtol=rtol, atol=atol, max_steps=200_000)
    return solve(rtol=1e-9)


def scaled_errors(r: ks.Response, reference: ks.Response) -> Errors:
    """A coefficient that is finite in `r` alone is infinitely far."""
    found = r.scaled().coefficients
    with np.errstate(all="ignore"):
        expected = reference.coefficients * reference.nominal / reference.values[..., None]
        errors = np.nan_to_num(abs(found - expected) / np.maximum(1, abs(expected)), nan=np.inf)
    sizes = np.nan_to_num(abs(reference.values), posinf=0)
    counts = sizes > RESOLVED_SHARE * sizes.max(axis=0)
    undefined = counts & np.isnan(found).all(axis=2)
    return Errors(errors[np.isfinite(found)].max(initial=0.0), int(counts.sum()), int(undefined.sum()))


def survey(path: Path) -> tuple[Errors, bool] | str:
    """The errors and whether the run was repeated, or why there are none."""
    warnings.simplefilter("ignore", ks.KinsensWarning)
    case = json.loads(path.read_text())
    times = np.union1d(case["times"], np.linspace(0, case["times"][-1], 21))
    try:
        net = ks.load(path.parent / case["model"])
        wrt = case.get("wrt") or list(net.parameters)[:3]
        if not wrt:
            return "it has no parameters"
        solve = functools.partial(ks.response, net, times, wrt=wrt, threads=1)
        r = solve()
        return scaled_errors(r, tight_run(solve, r)), bool(r.stats.repeated_tiles)
    except ks.KinsensError as error:
        return str(error)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*.json"))
    done: dict[str, Errors] = {}
    repeated = 0
    with concurrent.futures.ProcessPoolExecutor() as pool:
        for path, outcome in zip(paths, pool.map(survey, paths), strict=True):
            if isinstance(outcome, str):
                print(f"{path.stem}: left out: {outcome[:150]}")
                continue
            done[path.stem] = errors = outcome[0]
            repeated += outcome[1]
            if errors.largest > LARGEST_SCALED_ERROR / 10 or errors.undefined:
                print(
                    f"{path.stem}: off by {errors.largest:.0e}; NaN in {errors.undefined} of {errors.readings}"
                )
    largest, readings, undefined = zip(*done.values(), strict=True)
    print(
        f"{len(done)} of {len(paths)} models, {repeated} of them run again; the largest error is {max(largest):.1e}; "
        f"NaN in {sum(undefined):,} of {sum(readings):,} readings ({sum(undefined) / sum(readings):.2%})"
    )
    return int(max(largest) > LARGEST_SCALED_ERROR)


if __name__ == "__main__":
    sys.exit(main())
