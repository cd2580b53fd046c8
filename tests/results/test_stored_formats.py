"""Whatever an earlier format saved still opens. Run this file to add the archive of a new format."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import kinsens as ks
from every_result import every_result
from kinsens._results.save import FORMAT_VERSION
from sbml_text import decay, sbml

DATA = Path(__file__).parents[1] / "data"
FIRST_FORMAT = dict.fromkeys(
    ["features", "identifiability", "evaluation", "reduction"], 3
)  # of the kinds that the first did not have
TIMES, RATES = np.array([0.0, 1.0]), np.array([0.5, 1.0, 1.5, 2.0])
MICROMOLES = """<listOfUnitDefinitions><unitDefinition id="substance">
<listOfUnits><unit kind="mole" scale="-6"/></listOfUnits></unitDefinition></listOfUnitDefinitions>"""


def swept(folder):
    return ks.sweep(ks.load(folder / "model.xml"), TIMES, {"k": RATES}, store=folder / "store", chunk=2)


def write_archive(folder):
    for name, result in every_result().items():
        result.save(folder / f"{name}.nc")
    (folder / "model.xml").write_text(sbml(MICROMOLES + decay(), 2, 4), encoding="utf-8")
    swept(folder)
    (folder / "store/status/c/1").unlink()  # as if the sweep had been killed
    shutil.make_archive(DATA / f"format-{FORMAT_VERSION}", "zip", folder)


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def version(request):
    return request.param


@pytest.fixture
def saved(version, tmp_path):
    shutil.unpack_archive(DATA / f"format-{version}.zip", tmp_path)
    return tmp_path


def test_every_kind_of_result_loads_whole(saved, version):
    for name, fresh in every_result().items():
        if version < FIRST_FORMAT.get(name, 1):
            continue
        loaded, stored = ks.load_result(saved / f"{name}.nc"), xr.load_dataset(saved / f"{name}.nc")
        assert type(loaded) is type(fresh)
        loaded.save(saved / "again.nc")
        stored = stored.rename(start="since") if "start" in stored else stored
        xr.testing.assert_equal(xr.load_dataset(saved / "again.nc"), stored)
    assert ks.load_result(saved / "fundamental.nc").since == 0
    checked = ks.load_result(saved / "checked.nc")
    assert_array_equal(checked.horizon_at(checked.tolerance), checked.horizon)


def test_a_store_resumes_for_its_own_model_only(saved):
    r = swept(saved)
    assert r.stats.computed == 2
    assert_allclose(r.values[:, :, 0], 3 * np.exp(-np.outer(RATES, TIMES)), rtol=1e-6)
    model = saved / "model.xml"
    model.write_bytes(model.read_bytes().replace(b'size="2"', b'size="3"'))
    with pytest.raises(ks.ArgumentError, match="differs in its model"):
        swept(saved)


def test_a_store_without_resolutions_resumes_and_gains_them(tmp_path):
    net, samples = ks.examples.pathway(), {"k1": RATES}

    def sweep():
        return ks.sweep(net, [0, 1], samples, analysis="response", store=tmp_path / "store", chunk=2)

    whole = sweep().scaled()
    shutil.rmtree(tmp_path / "store/resolution")
    path = tmp_path / "store/zarr.json"
    metadata = json.loads(path.read_text())
    metadata["attributes"]["kinsens_format"] = 2
    del metadata["consolidated_metadata"]["metadata"]["resolution"]
    path.write_text(json.dumps(metadata))
    assert sweep().resolution is None
    assert json.loads(path.read_text()) == metadata
    (tmp_path / "store/status/c/1").unlink()
    for computed in (2, 0):
        again = sweep().scaled()
        assert again.stats.computed == computed
        assert_array_equal(again.coefficients, whole.coefficients)
        assert_array_equal(again.resolution, whole.resolution * [[[0]], [[0]], [[1]], [[1]]])
    assert "resolution" in xr.open_zarr(tmp_path / "store")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_archive(Path(scratch))
