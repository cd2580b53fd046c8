"""The tuned integrator against plainer ones, and against itself on every path."""

import json
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
import pytest

import kinsens as ks
from kinsens import _core
from kinsens._engine.directions import along_names
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import Options
from kinsens._engine.run import Arrays
from oracles import assert_columns_close, binding_network, network

TIMES = np.geomspace(1e-3, 10, 9)
CASES = sorted((Path(__file__).parents[1] / "data" / "response").glob("*.json"))


def assert_same_response(actual, expected, nominal, share):
    """Each column of p ds/dp agrees to a share of its peak over all times and species."""
    shape = -1, len(nominal)
    assert_columns_close(
        (actual * nominal).reshape(shape), (expected * nominal).reshape(shape), share, floor=1e-10
    )


def test_the_reduced_equations_of_the_paper_by_scikit_sundae():
    """Equation (5) for the independent species, s = L s_i + T, and (7) for their response."""
    cvode = pytest.importorskip("sksundae.cvode")
    net = network(
        {
            "bind": ("E + S <-> C", "k1*E*S - k2*C"),
            "turn": ("C -> E + P", "k3*C"),
            "back": ("P -> S", "k4*P/(1 + P)"),
        },
        species={"E": 1.0, "S": 4.0, "C": 0.2, "P": 0.1},
        parameters={"k1": 3.0, "k2": 0.5, "k3": 2.0, "k4": 1.5},
    )
    reduced = np.array([[-1, 1, 0], [-1, 0, 1]])
    link = np.array([[1, 0], [0, 1], [-1, 0], [1, -1]])
    point = np.array([3, 0.5, 2, 1.5, 1, 4, 0.2, 0.1])
    start = np.eye(8)[4:]  # ds(0)/dp
    total_slopes = start - link @ start[:2]

    def rates(s, k):
        return np.array([k[0] * s[0] * s[1] - k[1] * s[2], k[2] * s[2], k[3] * s[3] / (1 + s[3])])

    def unfold(y):
        s, slopes = link @ y[:2] + total_slopes @ point, link @ y[2:].reshape(2, 8) + total_slopes
        moved = rates(s[:, None] + 1e-30j * slopes, point[:, None] + 1e-30j * np.eye(8))
        return s, slopes, moved.imag / 1e-30

    def equations(t, y, change):
        s, _, flux_slopes = unfold(y)
        change[:] = np.concatenate([reduced @ rates(s, point), (reduced @ flux_slopes).ravel()])

    times = np.linspace(0, 5, 11)
    solver = cvode.CVODE(equations, rtol=1e-11, atol=1e-13, max_num_steps=10_000)
    solution = solver.solve(times, np.concatenate([point[4:6], start[:2].ravel()]))
    assert solution.success
    states, slopes, flux_slopes = map(np.array, zip(*map(unfold, solution.y), strict=True))
    r = ks.response(net, times, wrt=["k*", "*(0)"], outputs=[*net.species, *net.reactions])
    assert net.structure.link.toarray().tolist() == link.tolist()
    assert_columns_close(r.values[:, :4], states, 1e-6)
    assert_columns_close(r.coefficients, np.concatenate([slopes, flux_slopes], axis=1), 2e-6)


@pytest.mark.parametrize(("monomers", "width"), [(4, 1), (4, 18), (6, 7), (10, 5)])
def test_the_panel_agrees_with_stock_serial_vectors(monomers, width, testing):
    net = binding_network(monomers)
    wrt = ["S1(0)", *net.parameters][:width]
    experiment = Experiment(net, TIMES, None, along_names(net, wrt))
    stock = np.array(testing.serial_reference(experiment.core, 1e-10, 1e-13))
    stock = stock.reshape(len(TIMES), 1 + width, -1)
    r = ks.response(net, TIMES, wrt=wrt, rtol=1e-10)
    assert_columns_close(r.values, stock[:, 0], 1e-7)
    assert_same_response(r.coefficients, stock[:, 1:].transpose(0, 2, 1), r.nominal, 1e-7)


@pytest.mark.parametrize(
    ("monomers", "width"), [(6, width) for width in (0, 1, 2, 5, 8, 12, 17, 28, 36, 45)] + [(10, 9), (10, 64)]
)
def test_every_simd_path_agrees_with_the_baseline(monomers, width, testing):
    net = binding_network(monomers)
    wrt = list(net.parameters)[:width]
    experiment = Experiment(net, TIMES, None, along_names(net, wrt))
    paths = testing.on_each_simd_path(Options(1e-10, threads=1).settings())
    if len(paths) == 1:
        pytest.skip("this processor has only the baseline")
    *others, baseline = runs = [Arrays.empty(experiment) for _ in paths]
    for (name, settings), arrays in zip(paths.items(), runs, strict=True):
        assert _core.respond(experiment.core, settings, arrays._asdict())["simd"] == name
    for other in others:
        assert_columns_close(other.values, baseline.values, 1e-7)
        if wrt:
            nominal = np.array([net.parameters[name] for name in wrt])
            assert_same_response(other.coefficients, baseline.coefficients, nominal, 1e-7)


def test_threads_that_share_a_step_change_no_number():
    net = binding_network(48)
    wrt = list(net.parameters)[::150]
    alone, *shared = (ks.response(net, [0.01, 0.1], wrt=wrt, threads=threads) for threads in (1, 2, 3))
    assert alone.stats.tiles == 1
    for r in shared:
        assert np.array_equal(r.values, alone.values)
        assert np.array_equal(r.coefficients, alone.coefficients)


def test_threshold_lu_agrees_with_exact_lu_and_keeps_the_totals():
    net = binding_network(16)
    wrt = ["S1(0)", *list(net.parameters)[::40]]
    fast = ks.response(net, TIMES, wrt=wrt)
    exact = ks.response(net, TIMES, wrt=wrt, linear_solver="exact", rtol=1e-10)
    assert len(net.species) == 136
    assert (fast.stats.linear_solver, exact.stats.linear_solver) == ("threshold LU", "exact LU")
    assert_columns_close(fast.values, exact.values, 1e-5)
    assert_same_response(fast.coefficients, exact.coefficients, fast.nominal, 1e-5)
    laws = net.structure.conservation.toarray()
    assert len(laws) == 16
    assert np.abs(fast.values @ laws.T - net.structure.totals).max() < 1e-10
    drift = laws @ (fast.coefficients * fast.nominal)
    drift[:, :, 0] -= laws[:, 0] * fast.nominal[0]
    assert np.abs(drift).max() < 1e-10


def test_threads_and_earlier_calls_change_nothing():
    net = binding_network(10)
    one = ks.response(net, TIMES, threads=1, rtol=1e-6)
    assert one.stats.tiles > 2
    with ThreadPool(2) as pool:  # unlike an executor, it does not wait for a thread that is stuck
        runs = pool.map_async(lambda threads: ks.response(net, TIMES, threads=threads, rtol=1e-6), [2, 7])
        for other in runs.get(timeout=100):
            assert np.array_equal(one.values, other.values)
            assert np.array_equal(one.coefficients, other.coefficients)
            assert one.stats.steps == other.stats.steps
    picked = [0, 70, 134]
    few = ks.response(net, TIMES, wrt=[one.wrt[k] for k in picked])
    assert_same_response(one.coefficients[:, :, picked], few.coefficients, few.nominal, 1e-3)


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_sbml_models_against_their_closed_forms(path):
    case = json.loads(path.read_text())
    r = ks.response(
        ks.load(path.with_name(case["model"])), case["times"], wrt=case["wrt"], outputs=case["outputs"]
    )
    assert r.nominal == pytest.approx(case["nominal"], rel=1e-9, abs=0)
    assert_columns_close(r.values, case["values"], 1e-6)
    floor = 1e-9 * np.abs(r.values).max(axis=0)[:, None] / np.where(r.nominal == 0, 1, np.abs(r.nominal))
    assert_columns_close(r.coefficients, case["coefficients"], 1e-5, floor)
