"""The benchmark's networks, its comparison of answers, its time limit and its tables. No time is asserted."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "bench")
    return importlib.import_module


@pytest.mark.parametrize(
    ("family", "size"), [*(("cascade", size) for size in (6, 7, 9, 10, 23, 200)), ("tissue", 40)]
)
def test_a_network_is_the_same_as_matrix_and_as_file(bench, family, size, tmp_path):
    generated = getattr(bench("networks"), family)(size, seed=size)
    generated.write_net(tmp_path / "generated.net")
    built, read = (
        ks.simulate(net, [0, 1, 5]) for net in (generated.network(), ks.load(tmp_path / "generated.net"))
    )
    assert built.values.shape == (3, size)
    assert built.values[-1].min() > 0
    assert_allclose(read.values, built.values, atol=1e-5)


def test_answers_are_compared_by_name_against_each_columns_peak(bench):
    jobs = bench("jobs")
    coefficients = np.array([[[1e6, 0.0], [0.0, 2.0]]])
    reference = jobs.Answer(["A", "B"], np.ones((1, 2)), coefficients)

    def gap(error):
        answer = jobs.Answer(["B", "A"], np.ones((1, 2)), coefficients[:, ::-1] + [0, error])
        return jobs.difference(answer, reference, np.ones(2))

    assert [gap(0), gap(0.5), gap(np.nan)] == [0, 0.25, np.inf]


def test_a_command_is_stopped_at_its_limit(bench, tmp_path):
    run_alone = bench("measure").run_alone
    assert run_alone([sys.executable, "-c", "import time; time.sleep(600)"], 0.1, tmp_path / "log") is None
    assert run_alone([sys.executable, "-c", "raise SystemExit(3)"], 600, tmp_path / "log") == 3


def test_sweeps_are_compared_on_the_samples_that_both_solve(bench):
    gap = bench("jobs").sweep_difference

    def of(*samples):
        return np.reshape(samples, (-1, 1, 1))

    reference = of(100.0, 2.0, 1.0, np.nan)
    assert gap(of(101, 2.5, np.nan, 7), reference) == 0.25
    assert gap(of(100, np.nan, np.nan, 7), reference) == np.inf


def test_a_failed_sample_of_a_peer_leaves_the_others(bench):
    sweep = bench("jobs").one_by_one(lambda row: 1 / float(row[0]), ["A"], ZeroDivisionError)
    assert_allclose(sweep(np.array([[2.0], [0.0], [4.0]]))[1][:, -1, 0], [0.5, np.nan, 0.25])


def test_only_a_way_that_lost_twice_running_is_left_out(bench):
    jobs = [{"a": 1, "b": 9, "c": 9, "d": 1}, {"a": 1, "b": 1.1, "c": np.inf, "d": 9}, {"a": 1, "b": 9}]
    assert bench("run").losers("peer", [{"peer": {"warm": 1, "ways": ways}} for ways in jobs]) == ["c"]


def single_row(**peers):
    tools = {name: {"warm": warm, "gap": gap} for name, (warm, gap) in peers.items()}
    return {"species": 1200, "columns": 6, "tools": {"kinsens": {"warm": 0.002, "gap": 0}, **tools}}


def test_a_table_credits_the_fastest_peer_that_agrees(bench):
    rows = {
        "alone": single_row(),
        "a": single_row(bngsim=(0.008, 1e-6), roadrunner=(0.001, 0.1)),
        "b": single_row(bngsim=(0.2, 1e-6), sksundae=(0.05, 1e-6)),
    }
    assert bench("manual").render("single", rows).splitlines() == [
        "| Model | Species × columns | Warm, ms | Fastest peer | Ratio | To BNGsim |",
        "|---|---|---|---|---|---|",
        "| `alone` | 1,200 × 6 | 2.00 | | | |",
        "| `a` | 1,200 × 6 | 2.00 | BNGsim | 4.00 | 4.00 |",
        "| `b` | 1,200 × 6 | 2.00 | scikit-sundae | 25.0 | 100 |",
        "| Geometric mean | | | | **10.0** | **20.0** |",
        "| Least | | | | 4.00 | 4.00 |",
    ]


def test_only_complete_tables_are_written_and_the_prose_stays(bench, tmp_path):
    manual, options = bench("manual"), bench("options")
    page, end = tmp_path / "page.md", "<!-- end of table -->\n"
    untouched = f"Before.\n<!-- table: single -->\nold\n{end}Between.\n<!-- table: memory -->\n"
    page.write_text(f"{untouched}old\n{end}After.\n")
    options.record(tmp_path, "single", "chen_erbb", single_row())
    for count, peak in ((100_000, 999), (10_000, 120), (100_000, 125)):
        options.record(tmp_path, "memory", str(count), {"results": count / 100, "peak": peak})
    for _ in range(2):
        manual.write(options.read_results(tmp_path), page)
    table = "| Samples | Results, MB | Peak, MB |\n|---|---|---|\n| 10,000 | 100 | 120 |\n| 100,000 | 1,000 | 125 |\n"
    assert page.read_text() == f"{untouched}\n{table}\n{end}After.\n"

    page.write_text(f"<!-- table: memory -->\nProse.\n<!-- table: single -->\n{end}")
    with pytest.raises(SystemExit, match="needs the lines"):
        manual.write(options.read_results(tmp_path), page)


def test_the_manual_has_a_place_for_every_table(bench):
    manual = bench("manual")
    places = re.findall(r"<!-- table: (\S+) -->[^<]*<!-- end of table -->", manual.PAGE.read_text("utf-8"))
    assert sorted(places) == sorted(manual.TABLES)


def test_the_suite_runs_on_a_generated_network_and_leaves_the_manual(bench, tmp_path):
    manual = bench("manual")
    before = manual.PAGE.read_bytes()
    arguments = "--sizes 6 --peers --quick --rounds 1 --samples 8 --figures peers spread threads"
    suite = Path(manual.__file__).with_name("suite.py")
    subprocess.run([sys.executable, suite, *arguments.split(), "--work", tmp_path], check=True)
    results = bench("options").read_results(tmp_path)
    assert set(results) == set(manual.TABLES) - {"cold", "memory"}
    assert all("| `cascade_6` |" in manual.render(name, rows) for name, rows in results.items())
    assert manual.PAGE.read_bytes() == before
