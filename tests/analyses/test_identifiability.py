"""What data determine, and the bands that follow, against closed forms and seeded networks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks

TIMES = np.array([0.5, 1.0, 2.0])


def product(a=2.0, b=0.5, c=0.3):
    """X = exp(-a b t), Y = exp(-a t) and Z = exp(-c t)."""
    return ks.Network.from_reactions(
        {"x": ("X ->", "a*b*X"), "y": ("Y ->", "a*Y"), "z": ("Z ->", "c*Z")},
        species=dict.fromkeys("XYZ", 1.0),
        parameters={"a": a, "b": b, "c": c},
    )


@pytest.fixture(scope="module")
def information():
    return ks.identifiability(product(), TIMES, outputs=["X", "Z"], noise=0.01)


def error_of_rate(rate, noise=0.01):
    return noise / np.linalg.norm(rate * TIMES * np.exp(-rate * TIMES))


def test_a_product_leaves_one_direction_open(information):
    assert (information.rank, information.undetermined) == (2, ("a", "b"))
    assert_allclose(abs(information.open_directions), [[0.5**0.5, 0.5**0.5, 0]], atol=1e-9)
    assert_allclose(information.std, [np.inf, np.inf, error_of_rate(0.3)], rtol=1e-7)
    assert_allclose(information.fisher[0], np.array([1, 1, 0]) / error_of_rate(1) ** 2, rtol=1e-7)
    assert sorted(information.estimable()) in (["a", "c"], ["b", "c"])
    assert len(information.estimable(max_error=0.02)) == 1  # the error is 0.018 for a b, and 0.024 for c
    assert information.estimable(max_error=0.001) == ()


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_no_unit_matters(information, unit):
    other = ks.identifiability(
        product(2 * unit, 0.5 / unit), TIMES, outputs=["1e8 * X", "Z"], noise=[1e6, 0.01]
    )
    assert other.rank == 2
    assert_allclose(other.std, information.std, rtol=1e-6)
    assert_allclose(other.fisher, information.fisher, rtol=1e-6)


def test_noise_of_any_size_gives_the_same_rank():
    i = ks.identifiability(product(), TIMES, outputs=["X", "Z"], noise={"Z": 1e3, "X": 1e-9})
    assert i.rank == 2
    assert_allclose(i["c"], error_of_rate(0.3, 1e3), rtol=1e-3)


def test_bands_are_finite_where_the_data_decide(information):
    r = ks.propagate(product(), [0, 3, 30], outputs=["X", "Y", "Z", "X + 1e-3 * Y"], fisher=information)
    t = r.times
    assert_allclose(r.std[:2, 0], (t * np.exp(-t) * error_of_rate(1))[:2], rtol=1e-5)
    assert_allclose(r.std[:, 2], 0.3 * t * np.exp(-0.3 * t) * error_of_rate(0.3), rtol=1e-5)
    assert_array_equal(r.std[:2, [1, 3]], [[0, 0], [np.inf, np.inf]])


def test_nothing_in_a_result_hides_an_open_direction(information, tmp_path):
    r = ks.propagate(product(), [0, 1], outputs=["X", "Y"], fisher=information)
    r.save(tmp_path / "bands.nc")
    for each in (r, ks.load_result(tmp_path / "bands.nc")):
        variance = each.std[1, 0] ** 2
        assert_array_equal(np.array(each.band())[:, 1, 1], [-np.inf, np.inf])
        assert_allclose(each.covariance(1), [[variance, np.nan], [np.nan, np.inf]])
        assert_allclose(each.joint_covariance()[1, :, 1], each.covariance(1))
        assert_allclose(each.correlation(1), [[1, np.nan], [np.nan, np.nan]])
        assert_allclose(each.parameter_covariance().diagonal(), information.std**2)
        assert_array_equal(np.isnan(each.sample_paths(1)[0]), [[False, False], [False, True]])
        assert_allclose(each.shares().shares[1], [[0.5, 0.5, 0], [np.nan] * 3], atol=1e-9)
    assert "not determined" in r.plot().get_legend_handles_labels()[1]
    with pytest.raises(ks.ArgumentError, match="The data leave Y open"):
        r.check()
    checked = ks.propagate(product(), [1], outputs="X", fisher=information).check()
    assert_allclose(checked.nonlinear_std, checked.std, rtol=1e-3)


def test_data_that_determine_nothing(tmp_path):
    i = ks.identifiability(product(), [0], noise=1)
    assert (i.rank, i.estimable(), i.undetermined) == (0, (), ("a", "b", "c"))
    r = ks.propagate(product(), [0, 1], outputs="X", fisher=i)
    r.save(tmp_path / "bands.nc")
    assert_array_equal(ks.load_result(tmp_path / "bands.nc").std[:, 0], [0, np.inf])
    assert "0 of 3" in i.plot().get_title("left")


@pytest.mark.parametrize("unit", [1e-10, 1.0, 1e10])
def test_a_parameter_of_zero_has_an_absolute_error(unit):
    net = ks.Network.from_reactions(
        {"z": ("Z ->", f"{unit} * c * Z")}, species={"Z": 1.0}, parameters={"c": 0.0}
    )
    i = ks.identifiability(net, TIMES, noise=0.01)
    assert (i.rank, i["c"]) == (1, np.inf)
    assert_allclose(i.absolute_std * unit, 0.01 / np.linalg.norm(TIMES))
    assert_allclose(ks.propagate(net, [4], fisher=i).std, 4 * unit * i.absolute_std[None])


def test_negative_parameters_keep_their_correlation():
    net = ks.Network.from_reactions(
        {"x": ("-> X", "a + b*time")}, species={"X": 0.0}, parameters={"a": -2, "b": 3}
    )
    design = np.array([TIMES, TIMES**2 / 2]).T
    covariance = 0.01 * np.linalg.inv(design.T @ design)
    r = ks.propagate(net, [5], fisher=ks.identifiability(net, TIMES, noise=0.1))
    assert_allclose(r.std[0, 0] ** 2, np.array([5, 12.5]) @ covariance @ [5, 12.5], rtol=1e-6)


def chain(seed, length):
    """Each step has the rate constant a b, and all species are measured."""
    random = np.random.default_rng(seed)
    values = {f"{name}{i}": float(np.exp(random.normal(0, 0.3))) for name in "ab" for i in range(length)}
    reactions = {f"v{i}": (f"S{i} -> S{i + 1}", f"a{i}*b{i}*S{i}/(1 + S{i})") for i in range(length)}
    species = {f"S{i}": float(random.uniform(0.5, 2)) for i in range(length + 1)}
    return ks.Network.from_reactions(reactions, species=species, parameters=values)


@pytest.mark.parametrize(("seed", "length"), [(0, 3), (1, 8), (2, 70)])
def test_seeded_chains_have_the_rank_and_the_bands_of_their_products(seed, length):
    """At 70 steps, the two factors of a product come from different integrations."""
    net, times, halves = chain(seed, length), np.linspace(0.3, 3, 6), [f"a{i}" for i in range(length)]
    i = ks.identifiability(net, times, noise=0.01, relative_noise=0.05)
    assert (i.rank, len(i.undetermined)) == (length, 2 * length)
    assert len({name[1:] for name in i.estimable()}) == length
    r = ks.response(net, times, wrt=halves)
    rows = (r.coefficients / np.hypot(0.01, 0.05 * r.values)[..., None]).reshape(-1, length)
    expected = ks.propagate(net, [1, 4], outputs="v*", wrt=halves, covariance=np.linalg.inv(rows.T @ rows))
    assert_allclose(ks.propagate(net, [1, 4], outputs="v*", fisher=i).std, expected.std, rtol=1e-4)


def test_a_band_on_what_was_measured_is_within_its_noise():
    net, times = ks.examples.phototransduction(), np.linspace(0, 1500, 16)
    i = ks.identifiability(net, times, outputs="J", noise=0.05)
    std = ks.propagate(net, times, outputs=["J", "Gd"], fisher=i).std
    assert i.rank < len(i.wrt)
    assert (std[:, 0] <= 0.05 * 1.01).all()
    assert_allclose((std[:, 0] ** 2).sum() / 0.05**2, i.rank, rtol=1e-2)  # the trace of a projection
    assert np.isinf(std[-1, 1])


def test_a_trace_determines_nothing_and_widens_no_band():
    """B is a billionth of A, so the data hardly see its loss."""
    net = ks.Network.from_reactions(
        {"a": ("A ->", "k*A"), "b": ("B ->", "q*B")},
        species={"A": 1.0, "B": 1e-9},
        parameters={"k": 1.0, "q": 2.0},
    )
    i = ks.identifiability(net, TIMES, noise=0.1)
    assert (i.rank, i.undetermined) == (1, ("q",))
    assert_allclose(i.errors, [error_of_rate(1, 0.1), 1e9 * error_of_rate(2, 0.1)], rtol=1e-5)
    std = ks.propagate(net, [1], outputs=["A", "B", "A + B"], fisher=i).std[0]
    assert_allclose(std, np.array([1, np.inf, 1]) * i["k"] / np.e, rtol=1e-6)


def test_a_subset_of_the_parameters_has_its_marginal_errors():
    net = ks.examples.pathway().with_values({"S1(0)": 0.0})
    i = ks.identifiability(net, TIMES, noise=0.01)
    assert_allclose(ks.propagate(net, [1], outputs="k1", wrt="k1", fisher=i).std, [[3 * i["k1"]]])


def test_a_network_at_other_values_gets_a_warning(information):
    with pytest.warns(ks.KinsensWarning, match="differ in the value of c"):
        r = ks.propagate(product(c=0.6), [1], outputs="Z", fisher=information)
    assert_allclose(r.std, [[0.6 * np.exp(-0.6) * error_of_rate(0.3)]], rtol=1e-6)


def test_a_measurement_can_be_left_out():
    noise = np.array([[0.01], [np.inf], [0.01]])
    got, want = (
        ks.identifiability(product(), times, outputs="Z", noise=own)
        for times, own in ((TIMES, noise), (TIMES[::2], 0.01))
    )
    assert_allclose(got.std, want.std, rtol=1e-7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give noise or relative_noise"),
        ({"noise": 0}, "'X' would have next to no noise at t = 0.5"),
        ({"noise": -1}, "cannot be negative"),
        ({"noise": [1, 2]}, "one number, 3 for the outputs"),
        ({"noise": {"X": 1}}, "has nothing for 'Y'"),
        ({"noise": {"x1": 1}}, "Did you mean 'X'"),
        ({"noise": 1, "wrt": []}, "nothing to determine"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ks.ArgumentError, match=message):
        ks.identifiability(product(), TIMES, **arguments)


def test_propagate_checks_the_information(information):
    with pytest.raises(ks.ArgumentError, match="not a ndarray"):
        ks.propagate(product(), [1], fisher=information.fisher)
    with pytest.raises(ks.ArgumentError, match="Take the network from the problem"):
        ks.propagate(ks.examples.pathway(), [1], fisher=information)


def test_from_a_problem_to_bands_on_fluxes():
    problem = ks.examples.conversion_problem()
    e, i = problem.evaluate(jacobian=True), problem.identifiability()
    r = ks.propagate(
        problem.network("high"), e.times[12:], outputs=["signal", "convert", "convert / uptake"], fisher=i
    )
    # With the gain fixed the information is regular, and the leverages are the same.
    leverages = (np.linalg.qr(e.jacobian[:, :3])[0] ** 2).sum(axis=1)
    assert_allclose(r.std[:, 0], 0.2 * np.sqrt(leverages[12:]), rtol=1e-5)
    assert np.isinf(r.std[:, 1]).all()
    assert_allclose(r.std[:4, 2], (2 * r.times * np.exp(-2 * r.times) * i["k_convert"])[:4], rtol=1e-5)
    ax = e.plot(experiments="high")
    [curve] = [line for line in ax.lines if line.get_label() == "high"]
    assert_allclose(np.interp(r.times, *curve.get_data()), r["signal"], rtol=1e-6)
    corners = ax.collections[-1].get_paths()[0].vertices
    assert_allclose(np.ptp(corners[corners[:, 0] == 12, 1]), 2 * 1.959964 * r.std[-1, 0], rtol=1e-4)
