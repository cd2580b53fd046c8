"""Reading a NetCDF file back into the result that wrote it."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from kinsens._base.files import local_path
from kinsens._errors import ArgumentError, UnsupportedError
from kinsens._model.origin import Origin
from kinsens._results.fields import dimensions_of, distinct, own_fields
from kinsens._results.netcdf_file import read_dataset
from kinsens._results.result import Result
from kinsens._results.save import FORMAT_VERSION


def load_result(path: str | os.PathLike[str]) -> Result:
    """Reads a result back from a `.nc` file.

    The file holds no model, so the methods that run one, such as `SteadyState.control`, need a pickle instead.

    Parameters
    ----------
    path : str or path-like
        A file that `Result.save` wrote, in this release or an earlier one.

    Returns
    -------
    Result
        Of the class that wrote it. A field that is newer than the file has its default.

    Raises
    ------
    ArgumentError
        If the file is missing, damaged, or not a result.
    UnsupportedError
        If it is in the format of a later release.

    Examples
    --------
    >>> ks.response(ks.examples.pathway(), [0, 1]).save("response.nc")
    >>> ks.load_result("response.nc").wrt
    ('v0', 'k1', 'km1', 'k2')
    """

    source = local_path(path)
    if os.path.isdir(source):
        raise ArgumentError(
            f"'{path}' is a folder. To open a store, run its sweep again, which then resumes."
        )
    if not os.path.isfile(source):
        raise ArgumentError(f"There is no file '{path}'.")
    advice = "Only a .nc file that kinsens saved can be loaded."
    try:
        dataset = read_dataset(source)
    except (OSError, ValueError, KeyError, RuntimeError, TypeError, OverflowError) as error:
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
        equations=json.loads(attributes.get("equations", "{}")),
    )
    fields = {key: _tuples(value) for key, value in json.loads(attributes["settings"]).items()}
    if version == 1 and name == "FundamentalMatrix":
        dataset = dataset.rename(start="since")
    # A field that the file lacks takes its default, and the constructor names any that has none.
    for field in own_fields(kind):
        if field.name not in fields and (value := _read(dataset, field)) is not None:
            fields[field.name] = value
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
    if not is_complex and name not in dataset.variables:
        return None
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
