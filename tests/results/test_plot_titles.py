"""How plots name what they compare, what they leave off the chart, and which arguments they refuse."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest

import kinsens as ks
from every_result import every_result
from rule_network import NET

TIMES = np.linspace(0, 10, 101)


@pytest.fixture(scope="module")
def results():
    return every_result()


def texts(artists):
    return [artist.get_text() for artist in artists]


@pytest.mark.parametrize(
    ("name", "kind", "xlabel", "ylabel"),
    [
        ("response", "heatmap", "time", "response to parameter"),
        ("control", "heatmap", "time", "control by reaction"),
        ("kernel", "heatmap", "time of the push", "control by reaction"),
        ("coefficients", "heatmap", "control by reaction", "control of output"),
        ("cycle", "heatmap", "time", "response to parameter"),
        ("modes", "slow_space", "time", "species"),
        ("modes", "reactions_in_modes", "mode at t = 1", "reaction"),
        ("uncertainty", "correlation", "time for S", "time for S"),
    ],
)
def test_a_heat_map_titles_both_axes(results, name, kind, xlabel, ylabel):
    ax = results[name].plot(kind)
    assert ax.get_xlabel().startswith(xlabel)
    assert ax.get_ylabel().startswith(ylabel)


def test_the_control_of_a_flux_is_told_from_the_control_by_its_reaction():
    steady = ks.steady_state(ks.examples.pathway())
    ax = steady.control(outputs="J2").scaled().plot(output="J2")
    assert " ".join(ax.get_xlabel().split()) == "scaled relative control of flux through J2: S2 →"
    assert (ax.get_ylabel(), texts(ax.get_yticklabels())[0]) == ("control by reaction", "J0: → S1")
    assert steady.control(outputs="J*").plot().get_ylabel() == "control of flux"
    assert texts(steady.control(outputs=["S2", "J2"]).plot().get_yticklabels()) == [
        "S2",
        "flux through J2: S2 →",
    ]


def test_equations_last_through_files_and_pickles(tmp_path):
    r = ks.control(ks.examples.pathway(), TIMES)
    r.save(tmp_path / "control.nc")
    for again in (r, ks.load_result(tmp_path / "control.nc"), pickle.loads(pickle.dumps(r))):
        assert texts(again.plot(wrt="J*").get_legend().texts) == ["J0: → S1", "J1: S1 → S2", "J2: S2 →"]


def test_a_name_goes_before_an_equation_and_replaces_an_opaque_id(saved):
    net = ks.Network.from_reactions(
        {"R1": ("mw01 -> mw02", "mw01"), "R2": ("mw02 ->", "mw02")}, species={"mw01": 1.0, "mw02": 0.0}
    )
    net.to_sbml(path := saved("", "model.xml"))
    text = path.read_text()
    for key, name in {"mw01": "Ras", "mw02": "Raf", "R2": "loss"}.items():
        text = text.replace(f' id="{key}"', f' id="{key}" name="{name}"')
    net = ks.load(saved(text))
    assert texts(ks.control(net, TIMES).plot(wrt="R*").get_legend().texts) == ["R1: Ras → Raf", "loss"]
    legend = ks.response(net, TIMES, wrt=["activity(R2)", "mw01(0)"]).plot(wrt="*").get_legend()
    assert texts(legend.texts) == ["activity(loss)", "Ras(0)"]
    assert legend.get_title().get_text() == "response to initial value or activity"


def test_a_rule_shows_its_rate_constant(saved):
    c = ks.control(ks.load(saved(NET, "model.net")), TIMES, reactions="rule(*)", outputs="A_total")
    ax = c.plot("ranking", top=2)
    assert (ax.get_ylabel(), texts(ax.get_yticklabels())) == (
        "control by rule",
        ["rule(make): s", "rule(R1): d"],
    )


@pytest.mark.parametrize(
    ("name", "kind", "argument"),
    [
        ("response", "heatmap", {"time": 1}),
        ("steady", "eigenvalues", {"top": 3}),
        ("cycle", "orbit", {"wrt": "k1"}),
        ("cycle", "period", {"output": "S1"}),
        ("cycle", "amplitude", {"time": 0}),
        ("modes", "time_scales", {"top": 3}),
        ("modes", "slow_space", {"time": 1}),
        ("uncertainty", "correlation", {"top": 3}),
        ("uncertainty", "correlation", {"level": 0.95}),
        ("uncertainty", "shares", {"level": 0.5}),
        ("sweep", "band", {"against": "k1"}),
        ("sweep", "scatter", {"signed": True}),
    ],
)
def test_an_argument_that_a_kind_would_ignore_is_refused(results, name, kind, argument):
    with pytest.raises(ks.ArgumentError, match=f"^{next(iter(argument))} applies only to kind="):
        results[name].plot(kind, **argument)
    assert not plt.get_fignums()


def test_a_pattern_for_several_is_refused_where_one_output_is_drawn(results):
    for name, kind in (
        ("coefficients", ["ranking"]),
        ("cycle", ["amplitude"]),
        ("shares", []),
        ("response", []),
    ):
        with pytest.raises(ks.ArgumentError, match=r"'S\*'"):
            results[name].plot(*kind, output="S*")


def test_a_table_of_fast_modes_is_refused_where_there_are_none(results):
    assert (results["modes"].n_slow == 2).all()
    with pytest.raises(ks.ArgumentError, match="no mode is fast"):
        results["modes"].plot("fast_space")


def test_top_counts_among_those_that_are_named():
    values = np.outer(TIMES, np.arange(12.0))
    r = ks.Trajectory(times=TIMES, outputs=tuple(f"X{i}" for i in range(12)), values=values)
    assert len(r.plot(outputs="X*").lines) == 12
    assert texts(r.plot(outputs="X?", top=2).get_legend().texts) == ["X9", "X8"]


def test_one_finite_time_gets_bars_or_rows_where_an_area_would_have_no_width():
    net = ks.examples.pathway()  # S2 settles at v0 / k2
    r = ks.propagate(net, [50], cv=0.01)
    assert [bar.get_width() for bar in r.plot("shares", outputs="S2").patches[:2]] == pytest.approx(
        [0.5, 0.5]
    )
    assert r.plot(outputs="S2").patches[0].get_width() == pytest.approx(2 * 1.96 * 0.02 * 2**0.5, rel=1e-3)
    assert ks.sweep(net, [50], {"v0": [2, 6]}).plot(output="S2").patches[0].get_width() == pytest.approx(1.8)


def course(values):
    return ks.Trajectory(times=TIMES, outputs=("A",), values=values[:, None])


def test_a_brief_spike_is_left_off_the_chart_until_more_is_drawn():
    ax = course(np.append(100, np.ones(100))).plot()
    assert ax.get_ylim()[1] < 2
    assert ax.get_title("right") == "100 at t = 0 is off the chart"
    course(5 * TIMES).plot(ax=ax)
    assert ax.get_ylim()[1] > 100
    assert not ax.get_title("right")


@pytest.mark.parametrize(
    "values", [np.exp(-30 * TIMES), 100 * TIMES * np.exp(-8 * TIMES) + 0.01, np.exp(3 * TIMES), np.sin(TIMES)]
)
def test_a_pulse_or_a_decay_that_is_all_there_is_stays_on_the_chart(values):
    assert course(values).plot().get_ylim()[1] >= values.max()


def test_a_spike_does_not_set_the_colours_of_a_heat_map():
    net = ks.Network.from_reactions({"in": ("-> A", "1"), "out": ("A ->", "1e6 * A")}, species={"A": 1e-3})
    [mesh] = ks.control(net, TIMES, outputs="out").plot("heatmap", wrt="*").collections
    assert 1 <= mesh.get_clim()[1] < 2
    assert mesh.colorbar.extend == "max"


def test_a_kernel_shows_what_comes_before_the_spike_at_its_end():
    chain = {"slow": ("A -> B", "A"), "fast": ("B ->", "1e3 * B")}
    net = ks.Network.from_reactions(chain, species={"A": 1.0, "B": 0.0})
    ax = ks.control_kernel(net, TIMES / 10, outputs="B").plot()
    assert ax.get_title("right").endswith("at t = 1 is off the chart")
    assert max(map(abs, ax.get_ylim())) < 2e-3
