"""Fetches the models of bench/jobs.json from their public sources, and checks their hashes.

A file that is already there and right is kept. The status is 1 if a model is then missing or wrong.
"""

from __future__ import annotations

import argparse
import hashlib
import http.client
import json
import sys
import tempfile
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import libsbml

import kinsens as ks
from jobs import LISTING, MODELS, Job

PATIENCE = 30  # seconds of silence from a server


class NotFetched(Exception):
    """Why a model could not be had."""


def download(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=PATIENCE) as response:
            return bytes(response.read())
    except http.client.IncompleteRead as error:
        raise NotFetched(f"the download broke off after {len(error.partial):,} bytes") from None
    except (OSError, http.client.HTTPException) as error:
        raise NotFetched(f"it could not be downloaded ({error})") from None


def with_global_parameters(sbml: bytes) -> bytes:
    """Names the local parameter k of reaction R as R_k, since the peers can vary only global ones."""
    document = libsbml.readSBMLFromString(sbml.decode(errors="replace"))
    conversion = libsbml.ConversionProperties()
    conversion.addOption("promoteLocalParameters", True)
    if document.getModel() is None or document.convert(conversion) != libsbml.LIBSBML_OPERATION_SUCCESS:
        raise NotFetched("the download is not a whole SBML model")
    return str(libsbml.writeSBMLToString(document)).encode()


def check(path: Path, entry: dict[str, Any]) -> None:
    """Annotations can be revised, so other bytes pass where the list has the hash of the model itself."""
    key, found = "sha256", hashlib.sha256(path.read_bytes()).hexdigest()
    if found != entry[key] and "model_hash" in entry:
        try:
            key, found = "model_hash", ks.simulate(ks.load(path), [0.0]).origin.model_hash
        except ks.KinsensError as error:
            raise NotFetched(f"it cannot be read ({error})") from None
    if found != entry[key]:
        raise NotFetched(f"its {key} is {found}, and should be {entry[key]}")


def fetch_model(entry: dict[str, Any], folder: Path) -> str:
    target = folder / entry["model"]
    try:
        check(target, entry)
        return "kept"
    except (FileNotFoundError, NotFetched):
        content = download(entry["url"])
    # A model gets its name only once it has passed.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        candidate = Path(scratch, target.name)
        candidate.write_bytes(with_global_parameters(content) if target.suffix == ".xml" else content)
        check(candidate, entry)
        candidate.replace(target)
    return "fetched"


def fetch(folder: Path = MODELS, texts: Iterable[str] | None = None, listing: Path = LISTING) -> None:
    """Fetches the models whose names hold one of the texts, or all. Exits if any is not right afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    faults = []
    for entry in json.loads(listing.read_text()):
        if Job.of(entry, folder).matches(texts):
            try:
                print(f"{entry['model']}: {fetch_model(entry, folder)}; from {entry['credit']}", flush=True)
            except (NotFetched, OSError) as reason:
                faults.append(f"{entry['model']}, from {entry['url']}: {reason}")
    if faults:
        advice = "Try again, give the benchmarks a folder that has the models, or run them with --generated."
        sys.exit("\n  ".join(["These models were not fetched:", *faults]) + f"\n{advice}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=MODELS, help="by default build/bench/models")
    fetch(parser.parse_args().folder)
