"""Saving results as CSV or NetCDF, and loading NetCDF back."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from ._errors import ArgumentError, UnsupportedError
from ._files import destination, replacing
from ._result import Origin, Result, dimensions_of, distinct, own_fields

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 3
SUFFIXES = (".csv", ".nc")


def save(result: Result, path: str | os.PathLike[str]) -> None:
    target = destination(path, SUFFIXES)
    with replacing(target) as scratch:
        if target.suffix.lower() == ".csv":
            write_csv(result, scratch)
        else:
            _encode(result).to_netcdf(scratch, engine="h5netcdf")


def write_csv(result: Result, file: Path | TextIO) -> None:
    """Writes the result's table, with an apostrophe before each text that a spreadsheet would run."""
    table = result.to_frame()
    quoted = {
        name: {
            text: f"'{text}"
            for text in column.unique()
            if isinstance(text, str) and text.lstrip().startswith(("=", "+", "-", "@"))
        }
        for name, column in table.items()
        if column.dtype.kind == "O"
    }
    table.replace({name: texts for name, texts in quoted.items() if texts}).to_csv(file, index=False)


def _encode(result: Result) -> xr.Dataset:
    from . import __version__
    from ._tables import settings, split_complex

    origin = result.origin._plain()
    records = {"settings": settings(result), "stats": result.stats}
    records |= {name: origin.pop(name) for name in ("values", "display_names", "units")}
    return split_complex(result.to_xarray()).assign_attrs(
        kinsens_format=FORMAT_VERSION,
        kinsens_version=__version__,
        kinsens_result=type(result).__name__,
        **origin,
        **{name: json.dumps(record, default=_jsonable) for name, record in records.items()},
    )


def _jsonable(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else value.tolist()


def load_result(path: str | os.PathLike[str]) -> Result:
    """Reads a `.nc` file that `Result.save` wrote, into the class that wrote it."""
    import xarray as xr

    source = Path(path).expanduser()
    if not os.path.isfile(source):
        raise ArgumentError(f"There is no file '{path}'.")
    advice = "Only a .nc file that kinsens saved can be loaded."
    try:
        dataset = xr.load_dataset(source, engine="h5netcdf", decode_times=False, phony_dims="access")
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise ArgumentError(f"Cannot read '{path}' as NetCDF: {error}. {advice}") from error
    if "kinsens_format" not in dataset.attrs:
        raise ArgumentError(f"'{path}' is not a result of kinsens. {advice}")
    try:
        return _decode(dataset, path)
    except (KeyError, TypeError, ValueError) as error:
        raise ArgumentError(f"'{path}' has been altered or damaged: {error!r}. {advice}") from error


def _decode(dataset: xr.Dataset, path: object) -> Result:
    attributes = dataset.attrs
    version, name = attributes["kinsens_format"], attributes.get("kinsens_result")
    getattr(sys.modules["kinsens"], str(name), None)  # imports the class
    kind = {kind.__name__: kind for kind in _descendants(Result)}.get(str(name))
    if version not in range(1, FORMAT_VERSION + 1) or kind is None:
        raise UnsupportedError(
            f"'{path}' holds a {name} in format {version}, which this release cannot read. Upgrade kinsens."
        )
    origin = Origin(
        **{key: attributes[key] for key in ("model_name", "model_hash", "time_unit")},
        **{key: json.loads(attributes[key]) for key in ("values", "display_names", "units")},
    )
    fields = {key: _tuples(value) for key, value in json.loads(attributes["settings"]).items()}
    if version == 1 and name == "FundamentalMatrix":
        dataset = dataset.rename(start="since")
    if version == 1 and name == "CheckedUncertainty":
        fields["solver_error"] = None
    if version < 3 and any(field.name == "resolution" for field in own_fields(kind)):
        fields["resolution"] = None
    fields |= {field.name: _read(dataset, field) for field in own_fields(kind) if field.name not in fields}
    return kind(stats=json.loads(attributes["stats"]), origin=origin, **fields)


def _descendants(kind: type[Result]) -> Iterator[type[Result]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _read(dataset: xr.Dataset, field: dataclasses.Field[Any]) -> Any:
    name = field.metadata["dimensions"][0] if "axis" in field.metadata else field.name
    is_complex = f"{name}_imag" in dataset
    variable = dataset.variables[f"{name}_real" if is_complex else name]
    if variable.dims != distinct(dimensions_of(field, variable.ndim)):
        raise ValueError(f"{name} has the dimensions {variable.dims}")
    data = variable.to_numpy()
    if is_complex:
        data = data.astype(np.complex128)
        data.imag = dataset[f"{name}_imag"].to_numpy()
    if data.ndim == 0:
        return data.item()
    return tuple(data.tolist()) if data.ndim == 1 and data.dtype.kind in "OUT" else data
