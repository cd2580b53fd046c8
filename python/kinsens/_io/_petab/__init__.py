"""Reads PEtab problems, of format 1 or 2, into a `Study`."""

from __future__ import annotations

import os
from importlib.util import find_spec

from kinsens._errors import UnsupportedError
from kinsens._model.study import Scale, Study


def read_petab(path: str | os.PathLike[str], scale: Scale | None) -> Study:
    """`scale` replaces that of each estimated parameter whose bounds allow it."""
    if find_spec("petab") is None:
        raise UnsupportedError("PEtab problems need the petab package: pip install 'kinsens[petab]'")
    from kinsens._io._petab import files, study

    return study.assemble(files.read_files(path), scale)
