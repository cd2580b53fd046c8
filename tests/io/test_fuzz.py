"""Damaged input is read or refused, and raises nothing but a KinsensError.

Each reader runs in a process of its own, under a cap on time and memory. For a longer run:
    PYTHONPATH=tests/support python tests/io/test_fuzz.py READER ROUNDS SEED
"""

import contextlib
import gzip
import itertools
import os
import random
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import pytest

import kinsens as ks
from kinsens._io import _antimony
from kinsens._io._source import Source
from kinsens._model.parser import parse_formula
from kinsens._model.printer import format_formula
from sbml_text import ANTIMONY, DECAY, NET, archive, decay, math, sbml

SECONDS, MEMORY = 120, 2 * 2**30

FORMULA = (
    "piecewise(k * A^2, time < 1 && !(A >= 2), piecewise(-1e-3, rateOf(A) == 0, max(A, 1/3) % log(2, k)))"
)
RICH = sbml(
    f"""<listOfFunctionDefinitions><functionDefinition id="f">{math("lambda(x, root(3, x))")}</functionDefinition>
    </listOfFunctionDefinitions><listOfUnitDefinitions><unitDefinition id="substance"><listOfUnits>
    <unit kind="mole" scale="-6" exponent="1" multiplier="1"/></listOfUnits></unitDefinition></listOfUnitDefinitions>"""
    + decay(
        f"<kineticLaw>{math(FORMULA.replace('rateOf', 'f').replace('%', '+').replace('max', 'pow'))}"
        '<listOfParameters><parameter id="k" value="1e-310"/></listOfParameters></kineticLaw>',
        reference=f"<stoichiometryMath>{math('k')}</stoichiometryMath>",
        extra=f"""<listOfConstraints><constraint>{math("A > 0")}<message><p>low</p></message></constraint>
        </listOfConstraints><listOfEvents><event><trigger>{math("A < 1")}</trigger><delay>{math("2")}</delay>
        <listOfEventAssignments><eventAssignment variable="A">{math("B")}</eventAssignment>
        </listOfEventAssignments></event></listOfEvents>""",
    ),
    2,
    4,
)
CHAINS = "y := " + "piecewise(1, time < 2, " * 201 + "0" + ")" * 201 + "\n"
CHAINS += "".join(f"p{i + 1} = p{i} + 1; " for i in range(110))
ODD = [
    b"0",
    b"-1",
    b"1e999",
    b"NaN",
    b"\xff",
    b"\0",
    b"(",
    b")",
    b",",
    b"*",
    b"9" * 30,
    b'""',
    b"<piecewise>",
]


def mutated(rng, data):
    """With a few of its words, tags, elements or bytes dropped, repeated, swapped or replaced."""
    units = [
        rb".",
        rb"\w+|.",
        rb"<[^<>]*>|[^<\n]+|.",
        rb"<(\w+)[^<>]*>(?:(?!<\1).){0,200}?</\1>|<[^<>]*>|\s+|.",
    ]
    pieces = [found[0] for found in re.finditer(rng.choice(units), data, re.S)]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        pieces[at] = rng.choice([b"", pieces[at] * 2, rng.choice(pieces), rng.choice(ODD)])
    return b"".join(pieces)


def load(data):
    Path("model").write_bytes(data)
    ks.load("model")


def load_and_export(data):
    Path("model").write_bytes(data)
    ks.load("model").to_sbml("copy.xml")


def with_manifest(data):
    load(archive({"m.xml": DECAY, "run.xml": "<sedML/>", "manifest.xml": data}))


def prepare_antimony(data):
    """Our part of reading it. libAntimony's has a process, a time limit and a memory limit of its own."""
    _antimony._confined(Source("model", data, None), str, itertools.count())


def parse(data):
    format_formula(parse_formula(data.decode(errors="replace"), ("A", "k")))


MANIFEST = '<omexManifest><content location="./m.xml" format="sbml" master="true"/></omexManifest>'
READERS = {
    "SBML": (load_and_export, [DECAY.encode(), RICH.encode(), RICH.encode(), DECAY.encode("utf-16")]),
    "containers": (
        load,
        [gzip.compress(DECAY.encode(), mtime=0), archive({"m.xml": DECAY}, {"m.xml": True})],
    ),
    "manifest": (with_manifest, [MANIFEST.encode()]),
    "net": (load, [NET.encode()]),
    "Antimony": (prepare_antimony, [ANTIMONY.encode(), (ANTIMONY + CHAINS).encode()]),
    "formula": (parse, [FORMULA.encode()]),
}


def fuzz(reader, rounds, seed):
    """The number of inputs that are refused."""
    read, samples = READERS[reader]
    for sample in samples:
        read(sample)
    rng, refused = random.Random(seed), 0
    for _ in range(rounds):
        data = mutated(rng, rng.choice(samples))
        try:
            read(data)
        except ks.KinsensError:
            refused += 1
        except Exception as error:
            error.add_note(f"The input: {data!r}")
            raise
    return refused


@pytest.mark.parametrize("reader", READERS)
def test_damaged_input_is_read_or_refused(reader):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(
        [sys.executable, __file__, reader, "300", "3"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=SECONDS,
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert int(run.stdout) > 0  # and the libraries printed nothing


if __name__ == "__main__":
    with contextlib.suppress(ImportError):  # Windows has none
        import resource

        # A sanitizer's shadow memory fits under no cap, and the converter has one of its own.
        if not os.environ.pop("LD_PRELOAD", None):
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    warnings.simplefilter("ignore", ks.KinsensWarning)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print(fuzz(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
