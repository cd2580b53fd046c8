"""Sweeps into a store and on a cluster: the same numbers, whatever is killed on the way."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import distributed
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import kinsens as ks
from kinsens._analyses.sweep import cluster as _sweep_cluster

NET = ks.examples.oscillator()
TIMES = np.linspace(0, 2, 4)
SAMPLES = {"k1": np.linspace(0.5, 2, 10), "S1(0)": np.linspace(1, 3, 10)}
ARRAYS = ("values", "coefficients", "nominal", "rates", "status")


def assert_same(result, expected):
    for name in ARRAYS:
        if getattr(expected, name) is not None:
            assert_array_equal(getattr(result, name)[:], getattr(expected, name))
    assert result.messages == expected.messages


def files(folder):
    """Each file with its inode and time, which change when it is written again."""
    return {
        path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def finished_chunks(store):
    return [path.name for path in store.glob("status/c/*") if path.name.isdigit()]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.filterwarnings("ignore::kinsens.KinsensWarning")
@pytest.mark.parametrize(
    "options", [{}, {"analysis": "response"}, {"analysis": "control", "perturbation": "additive"}]
)
def test_a_store_holds_what_memory_would(options, tmp_path):
    samples = SAMPLES | {"k2": [np.inf] * 3 + [5] * 7}
    expected = ks.sweep(NET, TIMES, samples, **options)
    r = ks.sweep(NET, TIMES, samples, store=tmp_path, **options)
    assert_same(r, expected)
    assert len(r.failures) == 3
    assert_array_equal(r["S2"], expected["S2"])
    assert_array_equal(r.sample(-1).values, expected.values[-1])
    assert r.to_frame().equals(expected.to_frame())
    assert xr.open_zarr(tmp_path).load().equals(expected.to_xarray())
    before = files(tmp_path)
    again = ks.sweep(NET, TIMES, samples, store=tmp_path, chunk=7, threads=1, **options)
    assert_same(again, expected)
    assert again.stats.computed == 0
    assert files(tmp_path) == before


def test_a_chunk_that_was_interrupted_resumes_in_its_middle(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    samples = {"k2": [4, 5, np.inf, 6, 7]}
    with monkeypatch.context() as patch, pytest.raises(ks.Interrupted, match="resume"):
        patch.setattr("kinsens._engine.experiment.Experiment.explained", interrupt)
        ks.sweep(NET, TIMES, samples, store=tmp_path, chunk=4, threads=1)
    with pytest.warns(ks.KinsensWarning):
        r = ks.sweep(NET, TIMES, samples, store=tmp_path)
        assert_same(r, ks.sweep(NET, TIMES, samples))
    assert r.stats.computed == 1  # the others were done in their batch


def test_the_store_of_another_sweep_is_refused_and_untouched(tmp_path):
    call = {"net": NET, "times": TIMES, "samples": SAMPLES, "store": tmp_path}
    ks.sweep(**call)
    before = files(tmp_path)
    changes = {
        "model": {"net": ks.examples.pathway()},
        "parameter values": {"net": NET.with_values({"q": 2})},
        "samples": {"samples": SAMPLES | {"k1": np.nextafter(SAMPLES["k1"], 9)}},
        "times": {"times": TIMES * 2},
        "analysis": {"analysis": "response"},
        "outputs": {"outputs": ["S2", "S1"]},
        "rtol": {"rtol": 1e-6},
        "atol": {"atol": 1e-6},
        "max_steps": {"max_steps": 5000},
    }
    for what, change in changes.items():
        with pytest.raises(ks.ArgumentError, match=f"differs in its {what}"):
            ks.sweep(**call | change)
    assert files(tmp_path) == before

    (tmp_path / "values/c/1/0/0").unlink()
    with pytest.raises(ks.ArgumentError, match="delete status/c/1"):
        ks.sweep(**call)
    (tmp_path / "status/c/1").unlink()
    assert_same(ks.sweep(**call), ks.sweep(NET, TIMES, SAMPLES))

    metadata = json.loads((tmp_path / "zarr.json").read_text())
    metadata["attributes"] = {"kinsens_format": 99}
    (tmp_path / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(ks.UnsupportedError, match="format 99"):
        ks.sweep(**call)


def test_what_is_no_store_is_refused_and_untouched(saved, tmp_path):
    thesis = saved("my thesis", "thesis.txt")
    for store in (tmp_path, thesis, tmp_path / "no" / "such", "memory://results", ""):
        with pytest.raises(ks.ArgumentError):
            ks.sweep(NET, TIMES, SAMPLES, store=store)
    assert list(tmp_path.iterdir()) == [thesis]
    assert thesis.read_text() == "my thesis"


def test_a_killed_process_resumes_with_nothing_lost_or_repeated(tmp_path):
    model, samples, store = tmp_path / "model.xml", tmp_path / "samples.csv", tmp_path / "out"
    NET.to_sbml(model)
    np.savetxt(samples, np.linspace(0.9, 1.1, 320), header="k1", comments="")
    options = ["--end", "100", "--points", "4", "--chunk", "16", "--threads", "1", "--out", store]
    with subprocess.Popen([sys.executable, "-m", "kinsens", "sweep", model, samples, *options]) as process:
        try:
            wait_for(lambda: finished_chunks(store) or process.poll() is not None)
        finally:
            process.kill()
    kept = finished_chunks(store)
    assert 0 < len(kept) < 20
    before = {path: stamp for path, stamp in files(store).items() if path.parent.parent.name in kept}
    call = (ks.load(model), np.linspace(0, 100, 4), samples)
    r = ks.sweep(*call, store=store)
    assert r.stats.computed == 320 - 16 * len(kept)
    assert before
    assert before.items() <= files(store).items()
    assert_same(r, ks.sweep(*call))


@pytest.fixture(scope="module")
def client():
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=scheduler,
        death_timeout=60,
    )
    try:
        with distributed.Client(cluster, set_as_default=False, timeout=30) as connected:
            yield connected
    finally:
        cluster.close(timeout=30)  # which kills a worker that does not stop


@pytest.mark.filterwarnings("ignore::kinsens.KinsensWarning")
@pytest.mark.parametrize("analysis", ["simulate", "response", "control"])
def test_a_cluster_gives_the_same_numbers(client, analysis, tmp_path):
    call = (NET.with_values({"q": 2.5}), TIMES, SAMPLES | {"k2": [np.inf] + [5] * 9})
    expected = ks.sweep(*call, analysis=analysis, threads=1)
    for store in (None, tmp_path):
        r = ks.sweep(*call, analysis=analysis, client=client, store=store)
        assert_same(r, expected)
        assert (r.stats.computed, r.stats.steps) == (10, expected.stats.steps)


def test_ctrl_c_withdraws_the_waiting_tasks(client, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(_sweep_cluster, "add_stats", interrupt)  # which follows the first chunk to arrive
    with pytest.raises(ks.Interrupted, match="2 of 60 samples done") as stop:
        ks.sweep(NET, [50], {"k1": np.ones(60)}, client=client, chunk=2)
    partial = stop.value.partial
    assert_array_equal(partial.values[partial.ok], [ks.simulate(NET, [50]).values] * 2)
    wait_for(lambda: not client.cluster.scheduler.tasks)


def test_a_killed_worker_loses_nothing(client, tmp_path):
    call, store = (NET, [50, 100], {"k1": np.linspace(0.9, 1.1, 240)}), tmp_path / "out"
    victim = next(iter(client.run(os.getpid, callback_timeout=30).values()))
    done_at_kill, ended = [], threading.Event()

    def kill():
        wait_for(lambda: ended.is_set() or finished_chunks(store))
        if not ended.is_set():
            os.kill(victim, signal.SIGKILL)
            done_at_kill.append(len(finished_chunks(store)))

    killer = threading.Thread(target=kill, daemon=True)
    killer.start()
    try:
        r = ks.sweep(*call, client=client, store=store, chunk=12)
    finally:
        ended.set()
        killer.join(timeout=10)
    assert done_at_kill[0] < 18
    assert_same(r, ks.sweep(*call))


def test_what_is_no_client_is_refused():
    with pytest.raises(ks.ArgumentError, match="Client"):
        ks.sweep(NET, TIMES, SAMPLES, client="cluster")


def test_a_cluster_computes_a_damaged_chunk_again(client, tmp_path):
    call = {"net": NET, "times": TIMES, "samples": SAMPLES, "store": tmp_path / "a::b", "client": client}
    ks.sweep(**call, chunk=4)
    (tmp_path / "a::b/values/c/1/0/0").write_bytes(b"damaged")
    with pytest.raises(ks.ArgumentError, match="delete status/c/1"):
        ks.sweep(**call)
    (tmp_path / "a::b/status/c/1").unlink()
    r, expected = ks.sweep(**call), ks.sweep(NET, TIMES, SAMPLES)
    assert r.stats.computed == 4
    assert_array_equal(r.to_xarray()["values"].compute(scheduler=client), expected.values)
