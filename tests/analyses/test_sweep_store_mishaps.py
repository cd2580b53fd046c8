"""Whatever happens to its store, a sweep gives its own numbers or an error."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from kinsens._analyses.sweep.job import Job

NET = ks.Network.from_reactions({"loss": ("A ->", "k * A")}, species={"A": 1.0}, parameters={"k": 1.0})
TIMES, RATES = np.linspace(0, 1, 5), np.array([0.5, 1.0, 1.5, 2.0, 2.5])
DAMAGE = {
    "missing": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-5]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "flipped": lambda path: path.write_bytes(flipped(path.read_bytes())),
}


def flipped(data):
    return data[:-6] + bytes([data[-6] ^ 1]) + data[-5:]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(rates=RATES, times=TIMES, store="s", **options):
    return ks.sweep(NET, times, {"k": rates}, store=store, **{"chunk": 2} | options)


def assert_decays(r):
    assert_allclose(r["A"], np.exp(-np.outer(RATES, r.times)), rtol=1e-6)


def readers(r):
    """Each way to its numbers, prepared while the store is still sound."""
    lazy, data = r.to_xarray(), pickle.dumps(r)
    return [
        lambda: r["A"],
        lambda: np.asarray(r.values),
        r.load,
        lambda: r.save("r.nc"),
        lambda: r.to_xarray().load(),
        lazy.compute,
        pickle.loads(pickle.dumps(lazy)).compute,
        pickle.loads(data).load,
        lambda: pickle.loads(data).load(),
    ]


@pytest.mark.parametrize("other", [None, {"rates": RATES * 2}, {"rtol": 1e-3}, {"times": [0, 1]}])
def test_a_result_never_reads_another_store(other):
    ways = readers(sweep())
    shutil.rmtree("s")
    if other:
        sweep(**other)
    for read in ways:
        with pytest.raises(ks.ArgumentError, match=r"replaced|cannot be opened"):
            read()
    assert os.path.exists("s") == bool(other)


def test_the_same_sweep_serves_once_it_has_come_as_far(monkeypatch):
    def interrupt(_job, _table, _rows, block, *_):
        block["status"][0] = 1
        raise KeyboardInterrupt

    r = sweep()
    shutil.rmtree("s")
    with monkeypatch.context() as patch, pytest.raises(ks.Interrupted):
        patch.setattr(Job, "_integrate", interrupt)
        sweep()
    with pytest.raises(ks.ArgumentError, match="no longer has the samples"):
        r.sample(1)
    shutil.rmtree("s")
    sweep()
    assert_decays(r)


def test_a_pickle_without_an_identity_knows_its_store_by_its_fields():
    state, r = sweep().__getstate__(), ks.Sweep.__new__(ks.Sweep)
    del state["store_identity"]
    r.__setstate__(state)
    assert_decays(r)
    shutil.rmtree("s")
    sweep(RATES * 2)
    with pytest.raises(ks.ArgumentError, match="another sweep"):
        r.__setstate__(state)


def test_a_running_sweep_never_writes_into_another_store(monkeypatch):
    run = Job.run

    def swap_and_run(*arguments):
        shutil.rmtree("s")
        os.rename("other", "s")
        return run(*arguments)

    sweep(store="other")
    with monkeypatch.context() as patch, pytest.raises(ks.ArgumentError, match="replaced"):
        patch.setattr(Job, "run", swap_and_run)
        sweep(RATES * 2)
    assert_decays(sweep())


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_chunk_is_named_with_a_way_out(damage):
    ways = readers(sweep())
    DAMAGE[damage](Path("s/values/c/2/0/0"))
    for read in [*ways, sweep]:
        with pytest.raises(ks.ArgumentError, match=r"values/c/2/0/0.*delete status/c/2 "):
            read()
    os.remove("s/status/c/2")
    again = sweep()
    assert again.stats.computed == 1
    assert_decays(again)


@pytest.mark.filterwarnings("ignore::kinsens.KinsensWarning")
@pytest.mark.parametrize("file", ["status/c/0", "messages/c/0", "nominal/c/0/0", "resolution/c/0/0/0"])
def test_every_array_is_checked(file):
    before = sweep([np.nan, 1, 2], analysis="response").load()
    DAMAGE["flipped"](Path("s", file))
    with pytest.raises(ks.ArgumentError, match=file):
        sweep([np.nan, 1, 2], analysis="response")
    os.remove("s/status/c/0")
    assert sweep([np.nan, 1, 2], analysis="response").to_xarray().equals(before.to_xarray())


def test_resuming_reads_a_large_chunk_only_if_it_has_changed():
    times, path = np.linspace(0, 1, 9000), Path("s/values/c/0/0/0")
    sweep(times=times)
    written = path.stat().st_mtime_ns
    DAMAGE["flipped"](path)
    os.utime(path, ns=(written + 10**11,) * 2)
    with pytest.raises(ks.ArgumentError, match="values/c/0/0/0"):
        sweep(times=times)
    os.utime(path, ns=(written,) * 2)
    r = sweep(times=times)
    with pytest.raises(ks.ArgumentError, match="values/c/0/0/0"):
        r["A"]


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_axes_are_written_again(damage):
    r = sweep()
    whole = r.load().to_xarray()
    for file in ("time/c/0", "samples/c/0/0", "output/c/0"):
        DAMAGE[damage](Path("s", file))
    assert r.to_xarray().equals(whole)
    assert sweep().stats.computed == 0
    assert xr.open_zarr("s").equals(whole)


def test_an_empty_folder_is_filled_in_place(saved):
    saved("", ".DS_Store")
    before = os.stat(".")
    assert_decays(sweep(store="."))
    assert os.path.samestat(before, os.stat(os.getcwd()))
    assert sweep(store=".").stats.computed == 0


def test_a_protected_store_opens_but_is_not_written(monkeypatch):
    sweep()
    os.mkdir("empty", 0o555)
    os.chmod("s", 0o555)
    assert_decays(sweep())
    os.remove("s/status/c/1")
    monkeypatch.delattr(Job, "run")  # since nothing may run
    for store in ("s", "empty", "empty/new"):
        with pytest.raises(ks.ArgumentError, match="write-protected"):
            sweep(store=store)
    assert not os.listdir("empty")


def test_a_sweep_resumes_after_a_full_disk():
    pytest.importorskip("resource")
    code = """
import os, resource, numpy as np, pytest, kinsens as ks
call = (ks.examples.pathway(), np.linspace(0, 1, 900), {"k1": [1, 2, 3, 4]})
ample = resource.getrlimit(resource.RLIMIT_FSIZE)
for room, left in ((300, []), (12000, ["s"])):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, ample[1]))
    with pytest.raises(ks.ArgumentError, match="too large"):
        ks.sweep(*call, store="s")
    assert os.listdir() == left
"""
    subprocess.run([sys.executable, "-B", "-c", code], check=True)
    call = (ks.examples.pathway(), np.linspace(0, 1, 900), {"k1": [1, 2, 3, 4]})
    assert_array_equal(ks.sweep(*call, store="s").values[:], ks.sweep(*call).values)
