"""A table of doses means the same however it was saved."""

import io

import openpyxl
import pandas as pd
import pytest

import kinsens as ks

NET = ks.Network.from_reactions(
    {"clear": ("X ->", "X")}, species={"X": 0.0}, parameters={"D": 3.0, "NA": 6e23}
)
TABLE = {"time": [0, 1.5], "species": ["X", "X"], "amount": ["2*D", 0.25], "duration": [None, 2]}


def identity(table):
    return ks.simulate(NET.with_doses(table), [0]).origin.model_hash


@pytest.mark.parametrize(
    "text",
    [
        "time,species,amount,duration\n0,X,2*D\n1.5,X,0.25,2\n",
        "Study 7, arm 2\n\nTime;SPECIES;Amount;Duration;Note\n0;X;2*D;;loading\n;;;;\n1,5;X;0,25;2;\n",
        "\ufeffspecies\tduration\ttime\tamount\r\nX\t\t0\t2 * D\r\n# second day\r\n X \t2\t1.5\t0.25\r\n",
        '"time" "species" "amount" "duration"\n"1" 0 "X" "2*D" NA\n"2" 1.5 "X" "0.25" 2\n',
        pd.DataFrame(TABLE).to_csv(),
    ],
)
def test_text(text, saved):
    assert identity(saved(text)) == identity(TABLE)


def test_workbooks_and_frames(tmp_path):
    frame = pd.DataFrame(TABLE)
    frame.to_excel(tmp_path / "doses.xlsx", startrow=2)
    reread = pd.read_csv(io.StringIO(frame.to_csv()))
    for table in (tmp_path / "doses.xlsx", frame, frame.set_index("time"), frame.convert_dtypes(), reread):
        assert identity(table) == identity(TABLE)


def test_a_header_alone_and_formulas_alone(saved):
    assert NET.with_doses(saved("Placebo\ntime,species,amount\n")) is NET
    assert identity(saved("time,species,amount\nD,X,D\n")) == identity(
        {"time": "D", "species": "X", "amount": "D"}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,species,amount\n0,X,1\n-1,X,1\n", "line 3: the time is -1"),
        ("time,species,amount\n0,X,1\n,X,1\n", "line 3: the time is missing"),
        ("time,species,amount\n0,X,1,5\n", "line 2 has 4 cells"),
        ("time;species;amount\n0;X;1.000\n", "decimals or thousands"),
        ("time;species;amount\n0,5;X;1.5\n", "one decimal mark"),
        ("time,species,amount\n08:30,X,1\n", "line 2: Cannot read the formula '08:30'"),
        ("time,species,amount\n0,X,1\nTotal,,1\n", "line 3: the species is missing"),
        ("time (h),species,amount\n0,X,1\n", r"'time \(h\)'.*Did you mean 'time'"),
        ("time,species,amount,rate\n0,X,1,2\n", "'rate'"),
        ("0,X,1\n2,X,1\n", "needs a row of names"),
        ("0,X,D\ntime,species,amount\n", "line 1 looks like data"),
        ("0,X,D\ntime,species,amount\n1,X,D\n", "line 1 looks like data"),
        ("", "needs a row of names"),
    ],
)
def test_a_fault_is_named(text, message, saved):
    with pytest.raises(ks.ArgumentError, match=message):
        NET.with_doses(saved(text))


def test_a_formula_of_the_spreadsheet_that_was_never_computed(tmp_path):
    book = openpyxl.Workbook()
    for row in (["time", "species", "amount"], [0, "X", "=2*3"]):
        book.active.append(row)
    book.save(tmp_path / "doses.xlsx")
    with pytest.raises(ks.ArgumentError, match=r"cell C2.*no saved value"):
        NET.with_doses(tmp_path / "doses.xlsx")
