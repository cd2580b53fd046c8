"""Saving results as CSV or NetCDF."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from kinsens._results.fields import Record
from kinsens._version import __version__

if TYPE_CHECKING:
    import pandas as pd


FORMAT_VERSION = 3
SUFFIXES = (".csv", ".nc")


def write_csv(table: pd.DataFrame, file: Path | TextIO) -> None:
    """Writes a result's table, with an apostrophe before each text that a spreadsheet would run."""
    quoted = {
        name: {
            text: f"'{text}"
            for text in column.unique()
            if isinstance(text, str) and text.lstrip().startswith(("=", "+", "-", "@"))
        }
        for name, column in table.items()
        if column.dtype.kind == "O"
    }
    # A stream translates the ends of lines by itself, and Windows would get the carriage return twice.
    table.replace({name: texts for name, texts in quoted.items() if texts}).to_csv(
        file, index=False, lineterminator=None if isinstance(file, Path) else "\n"
    )


def write_netcdf(result: Record, file: Path) -> None:
    from kinsens._results.netcdf_file import write_dataset
    from kinsens._results.tables import settings, split_complex, to_dataset

    origin = result.origin._plain()
    records = {"settings": settings(result), "stats": result.stats}
    records |= {name: origin.pop(name) for name in ("values", "display_names", "units")}
    records["equations"] = origin.pop("equations", {})
    dataset = split_complex(to_dataset(result)).assign_attrs(
        kinsens_format=FORMAT_VERSION,
        kinsens_version=__version__,
        kinsens_result=type(result).__name__,
        **origin,
        **{name: json.dumps(record, default=_jsonable) for name, record in records.items()},
    )
    write_dataset(dataset, file)


def _jsonable(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else value.tolist()
