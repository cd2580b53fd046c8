"""Help, warnings and mistakes, in every command."""

import warnings

import pytest

import kinsens as ks
from kinsens.cli import main


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("respons decay.net", 2, "Did you mean 'response'"),
        ("response decay.net", 2, "--end"),
        ("response decay.net --end nan", 2, "positive, finite"),
        ("response decay.net --end 1 --points 1", 2, "--points"),
        ("response decay.net --end 1 --set k=2,5", 2, "decimal point"),
        ("response decay.net --end 1 --set =2", 2, "NAME=NUMBER"),
        ("response decay.net --end 1 --wrt ,", 2, "at least one name"),
        ("response decay.net --end 1 --plot-kind heatmap", 2, "needs --plot"),
        ("response absent.xml --end 1", 1, "absent.xml"),
        ("response absent.xml --end 1 --out r.xlsx", 1, ".csv or .nc"),
        ("response decay.net --end 1 --plot absent/r.png", 1, "no folder"),
        ("response decay.net --end 1 --set K=2", 1, "Did you mean 'k'"),
        ("response decay.net --end 1 --wrt unusd", 1, "Did you mean 'unused'"),
        (
            "response decay.net --end 100 --max-steps 2 --out r.csv",
            1,
            "Raise --max-steps, or loosen --rtol or --atol",
        ),
        (
            "simulate decay.net --end 1 --change k=2",
            1,
            "--change needs --from-steady-state. Otherwise use --set.",
        ),
        ("simulate decay.net --end 1 --outputs S1,S1", 1, "--outputs names 'S1' twice"),
        ("response decay.net --end 1 --wrt R1", 1, "use kinsens control."),
        ("response decay.net --end 1 --wrt max_steps", 1, "'max_steps' is no parameter"),
        (
            "response decay.net --end 1 --plot r.png --plot-time 1",
            1,
            "--plot-time applies only to --plot-kind ranking;",
        ),
        ("response rtol.xml --end 1", 1, " rtol.xml"),
        ("limit-cycle decay.net", 1, "Use kinsens steady-state"),
        ("ildm decay.net --end 1 --plot r.png --plot-output S1", 2, "--plot-output needs --reduce"),
        ("sweep decay.net k.csv --end 1 --scaled", 2, "needs --analysis"),
        ("control decay.net --end 1 --reactions wrt*", 1, "the pattern 'wrt*' in --reactions."),
        ("ildm decay.net --end 1 --arrays slow", 1, "--arrays takes some of"),
        (
            "ildm decay.net --end 1 --arrays slow_space --plot r.png --plot-kind fast_space",
            1,
            "Add 'fast_space' to --arrays.",
        ),
        (
            "ildm decay.net --end 1 --fast-species S1 --min-gap 3",
            1,
            "With --fast-species there is no split to choose: only --max-distance",
        ),
        ("ildm decay.net --end 1 --fast-species S1 --reduce modes", 1, "--reduce must be 'species' or"),
        ("uncertainty decay.net --end 1 --cv -1", 1, "The --cv of 'k' must be finite"),
        ("uncertainty decay.net --end 1 --cv k=0.1 --wrt unused", 1, "'unused' is missing from --cv."),
        (
            "uncertainty decay.net --end 1 --samples a.csv --correlation b.csv",
            1,
            "--correlation goes with --std or --cv; --samples already",
        ),
        ("uncertainty decay.net --end 1 --cv 0.01 --check samples", 1, "needs --samples."),
        ("uncertainty decay.net --end 1 --cv 0.01 --check sigma --runs 9", 1, "use --check sobol."),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(run, line, status, message, folder):
    outcome = run(line)
    assert (outcome.exit_code, outcome.stdout) == (status, "")
    assert message in outcome.stderr
    assert [file.name for file in folder.iterdir()] == ["decay.net"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--wrt k", "--wrt is an option of the analysis 'response'"),
        (
            "--plot r.png --plot-against k",
            "--plot-against applies only to --plot-kind scatter or --plot-kind dose",
        ),
        ("--out scan --max-steps 999", "differs in its --max-steps."),
        ("--out scan --batch 1", "differs in its --batch."),
        ("--batch 3", "--batch must be 1 or 8"),
    ],
)
def test_a_sweep_names_its_flags(run, folder, options, message):
    (folder / "k.csv").write_text("k\n1\n2\n")
    assert run("sweep decay.net k.csv --end 1 --out scan").exit_code == 0
    assert message in run(f"sweep decay.net k.csv --end 1 {options}").stderr


def test_python_keeps_its_own_terms_after_a_command(run):
    assert "kinsens control" in run("response decay.net --end 1 --wrt R1").stderr
    with pytest.raises(ks.ArgumentError, match=r"use kinsens\.control\."):
        ks.response(ks.load("decay.net"), [1], wrt="R1")


@pytest.mark.filterwarnings("always::kinsens.KinsensWarning")
def test_a_warning_is_one_line_on_standard_error(run, monkeypatch):
    def warn_and_simulate(**options):
        warnings.warn("Take care.", ks.KinsensWarning, stacklevel=1)
        return ks.simulate(**options)

    monkeypatch.setattr("kinsens.cli._simulate.simulate", warn_and_simulate)
    outcome = run("simulate decay.net --end 1")
    assert (outcome.exit_code, outcome.stderr) == (0, "Warning: Take care.\n")


@pytest.mark.parametrize("command", main.list_commands(None))
def test_every_command_explains_every_option(run, command):
    assert command in run("--help").stdout
    assert ("PROBLEM" if command == "petab" else "MODEL") in run(f"{command} -h").stdout
    options = [
        option for option in main.get_command(None, command).params if option.param_type_name == "option"
    ]
    assert all(option.help for option in options)
