import numpy as np
import pandas as pd
from numpy.testing import assert_allclose


def test_the_features_of_a_decay(table):
    found = table("features decay.net --end 2 --outputs S1 --wrt k --scaled").set_index("feature")
    assert_allclose(found.loc[["peak", "trough", "area"], "values"], [2, 2 / np.e, 4 - 4 / np.e], rtol=1e-6)
    assert_allclose(found.loc["trough", "coefficients"], -1, rtol=1e-6)
    assert list(table("features decay.net --end 2 --values-only")) == ["feature", "output", "values"]


def test_its_plot(run, folder):
    run("features decay.net --end 2 --plot f.svg --plot-feature trough --plot-output S1")
    assert "response of the trough of" in (folder / "f.svg").read_text()


def test_a_sweep_of_them_is_at_the_end(run, folder):
    (folder / "k.csv").write_text("k\n1\n2\n")
    run("sweep decay.net k.csv --end 2 --analysis features --outputs S1 --out f.csv")
    found = pd.read_csv(folder / "f.csv")
    assert_allclose(found.query("output == 'trough(S1)'")["values"], 2 * np.exp([-2, -4]), rtol=1e-6)


def test_a_sum_over_the_times(table):
    found = table("response decay.net --end 2 --points 3 --outputs S1 --wrt k --sum")
    assert_allclose(found["coefficients"], -2 * np.exp(-0.5) - 4 / np.e, rtol=1e-6)
