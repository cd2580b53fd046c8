"""Writes the tables of docs/performance.md from a results.json. A table that lacks one of its jobs is left as it is."""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple, TypeAlias

from jobs import AGREEMENT, LISTING, PEERS, SWEPT_SPECIES, WORK, read_jobs
from options import Figures, read_results

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"


class Ratio(float):
    """A cell of a column that ends in its geometric mean and its least value."""


Cells: TypeAlias = dict[str, str | Ratio]  # by the titles of their columns


def number(x: float) -> str:
    """Three digits, or all those before the point."""
    return f"{x:,.{max(0, 2 - math.floor(math.log10(float(f'{x:.3g}'))))}f}"


def power(x: float) -> str:
    return f"{x:.0e}".replace("e-0", "e-") if x else "0"


def agreeing(tools: Figures) -> Figures:
    return {peer: tools[peer] for peer in PEERS if tools.get(peer, {}).get("gap", math.inf) <= AGREEMENT}


def single(row: Figures) -> Cells:
    ours, peers = row["tools"]["kinsens"], agreeing(row["tools"])
    cells: Cells = {"Species × columns": f"{row['species']:,} × {row['columns']}"}
    if "warm" not in ours:
        return cells | {"Warm, ms": "failed"}
    cells["Warm, ms"] = number(1e3 * ours["warm"])
    if best := min(peers, key=lambda peer: peers[peer]["warm"], default=None):
        cells |= {"Fastest peer": PEERS[best], "Ratio": Ratio(peers[best]["warm"] / ours["warm"])}
    if "bngsim" in peers:
        cells["To BNGsim"] = Ratio(peers["bngsim"]["warm"] / ours["warm"])
    return cells


def cold(row: Figures) -> Cells:
    ours, peers = row["tools"]["kinsens"], agreeing(row["tools"])
    if "cold" not in ours:
        return {"Cold, s": "failed"}
    cells: Cells = {"Cold, s": number(ours["cold"]), "Peak, MB": number(ours["memory"])}
    if "bngsim" in peers:
        cells["To BNGsim"] = Ratio(peers["bngsim"]["cold"] / ours["cold"])
    return cells


def defaults(row: Figures) -> Cells:
    cells: Cells = {}
    # The space tells the second group of titles from the first.
    for key, title, mark in (("fixed", "`atol=1e-8`, ms", ""), ("default", "Default, ms", " ")):
        run = row[key]
        cells |= {
            title: number(1e3 * run["seconds"]),
            f"Gap{mark}": power(run["gap"]),
            f"Scaled{mark}": power(run["scaled"]),
            f"NaN{mark}": f"{float(format(100 * run['nan'], '.2g')):g}%" if run["nan"] else "0",
        }
    return cells | {"Ratio": Ratio(row["default"]["seconds"] / row["fixed"]["seconds"])}


def sweeps(row: Figures) -> Cells:
    ours, peer = row["kinsens"], row.get("peer")
    cells: Cells = {
        "Species": str(row["species"]),
        "Samples": str(row["samples"]),
        "Failed": str(ours["batches"]["failed"]),
        "A sample, ms": number(1e3 * ours["batches"]["seconds"]),
    }
    if peer:
        cells["Fastest peer"] = PEERS[peer["tool"]] + (
            f" ({peer['failed']} failed)" if peer["failed"] else ""
        )
        titles = {
            "batches": "Ratio",
            "defaults": "Default tolerances",
            "avx2": "AVX2",
            "batch=1": "`batch=1`",
        }
        for way, title in titles.items():
            if way in ours:
                cells[title] = Ratio(peer["seconds"] / ours[way]["seconds"])
    return cells


def spread(row: Figures) -> Cells:
    batches, alone = row["kinsens"]["batches"], row["kinsens"]["batch=1"]
    return {
        "Samples": str(row["samples"]),
        "Failed": str(batches["failed"]),
        "A sample, ms": number(1e3 * batches["seconds"]),
        "With `batch=1`, ms": number(1e3 * alone["seconds"]),
        "Gain": Ratio(alone["seconds"] / batches["seconds"]),
    }


def threads(row: Figures) -> Cells:
    size = "samples" if "samples" in row else "columns"
    return {
        size.capitalize(): f"{row[size]:,}",
        "One thread, ms": number(1e3 * row["1"]),
        "Two threads, ms": number(1e3 * row["2"]),
        "Gain": Ratio(row["1"] / row["2"]),
    }


def memory(row: Figures) -> Cells:
    return {"Results, MB": number(row["results"]), "Peak, MB": number(row["peak"])}


class Table(NamedTuple):
    cells: Callable[[Figures], Cells]
    rows: list[str]  # those of the manual
    of_models: bool = True


_JOBS = read_jobs(LISTING.parent)
_ALL = [job.model.stem for job in _JOBS]
_SWEPT = [job.model.stem for job in _JOBS if job.species <= SWEPT_SPECIES]
TABLES = {
    "defaults": Table(defaults, _ALL),
    "single": Table(single, _ALL),
    "cold": Table(cold, _ALL),
    "sweeps": Table(sweeps, _SWEPT),
    "spread": Table(spread, _SWEPT),
    "sweep-threads": Table(threads, _SWEPT),
    "response-threads": Table(threads, _ALL[-1:]),
    "memory": Table(memory, ["10000", "100000"], of_models=False),
}


def render(name: str, results: dict[str, Figures]) -> str:
    table = TABLES[name]
    rows = {
        f"`{key}`" if table.of_models else f"{int(key):,}": table.cells(row) for key, row in results.items()
    }
    titles = list(dict.fromkeys(t for cells in sorted(rows.values(), key=len, reverse=True) for t in cells))
    ratios = {t: [c[t] for c in rows.values() if isinstance(c.get(t), Ratio)] for t in titles}
    if any(len(column) > 1 for column in ratios.values()):
        rows["Geometric mean"] = {t: f"**{number(geometric_mean(c))}**" for t, c in ratios.items() if c}
        rows["Least"] = {t: min(column) for t, column in ratios.items() if column}

    def line(first: str, cells: list[str | Ratio]) -> str:
        texts = (number(cell) if isinstance(cell, Ratio) else cell.strip() for cell in (first, *cells))
        return "|" + "".join(f" {text} |" if text else " |" for text in texts)

    head = [line("Model" if table.of_models else "Samples", titles), "|" + "---|" * (1 + len(titles))]
    return "\n".join(head + [line(key, [cells.get(t, "") for t in titles]) for key, cells in rows.items()])


def write(results: dict[str, dict[str, Figures]], page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    for name, table in TABLES.items():
        rows = results.get(name, {})
        if missing := [row for row in table.rows if row not in rows]:
            print(f"Left the table '{name}': no figures" + (f" for {', '.join(missing)}" if rows else ""))
            continue
        place = re.search(f"<!-- table: {name} -->(.*?)(<!-- .*? -->)", text, re.DOTALL)
        if not place or place[2] != "<!-- end of table -->":
            sys.exit(f"{page} needs the lines <!-- table: {name} --> and <!-- end of table -->.")
        body = render(name, {row: rows[row] for row in table.rows})
        text = f"{text[: place.start(1)]}\n\n{body}\n\n{text[place.end(1) :]}"
        print(f"Wrote the table '{name}'")
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, help="the folder of results.json")
    parser.add_argument("--page", type=Path, default=PAGE, help="the page with the marked tables")
    options = parser.parse_args()
    write(read_results(options.work) or sys.exit(f"There are no results in {options.work}."), options.page)
