"""The benchmark's networks, its comparison of answers and its time limit. Nothing here is timed."""

import importlib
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
