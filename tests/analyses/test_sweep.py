"""Sweeps in memory, against closed forms and single calls."""

import io
import os
import pickle
import signal
import sys
import threading
from multiprocessing.pool import ThreadPool

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from kinsens._engine.experiment import Experiment

TIMES = np.linspace(0, 2, 5)
# A = A(0) exp(-k t), where A(0) = 2 a unless a sample sets it.
DECAY = ks.Network.from_reactions(
    {"J": ("A ->", "k*A")}, species={"A": "2*a"}, parameters={"k": 1.0, "a": 1.0}
)
# x = 1 / (1 - k t) blows up at t = 1 / k, and the rate is undefined where c < 0.
BLOW_UP = ks.Network.from_reactions(
    {"J": ("-> x", "k*x^2*sqrt(c)")}, species={"x": 1.0}, parameters={"k": 0.1, "c": 1.0}
)
RANDOM = ks.samples.log_uniform({"k1": (0.3, 3), "k2": (2, 8), "S1(0)": (1e-3, 10)}, 12, seed=1)


def row(samples, i):
    return {name: column[i] for name, column in samples.items()}


def test_values_and_coefficients_match_the_closed_form():
    k, a = np.array([0.5, 1, 2]), np.array([3, 2, 1])
    r = ks.sweep(DECAY, TIMES, {"k": k, "a": a}, analysis="response")
    exact = 2 * a[:, None] * np.exp(-np.outer(k, TIMES))
    assert_allclose(r["A"], exact, rtol=1e-6)
    assert_allclose(r["A", "k"], -TIMES * exact, rtol=1e-6)
    assert_allclose(r.scaled()["A", "k"], -np.outer(k, TIMES), rtol=1e-6)
    assert_allclose(r.scaled()["A", "a"], 1, rtol=1e-6)
    assert r.ok.all()
    assert r.stats.computed == 3


def test_a_sample_overrides_an_initial_assignment():
    r = ks.sweep(DECAY.with_values({"k": 2}), TIMES, {"A(0)": [5, 7], "a": 100})
    assert_allclose(r["A"], np.outer([5, 7], np.exp(-2 * TIMES)), rtol=1e-6)


def test_control_matches_the_closed_form():
    k = np.array([[0.5], [2]])
    relative = ks.sweep(DECAY, TIMES, {"k": k[:, 0]}, analysis="control")
    assert_allclose(relative.scaled()["A", "J"], -k * TIMES, rtol=1e-6)
    additive = ks.sweep(DECAY, TIMES, {"k": k[:, 0]}, analysis="control", perturbation="additive")
    assert_allclose(additive["A", "J"], np.expm1(-k * TIMES) / k, rtol=1e-6)
    assert_allclose(additive.scaled()["A", "J"], np.expm1(-k * TIMES), rtol=1e-6)


@pytest.mark.parametrize(
    ("analysis", "options"),
    [("simulate", {}), ("response", {}), ("control", {}), ("control", {"perturbation": "additive"})],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_any_number_of_threads_gives_the_very_numbers_of_single_calls_without_batches(
    analysis, options, threads
):
    net = ks.examples.oscillator()
    r = ks.sweep(
        net, TIMES, RANDOM, analysis=analysis, outputs=["S2", "J1"], threads=threads, batch=1, **options
    )
    for i in range(12):
        single = getattr(ks, analysis)(
            net.with_values(row(RANDOM, i)), TIMES, outputs=["S2", "J1"], **options
        )
        assert_array_equal(r.sample(i).values, single.values)
        assert r.sample(i).origin == single.origin
        if analysis != "simulate":
            assert_array_equal(r.coefficients[i], single.coefficients)
            assert_array_equal(r.scaled().coefficients[i], single.scaled().coefficients)


def chain(n):
    reactions = {f"J{i}": (f"X{i} -> X{(i + 1) % n}", f"k{i}*X{i}*(1 + X{(7 * i) % n})") for i in range(n)}
    species = {f"X{i}": float(i % 3) for i in range(n)}
    return ks.Network.from_reactions(
        reactions, species=species, parameters={f"k{i}": 1.0 + i for i in range(n)}
    )


@pytest.mark.parametrize(
    ("net", "times", "samples"),
    [
        (ks.examples.phototransduction(), [0, 150, 400], {"kGa": [30, 1e-3, 1], "cGMP(0)": [1, 8, 4]}),
        (chain(70), [0.1, 1], {"k0": [1e6, 1e-3, 1], "X0(0)": [1e3, 0, 1]}),
    ],
    ids=["switches", "sparse, in tiles"],
)
def test_a_sample_does_not_depend_on_the_one_before(net, times, samples):
    r = ks.sweep(net, times, samples, analysis="response", threads=1)
    for i in (1, 2):
        assert_array_equal(
            r.coefficients[i], ks.response(net.with_values(row(samples, i)), times).coefficients
        )


@pytest.mark.parametrize("options", [{}, {"analysis": "control", "perturbation": "additive"}])
def test_a_bad_sample_costs_no_other_on_any_thread(options):
    samples = {"k": [0.1, 1, 0.2, 0.1, np.nan, 0.1], "c": [1, 1, 1, -1, 1, 1]}
    with pytest.warns(ks.KinsensWarning, match="3 of 6 samples failed.* sample 1: Stopped at t = "):
        r = ks.sweep(BLOW_UP, TIMES, samples, threads=2, **options)
    assert r.status.tolist() == [1, 2, 1, 2, 2, 1]
    assert_allclose(r["x"][r.ok], 1 / (1 - np.outer([0.1, 0.2, 0.1], TIMES)), rtol=1e-6)
    assert_array_equal(r.values[0], r.values[5])
    assert np.isnan(r.values[~r.ok]).all()
    assert "c = -1" in r.failures[3]
    assert "'k' is not a number" in r.failures[4]
    assert "3 of 6 samples done, 3 failed" in repr(r)
    with pytest.raises(ks.IntegrationError, match="c = -1"):
        r.sample(3)


def test_python_threads_share_one_network():
    def work(net, i):
        outputs = [f"S1 / (S2 + {i})"]  # a new formula grows the shared graph
        swept = ks.sweep(
            net, TIMES, RANDOM, analysis=("response", "control")[i % 2], outputs=outputs, threads=2
        )
        single = ks.response(net.with_values(row(RANDOM, i)), TIMES, outputs=outputs)
        return swept.coefficients, single.coefficients, ks.simulate(net, TIMES, outputs=outputs).values

    shared = ks.examples.oscillator()
    with ThreadPool(4) as pool:  # unlike an executor, it does not wait for a thread that is stuck
        results = pool.starmap_async(work, [(shared, i) for i in range(8)]).get(timeout=100)
    for i, arrays in enumerate(results):
        for got, alone in zip(arrays, work(ks.examples.oscillator(), i), strict=True):
            assert_array_equal(got, alone)


@pytest.mark.parametrize("stored", [False, True])
def test_ctrl_c_keeps_what_has_finished(stored, tmp_path, monkeypatch, request):
    """Sample 2 fails, which sends the signal, and sample 3 would oscillate for hours."""
    explained = Experiment.explained

    def interrupt_soon(net, error):
        timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
        request.addfinalizer(timer.cancel)  # a late interrupt would end the whole test run
        timer.start()
        return explained(net, error)

    monkeypatch.setattr(Experiment, "explained", interrupt_soon)
    samples, store = {"v0": [0, 0.1, np.inf, 8, 0]}, tmp_path / "out" if stored else None
    with pytest.raises(ks.Interrupted, match="2 of 5 samples done, 1 failed, 2 not run") as stop:
        ks.sweep(ks.examples.oscillator(), [1e9], samples, threads=1, batch=1, max_steps=10**15, store=store)
    partial = stop.value.partial
    assert partial.status.tolist() == [1, 1, 2, 0, 0]
    assert_allclose(partial["S1"][:, 0], [0, 0.05, np.nan, np.nan, np.nan], atol=1e-6)


def test_ctrl_c_stops_a_batch_and_keeps_those_before_it(request):
    """The second batch would oscillate for hours."""
    net = ks.Network.from_reactions({"J": ("-> A", "a*sin(time)")}, species={"A": 1.0}, parameters={"a": 1.0})
    timer = threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT))
    request.addfinalizer(timer.cancel)
    ks.sweep(net, [1], {"a": [1] * 8})  # imports all that it needs
    timer.start()
    with pytest.raises(ks.Interrupted, match="8 of 16 samples done") as stop:
        ks.sweep(net, [1e12], {"a": [0] * 8 + [1] * 8}, threads=1, max_steps=10**15)
    assert_array_equal(stop.value.partial["A"][:, 0], [1] * 8 + [np.nan] * 8)


@pytest.mark.parametrize(("place", "shown"), [("pipe", False), ("terminal", True), ("notebook", True)])
def test_the_bar_shows_where_someone_watches(place, shown, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: place == "terminal"
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr("kinsens._base.progress._QUIET_SECONDS", 0)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    ks.sweep(DECAY, TIMES, {"k": [1, 2, 3]})
    assert "3/3" in stream.getvalue() if shown else stream.getvalue() == ""


def test_frames_and_files_are_samples_too(saved):
    expected = ks.sweep(DECAY, TIMES, {"k": [0.5, 2], "A(0)": [1, 3]}).values
    frame = pd.DataFrame({"k": [0.5, 2], "A(0)": [1, 3]}, index=[9, 4])
    assert_array_equal(ks.sweep(DECAY, TIMES, frame).values, expected)
    r = ks.sweep(DECAY, TIMES, saved("\ufeffcase;k;A(0)\r\n\r\nslow;0,5;1\r\nfast;2;3\r\n"))
    assert_array_equal(r.values, expected)
    assert r.to_frame().iloc[-1].tolist() == ["fast", 2, 3, 2, "A", expected[1, -1, 0], 1, ""]


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ({"K": [1]}, {}, "Did you mean 'k'"),
        ({"A": [1]}, {}, r"write 'A\(0\)'"),
        ({"k": [1], "k(0)": [2]}, {}, "twice"),
        ({"k": [1, 2], "a": [1, 2, 3]}, {}, "'k' has 2 and 'a' has 3"),
        ({"k": [1, 2], "a": [1]}, {}, "'k' has 2 and 'a' has 1"),
        ({"k": []}, {}, "one number or more"),
        ({"k": [[1, 2]]}, {}, "shape"),
        ({"k": ["fast"]}, {}, "real numbers"),
        ({"k": [1j]}, {}, "complex"),
        ({}, {}, "no column"),
        ([1, 2], {}, "mapping"),
        ("missing.csv", {}, "Cannot read 'missing.csv'"),
        ({"k": [1]}, {"analysis": "ildm"}, "analysis must be"),
        ({"k": [1]}, {"wrt": "k"}, "option of the analysis 'response'"),
        ({"k": [1]}, {"chunk": 0}, "chunk must be"),
        (
            {"k": np.ones(10**6)},
            {"outputs": [f"A + {i}" for i in range(2000)], "times": np.arange(1e5)},
            "store=",
        ),
    ],
)
def test_bad_arguments_are_named(samples, options, message):
    with pytest.raises(ks.ArgumentError, match=message):
        ks.sweep(DECAY, samples=samples, **{"times": TIMES} | options)


@pytest.mark.parametrize("analysis", ["simulate", "response"])
def test_the_result_survives_pickling_and_saving(analysis, tmp_path):
    with pytest.warns(ks.KinsensWarning):
        r = ks.sweep(BLOW_UP, TIMES, {"k": [0.1, 1]}, analysis=analysis)
    r.save(tmp_path / "r.nc")
    for copy in (pickle.loads(pickle.dumps(r)), ks.load_result(tmp_path / "r.nc")):
        assert copy.to_xarray().identical(r.to_xarray())
        assert copy.failures == r.failures


def test_plots_show_the_samples_that_are_done():
    with pytest.warns(ks.KinsensWarning):
        r = ks.sweep(DECAY, TIMES, {"k": [0.01, 1, np.nan, 3]}, outputs=["a", "A"], analysis="response")
    ax = r.plot()
    assert_allclose(ax.lines[0].get_ydata(), 2 * np.exp(-TIMES), rtol=1e-6)
    assert (ax.get_ylabel(), ax.get_legend().get_title().get_text()) == ("A", "3 of 4 samples")
    ax = r.scaled().plot("scatter", output="A", wrt="k", time=1)
    assert_allclose(ax.collections[0].get_offsets(), [[0.01, -0.01], [1, -1], [3, -3]], rtol=1e-6)
    assert ax.get_xscale() == "log"


def test_a_grid_has_every_combination_with_the_last_name_fastest():
    table = ks.samples.grid({"a": [1, 2], "b": 9, "c": [3, 4, 5]})
    assert np.column_stack(list(table.values())).tolist() == [[a, 9, c] for a in (1, 2) for c in (3, 4, 5)]


def test_random_samples_put_one_point_in_each_stratum():
    bounds = {"a": (-8, 8), "b": (1e-8, 1e8)}
    sobol = ks.samples.sobol(bounds, 16, log=["b"])
    latin = ks.samples.log_uniform({"b": bounds["b"]}, 16)
    for column in (sobol["a"], np.log10(sobol["b"]), np.log10(latin["b"])):
        assert sorted(np.floor(column)) == list(range(-8, 8))
    assert_array_equal(ks.samples.sobol(bounds, 5)["a"], sobol["a"][:5])
    assert ks.samples.sobol(bounds, 1, seed=1)["a"][0] != sobol["a"][0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ks.samples.log_uniform({"a": (0, 1)}, 4), "positive"),
        (lambda: ks.samples.sobol({"a": (2, 1)}, 4), "low, high"),
        (lambda: ks.samples.sobol({"a": (1, 2)}, 4, log=["b"]), "'b'"),
        (lambda: ks.samples.sobol({"a": (1, 2)}, 0), "n must be"),
        (lambda: ks.samples.grid({f"k{i}": range(100) for i in range(9)}), "too much"),
    ],
)
def test_bad_designs_are_refused(call, message):
    with pytest.raises(ks.ArgumentError, match=message):
        call()
