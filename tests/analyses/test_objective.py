"""A problem in the hands of an optimiser: scales, priors, starts, failures, pickles and fits."""

import logging
import pickle

import distributed
import fides
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import kinsens as ks
from petab_files import DECAY, estimated, load, readings, write

LOW, HIGH = 0.05, 4.0
LN10 = np.log(10)
# For each prior of format 2: its numbers, and the distribution of the parameter.
PRIORS_2 = {
    "uniform": ("0.1;3", stats.uniform(0.1, 2.9)),
    "normal": ("1;0.7", stats.norm(1, 0.7)),
    "laplace": ("1;0.7", stats.laplace(1, 0.7)),
    "cauchy": ("1;0.7", stats.cauchy(1, 0.7)),
    "gamma": ("3;0.4", stats.gamma(3, scale=0.4)),
    "exponential": ("0.8", stats.expon(scale=0.8)),
    "chisquare": ("3", stats.chi2(3)),
    "rayleigh": ("0.9", stats.rayleigh(scale=0.9)),
    "log-normal": ("-0.3;0.6", stats.lognorm(0.6, scale=np.exp(-0.3))),
    "log-laplace": ("-0.3;0.6", stats.loglaplace(1 / 0.6, scale=np.exp(-0.3))),
    "log-uniform": ("0.1;3", stats.loguniform(0.1, 3)),
}
PRIORS_1 = {
    **{name: PRIORS_2[name] for name in ("uniform", "normal", "laplace")},
    "logNormal": PRIORS_2["log-normal"],
    "logLaplace": PRIORS_2["log-laplace"],
    # These are distributions of x.
    "parameterScaleUniform": ("-1;0.6", stats.uniform(-1, 1.6)),
    "parameterScaleNormal": ("0.1;0.5", stats.norm(0.1, 0.5)),
    "parameterScaleLaplace": ("0.1;0.5", stats.laplace(0.1, 0.5)),
}
ON_SCALE = {"lin": lambda p: p, "log": np.log, "log10": np.log10}


def with_prior(folder, version, scale, name, numbers):
    head = "parameterId | lowerBound | upperBound | nominalValue | estimate | parameterScale | "
    if version == 1:
        head += " | ".join(f"{x}PriorType | {x}PriorParameters" for x in ("objective", "initialization"))
    else:
        head += "priorDistribution | priorParameters"
    row = f"k | {LOW} | {HIGH} | 0.5 | 1 | {scale}" + f" | {name} | {numbers}" * (3 - version)
    tables = readings(version, ("c" if version == 1 else "", 1))
    return ks.load_petab(write(folder, version, DECAY, parameter=f"{head}\n{row}", **tables), scale=scale)


@pytest.mark.parametrize("scale", ON_SCALE)
@pytest.mark.parametrize(
    ("version", "name"), [(1, name) for name in PRIORS_1] + [(2, name) for name in PRIORS_2]
)
def test_every_prior_on_every_scale(tmp_path, version, name, scale):
    numbers, whole = (PRIORS_1 if version == 1 else PRIORS_2)[name]
    problem = with_prior(tmp_path, version, scale, name, numbers)
    variable = ON_SCALE[scale if name.startswith("parameter") else "lin"]
    below, within = whole.cdf(variable(LOW)), np.diff(whole.cdf([variable(LOW), variable(HIGH)]))[0]

    def exact(x):
        [k] = problem.values([x]).values()
        return -stats.norm.logpdf(0, 2 * np.exp(-k)) - whole.logpdf(variable(k)) + np.log(within)

    [x] = problem.nominal
    assert_allclose([x, *problem.bounds[0]], ON_SCALE[scale](np.array([0.5, LOW, HIGH])))
    value, gradient = problem.objective([x])
    assert_allclose(value, exact(x), rtol=1e-6)
    assert_allclose(gradient, (exact(x + 1e-6) - exact(x - 1e-6)) / 2e-6, rtol=1e-5)
    drawn = np.array([problem.values(start)["k"] for start in problem.starts(400)])
    assert stats.kstest((whole.cdf(variable(drawn)) - below) / within, "uniform").pvalue > 0.01
    assert_allclose(problem.evaluate().nllh, -stats.norm.logpdf(0, 2 * np.exp(-0.5)), rtol=1e-6)


def test_a_prior_holds_up_to_the_bounds_and_no_further(tmp_path):
    problem = with_prior(tmp_path, 1, "log10", "normal", "1;0.7")
    assert all(np.isfinite(problem.objective([x])[0]) for x in problem.bounds[0])
    with pytest.warns(ks.KinsensWarning, match="'k' is 10, which is outside its prior or its bounds"):
        assert problem.objective([1])[0] == np.inf


def test_beside_a_prior_of_format_2_the_others_are_uniform(tmp_path):
    table = """
        parameterId | lowerBound | upperBound | nominalValue | estimate | priorDistribution | priorParameters
        k | 0 | 4 | 0.5 | true | uniform | 0;2
        g | 1 | 6 | 2 | TRUE
    """
    problem = load(tmp_path, 2, DECAY, parameter=table, **readings(2, ("", 1), formula="g * A"))
    assert_allclose(problem.objective(problem.nominal)[0] - problem.evaluate().nllh, np.log(2 * 5))


def test_the_hessian_is_the_information_and_the_curvature_of_the_prior(tmp_path):
    problem = with_prior(tmp_path, 1, "log10", "parameterScaleNormal", "0.1;0.5")
    *_, hessian = problem.objective(problem.nominal, hessian=True)
    assert_allclose(hessian, [[(LN10 * np.exp(-0.5)) ** 2 + 4]], rtol=1e-6)


def test_a_point_that_cannot_be_integrated_is_infinite(tmp_path):
    net = ks.Network.from_reactions({"grow": ("-> A", "k * A^2")}, species={"A": 1.0}, parameters={"k": 0.1})
    problem = load(tmp_path, 1, net, parameter=estimated(k=0.1), **readings(1, ("c", 2)))
    with pytest.warns(ks.KinsensWarning, match="experiment 'c': Stopped at t = 1"):
        value, gradient = problem.objective([1.0])
    assert value == pickle.loads(pickle.dumps(value)) == np.inf
    assert np.isnan(gradient).all()
    assert "Stopped at t = 0.5" in problem.objective([2.0], hessian=True)[0].reason  # with no second warning
    assert problem.objective([np.nan])[0].reason == "'k' is nan."
    with pytest.raises(ks.ArgumentError, match="x needs 1 numbers"):
        problem.objective([1, 2])


def test_starts_need_an_end(tmp_path):
    problem = load(
        tmp_path, 2, DECAY, parameter=estimated(2, k=0.5).replace("| 100", "| inf"), **readings(2, ("", 1))
    )
    with pytest.raises(ks.ArgumentError, match="'k' has an infinite bound"):
        problem.starts(3)


@pytest.fixture(scope="module")
def problem():
    return ks.examples.conversion_problem()


@pytest.fixture(scope="module")
def optimum(problem):
    """By least squares on the closed form."""
    e = problem.evaluate()
    doses = np.where(np.array(e.experiments) == "low", 1, 4)

    def residuals(p):
        height, a, b = p
        shape = 1 - (a * np.exp(-b * e.times) - b * np.exp(-a * e.times)) / (a - b)
        return (doses * height * shape - e.measured) / 0.2

    fit = optimize.least_squares(residuals, [3, 1.5, 0.3], xtol=1e-12, ftol=1e-12)
    return fit.cost + len(doses) * np.log(0.2 * np.sqrt(2 * np.pi))


def test_a_pickle_gives_the_same_numbers(problem):
    objective = pickle.loads(pickle.dumps(problem.objective))
    for got, want in zip(objective(problem.nominal), problem.objective(problem.nominal), strict=True):
        assert_array_equal(got, want)


def test_a_fit_with_fides(problem, optimum):
    lower, upper = problem.bounds.T
    optimizer = fides.Optimizer(problem.objective, upper, lower, logging.ERROR, funargs={"hessian": True})
    assert_allclose(min(optimizer.minimize(x)[0] for x in problem.starts(4)), optimum, atol=1e-4)


def test_a_fit_from_many_starts_on_a_cluster(problem, optimum):
    def fit(start, problem):
        return optimize.minimize(problem.objective, start, jac=True, bounds=problem.bounds).fun

    starts = list(problem.starts(8, seed=1))
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=scheduler,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        ends = client.gather(client.map(fit, starts, problem=problem))
    assert ends == [fit(start, problem) for start in starts]
    assert_allclose(min(ends), optimum, atol=1e-4)
