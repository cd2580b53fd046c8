"""A last time of inf, in the analyses that take it and in what is done with their results."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from relay import RELAY, SIGNAL, stepped

TIMES = np.array([0, 0.25, 0.5, np.inf])
X = stepped(TIMES, 3, old=0)


def strip(ax):
    [side] = ax.child_axes
    assert [label.get_text() for label in side.get_xticklabels()] == ["∞"]
    return side


def results(times):
    band = ks.propagate(RELAY, times, cv=0.01)
    return {
        "trajectory": (ks.simulate(RELAY, times), []),
        "response": (ks.response(RELAY, times).scaled(), ["curves", "heatmap", "ranking"]),
        "additive": (ks.control(RELAY, times, perturbation="additive").scaled(), []),
        "band": (band, ["correlation", "shares"]),
        "checked": (band.check(), []),
        "shares": (band.shares(), []),
        "sweep": (
            ks.sweep(RELAY, times, {"k": [1, 2]}, analysis="response").scaled(),
            ["band", "scatter", "ranking", "dose_response"],
        ),
    }


@pytest.mark.parametrize("times", [TIMES, [np.inf], [1, np.inf]], ids=["both", "alone", "one"])
def test_every_result_is_saved_and_drawn(times, tmp_path):
    for r, kinds in results(times).values():
        r.save(tmp_path / "r.nc")
        r.save(tmp_path / "r.csv")
        for copy in (ks.load_result(tmp_path / "r.nc"), pickle.loads(pickle.dumps(r))):
            assert copy.to_xarray().identical(r.to_xarray())
        assert pd.read_csv(tmp_path / "r.csv").time.max() == np.inf
        assert "to inf" in repr(r)
        for kind in [(), *zip(kinds)]:
            ax = r.plot(*kind)
            ax.figure.draw_without_rendering()
            assert not ax.get_title("left").startswith("Nothing")
            plt.close(ax.figure)


def test_what_grows_for_good_has_no_scaled_coefficient():
    r = ks.response(RELAY, TIMES).scaled()
    assert_allclose(r.coefficients[-1], [[1, 1, -1], [np.nan] * 3], rtol=1e-6)
    assert r["W"][-1] == np.inf


def test_curves_end_in_a_strip():
    ax = ks.simulate(RELAY, TIMES).plot(outputs=["X", "W"])
    assert_allclose(ax.lines[0].get_xydata(), np.c_[TIMES, X][:-1], rtol=1e-6)
    dot, arrow = strip(ax).lines
    assert_allclose(dot.get_ydata(), 1.5)
    assert (dot.get_color(), arrow.get_marker()) == (ax.lines[0].get_color(), "^")
    assert ax.get_ylim()[1] > 1.5
    ks.simulate(RELAY.with_values({"k": 1}), TIMES).plot(outputs="X", ax=ax)
    assert_allclose(strip(ax).lines[-1].get_ydata(), 6)


def test_the_steady_state_alone_is_drawn_as_bars():
    assert [text.get_text() for text in ks.simulate(RELAY, [np.inf]).plot().texts] == ["unbounded", "1.5"]
    ax = ks.response(RELAY, [np.inf]).plot()
    assert_allclose([bar.get_width() for bar in ax.patches], [3 / 4, 2 / 4, -6 / 16], rtol=1e-6)
    assert ax.get_xlabel() == "unscaled response of X\nat the steady state"


def test_no_finite_time_stands_for_the_steady_state():
    r = ks.response(RELAY, TIMES)
    assert r.plot("ranking", time=np.inf).get_xlabel().endswith("at the steady state")
    assert r.plot("ranking", time=0.3).get_xlabel().endswith("t = 0.25")
    with pytest.raises(ks.ArgumentError, match=r"nearest ranking is at t = 0\.5"):
        r.plot("ranking", output="W", time=np.inf)
    with pytest.raises(ks.ArgumentError, match=r"outside the computed times, 0 to 0\.5 and inf"):
        r.plot("ranking", time=100)
    with pytest.raises(ks.ArgumentError, match="t = inf is outside"):
        ks.response(RELAY, [0, 1]).plot("ranking", time=np.inf)


def test_uncertainty_at_the_steady_state():
    r = ks.propagate(RELAY, TIMES, cv={"v": 0.1})
    assert_allclose(r.std[:, 0], 0.1 * X, rtol=1e-6)
    assert np.isnan([r.std[-1, 1], r.band().upper[-1, 1], r.shares()["W", "v"][-1]]).all()
    assert_allclose(r.covariance(0.5, np.inf, outputs="X"), 0.01 * X[2] * X[3], rtol=1e-6)
    assert_allclose(r.joint_covariance(times=[np.inf], outputs="X"), 0.15**2, rtol=1e-6)
    assert_allclose(r.predict({"v": 4})[-1], [3, np.nan], rtol=1e-6)
    assert_allclose(r.sample_paths(4000)[:, -1, 0].std(), 0.15, rtol=0.05)
    with pytest.raises(ks.ArgumentError, match="t = 1000 was not computed"):
        r.covariance(1000)
    with pytest.raises(ks.ArgumentError, match="t = inf was not computed"):
        ks.propagate(RELAY, [1], cv=0.1).covariance(np.inf)


@pytest.mark.parametrize("method", ["sigma", "sobol", "samples"])
def test_a_check_at_the_steady_state(method):
    draws = np.random.default_rng(0).normal(2, 0.1, 2048)
    r = ks.propagate(RELAY, TIMES, samples={"v": draws}).check(method)
    assert_allclose(r.nonlinear_std[-1], [0.75 * draws.std(ddof=1), np.nan], rtol=0.01)
    assert_array_equal(r.horizon, np.inf)


def test_a_horizon_ends_at_the_last_finite_time_if_only_the_steady_state_fails():
    r = ks.propagate(SIGNAL, [1e-4, 1e-3, np.inf], cv={"k": 0.4}, scale="linear", wrt="k")
    assert r.check().horizon.tolist() == [1e-3]  # X is linear in k at first, and 6 / k in the end


def test_a_steady_value_of_zero_passes_the_check():
    net = SIGNAL.with_values({"L": 0, "X(0)": 1})
    assert ks.propagate(net, [np.inf], cv={"k": 0.1}).check().horizon.tolist() == [np.inf]


def test_a_run_that_never_rests_keeps_its_finite_times():
    with pytest.raises(ks.IntegrationError) as failure:
        ks.propagate(SIGNAL.with_values({"k": 0}), TIMES, cv={"v": 0.1})
    assert_allclose(failure.value.partial.std[:, 0], 0.6 * TIMES[:-1], rtol=1e-6)


def test_the_warnings_of_drift_see_the_finite_times():
    """The oscillator stops at t = 100."""
    net = ks.Network.from_reactions(
        {"a": ("-> x", "w*y - (time > 100)*x"), "b": ("-> y", "-w*x - (time > 100)*y")},
        species={"x": 1.0, "y": 0.0},
        parameters={"w": 1.0},
    )
    times = np.append(np.linspace(0, 60, 301), np.inf)
    with pytest.warns(ks.KinsensWarning, match="swings ever wider"):
        ks.response(net, times)
    with pytest.warns(ks.KinsensWarning, match="First order has failed"):
        ks.propagate(net, times, cv=0.1)


def test_a_store_resumes_and_merges_what_is_unsettled(tmp_path):
    """A leak whose constant is zero has no derivative in the end, since any leak at all empties its pool."""
    net = ks.Network.from_reactions(
        {"p": ("A ->", "a*A"), "q": ("B ->", "b*B")},
        species={"A": 1.0, "B": 1.0},
        parameters={"a": 1.0, "b": 1.0},
    )
    table = {"a": [0] + [1] * 40, "b": [1] * 40 + [0]}
    options = {"analysis": "response", "chunk": 1, "threads": 1, "store": tmp_path / "s"}
    with pytest.warns(ks.KinsensWarning, match="by '.', '.' do not exist in the long run"):
        r = ks.sweep(net, [np.inf], table, **options)
    r.save(tmp_path / "r.nc")
    assert ks.load_result(tmp_path / "r.nc").stats.unsettled.keys() == {"a", "b"}
    assert_allclose(xr.open_zarr(tmp_path / "s")["values"].sel(time=np.inf)[0], [1, 0], atol=1e-9)
    assert ks.sweep(net, [np.inf], table, **options).stats.computed == 0


@pytest.mark.parametrize(
    "analysis",
    [
        ks.elasticities,
        ks.ildm,
        ks.simulate_reduced,
        ks.check_theorems,
        ks.fundamental_matrix,
        lambda net, times: ks.control_kernel(net, times, outputs="X"),
        lambda net, times: ks.control_operator(net, times, {"make": 1}),
        lambda net, times: ks.report(net, times, "unwritten.html"),
    ],
)
def test_the_other_analyses_refuse_it(analysis):
    with pytest.raises(ks.ArgumentError, match=r"finite here.*kinsens\.steady_state"):
        analysis(SIGNAL, TIMES)
