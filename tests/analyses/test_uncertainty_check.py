"""The check of first-order uncertainty against the nonlinear model, and its plots."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from kinsens._analyses.uncertainty import moments as _nonlinear

TIMES = np.linspace(0, 10, 51)
DECAY = ks.Network.from_reactions({"J": ("A ->", "k*A")}, species={"A": 2.0}, parameters={"k": 1.0})
# A = v + (A(0) - v) exp(-t) is linear in v and A(0).
INFLOW = ks.Network.from_reactions(
    {"J0": ("-> A", "v"), "J1": ("A ->", "A")}, species={"A": 2.0}, parameters={"v": 5.0}
)


def decay_moments(times, sigma, k=1.0):
    """With k Gaussian, A = 2 exp(-k t) is log-normal. Returns its moments, and the errors of first order."""
    linear, s = 2 * np.exp(-k * times), sigma * times
    mean = linear * np.exp(s**2 / 2)
    std = mean * np.sqrt(np.expm1(s**2))
    return mean, std, (linear - mean) / std, (linear * s - std) / std


@pytest.mark.parametrize("method", ["sigma", "sobol"])
@pytest.mark.parametrize("k", [0.5, -3.0])
def test_the_errors_and_the_horizon_of_an_exponential_match_the_log_normal(method, k):
    r = ks.propagate(DECAY.with_values({"k": k}), TIMES[1:], std=0.03).check(method)
    mean, std, mean_error, std_error = decay_moments(r.times, 0.03, k)
    assert_allclose(r.nonlinear_mean[:, 0], mean, rtol=2e-3)
    assert_allclose(r.nonlinear_std[:, 0], std, rtol=0.02)
    assert_allclose(r.mean_error[:, 0], mean_error, atol=5e-3)
    assert_allclose(r.std_error[:, 0], std_error, atol=0.02)
    for tolerance, horizon in ((0.1, r.horizon), (0.05, r.horizon_at(0.05))):
        assert_allclose(horizon, r.times[abs(mean_error) <= tolerance][-1], atol=0.21)


def test_the_sampling_error_is_the_size_of_the_real_error():
    linear = ks.propagate(DECAY, [5], std=0.03)
    mean, std, *_ = decay_moments(linear.times, 0.03)
    runs = [linear.check("sobol", runs=128, seed=seed, tolerance=1) for seed in range(30)]
    for real, stated in (
        ([r.nonlinear_mean - mean for r in runs], [r.mean_sampling_error for r in runs]),
        ([r.nonlinear_std - std for r in runs], [r.std_sampling_error for r in runs]),
    ):
        assert 0.6 < np.linalg.norm(real / std) / np.linalg.norm(stated) < 1.6
    assert_array_equal(linear.check("sobol", runs=128, tolerance=1).nonlinear_std, runs[0].nonlinear_std)


def test_a_linear_model_agrees_with_monte_carlo_and_has_no_horizon():
    sigma = np.array([[1.0, -0.2], [-0.2, 0.25]])
    r = ks.propagate(INFLOW, TIMES, wrt=["v", "A(0)"], covariance=sigma)
    v, start = np.random.default_rng(0).multivariate_normal([5, 2], sigma, 20_000).T
    paths = v + (start - v) * np.exp(-TIMES[:, None])
    assert (abs(paths.mean(axis=1) - r["A"]) < 4 * r.std[:, 0] / np.sqrt(20_000)).all()
    assert_allclose(paths.std(axis=1), r.std[:, 0], rtol=4 / np.sqrt(40_000))
    quick, thorough = r.check(tolerance=1e-4), r.check("sobol")
    assert (quick.runs, thorough.runs) == (5, 1024)
    assert quick.horizon == thorough.horizon == np.inf
    assert quick.mean_sampling_error is None
    assert (abs(thorough.mean_error) < 4 * thorough.mean_sampling_error).all()
    assert (abs(thorough.std_error) < 4 * thorough.std_sampling_error).all()


def test_the_log_scale_is_checked_with_log_normal_parameters():
    r = ks.propagate(DECAY, [0], cv={"A(0)": 0.3}, scale="log").check("sobol", runs=2048)
    assert_allclose(r.nonlinear_mean, 2 * np.sqrt(1.09), rtol=2e-3)
    assert_allclose(r.nonlinear_std / r.nonlinear_mean, 0.3, rtol=0.01)
    assert r.horizon == 0


def test_given_samples_are_run_themselves_in_batches_of_any_size(monkeypatch):
    k = np.random.default_rng(2).uniform(0.4, 0.6, 803)
    r = ks.propagate(DECAY, TIMES, samples={"k": k})
    monkeypatch.setattr(_nonlinear, "_SWEEP_SIZE", 2000)
    checked, paths = r.check("samples", tolerance=0.2), 2 * np.exp(-np.outer(TIMES, k))
    assert_allclose(checked.nonlinear_mean[:, 0], paths.mean(axis=1), rtol=1e-5)
    assert_allclose(checked.nonlinear_std[:, 0], paths.std(axis=1, ddof=1), rtol=1e-4)
    with pytest.warns(ks.KinsensWarning, match="sampling error of 20 runs"):
        r.check("samples", runs=20)


def test_sigma_points_do_not_depend_on_the_size_of_a_sweep(monkeypatch):
    r = ks.propagate(ks.examples.pathway(), TIMES, cv=0.1)
    whole = r.check()
    monkeypatch.setattr(_nonlinear, "_SWEEP_SIZE", 11 * r.mean.size)
    assert_allclose(r.check().nonlinear_std, whole.nonlinear_std, rtol=1e-12)


def test_the_solvers_noise_ends_no_horizon():
    """The chain is linear in X0(0), but its end rises from nothing and its start decays to nothing."""
    chain = {f"J{i}": (f"X{i} -> X{i + 1}", f"X{i}") for i in range(12)}
    net = ks.Network.from_reactions(chain, species={f"X{i}": float(i == 0) for i in range(13)})
    times = np.concatenate([[0], np.geomspace(1e-3, 200, 60)])
    r = ks.propagate(net, times, cv={"X0(0)": 0.1}, outputs=["X0", "X5", "X12"]).check()
    assert (r.horizon == np.inf).all()
    assert r.band().lower.min() > -1e-6


def test_an_output_without_a_first_order_effect_fails_at_once():
    r = ks.propagate(DECAY, [0, 1], std=0.1, outputs=["(k - 1)^2", "0"]).check()
    assert_allclose([r.nonlinear_mean[0, 0], r.nonlinear_std[0, 0]], [0.01, 0.01 * np.sqrt(2)])
    assert_array_equal(r.horizon, [0, np.inf])


def lorenz(std, rtol, **options):
    rules = {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"}
    net = ks.Network.from_reactions({}, species={"x": -9.4, "y": -8.4, "z": 29.4}, rate_rules=rules)
    return ks.propagate(net, np.linspace(0, 25, 251), wrt="*(0)", std=std, rtol=rtol, **options)


@pytest.mark.filterwarnings("ignore:.*phase drifts")
def test_the_lorenz_horizon_grows_with_the_logarithm_of_the_precision():
    """Errors grow as exp(0.906 t), so each factor of ten buys ln(10) / 0.906 = 2.5 units of time."""
    decades = np.arange(1, 6)
    horizons = [lorenz(10.0**-decade, 1e-12).check().horizon.min() for decade in decades]
    assert np.isfinite(horizons).all()
    assert (np.diff(horizons) > 0).all()
    assert_allclose(np.polyfit(decades, horizons, 1)[0], np.log(10) / 0.906, rtol=0.3)


def test_a_horizon_that_the_solvers_error_ends_is_warned_of():
    with pytest.warns(ks.KinsensWarning, match="phase drifts"):
        r = lorenz(1e-5, 1e-8, atol=1e-12)
    with pytest.warns(ks.KinsensWarning, match="solver's own error.*Lower rtol"):
        r.check()


@pytest.mark.parametrize("std", [1e-2, 3e-3, 1e-3, 3e-4])
def test_a_horizon_is_that_of_a_tight_run_or_is_warned_of(std):
    with warnings.catch_warnings(action="ignore"):
        tight, usual = lorenz(std, 1e-12).check(), lorenz(std, 1e-8).check()
    for tolerance in np.geomspace(0.05, 0.8, 13):
        with warnings.catch_warnings(action="ignore"):
            right = tight.horizon_at(tolerance)
        with warnings.catch_warnings(record=True, action="always") as said:
            found = usual.horizon_at(tolerance)
        for output in np.flatnonzero(found != right):
            assert f"{usual.outputs[output]} (" in str(said[0].message)


def test_a_run_that_fails_is_refused_and_not_left_out():
    net = ks.Network.from_reactions({"J": ("A ->", "sqrt(k)*A")}, species={"A": 2.0}, parameters={"k": 1.0})
    with pytest.raises(ks.IntegrationError, match=r"k = -0\.73.*scale='log'"):
        ks.propagate(net, TIMES, cv=1.0).check()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "qmc"}, "method must be"),
        ({"runs": 100}, "is fixed"),
        ({"tolerance": 0}, "positive"),
        ({"method": "sobol", "runs": 10**12}, "at most"),
        ({"method": "samples"}, "needs propagate"),
    ],
)
def test_a_bad_check_is_refused(options, message):
    with pytest.raises(ks.ArgumentError, match=message):
        ks.propagate(DECAY, TIMES, cv=0.1).check(**options)


def test_a_check_is_saved_and_needs_the_model(tmp_path):
    r = pickle.loads(pickle.dumps(ks.propagate(DECAY, TIMES, cv=0.03))).check()
    r.save(tmp_path / "r.nc")
    loaded = ks.load_result(tmp_path / "r.nc")
    assert (loaded.horizon, loaded.method) == (r.horizon, "sigma")
    with pytest.raises(ks.ArgumentError, match="holds no model"):
        loaded.check()


def test_the_plot_of_bands_shows_the_check_and_the_horizon():
    r = ks.propagate(DECAY, TIMES, cv=0.03).check()
    ax = r.plot(level=0.9)
    edge = ax.collections[0].get_paths()[0].vertices
    assert_allclose(np.unique(edge[:, 1]), np.unique(r.band(0.9)))
    assert any(np.array_equal(line.get_ydata(), r.nonlinear_mean[:, 0]) for line in ax.lines)
    assert any(list(line.get_xdata()) == [r.horizon[0]] * 2 for line in ax.lines)
    assert ax.get_legend().get_texts()[-1].get_text() == "horizon at 10%"


def test_the_map_and_the_stack_draw_the_results_numbers():
    r = ks.propagate(ks.examples.pathway(), TIMES, cv=0.05)
    cells = r.plot("correlation", outputs=["S1", "S2"]).collections[0].get_array()
    assert_allclose(cells[20, 1], r.correlation(TIMES[1], TIMES[20])[0, 1])
    ax = r.plot("shares", outputs="S2", top=2)
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {"v0", "k2", "2 more"}
    assert_allclose(ax.collections[-1].get_paths()[0].vertices[:, 1].max(), 1)
    with pytest.raises(ks.ArgumentError, match="at most 1"):
        r.plot("shares", outputs=["S1", "S2"])
