"""What the plots of trajectories and responses draw."""

import dataclasses
import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from kinsens._model.origin import Origin

TIMES = np.array([0.0, 1.0, 3.0])
ORIGIN = Origin(display_names={"B": "Product", "k29": "Binding"}, units={"A": "mM", "B": "µM"}, time_unit="s")


def response(**changes):
    """A is fixed, B = 2 t, and dB/dk_j = (-1)^j j t, but for k0, which leads at t = 1 alone."""
    coefficients = np.zeros((3, 2, 30))
    coefficients[:, 1] = np.outer(TIMES, np.arange(30) * (-1) ** np.arange(30))
    coefficients[1, 1, 0] = 50
    fields = {"outputs": ("A", "B"), "wrt": tuple(f"k{j}" for j in range(30)), "origin": ORIGIN} | changes
    values = np.stack([np.full(3, 100.0), 2 * TIMES], axis=1)
    return ks.Response(times=TIMES, values=values, coefficients=coefficients, nominal=np.ones(30), **fields)


def trajectory(r):
    return ks.Trajectory(times=r.times, outputs=r.outputs, values=r.values, origin=r.origin)


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_a_trajectory_leads_with_what_moves_and_gives_units():
    ax = trajectory(response()).plot()
    assert texts(ax.get_legend().texts) == ["Product (µM)", "A (mM)"]
    assert_allclose(ax.lines[0].get_ydata(), 2 * TIMES)
    assert ax.get_xlabel() == "time (s)"
    assert trajectory(response()).plot(outputs="A").get_ylabel() == "A (mM)"


def test_curves_show_the_leading_few_of_the_first_output_that_responds():
    _, given = plt.subplots()
    ax = response().plot(top=3, ax=given)
    assert ax is given
    assert texts(ax.get_legend().texts) == ["Binding", "k28", "k27"]
    assert ax.get_legend().get_title().get_text() == "response to parameter\n3 of 30 shown"
    assert_allclose(ax.lines[0].get_ydata(), -29 * TIMES)
    assert ax.get_ylabel() == "unscaled response of Product"


def test_coefficients_that_are_only_rounding_are_drawn_only_by_name():
    r = response()
    r = dataclasses.replace(r, coefficients=r.coefficients * np.where(np.arange(30) < 3, 1, 1e-15))
    assert texts(r.plot().get_legend().texts) == ["k0", "k2", "k1"]
    assert texts(r.plot(wrt="k[3-4]").get_legend().texts) == ["k3", "k4"]


def test_a_curve_that_lies_on_another_lets_it_show():
    values = np.outer(TIMES, [1.0, 0.5, 1.0])
    ax = ks.Trajectory(times=TIMES, outputs=("A", "B", "C"), values=values).plot(outputs="*")
    assert [line.is_dashed() for line in ax.lines] == [False, False, True]


def test_an_output_that_is_undefined_at_the_start_can_lead():
    values = np.array([[0, np.nan], [1, 0], [2, 9.0]])
    ax = ks.Trajectory(times=TIMES, outputs=("A", "B / A"), values=values).plot(top=1)
    assert ax.get_ylabel() == "B / A"


def test_a_sweep_shows_the_output_that_varies_most():
    net = ks.Network.from_reactions(
        {"first": ("A ->", "A"), "second": ("B ->", "k*B")},
        species={"A": 5.0, "B": 1.0},
        parameters={"k": 1.0},
    )
    assert ks.sweep(net, TIMES, {"k": [0.5, 1, 20]}).plot().get_ylabel() == "B"


def test_no_two_curves_look_alike():
    ax = response().plot(top=20)
    response().plot(wrt=["k1", "k2"], ax=ax)
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == 22


def test_the_heat_map_is_centred_on_zero_and_masks_what_is_undefined():
    ax = response().scaled().plot("heatmap", wrt=["k1", "k4"])
    (mesh,) = ax.collections
    assert mesh.get_array().tolist() == [[None, -0.5, -0.5], [None, 2, 2]]
    assert mesh.get_clim() == (-2, 2)
    assert texts(ax.get_yticklabels()) == ["k1", "k4"]


def test_the_ranking_is_that_of_the_nearest_time():
    ax = response().plot("ranking", time=1.2, top=2)
    assert [bar.get_width() for bar in ax.patches] == [50, -29]
    assert texts(ax.get_yticklabels()) == ["k0", "Binding"]
    assert ax.get_xlabel().endswith("at t = 1 s")
    with pytest.raises(ks.ArgumentError, match="nearest ranking is at t = 1 s"):
        response().scaled().plot("ranking", time=0)


@pytest.mark.parametrize("kind", ["curves", "heatmap", "ranking"])
def test_one_time_is_enough(kind):
    r = response()
    last = dataclasses.replace(r, times=TIMES[2:], values=r.values[2:], coefficients=r.coefficients[2:])
    low, high = last.plot(kind).get_xlim()
    assert low < 3 < high


@pytest.mark.parametrize("kind", [None, "curves", "heatmap", "ranking"])
@pytest.mark.parametrize("name", [r"$\frac$", r"\$a$", "_hidden", "=cmd()"])
def test_names_stay_text(kind, name):
    r = response(origin=Origin(display_names={"B": name, "k29": name}, units={"B": name}, time_unit=name))
    ax = r.plot(kind) if kind else trajectory(r).plot()
    picture = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    assert picture.getvalue().count(name) >= 3


def test_shared_and_long_names_carry_their_ids():
    origin = Origin(display_names={"k1": "rate", "k2": "rate", "k3": "x" * 500})
    labels = texts(response(origin=origin).plot(wrt=["k1", "k2", "k3"]).get_legend().texts)
    assert labels[:2] == ["k1: rate", "k2: rate"]
    assert labels[2].startswith("k3: xx")
    assert len(labels[2]) < 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "'heatmap'"),
        ({"output": "b"}, "Did you mean 'B'"),
        ({"wrt": []}, "no wrt"),
        ({"top": 0}, "at least 1"),
        ({"time": 1}, "only to kind='ranking'"),
        ({"kind": "ranking", "time": 4}, "0 to 3"),
    ],
)
def test_bad_options_are_refused_before_a_figure_opens(options, message):
    with pytest.raises(ks.ArgumentError, match=message):
        response().plot(**options)
    assert not plt.get_fignums()
