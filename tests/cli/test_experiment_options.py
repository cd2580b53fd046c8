"""Doses, inputs and activities as options."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kinsens.cli import main

RUN = "simulate decay.net --end 2 --points 2 --outputs S1"


def last(frame):
    return frame.iloc[-1, -1]


def test_doses_from_two_files(table, folder):
    (folder / "a.csv").write_text("time,species,amount\nunused,A(),3\n")
    (folder / "b.csv").write_text("time;species;amount;duration\n0;S1;1;2\n")
    found = table(f"{RUN} --doses a.csv --doses b.csv --set unused=1.5")
    assert_allclose(last(found), 2 / np.e + 3 * np.exp(-0.25) + 1 - 1 / np.e, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "integral"),
    [
        ("--inputs k.csv", 1.5),
        ("--inputs k.csv --interpolation step", 1),
        ("--input k=min(time,1)*(time>=0)", 1.5),
        ("--set activity(R1)=3", 3),
    ],
)
def test_inputs_and_activities(options, integral, table, folder):
    (folder / "k.csv").write_text("time,k\n0,0\n1,1\n")
    assert_allclose(last(table(f"{RUN} {options}")), 2 * np.exp(-integral), rtol=1e-6)


def test_every_command_of_a_model_has_them(run):
    for name in set(main.list_commands(None)) - {"petab"}:
        shown = run(f"{name} --help").stdout
        assert all(f"{flag} " in shown for flag in ("--doses", "--inputs", "--input", "--interpolation"))


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--inputs k.csv --out k.csv", 2, "would overwrite"),
        ("--interpolation step", 2, "needs --inputs"),
        ("--input k.csv", 2, "use --inputs"),
        ("--inputs k.csv --set k=2", 1, "at all times"),
        ("--inputs k.csv --interpolation cubic", 1, "--interpolation linear"),
        ("--doses none.csv", 1, "Cannot read 'none.csv'"),
    ],
)
def test_mistakes(options, status, message, run, folder):
    (folder / "k.csv").write_text("time,k\n0,0\n1,0\n2,0\n3,5\n")
    outcome = run(f"{RUN} {options}")
    assert outcome.exit_code == status
    assert message in " ".join(outcome.stderr.split())
