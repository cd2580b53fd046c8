import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from petab_files import DECAY, estimated, readings, write


@pytest.fixture(autouse=True)
def problem(folder):
    write(folder, 1, DECAY, parameter=estimated(k=0.5), **readings(1, ("c", 0), ("c", 2)))


def test_the_table_and_the_likelihood(run, folder):
    (folder / "fit.csv").write_text("k\n1\n")
    for line in ("petab problem.yaml --set k=1", "petab problem.yaml --values fit.csv"):
        outcome = run(line)
        assert_allclose(pd.read_csv(io.StringIO(outcome.stdout))["simulated"], [2, 2 / np.e**2], rtol=1e-6)
        assert outcome.stderr.startswith(f"nllh = {np.log(2 * np.pi) + 2 + 2 / np.e**4:.8f}"[:13])


@pytest.mark.filterwarnings("ignore:The 95% band reaches below zero")
def test_from_a_problem_to_bands(run, table, folder):
    assert "determine 1 of 1" in run("petab problem.yaml --identifiability --out i.nc --plot i.svg").stderr
    assert "eigenvalue" in (folder / "i.svg").read_text()
    found = table("uncertainty model.xml --end 2 --points 2 --fisher i.nc --shares")
    assert_allclose(found["shares"], [np.nan, 1])
    run("uncertainty model.xml --end 2 --points 2 --fisher i.nc --out bands.csv")
    assert_allclose(pd.read_csv("bands.csv")["std"], [0, 1], rtol=1e-6)


def test_the_plots_and_the_gradient(run, folder):
    run("petab problem.yaml --plot fit.svg --plot-level 0.5 --out e.nc")
    assert "with 50% band" in (folder / "fit.svg").read_text()
    assert_allclose(ks.load_result("e.nc").gradient, [-8 / np.e**2], rtol=1e-6)
    assert ks.load_result("e.nc").plot().get_ylabel() == "y"
    outcome = run("petab problem.yaml --identifiability --plot i.png --plot-level 0.5")
    assert "--plot-level does not go with --identifiability" in outcome.stderr


@pytest.mark.parametrize("name", ["measurements.tsv", "model.xml"])
def test_no_output_replaces_a_file_of_the_problem(run, folder, name):
    (folder / name).rename(folder / "data.csv")
    (folder / "problem.yaml").write_text((folder / "problem.yaml").read_text().replace(name, "data.csv"))
    before = (folder / "data.csv").read_text()
    assert "would overwrite" in run("petab problem.yaml --out data.csv").stderr
    assert (folder / "data.csv").read_text() == before


def test_planned_readouts(run):
    outcome = run("identifiability decay.net --end 2 --points 2 --outputs S1 --noise S1=0.1")
    assert "determine 1 of 2" in outcome.stderr
    assert_allclose(pd.read_csv(io.StringIO(outcome.stdout))["std"], [0.05 * np.e, np.inf], rtol=1e-6)
    assert "Give --noise or --relative-noise" in run("identifiability decay.net --end 2").stderr
