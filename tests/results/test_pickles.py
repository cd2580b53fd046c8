"""Pickles of every format load and work. Run this file to add the archive of a new format."""

import copy
import copyreg
import dataclasses
import inspect
import io
import pickle
import pickletools
import shutil
import subprocess
import sys
import traceback
import typing
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from every_result import every_result
from kinsens import _pickling
from kinsens._model.description import Constraint, Description, Species, Spline
from kinsens._pickling import PICKLE_FORMAT

DATA = Path(__file__).parents[1] / "data"
FORMATS = range(1, PICKLE_FORMAT + 1)
FIRST_FORMAT = dict.fromkeys(
    ["features", "identifiability", "evaluation", "reduction"], 2
)  # of the kinds that the first did not have
PROTOCOLS = range(2, pickle.HIGHEST_PROTOCOL + 1)


def dosed():
    net = ks.Network.from_reactions(
        {"make": ("-> A", "k0"), "swap": ("A <-> B", "mm(A, Km) - kb * B"), "lose": ("B ->", "kd * B")},
        species={"A": 1.0, "B": "2 * k0"},
        parameters={"k0": 1.0, "Km": 0.5, "kb": 0.2, "kd": 0.4, "dose": 3.0},
        compartments={"cell": (2.0, ["A", "B"])},
        rules={"total": "A + B"},
        functions={"mm(s, K)": "4 * s / (K + s)"},
        events={"bolus": {"when": "time >= 1", "set": {"A": "A + dose"}, "delay": 0.5, "priority": 1}},
        name="dosed",
        time_unit="h",
    )
    return net.with_integrals({"AUC": "B"}).with_values({"dose": 2.0, "A(0)": 0.5})


def driven(inflow, outflow, **parameters):
    reactions = {"make": ("-> A", inflow), "lose": ("A ->", outflow)}
    return ks.Network.from_reactions(reactions, species={"A": 0.0}, parameters=parameters)


def everything():
    """What users hold, under the names that the archives have."""
    items, net = every_result(), dosed()
    response, uncertainty = ks.response(net, np.linspace(0, 3, 7)), items["uncertainty"]
    forced = ks.limit_cycle(driven("2 + sin(w * time)", "k * A", k=2.0, w=3.0), period="2 * pi / w", points=9)
    with pytest.raises(ks.IntegrationError) as failure:
        ks.simulate(ks.Network.from_reactions({"grow": ("-> X", "X^2")}, species={"X": 1.0}), [0, 0.5, 2])
    return items | {
        "network": net,
        "network_response": response,
        "frozen_steady": ks.steady_state(driven("k * (1 + time)", "A", k=2.0), time=3.0),
        "forced_cycle": forced,
        "parts": {"stats": uncertainty.stats, "origin": response.origin, "band": uncertainty.band()},
        "error": failure.value,
    }


def write_archive():
    with zipfile.ZipFile(DATA / f"pickles-{PICKLE_FORMAT}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, item in everything().items():
            archive.writestr(f"{name}.pickle", pickle.dumps(item, 4))


def archived(version):
    with zipfile.ZipFile(DATA / f"pickles-{version}.zip") as archive:
        return {name.removesuffix(".pickle"): archive.read(name) for name in archive.namelist()}


class Raw(pickle.Unpickler):
    """Reads what a pickle holds with no help from kinsens, and notes the classes that it names."""

    class Thing:
        def __new__(cls, *arguments):
            return super().__new__(cls)

        def __setstate__(self, state):
            self.state = state

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.named = set()
        self.content = self.load()

    def find_class(self, module, name):
        self.named.add((module, name))
        return self.Thing if module.startswith("kinsens") else super().find_class(module, name)


def assert_names_nothing_private(data):
    texts = [text for _, text, _ in pickletools.genops(data) if isinstance(text, str)]
    assert not [text for text in texts if text.startswith("kinsens.")]
    for module, name in Raw(data).named:
        if module == "kinsens":
            assert name in ks.__all__
        else:  # protocol 2 spells bytes with a codec
            assert module.partition(".")[0] in ("numpy", "builtins", "__builtin__", "_codecs")


@pytest.fixture(autouse=True)
def without_tblib(monkeypatch):
    """Once Dask's scheduler is imported, every exception is pickled with its traceback, by tblib."""
    for kind in [kind for kind in copyreg.dispatch_table if issubclass(kind, BaseException)]:
        monkeypatch.delitem(copyreg.dispatch_table, kind)


@pytest.fixture(scope="module")
def fresh():
    return everything()


@pytest.fixture(scope="module", params=FORMATS)
def version(request):
    return request.param


@pytest.fixture(scope="module", params=[None, *PROTOCOLS])
def loaded(request, version):
    """An archive as it is, and pickled again with each protocol."""
    items = {name: pickle.loads(data) for name, data in archived(version).items()}
    return items if request.param is None else pickle.loads(pickle.dumps(items, request.param))


def test_results_load_whole(loaded, version, fresh):
    kinds = {name: type(item) for name, item in fresh.items() if version >= FIRST_FORMAT.get(name, 1)}
    assert {name: type(item) for name, item in loaded.items()} == kinds
    for name, data in archived(version).items():
        if not isinstance(result := loaded[name], ks.Result):
            continue
        stored = Raw(data).content.state
        assert vars(result).keys() == vars(fresh[name]).keys()
        assert result.origin == fresh[name].origin
        assert result.stats == stored["stats"]
        assert "resolution" in stored or getattr(result, "resolution", None) is None
        for key, value in stored.items():
            if isinstance(value, np.ndarray):
                assert_array_equal(getattr(result, key), value, strict=True)
                assert not getattr(result, key).flags.writeable
            elif key not in ("origin", "kinsens_format") and not key.startswith("_"):
                assert getattr(result, key) == value


def test_a_network_responds_as_it_did(loaded):
    net, stored = loaded["network"], loaded["network_response"]
    again = ks.response(net, stored.times)
    assert (again.origin, again.outputs, again.wrt) == (stored.origin, stored.outputs, stored.wrt)
    assert_allclose(again.values, stored.values, rtol=1e-6)
    assert_allclose(again.coefficients, stored.coefficients, rtol=1e-6, atol=1e-6)
    assert vars(net._description) == vars(dosed()._description)


def test_a_steady_state_keeps_its_model(loaded):
    assert_allclose(loaded["steady"].control().coefficients, loaded["coefficients"].coefficients, atol=1e-9)
    # A = k (1 + t) at t = 3.
    assert_allclose(loaded["frozen_steady"].control().coefficients, [[8, -8]])
    assert_allclose(loaded["frozen_steady"].response()["A", "k"], 4)


def test_an_evaluation_keeps_its_problem(loaded, version):
    if version >= FIRST_FORMAT["evaluation"]:
        stored = loaded["evaluation"]
        assert_allclose(stored._problem.evaluate().gradient, stored.gradient, rtol=1e-6)


def test_a_cycle_keeps_its_model(loaded):
    # Scaling every rate shortens the period in proportion.
    assert_allclose(loaded["cycle"].control().scaled().period_sensitivity.sum(), -1, rtol=1e-6)
    # The amplitude is 2 / sqrt(k^2 + w^2), times the factor on the inflow.
    forced = loaded["forced_cycle"].control()
    assert len(forced.times) == 9
    assert_allclose(forced.scaled().amplitude_sensitivity, [[1, -4 / 13]], rtol=1e-6)


def test_an_uncertainty_keeps_its_model(loaded):
    for name in ("uncertainty", "checked"):
        again = loaded[name].check()
        assert_allclose(again.nonlinear_mean, loaded["checked"].nonlinear_mean, rtol=1e-6)
        assert_allclose(again.nonlinear_std, loaded["checked"].nonlinear_std, rtol=1e-3)


def test_parts_and_errors_load(loaded):
    parts, r, error = loaded["parts"], loaded["uncertainty"], loaded["error"]
    assert [type(part) for part in parts.values()] == [ks.Stats, ks.Origin, ks.Band]
    assert parts["stats"].steps == r.stats.steps
    assert (parts["origin"].values, parts["origin"].time_unit) == ({"dose": 2.0, "A(0)": 0.5}, "h")
    assert_allclose(parts["band"].upper, r.mean + 1.959963984540054 * r.std)
    assert "X" in str(error)
    assert error.time == pytest.approx(1, abs=1e-4)
    assert_allclose(error.partial["X"], [1, 2], rtol=1e-6)


@pytest.mark.filterwarnings("ignore:More than 20 figures")
def test_results_plot_and_save(version, fresh, tmp_path):
    for name, data in archived(version).items():
        if isinstance(result := pickle.loads(data), ks.Result):
            assert result.plot().has_data()
            result.save(tmp_path / "r.nc")
            assert ks.load_result(tmp_path / "r.nc").to_xarray().equals(result.to_xarray())
            assert list(result.to_frame()) == list(fresh[name].to_frame())


@pytest.mark.parametrize("name", ["steady", "network", "error"])
def test_a_pickle_imports_kinsens_by_itself(version, name, fresh):
    code = (
        "import pickle, sys; assert 'kinsens' not in sys.modules; print(type(pickle.load(sys.stdin.buffer)))"
    )
    said = subprocess.check_output([sys.executable, "-c", code], input=archived(version)[name])
    assert said.decode().strip() == f"<class 'kinsens.{type(fresh[name]).__name__}'>"


def test_format_1_can_name_classes_that_its_archive_lacks():
    assert pickle.loads(b"ckinsens._description\nSpline\n.") is Spline
    assert pickle.loads(b"ckinsens._errors\nInterrupted\n.") is ks.Interrupted
    assert pickle.loads(b"ckinsens._scope\nUnknownNameError\n.") is ks.ModelError
    with pytest.raises(AttributeError, match="Sweep"):
        pickle.loads(b"ckinsens._series\nSweep\n.")


def test_no_module_hides_behind_a_stand_in():
    from kinsens._old_pickles import _CLASSES

    assert not {path.stem for path in Path(ks.__file__).parent.iterdir()} & _CLASSES.keys()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_pickle_names_nothing_private(fresh, protocol):
    with pytest.raises(ks.ModelError) as unknown:
        ks.Network(Description(species=(Species("A"),), assignment_rules={"A": "absent"}))
    with pytest.warns(ks.KinsensWarning) as caught:
        ks.propagate(driven("k", "A", k=0.0), [1], cv=0.1)
    more = [
        fresh["cycle"].control(),
        fresh["forced_cycle"].control(perturbation="additive"),
        ks.Interrupted("stopped", fresh["sweep"]),
        unknown.value,
        caught[0].message,
        *(pickle.loads(data) for data in archived(1).values()),
    ]
    for item in [*fresh.values(), *more]:
        assert_names_nothing_private(pickle.dumps(item, protocol))


def test_the_archive_of_this_format_names_nothing_private():
    for data in archived(PICKLE_FORMAT).values():
        assert_names_nothing_private(data)
        assert b".py" not in data


def test_every_record_of_a_description_survives():
    model = dataclasses.replace(
        dosed()._description,
        splines={"y": Spline((0.0,), ((1.0, 2.0),))},
        constraints=(Constraint(("geq", "A", 0.0), "negative"),),
    )
    data = pickle.dumps(ks.Network(model))
    assert_names_nothing_private(data)
    again = pickle.loads(data)._description
    assert vars(again) == vars(model)
    assert (again.splines["y"].knots, again.constraints[0].message) == ((0.0,), "negative")


def test_a_description_gains_the_fields_that_its_data_lack():
    model = Description.from_plain({"species": ({"id": "A", "initial": 2.0},)})
    assert vars(model) == vars(Description(species=(Species("A", 2.0),)))
    older = Description.__new__(Description)
    older.__setstate__({"name": "older"})
    assert vars(older) == vars(Description(name="older"))


def test_networks_that_share_a_model_still_do():
    net = ks.examples.pathway()
    first, second, other = pickle.loads(pickle.dumps([net, net.with_values({"k1": 7}), dosed()]))
    assert first._shared is second._shared is not other._shared
    assert (first.parameters["k1"], second.parameters["k1"]) == (3, 7)
    assert copy.copy(net)._shared is net._shared


def test_a_later_format_is_refused(fresh, monkeypatch):
    items = [fresh["network"], fresh["response"], *fresh["parts"].values()]
    items += [ks.ModelError("no"), ks.Interrupted("no"), ks.KinsensWarning("no")]
    with monkeypatch.context() as patch:
        patch.setattr(_pickling, "PICKLE_FORMAT", 99)
        later = [pickle.dumps(item) for item in items]
    for data in later:
        with pytest.raises(ks.UnsupportedError, match=r"format 99.*Upgrade kinsens"):
            pickle.loads(data)


@pytest.mark.parametrize(("name", "field"), [("network", b"rate_rules"), ("response", b"is_scaled")])
def test_a_field_of_a_later_release_is_refused(fresh, name, field):
    with pytest.raises(ks.UnsupportedError, match=rf"{field.upper().decode()}.*Upgrade kinsens"):
        pickle.loads(pickle.dumps(fresh[name]).replace(field, field.upper()))


def test_an_error_keeps_its_notes_and_its_partial_result(fresh):
    stop = ks.Interrupted("stopped", fresh["sweep"])
    stop.add_note("in the second scan")
    again = pickle.loads(pickle.dumps(stop))
    assert (type(again), str(again), again.__notes__) == (ks.Interrupted, "stopped", ["in the second scan"])
    assert_array_equal(again.partial.values, fresh["sweep"].values)


def test_a_sweep_leaves_its_numbers_in_its_store(tmp_path):
    r = ks.sweep(
        driven("k", "A", k=1.0), [0, 1], {"k": [1, 2]}, analysis="response", store=tmp_path / "store"
    )
    data, whole = pickle.dumps(r), pickle.dumps(r.load())
    assert_names_nothing_private(data)
    again = pickle.loads(data)
    assert (again.store, again.rates) == (r.store, None)
    assert_allclose(again["A", "k"][:, 1], 1 - np.exp(-1), rtol=1e-6)
    shutil.rmtree(tmp_path / "store")
    assert_allclose(pickle.loads(whole)["A"][:, 1], np.array([1, 2]) * (1 - np.exp(-1)), rtol=1e-6)
    with pytest.raises(ks.ArgumentError, match="cannot be opened"):
        pickle.loads(data)


def test_public_names_leave_introspection_working():
    assert typing.get_type_hints(ks.Response)["wrt"] == tuple[str, ...]
    assert typing.get_type_hints(ks.Origin)["model_name"] is str
    assert typing.get_origin(typing.get_type_hints(ks.Band)["lower"]) is np.ndarray
    assert "_tabulated" not in [field.name for field in dataclasses.fields(ks.LimitCycle)]
    assert "def scaled" in inspect.getsource(ks.Response.scaled)
    assert traceback.format_exception_only(ks.ModelError("no")) == ["kinsens.ModelError: no\n"]


if __name__ == "__main__":
    write_archive()
