"""Plots and the report choose and rank by what is finite, and a plot refuses when nothing is."""

import dataclasses
import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from every_result import every_result
from kinsens._report import _influence, _study, _uncertainty

TIMES = np.array([0.0, 1.0, 2.0, 3.0])
NET = ks.Network.from_reactions(
    {"first": ("A -> B", "a*A"), "second": ("B ->", "b*B"), "feed": ("-> B", "c")},
    species={"A": 9.0, "B": 1.0},
    parameters={"a": 1.0, "b": 2.0, "c": 0.1},
)
RESPONSE = ["curves", "heatmap", "ranking"]
PLOTS = {
    "trajectory": ([None], ["values"]),
    "response": (RESPONSE, ["coefficients"]),
    "kernel": (RESPONSE, ["coefficients"]),
    "fundamental": ([None], ["matrices"]),
    "steady": (["values", "fluxes"], ["values", "fluxes"]),
    "coefficients": (["heatmap", "ranking"], ["coefficients"]),
    "cycle": (
        ["orbit", "period", "amplitude", "phase_response", *RESPONSE],
        ["values", "coefficients", "period_sensitivity", "amplitude_sensitivity", "phase_response"],
    ),
    "checked": (["bands", "correlation", "shares"], ["mean", "std", "coefficients"]),
    "shares": ([None], ["shares"]),
    "sweep": (["band", "scatter", "ranking", "dose_response"], ["values", "coefficients"]),
}


@pytest.fixture(scope="module")
def results():
    return every_result()


def holed(r, place, *names, fill=np.nan):
    arrays = {name: np.array(getattr(r, name)) for name in names or ["coefficients"]}
    for array in arrays.values():
        array[place] = fill
    return dataclasses.replace(r, **arrays)


def texts(artists):
    return [artist.get_text() for artist in artists]


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name in PLOTS for kind in PLOTS[name][0]])
def test_every_plot_draws_what_is_finite_or_refuses(results, name, kind):
    for place, is_empty in ((np.s_[..., -1], False), (np.s_[...], True)):
        if name == "fundamental" and not is_empty:
            place = np.s_[:, 0]
        r = holed(results[name], place, *PLOTS[name][1])
        if name in ("checked", "shares") and not is_empty:  # one parameter spoils all; take one time
            r = holed(results[name], 2, *PLOTS[name][1])
        plt.close("all")
        if is_empty:
            with pytest.raises(ks.ArgumentError, match="nothing to plot"):
                r.plot(*filter(None, [kind]))
        else:
            r.plot(*filter(None, [kind])).figure.canvas.draw()
        assert len(plt.get_fignums()) == (not is_empty)


@pytest.mark.parametrize("fill", [np.nan, np.inf])
def test_an_undefined_column_is_passed_over_and_counted(fill):
    r = holed(ks.response(NET, TIMES, outputs="A"), np.s_[..., 0], fill=fill)  # the others are zero
    ax = r.plot()
    assert texts(ax.get_legend().texts) == ["b", "c"]
    assert ax.get_legend().get_title().get_text().endswith("2 of 3 shown, 1 undefined")
    assert texts(r.plot("ranking", wrt=["a", "b"], time=3).texts) == ["undefined", "0"]


def test_a_ranking_after_a_decay_turns_to_another_output_or_names_another_time():
    r = holed(ks.response(NET, TIMES), np.s_[2:, 0])
    assert r.plot().get_ylabel().endswith("of A")
    assert r.plot("ranking", time=3).get_xlabel() == "unscaled response of B\nat t = 3"
    with pytest.raises(ks.ArgumentError, match="The nearest ranking is at t = 1"):
        r.plot("ranking", output="A", time=3)


def test_a_point_between_gaps_is_marked():
    [line] = holed(ks.response(NET, TIMES), 2).plot(wrt="a").lines
    assert (line.get_marker(), line.get_markevery()) == ("o", [False, False, False, True])


def test_the_default_output_is_one_that_is_defined(results):
    assert holed(ks.steady_state(NET).control(), 0).plot("ranking").get_xlabel().endswith("of B")
    assert holed(ks.simulate(NET, TIMES), np.s_[:, 0], "values").plot().get_ylabel() == "B"
    uncertain = holed(ks.propagate(NET, TIMES, cv=0.01), np.s_[:, 0], "std")
    assert texts(uncertain.plot().get_legend().texts) == ["B"]
    assert uncertain.plot(outputs="A").get_title("left").startswith("No band")
    cycle = results["cycle"]
    for row, other in enumerate(cycle.outputs[::-1]):
        assert holed(cycle, row, "amplitude_sensitivity").plot("amplitude").get_xlabel().endswith(other)


def test_a_sweep_draws_the_samples_that_are_defined():
    r = ks.sweep(NET, TIMES, {"a": [1.0, 2.0, 3.0, 4.0]}, analysis="response")
    ax = holed(r, np.s_[0, :, 0], "values").plot(output="A")
    assert_allclose(ax.lines[0].get_ydata(), 9 * np.exp(-3 * TIMES), rtol=1e-4)
    assert ax.get_legend().get_title().get_text() == "4 samples,\nat times only 3 defined"
    assert holed(r, np.s_[0], "values").plot().get_ylabel() == "A"
    assert "of B" in holed(r, np.s_[:, -1, 0]).plot("scatter", wrt="a").get_ylabel()


@pytest.fixture
def reported(tmp_path, monkeypatch):
    """The page's data, when these functions of the report have their results changed."""

    def report(*patches):
        for owner, name, change in patches:
            monkeypatch.setattr(owner, name, changed(getattr(owner, name), change))
        ks.report(NET, TIMES, tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
        assert "encountered" not in json.dumps(data)  # NumPy's warnings would become cautions
        views = {
            section["title"]: block["views"]
            for section in data["sections"]
            for block in section["blocks"]
            if block["kind"] == "by_output"
        }
        return data["first"], views

    def changed(function, change):
        return lambda *arguments, **options: change(function(*arguments, **options))

    return report


def test_the_report_ranks_the_finite_and_names_the_rest(reported):
    _, views = reported(
        (_influence, "response", lambda r: holed(holed(r, np.s_[:, 0]), np.s_[..., 0])),
        (_uncertainty, "propagate", lambda r: holed(r, np.s_[:, 0], "std")),
        (ks.Coefficients, "scaled", lambda r: holed(r, np.s_[:, 2])),
    )
    [nothing], [_, _, chart, caution] = views["Parameters"]
    assert nothing["text"].startswith("Nothing to draw")
    assert [curve["name"] for curve in chart["curves"]] == ["b", "c"]
    assert caution["text"].endswith("not ranked: a.")
    _, bars, caution = views["Steady state"][1]
    assert bars["values"] == [-1]
    assert "not ranked: feed" in caution["text"]
    assert views["Uncertainty"][0][0]["text"].startswith("No band")


def test_the_report_opens_on_an_output_that_is_defined(reported):
    first, views = reported((_study, "simulate", lambda r: holed(r, np.s_[:, 0], "values")))
    assert first == 1
    assert views["Trajectories"][0][0]["text"].startswith("Nothing to draw")
