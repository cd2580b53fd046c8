"""Reads PEtab problems, of format 1 or 2, into a `Study`."""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path

from kinsens._errors import UnsupportedError
from kinsens._model.study import Scale, Study


def read_petab(path: str | os.PathLike[str], scale: Scale | None) -> tuple[Study, list[Path]]:
    """With the files that it names. `scale` replaces that of each estimated parameter whose bounds allow it."""
    if find_spec("petab") is None:
        raise UnsupportedError("PEtab problems need the petab package: pip install 'kinsens[petab]'")
    from kinsens._io._petab import files, study

    read = files.read_files(path)
    return study.assemble(read, scale), read.sources
