"""The likelihood of a problem and its derivatives, against SciPy's densities, closed forms and differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import kinsens as ks
from petab_files import DECAY, TURNOVER, estimated, load, readings

TIMES, MEASURED = np.array([0.0, 1.0, 1.0, 3.0]), np.array([2.5, 1.1, 1.9, 0.4])
POINT = {"k": 0.5, "gain": 1.3, "sd": 0.2}
DENSITIES = {
    ("lin", "normal"): lambda m, y, s: stats.norm.logpdf(m, y, s),
    ("lin", "laplace"): lambda m, y, s: stats.laplace.logpdf(m, y, s),
    ("log", "normal"): lambda m, y, s: stats.lognorm.logpdf(m, s, scale=y),
    ("log", "laplace"): lambda m, y, s: stats.loglaplace.logpdf(m, 1 / s, scale=y),
    ("log10", "normal"): lambda m, y, s: stats.lognorm.logpdf(m, s * np.log(10), scale=y),
    ("log10", "laplace"): lambda m, y, s: stats.loglaplace.logpdf(m, 1 / (s * np.log(10)), scale=y),
}
NOISE_MODELS = [(1, *key) for key in DENSITIES] + [(2, *key) for key in DENSITIES if key[0] != "log10"]


def slopes(function, point, step=1e-6):
    """By central differences, with the parameter last."""
    columns = [
        (np.asarray(function(point | {name: x + step})) - function(point | {name: x - step})) / (2 * step)
        for name, x in point.items()
    ]
    return np.stack(columns, axis=-1)


def noisy(folder, version, scale, distribution):
    """y = gain A + 0.1, with the noise sd + 0.05 y."""
    if version == 1:
        observable = f"""
            observableId | observableFormula | noiseFormula | observableTransformation | noiseDistribution
            y | observableParameter1_y * A + observableParameter2_y | noiseParameter1_y + 0.05 * y | {scale} | {distribution}
        """  # noqa: E501
    else:
        observable = f"""
            observableId | observableFormula | noiseFormula | noiseDistribution | observablePlaceholders | noisePlaceholders
            y | a * A + b | c + 0.05 * y | {"log-" * (scale == "log")}{distribution} | a;b | c
        """  # noqa: E501
    head = "observableId | time | measurement | observableParameters | noiseParameters | "
    head += "simulationConditionId" if version == 1 else "note"
    rows = [f"y | {t} | {m} | gain;0.1 | sd | c" for t, m in zip(TIMES, MEASURED, strict=True)]
    tables = {"observable": observable, "measurement": "\n".join([head, *rows])}
    return load(folder, version, DECAY, parameter=estimated(version, **POINT), **tables)


def exact(p):
    simulated = p["gain"] * 2 * np.exp(-p["k"] * TIMES) + 0.1
    return simulated, p["sd"] + 0.05 * simulated


@pytest.mark.parametrize(("version", "scale", "distribution"), NOISE_MODELS)
def test_every_noise_model(tmp_path, version, scale, distribution):
    problem = noisy(tmp_path, version, scale, distribution)
    transform = {"lin": np.asarray, "log": np.log, "log10": np.log10}[scale]

    def nllh(p):
        return -DENSITIES[scale, distribution](MEASURED, *exact(p)).sum()

    def residuals(p):
        return (transform(exact(p)[0]) - transform(MEASURED)) / exact(p)[1]

    e = problem.evaluate(jacobian=True)
    assert_allclose([e.simulated, e.noise], exact(POINT), rtol=1e-6)
    assert_allclose([e.nllh, e.chi2], [nllh(POINT), (residuals(POINT) ** 2).sum()], rtol=1e-6)
    assert_allclose(e.jacobian, slopes(residuals, POINT), rtol=1e-5, atol=1e-8)
    for method in ("forward", "adjoint"):
        found = problem.evaluate(method=method)
        assert found.stats.method == method
        assert_allclose(found.gradient, slopes(nllh, POINT), rtol=1e-5)
    assert problem.evaluate(gradient=False).gradient is None


@pytest.mark.parametrize(
    ("scale", "distribution"), [("lin", "normal"), ("log10", "normal"), ("log", "laplace")]
)
def test_the_information_is_the_variance_of_the_score(tmp_path, scale, distribution):
    base = {"lin": None, "log": 1, "log10": np.log(10)}[scale]
    errors = (stats.norm if distribution == "normal" else stats.laplace).ppf(
        (np.arange(40_000) + 0.5) / 40_000
    )
    simulated, noise = exact(POINT)
    data = simulated * np.exp(base * noise * errors[:, None]) if base else simulated + noise * errors[:, None]
    scores = slopes(lambda p: DENSITIES[scale, distribution](data, *exact(p)), POINT, 1e-8) * list(
        POINT.values()
    )
    expected = np.einsum("dmi,dmj->ij", scores, scores) / len(errors)
    found = noisy(tmp_path, 1, scale, distribution).identifiability()
    assert_allclose(found.fisher, expected, atol=3e-3 * expected.max())
    assert_allclose(found.std, np.sqrt(np.linalg.inv(found.fisher).diagonal()), rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("log(8, A)", 3),
        ("log(A)", np.log(2)),
        ("log10(50 * A) + log2(A) + ln(1)", 3),
        ("sign(1 - A) + sign(0 * A)", -1),
        ("-A^2 + 2^-1", -3.5),
        ("piecewise(7, A > 3 OR k < 1, 9) + time", 7),
        ("k * 4", 2),
        ("3", 3),
    ],
)
def test_formulas_have_their_meaning_in_petab(tmp_path, formula, value):
    problem = load(tmp_path, 2, DECAY, parameter=estimated(2, k=0.5), **readings(2, ("", 0), formula=formula))
    assert_allclose(problem.evaluate().simulated, [value])


def test_a_branch_that_is_not_taken_may_have_no_value(tmp_path):
    tables = readings(2, ("", 1), formula="piecewise(g * log(A - 5), g * A > 100, g * A)")
    problem = load(tmp_path, 2, DECAY, parameter=estimated(2, k=0.5, g=1.0), **tables)
    for method in ("forward", "adjoint"):
        assert_allclose(problem.evaluate(method=method).gradient, np.array([-4, 4]) / np.e, rtol=1e-6)


def test_steady_state_data_beside_a_course(tmp_path):
    tables = readings(1, ("c", "inf"), ("c", 2), ("c", "Inf"))
    problem = load(tmp_path, 1, TURNOVER, parameter=estimated(s=3.0, k=0.5), **tables)

    def simulated(p):
        return p["s"] / p["k"] + (1 - p["s"] / p["k"]) * np.array([0, np.exp(-2 * p["k"]), 0])

    point = {"s": 3.0, "k": 0.5}
    for method in ("forward", "adjoint"):
        e = problem.evaluate(method=method)
        assert_allclose(e.simulated, simulated(point), rtol=1e-6)
        assert_allclose(e.gradient, e.simulated @ slopes(simulated, point), rtol=1e-6)


def random_problem(folder, seed):
    """A chain with a stimulus, equilibrations, periods, an event and a scale for each experiment."""
    random = np.random.default_rng(seed)
    rates = {f"k{i}": float(random.uniform(0.3, 2)) for i in range(5)}
    net = ks.Network.from_reactions(
        {
            "make": ("-> A", "cell * (k0 + u)"),
            "bind": ("2 A <-> B", "cell * (k1*A^2 - k2*B)"),
            "turn": ("B -> C", "cell * k3*B/(1 + B)"),
            "lose": ("A ->", "cell * A"),
            "clear": ("C ->", "cell * k4*C"),
        },
        species={"A": "k0", "B": 0.0, "C": 0.1},
        parameters=rates | {"u": 0.0},
        compartments={"cell": (1.5, ["A", "B", "C"])},
        events={"purge": {"when": "u > 0 && time > 1 + k4", "set": {"C": "C / 2"}}},
    )
    point = rates | {name: float(random.uniform(0.5, 1.5)) for name in ("dose", "g0", "g1", "g2", "sd")}
    rows = [
        f"y | e{k} | {time} | {random.uniform(0.2, 2)} | g{k}"
        for k in range(3)
        for time in random.choice([0, 0.5, 2, 3.5, 6], 4)
    ]
    return point, load(
        folder,
        2,
        net,
        parameter=estimated(2, **point),
        observable="""
            observableId | observableFormula | noiseFormula | observablePlaceholders
            y | g * (A + 2*B) / (1 + dose * C) | sd | g
        """,
        condition="""
            conditionId | targetId | targetValue
            rest | cell | 1 + dose
            on | u | dose^2
            on | B | B + dose * A
            dilute | cell | cell * (1 + g0)
        """,
        experiment="""
            experimentId | time | conditionId
            e0 | -inf | rest
            e0 | 0 | on
            e1 | -inf | rest
            e1 | -1 | dilute
            e1 | 2 | on
            e2 | 0 |
            e2 | 0.5 | on
            e2 | 0.5 | dilute
        """,
        measurement="\n".join(
            ["observableId | experimentId | time | measurement | observableParameters", *rows]
        ),
    )


@pytest.mark.parametrize("seed", range(4))
def test_both_gradients_match_differences(tmp_path, seed):
    point, problem = random_problem(tmp_path, seed)
    expected = slopes(lambda p: problem.evaluate(p, gradient=False, rtol=1e-12).nllh, point, 1e-5)
    for method in ("forward", "adjoint"):
        assert_allclose(problem.evaluate(method=method).gradient, expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("method", ["forward", "adjoint"])
def test_threads_change_no_number(tmp_path, method):
    _, problem = random_problem(tmp_path, 0)
    one, several = (problem.evaluate(method=method, threads=threads) for threads in (1, 5))
    assert_array_equal(one.gradient, several.gradient)
    assert (one.nllh, one.stats.runs) == (several.nllh, 4)  # with one equilibration for two experiments


def test_the_networks_do_what_the_experiments_do(tmp_path):
    point, problem = random_problem(tmp_path, 1)
    point |= {"dose": 0.7}
    e = problem.evaluate(point, jacobian=True)
    for name, start in {"e0": 0, "e1": -1, "e2": 0}.items():
        rows = [row for row in np.argsort(e.times) if e.experiments[row] == name]
        r = ks.response(
            problem.network(name, point), e.times[rows] - start, outputs="y", wrt=problem.estimated[:-1]
        )
        assert_allclose(r.values[:, 0], e.simulated[rows], rtol=1e-6)
        assert_allclose(r.coefficients[:, 0], e.jacobian[rows, :-1] * point["sd"], rtol=1e-5, atol=1e-6)


def test_many_parameters_take_the_adjoint(tmp_path):
    rates = {f"k{i}": 0.01 * (i + 1) for i in range(50)}
    net = ks.Network.from_reactions(
        {f"r{name}": ("A ->", f"{name}*A") for name in rates}, species={"A": 1.0}, parameters=rates
    )
    e = load(tmp_path, 2, net, parameter=estimated(2, **rates), **readings(2, ("", 0.1))).evaluate()
    assert e.stats.method == "adjoint"
    assert_allclose(e.gradient, -0.1 * np.exp(-0.2 * sum(rates.values())), rtol=1e-6)


def test_an_impossible_measurement_is_named(tmp_path):
    problem = noisy(tmp_path, 1, "log", "normal")
    for values, cause in [
        ({"gain": -1}, "simulated as -1.9, but its noise is logarithmic"),
        ({"sd": -1}, "noise of"),
    ]:
        with pytest.warns(ks.KinsensWarning, match=f"measurements.tsv, line 2, .*{cause}"):
            e = problem.evaluate(values | {"sd": values.get("sd", 1)})
        assert e.nllh == np.inf
        assert np.isnan(e.gradient).all()


def test_a_failure_names_the_experiment_and_the_formula(tmp_path):
    net = ks.Network.from_reactions(
        {"loss": ("A ->", "sqrt(k)*A")}, species={"A": 1.0}, parameters={"k": 1.0}
    )
    problem = load(tmp_path, 1, net, parameter=estimated(k=1.0), **readings(1, ("c", 1)))
    with pytest.raises(ks.IntegrationError, match=r"In the experiment 'c'.*k = -1"):
        problem.evaluate({"k": -1})


def test_a_derivative_that_does_not_exist_is_nan(tmp_path):
    net = ks.Network.from_reactions(
        {"make": ("-> A", "max(a, 1) * b"), "loss": ("A ->", "A")},
        species={"A": 0.0},
        parameters={"a": 1.0, "b": 2.0},
    )
    for name in ("c", "c+c"):
        problem = load(tmp_path, 1, net, parameter=estimated(a=1.0, b=2.0), **readings(1, (name, 30)))
        for method in ("forward", "adjoint"):
            with pytest.warns(ks.KinsensWarning, match="derivative by 'a' does not exist"):
                assert_allclose(problem.evaluate(method=method).gradient, [np.nan, 2], rtol=1e-6)


def test_a_logarithm_of_what_has_decayed_is_resolved(tmp_path):
    tables = readings(1, ("c", 0), ("c", 120))
    tables["observable"] = (
        "observableId | observableFormula | noiseFormula | observableTransformation\ny | A | 1 | log"
    )
    tables["measurement"] = tables["measurement"].replace("| 0\n", "| 2\n")[:-1] + "1e-26"
    problem = load(tmp_path, 1, DECAY, parameter=estimated(k=0.5), **tables)
    for method in ("forward", "adjoint"):
        e = problem.evaluate(method=method)
        assert_allclose(e.simulated, [2, 2 * np.exp(-60)], rtol=1e-4)
        assert_allclose(e.gradient, -120 * (np.log(2e26) - 60), rtol=1e-3)
    with pytest.warns(ks.KinsensWarning, match="does not resolve"):
        problem.evaluate(atol=1e-12)


def test_values_are_checked(tmp_path):
    table = estimated(k=0.5).replace("0.5", "")
    problem = load(tmp_path, 1, DECAY, parameter=table, **readings(1, ("c", 1)))
    for values, message in [
        (None, "no nominal value for k"),
        ({"K": 1}, "Did you mean 'k'"),
        ([1], "problem.values"),
    ]:
        with pytest.raises(ks.ArgumentError, match=message):
            problem.evaluate(values)
    assert_allclose(problem.evaluate({"k": 1}).simulated, 2 / np.e, rtol=1e-6)
