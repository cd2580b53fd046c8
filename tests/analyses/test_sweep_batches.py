"""Samples that share a run: against closed forms and single calls, and whatever else is in their batch."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from oracles import assert_columns_close, binding_network, network
from stiff_networks import michaelis_menten

TIMES = np.linspace(0, 4, 9)
DECAY = network({"J": ("A ->", "k*A")}, species={"A": 2.0}, parameters={"k": 1.0})
# x = 1 / (1 - k t) blows up at t = 1 / k, and the rate is undefined where c < 0.
BLOW_UP = network({"J": ("-> x", "k*x^2*sqrt(c)")}, species={"x": 1.0}, parameters={"k": 0.1, "c": 1.0})


def spread(net, count, sigma=0.3, seed=0):
    rng = np.random.default_rng(seed)
    return {name: value * rng.lognormal(0, sigma, count) for name, value in net.parameters.items()}


def assert_like_tight_calls(net, times, samples, share=2e-6, **options):
    r = ks.sweep(net, times, samples, **options)
    tight = ks.sweep(net, times, samples, batch=1, **options | {"rtol": 1e-11, "atol": None})
    assert tight.stats.batched == 0
    for i in range(len(r.status)):
        assert_columns_close(r.values[i], tight.values[i], share)
        if r.coefficients is not None:
            noise = 1e-9 * np.abs(tight.values[i]).max(axis=0)[:, None] / np.abs(tight.nominal[i])
            assert_columns_close(r.coefficients[i], tight.coefficients[i], share, floor=noise)
    return r


@pytest.mark.parametrize(("count", "batched"), [(3, 0), (6, 6), (8, 8), (11, 8), (21, 21)])
def test_each_lane_has_its_own_closed_form(count, batched):
    k, start = np.linspace(0.5, 2, count), np.linspace(3, 1, count)
    r = ks.sweep(DECAY, TIMES, {"k": k, "A(0)": start}, analysis="response", outputs=["A", "J"])
    exact = start[:, None] * np.exp(-np.outer(k, TIMES))
    assert r.stats.batched == batched
    assert_allclose(r["A"], exact, rtol=1e-6)
    assert_allclose(r["J"], k[:, None] * exact, rtol=1e-6)
    assert_allclose(r.scaled()["A", "k"], -np.outer(k, TIMES), rtol=1e-6)


@pytest.mark.parametrize("atol", [None, 1e-10])
@pytest.mark.parametrize("analysis", ["simulate", "response", "control"])
@pytest.mark.parametrize("net", [ks.examples.pathway(), michaelis_menten(1e4)], ids=["pathway", "stiff"])
def test_a_batch_agrees_with_single_calls(net, analysis, atol):
    column = {"response": {"wrt": list(net.parameters)[:1]}, "control": {"reactions": net.reactions[0]}}
    options = {"analysis": analysis, "atol": atol} | column.get(analysis, {})
    r = assert_like_tight_calls(net, TIMES, spread(net, 8), **options)
    assert r.stats.batched == 8


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("columns", [0, 1, 2])
def test_a_network_with_dropped_factors_and_totals(seed, columns):
    net = binding_network(11, seed)
    options = {"analysis": "response", "wrt": list(net.parameters)[:columns]} if columns else {}
    r = assert_like_tight_calls(net, TIMES, spread(net, 8, seed=seed), **options)
    assert r.stats.batched == (8 if columns < 2 else 0)
    totals = r.values @ net.structure.conservation.T.toarray()
    assert_allclose(totals, np.broadcast_to(totals[:, :1], totals.shape), rtol=1e-11)


@pytest.mark.parametrize(
    "rate", ["exp(-k*x)", "ln(2 + k*x)", "x^k", "k^x/(1 + x^4)", "sqrt(k*x)", "(k*x)^-1.5", "tanh(k*x)"]
)
def test_functions_across_the_lanes(rate):
    net = network({"in": ("-> x", rate), "out": ("x ->", "x^2")}, species={"x": 0.4}, parameters={"k": 0.7})
    r = assert_like_tight_calls(net, TIMES, spread(net, 8), analysis="response")
    assert r.stats.batched == 8


def test_outputs_across_the_lanes_keep_all_their_digits():
    x = np.concatenate([10 ** np.random.default_rng(0).uniform(-3, 2.5, 60), [1e-320, 1e300, 705, 1]])
    net = network({"J": ("A ->", "A")}, species={"A": 1.0}, parameters={"x": 1.0})
    r = ks.sweep(net, [1], {"x": x}, outputs=["exp(-x)", "ln(x)", "x^0.37"])
    assert r.stats.batched == 64
    assert_allclose(r.values[:, 0], np.column_stack([np.exp(-x), np.log(x), x**0.37]), rtol=1e-13)


def test_samples_of_very_different_sizes_each_keep_their_digits():
    start, k = 10.0 ** np.arange(-12, 12, 3), np.linspace(4, 5, 8)
    r = ks.sweep(DECAY, TIMES, {"A(0)": start, "k": k})
    assert r.stats.batched == 8
    assert_allclose(r["A"], start[:, None] * np.exp(-np.outer(k, TIMES)), rtol=2e-5)


def test_switches_and_events_at_fixed_times_stay_in_the_batch():
    doses = {f"E{k}": {"when": f"time >= {t}", "set": {"A": "A + dose"}} for k, t in enumerate([1, 2.2])}
    net = network(
        {"J": ("A ->", "k*A*(time < 3)")},
        species={"A": 0.0},
        parameters={"k": 1.0, "dose": 1.0},
        events=doses,
    )
    samples = spread(net, 8)
    r = ks.sweep(net, TIMES, samples, analysis="response", wrt="k")
    assert (r.stats.batched, r.stats.events) == (8, 16)
    ages = np.minimum(TIMES, 3)[:, None] - [1, 2.2]
    left = samples["dose"][:, None, None] * np.exp(-samples["k"][:, None, None] * ages) * (ages >= 0)
    assert_allclose(r["A"], left.sum(axis=2), rtol=1e-6)
    assert_allclose(r["A", "k"], -(ages * left).sum(axis=2), rtol=1e-6)


@pytest.mark.parametrize(("end", "batched"), [(1.76, 7), (300, 0)])
def test_events_by_the_state_are_right_in_a_batch_and_out_of_it(end, batched):
    reset = {"E": {"when": "A < 1", "set": {"A": "2"}}}
    net = network({"J": ("A ->", "k*A")}, species={"A": 2.0}, parameters={"k": 0.5}, events=reset)
    k = np.linspace(0.3, 0.4, 8)
    r = ks.sweep(net, [end], {"k": k})
    assert r.stats.batched == batched
    assert_allclose(r["A"][:, 0], 2 * np.exp(-(k * end % np.log(2))), rtol=2e-5)


def test_a_brief_input_in_one_lane_is_not_stepped_over():
    pulse = "exp(-((time - at)/0.001)^2) / (0.001*sqrt(pi))"
    net = network({"J": ("-> A", pulse)}, species={"A": 0.0}, parameters={"at": 1.0})
    at = np.array([50, 50, 50, 3.3, 50, 50, 7.7, 50])
    assert_allclose(ks.sweep(net, [10], {"at": at})["A"][:, 0], at < 10, atol=1e-6)


def test_a_sample_that_fails_leaves_with_the_message_of_its_single_call():
    samples = {"k": np.linspace(0.05, 0.2, 16), "c": np.ones(16)}
    samples["k"][[2, 9]], samples["c"][5] = (1, np.nan), -1
    with pytest.warns(ks.KinsensWarning, match="3 of 16 samples failed"):
        r = ks.sweep(BLOW_UP, TIMES, samples)
    assert r.stats.batched == 13
    assert_allclose(r["x"][r.ok], 1 / (1 - np.outer(samples["k"][r.ok], TIMES)), rtol=2e-6)
    for i in (2, 5):
        with pytest.raises(ks.IntegrationError) as single:
            ks.simulate(BLOW_UP.with_values({name: values[i] for name, values in samples.items()}), TIMES)
        assert r.failures[i] == str(single.value)


def test_a_sample_on_a_threshold_gets_the_warning_and_the_nan_of_its_single_call():
    net = network({"J": ("-> A", "max(k, 1)")}, species={"A": 0.0}, parameters={"k": 1.0})
    k = np.array([2, 3, 0.5, 1, 4, 5, 0.2, 6])
    with pytest.warns(ks.KinsensWarning):
        r = ks.sweep(net, [2], {"k": k}, analysis="response")
    assert_allclose(r["A", "k"][:, 0], np.where(k == 1, np.nan, 2.0 * (k > 1)), rtol=1e-6)


def test_a_sample_that_needs_far_more_steps_does_not_hold_up_the_others():
    net = network({"J": ("-> A", "sin(w*time)")}, species={"A": 1.0}, parameters={"w": 1.0})
    w = np.array([1, 1.1, 1.2, 300, 1.3, 1.4, 1.5, 1.6])
    r, singly = (ks.sweep(net, [10], {"w": w}, batch=batch) for batch in (8, 1))
    assert r.stats.batched == 7
    assert_array_equal(r.values[3], singly.values[3])
    assert_allclose(r["A"][:, 0], 1 + (1 - np.cos(10 * w)) / w, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::kinsens.KinsensWarning")
@pytest.mark.parametrize("analysis", ["simulate", "response"])
def test_no_number_depends_on_threads_chunks_or_an_interruption(analysis, tmp_path):
    k = np.linspace(0.05, 0.2, 29)
    k[[4, 17]] = 1
    call = {"net": BLOW_UP, "times": TIMES, "samples": {"k": k}, "analysis": analysis}
    call |= {"wrt": "k"} if analysis == "response" else {}
    expected = ks.sweep(**call, threads=1)
    assert expected.stats.batched == 27
    results = [ks.sweep(**call, threads=3)]
    results += [ks.sweep(**call, chunk=chunk, store=tmp_path / str(chunk)).load() for chunk in (1, 3, 8, 11)]
    for lost in (1, 5):  # parts of three batches
        (tmp_path / f"3/status/c/{lost}").unlink()
    results.append(ks.sweep(**call, store=tmp_path / "3"))
    assert results[-1].stats.computed == 6
    for r in results:
        assert r.load().to_xarray().equals(expected.to_xarray())


def test_a_store_ends_as_it_began(tmp_path):
    call = (DECAY, TIMES, {"k": np.linspace(1, 2, 16)})
    singly = ks.sweep(*call, batch=1, chunk=8, store=tmp_path / "singly").load()
    (tmp_path / "singly/status/c/1").unlink()
    assert_array_equal(ks.sweep(*call, store=tmp_path / "singly").values[:], singly.values)
    ks.sweep(*call, store=tmp_path / "batches")
    with pytest.raises(ks.ArgumentError, match="differs in its batch"):
        ks.sweep(*call, batch=1, store=tmp_path / "batches")


@pytest.mark.parametrize("simd", ["baseline", "avx2"])
def test_narrower_vectors_agree(simd, tmp_path):
    script = (
        "import sys, kinsens as ks\n"
        "samples = ks.samples.grid({'k1': [0.9, 1, 1.1, 1.2], 'q': [2.5, 3]})\n"
        "ks.sweep(ks.examples.oscillator(), [1, 2], samples).save(sys.argv[1])"
    )
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "r.nc"], env=os.environ | {"KINSENS_SIMD": simd}, check=True
    )
    r = ks.load_result(tmp_path / "r.nc")
    assert r.stats.batched == 8
    assert r.stats.simd in {simd, "baseline"}
    samples = dict(zip(r.swept, r.samples.T, strict=True))
    assert_allclose(r.values, ks.sweep(ks.examples.oscillator(), [1, 2], samples, batch=1).values, rtol=2e-6)


@pytest.mark.parametrize("batch", [0, 4, 16, 1.5, "8"])
def test_other_batches_are_refused(batch):
    with pytest.raises(ks.ArgumentError, match="batch must be 1 or 8"):
        ks.sweep(DECAY, TIMES, {"k": [1]}, batch=batch)
