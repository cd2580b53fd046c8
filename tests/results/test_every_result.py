"""What holds for every class of result and every kind of plot."""

import dataclasses
import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import kinsens as ks
from every_result import every_result
from kinsens._model.origin import Origin
from kinsens._results.fields import array

# For each result: the columns of its CSV file, which are a contract with users, and the kinds of its plots.
RESPONSE = "time output wrt values coefficients nominal"
RESULTS = {
    "trajectory": ("time output values", [None]),
    "response": (RESPONSE, ["curves", "heatmap", "ranking"]),
    "control": (RESPONSE, ["curves"]),
    "kernel": (RESPONSE, ["heatmap", "ranking"]),
    "features": ("feature output wrt values coefficients nominal", ["ranking", "heatmap"]),
    "fundamental": ("time state state_2 matrices since", [None]),
    "theorems": ("time summation connectivity control_matrix time_stretch", [None]),
    "steady": ("quantity output reaction law mode value", ["values", "fluxes", "eigenvalues"]),
    "coefficients": ("output wrt values coefficients nominal", ["heatmap", "ranking"]),
    "cycle": ("quantity wrt mode output value", ["orbit", "period", "amplitude", "phase_response"]),
    "modes": (
        "time n_slow gap relative_distance relative_error limited_by",
        ["time_scales", "slow_space", "reactions_in_modes"],
    ),
    "reduced": ("time output values full_values n_slow", [None]),
    "reduction": ("time output values full_values", [None]),
    "uncertainty": ("time output mean std", ["correlation", "shares"]),
    "checked": ("time output mean std nonlinear_mean nonlinear_std mean_error std_error horizon", ["bands"]),
    "shares": ("time output wrt shares", []),
    "sweep": (
        "sample k1 time output wrt values coefficients status messages",
        ["band", "scatter", "ranking", "dose_response"],
    ),
    "identifiability": ("wrt nominal std absolute_std", ["errors", "open"]),
    "evaluation": (
        "measurement observables experiments times measured simulated noise residuals",
        ["fit", "residuals"],
    ),
}
PLOTS = [(name, kind) for name, (_, kinds) in RESULTS.items() for kind in kinds]
HOSTILE = r"=cmd()<script>$\frac$"


@pytest.fixture(scope="module")
def results():
    return every_result()


def test_no_class_is_left_out(results):
    public = [getattr(ks, name) for name in dir(ks) if name[0].isupper()]
    classes = {kind for kind in public if isinstance(kind, type) and issubclass(kind, ks.Result)}
    assert {type(result) for result in results.values()} == classes - {ks.Result}


@pytest.mark.parametrize("name", RESULTS)
def test_the_columns_of_a_csv_file_never_change(results, name, tmp_path):
    results[name].save(tmp_path / "table.csv")
    assert " ".join(pd.read_csv(tmp_path / "table.csv")) == RESULTS[name][0]


@pytest.mark.parametrize("name", RESULTS)
def test_a_new_array_changes_no_table(results, name):
    class Extended(type(results[name])):
        extra: np.ndarray = array("extra")

    grown = Extended(**vars(results[name]), extra=np.ones(3))
    assert "extra" in grown.to_xarray()
    pd.testing.assert_frame_equal(grown.to_frame(), results[name].to_frame())


@pytest.mark.parametrize(("name", "kind"), PLOTS)
def test_long_and_hostile_names_stay_text_and_within_the_figure(results, name, kind):
    net = ks.examples.oscillator()
    ids = [*net.species, *net.reactions, *net.parameters, "signal"]
    display_names = {key: f"{HOSTILE} and more words {key}" for key in ids}
    origin = Origin(display_names=display_names, units=dict.fromkeys(ids, "$mM$"), time_unit=r"$\frac$")
    result = dataclasses.replace(results[name], origin=origin)
    figure, picture = (result.plot(kind) if kind else result.plot()).figure, io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(picture, format="svg")
    drawn = "".join(ElementTree.fromstring(picture.getvalue()).itertext())
    is_nameless = name == "theorems" or kind in ("eigenvalues", "time_scales")
    assert (r"$\frac$" if is_nameless else HOSTILE) in drawn
    assert r"\$" not in drawn
    figure.draw_without_rendering()
    for ax in figure.axes:
        titles = [axis.label for axis in (ax.xaxis, ax.yaxis) if axis.label.get_text()]
        for label in filter(None, [*titles, ax.get_legend()]):
            assert figure.bbox.padded(1).count_contains(label.get_window_extent().corners()) == 4, label
