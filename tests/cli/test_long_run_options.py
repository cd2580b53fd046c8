"""--end inf, and --from-steady-state beyond the response."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from relay import SIGNAL, stepped

STEP = "--end 0.5 --points 3 --from-steady-state --change L=5"
TIMES = [0, 0.25, 0.5]


@pytest.fixture(autouse=True)
def files(folder):
    SIGNAL.to_sbml("m.xml")
    (folder / "L.csv").write_text("L\n1\n10\n")


def printed(outcome):
    assert outcome.exit_code == 0
    return pd.read_csv(io.StringIO(outcome.stdout))


@pytest.mark.parametrize(
    ("line", "column", "expected"),
    [
        ("simulate m.xml", "values", [1.5]),
        ("response m.xml --wrt k --scaled", "coefficients", [-1]),
        ("control m.xml --scaled", "coefficients", [1, -1]),
        ("uncertainty m.xml --cv v=0.1 --check sigma", "nonlinear_std", [0.15]),
        ("sweep m.xml L.csv", "values", [0.5, 5]),
    ],
)
def test_the_steady_state_alone_or_after_other_times(run, line, column, expected):
    for end, times in (("inf", [np.inf]), ("1,inf --points 2", [0, 1, np.inf])):
        rows = printed(run(f"{line} --end {end}"))
        assert rows.time.unique().tolist() == times
        assert_allclose(rows[column][rows.time == np.inf], expected, rtol=1e-6)
    assert run(f"{line} --end inf --plot r.png").exit_code == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *(
            (f"{name} m.xml --end 1,inf", "use kinsens steady-state")
            for name in ("ildm", "report", "kernel", "theorems")
        ),
        ("simulate m.xml --end inf --points 3", "--points needs a finite time"),
        *(
            (f"simulate m.xml --end {end}", "as in 100,inf")
            for end in ("inf,1", "1,5", "-inf", "inf,inf", "x")
        ),
        ("sweep m.xml L.csv --end inf --plot r.png --plot-kind ranking", "needs --analysis"),
    ],
)
def test_refusals(run, line, message):
    outcome = run(line)
    assert outcome.exit_code == 2
    assert message in outcome.stderr


def test_the_commands_start_from_rest(run, folder):
    assert_allclose(printed(run(f"sweep m.xml L.csv {STEP}"))["values"][3:], stepped(TIMES, 10), rtol=1e-6)
    assert_allclose(printed(run(f"uncertainty m.xml --cv 0.01 {STEP}"))["mean"], stepped(TIMES, 5), rtol=1e-6)
    assert_allclose(
        printed(run(f"ildm m.xml --reduce modes {STEP}")).full_values, stepped(TIMES, 5), rtol=1e-6
    )
    assert "not from rest" in run(f"report m.xml {STEP}").stderr
    assert run(f"sweep m.xml L.csv {STEP} --out scan").exit_code == 0
    assert (
        "differs in its --from-steady-state"
        in run("sweep m.xml L.csv --end 0.5 --points 3 --out scan").stderr
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--plot-kind ranking --plot-wrt v,k --plot-top 1 --plot-signed", "samples in which it is highest"),
        ("--plot-kind dose_response --plot-against L --plot-wrt k --plot-time 1", "at t = 1"),
    ],
)
def test_the_plots_of_a_sweep(run, folder, options, words):
    assert run(f"sweep m.xml L.csv --end 1,inf --analysis response --plot r.svg {options}").exit_code == 0
    assert words in (folder / "r.svg").read_text()
