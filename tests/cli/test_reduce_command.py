"""kinsens reduce."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kinsens as ks
from stiff_networks import michaelis_menten


def test_it_writes_the_network_and_says_what_it_assumed(run):
    michaelis_menten(1000).to_sbml("model.xml")
    done = run("reduce model.xml --end 8 --set kcat=2 --out reduced.xml --plot reduced.png")
    assert done.stdout.startswith("1 of 2 differential equations are left.\n- binding")
    assert "only through kon/koff" in done.stdout
    assert Path("reduced.png").stat().st_size > 0
    times, full = np.linspace(0.1, 8, 9), michaelis_menten(1000).with_values({"kcat": 2})
    assert_allclose(*(ks.simulate(net, times).values for net in (ks.load("reduced.xml"), full)), atol=2e-3)
    assert "Fast reactions, which are at equilibrium (1)\n  binding" in run("info reduced.xml").stdout
    run("reduce model.xml --end 8 --out reduced.nc")
    assert ks.load_result("reduced.nc").fast_reactions == ("binding",)


@pytest.mark.filterwarnings("default::kinsens.KinsensWarning")
def test_it_says_when_nothing_can_be_reduced(run):
    michaelis_menten(1).to_sbml("model.xml")
    done = run("reduce model.xml --end 8 --max-error 0.001")
    assert (done.exit_code, done.stdout) == (0, "")
    assert "Nothing can be reduced" in done.stderr
    assert "Raise --max-error, or name fewer --outputs." in done.stderr
