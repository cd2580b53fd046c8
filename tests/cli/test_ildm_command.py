"""kinsens ildm."""

import io

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from stiff_networks import davis_skodje


def test_the_command(run):
    davis_skodje(50).to_sbml("model.xml")
    line = "ildm model.xml --end 4 --points 3"
    done = run(line)
    assert pd.read_csv(io.StringIO(done.stdout)).n_slow.tolist() == [2, 1, 1]
    assert (
        "Fast species: y2\nFast reactions: R3\nTime scales of the reactions: R3 0.02, R1 1\n" in done.stderr
    )
    rows = pd.read_csv(io.StringIO(run(f"{line} --fast-species y2 --outputs y1").stdout))
    assert_allclose(rows["values"], 4 * np.exp(-rows.time), rtol=1e-6)
    assert run(f"{line} --reduce modes --plot-kind fast_space --plot a.png").exit_code == 2
    assert run(f"{line} --outputs y1").exit_code == 2
