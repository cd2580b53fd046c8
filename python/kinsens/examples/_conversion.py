"""A small PEtab problem, with simulated data."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import numpy as np

from kinsens._analyses.estimation.problem import Problem, load_petab
from kinsens._analyses.response.response import simulate
from kinsens._base.files import local_path, writing
from kinsens._errors import ArgumentError
from kinsens._network import Network

_TRUE = {"k_in": 0.5, "k_convert": 1.5, "k_out": 0.3, "gain": 2.0}
_DOSES = {"low": 1.0, "high": 4.0}
_TIMES = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 10, 12)
_NOISE = 0.2
_YAML = """\
format_version: 1
parameter_file: parameters.tsv
problems:
- sbml_files: [model.xml]
  condition_files: [conditions.tsv]
  observable_files: [observables.tsv]
  measurement_files: [measurements.tsv]
"""


def write_conversion_problem(folder: str | os.PathLike[str]) -> Path:
    """Writes the files of `conversion_problem`, in format 1.

    Parameters
    ----------
    folder : str or path-like
        A new or empty one.

    Returns
    -------
    pathlib.Path
        That of the YAML file.

    Raises
    ------
    ArgumentError
        If the folder holds anything, or cannot be written.

    Examples
    --------
    >>> ks.examples.write_conversion_problem("problem").name
    'conversion.yaml'
    """
    net = Network.from_reactions(
        {
            "uptake": ("-> A", "k_in*dose"),
            "convert": ("A -> B", "k_convert*A"),
            "export": ("B ->", "k_out*B"),
        },
        species={"A": 0.0, "B": 0.0},
        parameters={**_TRUE, "dose": 1.0},
        name="conversion",
    )
    random, rows = np.random.default_rng(1), []
    for name, dose in _DOSES.items():
        signal = simulate(net.with_values({"dose": dose}), _TIMES, outputs="gain*B").values[:, 0]
        measured = signal + _NOISE * random.standard_normal(len(signal))
        rows += [f"signal {name} {time} {value:.3f}" for time, value in zip(_TIMES, measured, strict=True)]
    tables = {
        "conditions": ["conditionId dose", *(f"{name} {dose}" for name, dose in _DOSES.items())],
        "observables": ["observableId observableFormula noiseFormula", f"signal gain*B {_NOISE}"],
        "measurements": ["observableId simulationConditionId time measurement", *rows],
        "parameters": [
            "parameterId parameterScale lowerBound upperBound nominalValue estimate",
            *(f"{name} log10 0.01 100 {value} 1" for name, value in zip(_TRUE, (1, 2, 0.5, 1), strict=True)),
        ],
    }
    target = local_path(folder)
    with writing(target):
        target.mkdir(exist_ok=True)
        if any(target.iterdir()):
            raise ArgumentError(f"'{folder}' is not empty. Name a new folder.")
        net.to_sbml(target / "model.xml")
        for name, lines in tables.items():
            (target / f"{name}.tsv").write_text("\n".join(lines).replace(" ", "\t") + "\n")
        (target / "conversion.yaml").write_text(_YAML)
    return target / "conversion.yaml"


def conversion_problem() -> Problem:
    """A pathway -> A -> B ->, of which B is measured at two doses, in an unknown unit. It needs `kinsens[petab]`.

    The data are simulated, with normal noise of 0.2, from k_in = 0.5, k_convert = 1.5, k_out = 0.3 and gain = 2.

    Returns
    -------
    Problem
        With the reactions `uptake`, `convert` and `export`, the observable `signal`, and the experiments `low` and
        `high`.

    Examples
    --------
    >>> ks.examples.conversion_problem().experiments
    ('low', 'high')
    """
    with tempfile.TemporaryDirectory() as folder:
        return load_petab(write_conversion_problem(folder))
