"""A sweep's rankings and dose-response curves."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from relay import RELAY, SIGNAL

# X = v / (a + b), so that its scaled responses are 1, -a / (a + b) and -b / (a + b).
FORK = ks.Network.from_reactions(
    {"feed": ("-> X", "v"), "left": ("X ->", "a*X"), "right": ("X ->", "b*X")},
    species={"X": 0.0},
    parameters={"v": 1.0, "a": 1.0, "b": 1.0},
)
A = np.array([0.25, 1, 3, 4, 9])
LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]


@pytest.fixture(scope="module")
def fork():
    with pytest.warns(ks.KinsensWarning, match="1 of 6 samples failed"):
        return ks.sweep(FORK, [0, np.inf], {"a": [*A, np.nan]}, analysis="response").scaled()


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_a_ranking_has_the_quantiles_and_the_share_of_first_places(fork):
    table = fork.ranking("X", wrt=["b", "a"])
    assert table.index.tolist() == ["a", "b"]
    assert_allclose(table.loc["a", "5%":"95%"], np.quantile(-A / (A + 1), LEVELS), rtol=1e-6)
    assert_allclose(table["first"], [3.5 / 5, 1.5 / 5])  # they are equal at a = 1
    assert table["defined"].tolist() == [5, 5]
    assert fork.ranking("X")["first"].to_dict() == {"v": 1, "a": 0, "b": 0}
    signed = fork.ranking("X", wrt="[ab]", signed=True)
    assert signed["first"].to_dict() == {"b": 0.7, "a": 0.3}
    assert fork.ranking("X", time=0).drop(columns="defined").isna().all(axis=None)  # X is zero there


def test_an_undefined_coefficient_wins_and_loses_nothing(fork):
    coefficients = np.array(fork.coefficients)
    coefficients[..., 0] = coefficients[0, ..., 2] = np.nan
    table = dataclasses.replace(fork, coefficients=coefficients).ranking("X")
    assert table["defined"].to_dict() == {"a": 5, "b": 4, "v": 0}
    assert_allclose(table["first"], [3.5 / 4, 0.5 / 4, np.nan])


def test_the_plot_of_a_ranking(fork):
    ax = fork.plot("ranking", wrt=["a", "b"], top=1)
    low, lower, median, upper, high = np.quantile(-A / (A + 1), LEVELS)
    assert_allclose(
        [bar.get_bbox().intervalx for bar in ax.patches], [[low, high], [lower, upper]], rtol=1e-6
    )
    assert_allclose(ax.lines[0].get_xdata(), median, rtol=1e-6)
    assert texts(ax.get_yticklabels() + ax.child_axes[0].get_yticklabels()) == ["a", "70%"]
    assert ax.get_title("left").endswith("5 of 6 samples; 1 of 2 shown")


def test_a_store_is_ranked_and_drawn_from_disk(tmp_path):
    r = ks.sweep(FORK, [np.inf], {"a": A}, analysis="response", store=tmp_path / "s")
    assert_allclose(r.ranking("X").loc["v", "median"], 1 / 4, rtol=1e-6)
    assert texts(r.plot().get_yticklabels())[0] == "v"
    assert_allclose(r.plot(wrt="v").lines[0].get_ydata(), 1 / (A + 1), rtol=1e-6)


@pytest.mark.parametrize(
    ("doses", "scale"),
    [
        ([100, 1, 10], "log"),
        ([0, 1, 10, 100], "symlog"),
        (np.linspace(0.1, 10, 20), "linear"),
        ([2], "linear"),
    ],
)
def test_a_dose_response_is_a_sorted_curve(doses, scale):
    ax = ks.sweep(SIGNAL, [np.inf], {"v": 2, "L": doses}).plot(against="L" if len(doses) == 1 else None)
    assert_allclose(ax.lines[0].get_xydata(), np.sort(doses)[:, None] * [1, 0.5], rtol=1e-6)
    assert (ax.get_xlabel(), ax.get_xscale()) == ("L", scale)


def test_a_failed_dose_is_a_gap_and_a_cross():
    with pytest.warns(ks.KinsensWarning):
        curve, crosses = ks.sweep(SIGNAL, [np.inf], {"k": [0, 1, 2]}).plot().lines
    assert_allclose(curve.get_ydata(), [np.nan, 6, 3], rtol=1e-6)
    assert crosses.get_xdata().tolist() == [0]


def test_a_few_settings_of_the_others_get_a_curve_each_and_many_get_quantiles():
    def plot(k):
        table = ks.samples.grid({"k": k, "L": [1, 2]})
        return ks.sweep(SIGNAL, [np.inf], table, start="steady_state", changes={"L": 1}).plot()

    ax = plot([1, 2])
    assert texts(ax.get_legend().texts) == ["k = 1", "k = 2"]
    assert_allclose([line.get_ydata() for line in ax.lines], [[2, 4], [1, 2]], rtol=1e-6)
    assert_allclose(plot(np.arange(1, 10)).lines[0].get_xydata(), [[1, 2 / 5], [2, 4 / 5]], rtol=1e-6)


def test_random_samples_are_points_with_a_running_median():
    table = ks.samples.sobol({"L": (1, 2), "X(0)": (0, 1)}, 64)
    ax = ks.sweep(SIGNAL, [np.inf], table).plot()
    assert len(ax.collections[0].get_offsets()) == 64
    assert_allclose(
        ax.lines[0].get_ydata(), np.median(np.sort(table["L"]).reshape(2, -1), axis=1) / 2, rtol=1e-6
    )


def test_a_band_ends_in_the_steady_state():
    r = ks.sweep(RELAY, [0, 1, np.inf], {"k": [1, 2, 3]})
    assert_allclose(r.plot(output="X").child_axes[0].lines[0].get_ydata(), 3, rtol=1e-6)
    assert r.plot(output="W").child_axes[0].lines[-1].get_marker() == "^"


def test_an_argument_of_another_kind_is_refused(fork):
    for kind, options, message in [
        ("ranking", {"against": "a"}, "against applies only"),
        ("dose_response", {"top": 2}, "top applies only"),
        ("band", {"signed": True}, "signed applies only"),
        ("dose_response", {"wrt": ["a", "b"]}, "one name in wrt"),
    ]:
        with pytest.raises(ks.ArgumentError, match=message):
            fork.plot(kind, **options)
    with pytest.raises(ks.ArgumentError, match="no coefficients"):
        ks.sweep(FORK, [1], {"a": A}).plot("ranking")
