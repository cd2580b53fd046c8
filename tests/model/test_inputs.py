"""Inputs, against SciPy's interpolants and integrator, and against libRoadRunner on the exported model."""

import pickle
import re

import libsbml
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from scipy.interpolate import CubicSpline

import kinsens as ks
from kinsens._model.description import Description, Parameter, Reaction, Species
from rule_network import NET as RULES

NET = ks.Network.from_reactions(
    {"make": ("-> X", "a*u"), "lose": ("X ->", "k*X")},
    species={"X": 0.0},
    parameters={"a": 2.0, "k": 0.5, "u": 7.0},
)
KINDS = ["linear", "step", "cubic"]


def close(actual, expected):
    assert_allclose(actual, expected, rtol=2e-6, atol=1e-7)


def course(net, times, name="u", **options):
    return ks.simulate(net, times, outputs=name, **options)[name]


def interpolant(grid, values, kind):
    if kind == "step":
        return lambda t: values[np.maximum(np.searchsorted(grid, t, "right") - 1, 0)]
    curve = CubicSpline(grid, values) if kind == "cubic" else lambda t: np.interp(t, grid, values)
    return lambda t: curve(np.clip(t, grid[0], grid[-1]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore:The species 'X' is negative")
def test_a_random_course(kind, seed, tmp_path):
    rng = np.random.default_rng(seed)
    grid = rng.choice([-1, 0, 1]) + np.append(0, np.cumsum(rng.uniform(0.2, 1, 7)))
    values, times = rng.normal(size=8).round(), np.append(0, np.sort(rng.uniform(0, 9, 6)))
    values[[0, -1]] = -1, 2
    net, u = NET.with_inputs({"u": (grid, values)}, kind), interpolant(grid, values, kind)

    def moment(power):
        def integral(t):
            return quad(
                lambda s: u(s) * (s - t) ** power * np.exp(0.5 * (s - t)), 0, t, points=grid.clip(0, t)
            )[0]

        return np.array([integral(t) for t in times])

    net.to_sbml(tmp_path / "model.xml")
    for each in (net, pickle.loads(pickle.dumps(net)), ks.load(tmp_path / "model.xml")):
        for method in ("forward", "adjoint"):
            r = ks.response(each, times, wrt=["a", "k"], outputs=["X", "u"], method=method)
            close(r.values, np.transpose([2 * moment(0), u(times)]))
            assert_allclose(
                r.coefficients[:, 0], np.transpose([moment(0), 2 * moment(1)]), rtol=1e-5, atol=1e-6
            )
        close(ks.steady_state(each)["X"], 4 * values[-1])


@pytest.mark.parametrize("kind", KINDS)
def test_a_time_that_comes_twice_is_a_jump(kind):
    net = NET.with_inputs({"u": ([1, 1, 2, 2, 3, 3], [0, 5, 5, 1, 1, 4])}, kind)
    close(course(net, [0, 1, 1.9, 2, 2.9, 3, 9]), [0, 5, 5, 1, 1, 4, 4])


@pytest.mark.parametrize(("samples", "kind"), [(([0, 0], [1, 3]), "linear"), (([-5, 0], [1, 3]), "step")])
def test_the_rest_comes_before_a_jump_at_the_start(samples, kind, tmp_path):
    NET.with_inputs({"u": samples}, kind).to_sbml(tmp_path / "model.xml")
    for net in (NET.with_inputs({"u": samples}, kind), ks.load(tmp_path / "model.xml")):
        r = ks.response(net, [0, 2], wrt="a", outputs=["X", "u"], start="steady_state")
        close(r.values, [[4, 3], [12 - 8 / np.e, 3]])
        close(r["X", "a"], r["X"] / 2)


def test_a_course_that_falls_to_zero_feeds_a_root():
    net = ks.Network.from_reactions({"make": ("-> X", "u^1.5")}, species={"X": 0.0}, parameters={"u": 1.0})
    net = net.with_inputs({"u": ([0, 0.3, 0.7, 1.1, 1.9], [0.9, 0, 0, 0.9, 0])})
    close(course(net, [3], "X"), 0.4 * 0.9**1.5 * 1.5)


def test_numbers_formulas_and_one_sample():
    close(course(NET.with_inputs({"u": 3}), [0, 5]), [3, 3])
    close(course(NET.with_inputs({"u": ([2], [3])}, "cubic"), [0, 5]), [3, 3])
    r = ks.response(NET.with_inputs({"u": "a*time", "k": 0}), [3])
    assert r.wrt == ("a",)
    close([r["X"][0], r["X", "a"][0]], [18, 18])


@pytest.mark.parametrize("name", ["reacting", "assigned", "moving", "started", "p"])
def test_an_input_replaces_whatever_set_it(name, tmp_path):
    net = ks.Network.from_reactions(
        {"lose": ("reacting ->", "reacting")},
        species={"reacting": 5.0, "moving": 1.0, "started": "2*q"},
        parameters={"p": 1.0, "q": 1.0},
        compartments={"cell": (2.0, ["reacting", "moving"])},
        rules={"assigned": "3*q"},
        rate_rules={"moving": "1"},
        events={"reset": {"when": "time > 1", "set": {"p": "9", "reacting": "9", "q": "4"}}},
    ).with_values({"reacting(0)": 8, "p": 3})
    net = net.with_doses(
        {"time": 1, "species": ["reacting", "moving"] * 2, "amount": 1, "duration": [0, 0, 1, 1]}
    )
    net = net.with_inputs({name: ([0, 1], [7, 8])}).with_inputs({name: ([0, 4], [0, 4])})
    net = net.with_integrals({"area": name})
    net.to_sbml(tmp_path / "model.xml")
    for each in (net, ks.load(tmp_path / "model.xml")):
        close(ks.simulate(each, [0, 3], outputs=[name, "area", "q"]).values, [[0, 0, 1], [3, 4.5, 4]])
    assert len(net._description.splines) == 1


def test_a_local_parameter_and_a_display_name(saved, tmp_path):
    model = Description(
        species=(Species("X"),),
        parameters=(Parameter("J.k", 1.0),),
        reactions=(Reaction("J", (("X", 1.0),), "J.k"),),
    )
    ks.Network(model).with_inputs({"J.k": ([0, 2], [0, 2])}).to_sbml(tmp_path / "model.xml")
    close(course(ks.load(tmp_path / "model.xml"), [3], "X"), 4)
    close(course(ks.load(saved(RULES)).with_inputs({"A(p~0,q)": 2}), [50], "S2"), 1)


def test_an_initial_assignment_that_misses_the_course():
    def net(rate, species, parameters):
        return ks.Network.from_reactions(
            {"J": ("-> X", rate)}, species=species, parameters={"u": 1.0, **parameters}
        )

    for missing in (net("twice", {"X": 0.0}, {"twice": "2*u"}), net("1", {"X": "u"}, {})):
        with pytest.warns(ks.KinsensWarning, match="reads the input 'u' only at t = 0"):
            missing.with_inputs({"u": "time"})
        close(course(missing.with_inputs({"u": 2}), [0]), 2)
    close(course(net("u", {"X": "u"}, {}).with_inputs({"u": "1 + time"}), [2], "X"), 5)


def test_the_hash_tells_courses_apart():
    nets = [NET.with_inputs({"u": ([0, 1, 2], [1, value, 1])}, kind) for value in (2, 3) for kind in KINDS]
    hashes = [ks.simulate(net, [0]).origin.model_hash for net in (*nets, pickle.loads(pickle.dumps(nets[0])))]
    assert len(set(hashes)) == 6


def test_the_analyses_take_inputs():
    net = NET.with_inputs({"u": ([0, 1], [1, 3])}, "step")
    want = 4 * (1 - np.exp(-1.5)) + 8 * (1 - np.exp(-1))
    close(ks.control(net, [3])["X", "make"], want)
    close(ks.control_operator(net, [3], {"make": ([0, 3], [0, 3])})["X", "y"], 2 + 4 * np.exp(-1.5))
    close(ks.sweep(net, [3], {"a": np.arange(16.0)})["X"][:, 0], want * np.arange(16) / 2)
    close(ks.propagate(net, [3], cv={"a": 0.1}).std[0], 0.1 * want)
    close(ks.ildm(net, [3]).eigenvalues[0], -0.5)
    close(ks.elasticities(net, [0, 3], wrt="a")["make", "a"], [1, 3])


def test_pandas_and_files(saved):
    frame = pd.DataFrame({"Time": [0, 2], "u": [1, 3], "k": [0, 0.5]})
    for inputs in (
        frame,
        frame.set_index("Time"),
        frame.to_dict("list"),
        dict(frame.set_index("Time").items()),
        saved("Plate 3\n\nTime;u;k;note\n0;1;0;start\n2;3;0,5;\n"),
    ):
        close(ks.simulate(NET.with_inputs(inputs), [1], outputs=["u", "k"]).values[0], [2, 0.25])
    close(course(NET.with_inputs(frame.set_index("Time")["u"]), [1]), 2)


@pytest.mark.parametrize("kind", KINDS)
def test_other_tools_read_the_export(kind, tmp_path):
    grid = np.linspace(0.5, 8, 1200)
    net, path = NET.with_inputs({"u": (grid, 1e-5 + 1e-3 * np.sin(grid) ** 4)}, kind), tmp_path / "model.xml"
    net.to_sbml(path)
    times = np.linspace(0, 9, 20)
    want = ks.simulate(net, times, outputs=["X", "u"]).values
    document = libsbml.readSBMLFromFile(str(path))
    document.setConsistencyChecks(libsbml.LIBSBML_CAT_UNITS_CONSISTENCY, False)
    document.setConsistencyChecks(libsbml.LIBSBML_CAT_MODELING_PRACTICE, False)
    assert document.checkConsistency() == 0
    libsbml.writeSBMLToFile(document, str(tmp_path / "again.xml"))
    again = ks.load(tmp_path / "again.xml")
    assert not again._description.splines
    assert_allclose(ks.simulate(again, times, outputs=["X", "u"]).values, want, rtol=1e-5)
    runner = pytest.importorskip("roadrunner").RoadRunner(str(path))
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-10, 1e-15
    assert_allclose(runner.simulate(times=times, selections=["[X]", "u"]), want, rtol=1e-5)


def test_an_edited_table_means_what_it_says(tmp_path):
    path = tmp_path / "model.xml"
    NET.with_inputs({"u": ([0, 2], [1, 5])}).to_sbml(path)
    text = path.read_text()
    for edited, want in (
        (text.replace("\n", "\r\n"), 3),
        (text.replace("<cn>1.0</cn>", "<cn>10</cn>"), 12),
        (text.replace("<plus/>", "<minus/>"), -1),
        (re.sub(r"<ci>x</ci>(?=\s*</bvar>)", "<ci>x</ci></bvar><bvar><ci>y</ci>", text), None),
    ):
        path.write_bytes(edited.encode())
        if want is None:
            with pytest.raises(ks.ModelError, match="takes 2 arguments"):
                ks.load(path)
        else:
            close(course(ks.load(path), [1]), want)


def test_a_long_recording_keeps_every_digit(tmp_path):
    grid, values = np.arange(100_000) / 7, np.random.default_rng(0).random(100_000)
    net = NET.with_inputs({"u": (grid, values)})
    pickle.loads(pickle.dumps(net)).to_sbml(tmp_path / "model.xml")
    [spline] = ks.load(tmp_path / "model.xml")._description.splines.values()
    assert_array_equal(spline.knots[1:], grid)
    assert_array_equal(np.array(spline.pieces)[1:, 0], values)


def test_replicates_are_pointed_out():
    with pytest.warns(ks.KinsensWarning, match="replicates"):
        NET.with_inputs({"u": ([0, 0, 5, 5, 9, 9], [1, 1.1, 2, 2.2, 3, 2.9])})


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"uu": 1}, "Did you mean 'u'"),
        ({"make": 1}, "no species, parameter or compartment"),
        ({"activity(make)": 1}, "constant during a run"),
        ({"u": "b*time"}, "'b' is not in the model"),
        ({"u": np.nan}, "a finite number"),
        ({"u": np.sin}, "a formula, a Series"),
        ({"u": [(0, 1), (5, 2)]}, r"tuple \(times, values\)"),
        ({"u": ([0, 1], [1, 2, 3])}, "shape"),
        ({"u": ([], [])}, "one time or more"),
        ({"u": ([0, 1, 2], [1, np.nan, 3])}, "Sample 2 of the input 'u' is missing"),
        ({"u": ([0, 1], np.ma.array([1, 2], mask=[0, 1]))}, "Sample 2"),
        ({"u": ([0, 2, 1], [1, 2, 3])}, "1 follows 2. Sort them"),
        ({"u": ([0, 1, 1, 1], [1, 2, 3, 4])}, "more than twice"),
        ({"u": ([0, 1, 2, 3, 4], [0, 0, 0, 5, 5])}, "falls to -.*interpolation='linear'"),
        ({"u": pd.Series([1.0, 2.0])}, "only counts the rows"),
        ({"u": pd.Series([1.0, 2.0], pd.to_timedelta([0, 1], "h"))}, "dates or spans"),
        (pd.Series([1.0, 2.0], [0, 5]), "no name"),
        ({"time": [0, 1]}, "only times"),
        ([1, 2], "not list"),
    ],
)
def test_faulty_inputs(inputs, message):
    with pytest.raises(ks.ArgumentError, match=message):
        NET.with_inputs(inputs, "cubic")


def test_an_input_takes_no_value_and_does_not_read_itself(saved):
    with pytest.raises(ks.ArgumentError, match="sets 'u' at all times"):
        NET.with_inputs({"u": 1}).with_values({"u": 2})
    with pytest.raises(ks.ModelError, match="u -> u form a cycle"):
        NET.with_inputs({"u": "2*u"})
    with pytest.raises(ks.ArgumentError, match=r"headed 'time'.*'time \(min\)'"):
        NET.with_inputs(saved("time (min),u\n0,1\n2,3\n"))
