"""The result of a sweep."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kinsens._analyses.response.result import Response, Trajectory, scale
from kinsens._analyses.sweep.identity import identity
from kinsens._analyses.sweep.job import DONE, FAILED, NOT_RUN
from kinsens._analyses.sweep.plots import PlotKind, plot
from kinsens._analyses.sweep.ranking import LEVELS, rank
from kinsens._analyses.sweep.runs import _Runs
from kinsens._base.arguments import allocate, count
from kinsens._base.files import destination
from kinsens._base.labels import Floats, Names
from kinsens._charts.draw import Axes
from kinsens._charts.select import nearest_time
from kinsens._errors import ArgumentError, IntegrationError, KinsensError
from kinsens._results.result import Result
from kinsens._results.save import SUFFIXES

if TYPE_CHECKING:
    import os

    import pandas as pd
    import xarray as xr


_NUMBERS = ("values", "resolution", "coefficients", "nominal", "rates")


class Sweep(_Runs):
    """One analysis for each row of a table of values, from `kinsens.sweep`.

    `r["S2"]` is an output and `r["S2", "k1"]` a coefficient, as [sample, time]. A sample that is not done has NaN
    for its numbers. With a `store`, the numbers stay on disk until they are indexed, which raises
    `ArgumentError` if the store has been deleted, replaced or damaged.

    Attributes
    ----------
    times : ndarray
        The computed times, as [time].
    outputs : tuple of str
        The names of the outputs.
    swept : tuple of str
        The names of the table's columns.
    samples : ndarray
        The table, as [sample, swept].
    labels : tuple of str or None
        Of the samples, if their file had any.
    status : ndarray
        0 for not run, 1 for done and 2 for failed, as [sample].
    messages : tuple of str
        For each sample, why it failed, or an empty string.
    values : ndarray
        The outputs, as [sample, time, output].
    resolution : ndarray or None
        Beside coefficients, the size up to which a value is short of three digits, as [sample, time, output].
    wrt : tuple of str or None
        The names of what was perturbed. None for simulations.
    coefficients : ndarray or None
        The derivatives, as [sample, time, output, wrt], unscaled unless `is_scaled`. None for simulations.
    nominal : ndarray or None
        The size of what was perturbed, as [sample, wrt].
    rates : ndarray or None
        In its place for additive control, as [sample, time, wrt].
    kind : str
        "simulation", "response", "relative control" or "additive control".
    is_scaled : bool
        Whether this result came from `scaled`.
    store : str or None
        The folder that holds the numbers, or None if they are in memory.

    Examples
    --------
    >>> r = ks.sweep(ks.examples.pathway(), [50], {"v0": [2, 4, 6]})  # S2 settles at v0 / 2
    >>> print(r["S2"][:, 0].round(6))
    [1. 2. 3.]
    """

    _tabulated = ("values", "coefficients", "status", "messages")

    def sample(self, index: int) -> Trajectory | Response:
        """One sample, as the single call would return it.

        Parameters
        ----------
        index : int
            Its row in `samples`. A negative one counts from the end.

        Returns
        -------
        Trajectory or Response
            Scaled if the sweep is. Its `origin` has the sample's values, and its `stats` only any `start` and
            `changes`.

        Raises
        ------
        ArgumentError
            If there is no such row.
        IntegrationError
            If the sample failed or has not run.

        Examples
        --------
        >>> ks.sweep(ks.examples.pathway(), [1], {"v0": [2, 4]}).sample(0).origin.values
        {'v0': 2.0}
        """
        index = count("The number of a sample", index, -len(self.status), len(self.status) - 1)
        if self.status[index] != DONE:
            raise IntegrationError(self.messages[index] or f"Sample {index} has not run.")
        own = dict(zip(self.swept, self.samples[index].tolist(), strict=True))
        new = {changed: own.pop(name) for name, changed in self.stats.get("swept_changes", {}).items()}
        origin = dataclasses.replace(self.origin, values={**self.origin.values, **own})
        series: dict[str, Any] = {"times": self.times, "outputs": self.outputs, "values": self.values[index]}
        if "start" in self.stats:
            series["stats"] = {"start": self.stats["start"], "changes": self.stats["changes"] | new}
        if self.kind == "simulation":
            return Trajectory(**series, origin=origin)
        return Response(
            **series,
            resolution=None if self.resolution is None else self.resolution[index],
            wrt=self.wrt or (),
            coefficients=self._coefficients()[index],
            nominal=self._sizes()[index],
            kind=self.kind,
            is_scaled=self.is_scaled,
            origin=origin,
        )

    def load(self) -> Self:
        """Reads all the numbers into memory.

        Returns
        -------
        Sweep
            One that needs no store. A sweep that has none is returned as it is.

        Raises
        ------
        ArgumentError
            If the numbers do not fit in memory.

        Examples
        --------
        >>> r = ks.sweep(ks.examples.pathway(), [1], {"v0": [2, 4]}, store="scan.zarr").load()
        >>> assert r.store is None and isinstance(r.values, np.ndarray)
        """
        if self.store is None:
            return self
        stored = self._numbers()
        numbers = sum(math.prod(data.shape[1:]) for data in stored.values())
        allocate("Work on to_xarray(), which reads as needed", samples=len(self.status), numbers=numbers)
        return dataclasses.replace(self, store=None, **{name: data[:] for name, data in stored.items()})

    def scaled(self) -> Self:
        """The coefficients as relative change per relative change, as in `Response.scaled`.

        Returns
        -------
        Sweep
            In memory. Its `coefficients`, as [sample, time, output, wrt], are NaN where the output is not above its
            `resolution`.

        Raises
        ------
        ArgumentError
            For a sweep of simulations.

        Examples
        --------
        >>> r = ks.sweep(ks.examples.pathway(), [50], {"v0": [2, 4]}, analysis="response")
        >>> assert np.allclose(r.scaled()["S2", "k2"], -1)  # S2 settles at v0 / k2
        """
        self._coefficients()
        if self.is_scaled:
            return self
        loaded = self.load()
        sizes = loaded._sizes()
        coefficients = scale(
            loaded._coefficients(),
            sizes if sizes.ndim == 3 else sizes[:, None],
            loaded.values,
            loaded.resolution,
        )
        return dataclasses.replace(loaded, coefficients=coefficients, is_scaled=True)

    def to_xarray(self) -> xr.Dataset:
        """Every array, on labelled dimensions.

        Returns
        -------
        xarray.Dataset
            With a store, it reads the numbers only as they are needed.

        Examples
        --------
        >>> ks.sweep(ks.examples.pathway(), [1], {"v0": [2, 4]}).to_xarray()["values"].dims
        ('sample', 'time', 'output')
        """
        if self.store is None:
            return super().to_xarray()
        import xarray as xr

        numbers, folder = self._numbers(), self._folder()
        bare: dict[str, Any] = dict.fromkeys(numbers)
        rest = Result.to_xarray(dataclasses.replace(self, **bare))
        stored: xr.Dataset = xr.open_zarr(folder, zarr_format=3, drop_variables=list(rest.variables))
        return rest.assign({name: stored[name].variable for name in numbers}).assign_attrs(stored.attrs)

    def to_frame(self, *arrays: str) -> pd.DataFrame:
        """A tidy table, as in `Result.to_frame`. It reads the whole of a store.

        Parameters
        ----------
        *arrays : str
            The names of the arrays. By default the values, coefficients, status and messages, with a column for each
            swept name.

        Returns
        -------
        pandas.DataFrame
            In the default table, `sample` holds the `labels` if there are any.

        Raises
        ------
        ArgumentError
            If the result has no such array.

        Examples
        --------
        >>> list(ks.sweep(ks.examples.pathway(), [1], {"v0": [2, 4]}).to_frame())
        ['sample', 'v0', 'time', 'output', 'values', 'status', 'messages']
        """
        table = Result.to_frame(self.load(), *arrays)
        if arrays:
            return table
        rows = table["sample"].to_numpy()
        for column, name in reversed(list(enumerate(self.swept))):
            table.insert(1, f"{name}(0)" if name in table else name, self.samples[rows, column])
        if self.labels is not None:
            table["sample"] = np.array(self.labels, object)[rows]
        return table

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a CSV or NetCDF file, whole or not at all. It reads the whole of a store.

        Parameters
        ----------
        path : str or path-like
            A `.csv` file gets `to_frame()`. A `.nc` file gets everything, and `kinsens.load_result` reads it back.

        Raises
        ------
        ArgumentError
            If the name has another ending, or the file cannot be written.

        Examples
        --------
        >>> ks.sweep(ks.examples.pathway(), [1], {"v0": [2, 4]}).save("scan.nc")
        >>> ks.load_result("scan.nc").swept
        ('v0',)
        """
        if self.store is not None:
            destination(path, SUFFIXES)  # before the store is read
        Result.save(self.load(), path)

    def ranking(
        self, output: str, *, wrt: Names | None = None, time: float | None = None, signed: bool = False
    ) -> pd.DataFrame:
        """Ranks the coefficients of one output at one time, across the samples that are done.

        If their units differ, take `scaled()` first.

        Parameters
        ----------
        output : str
            One of the outputs.
        wrt : str or list of str, optional
            The names or glob patterns that compete. By default all.
        time : float, optional
            The nearest computed time is taken. By default the last.
        signed : bool, optional
            Whether the highest coefficient leads. By default the largest in magnitude does.

        Returns
        -------
        pandas.DataFrame
            A row for each name, in the order of their medians or median magnitudes. The columns "5%", "25%", "median",
            "75%" and "95%" are the quantiles of its coefficient, over the samples in which that is defined, which
            "defined" counts. "first" is the share of the samples in which it leads. Equals split a sample, and one in
            which a competitor is NaN is left out, unless that competitor is NaN in all.

        Raises
        ------
        ArgumentError
            For a sweep of simulations, an unknown name, or a time that is out of range.

        Examples
        --------
        >>> r = ks.sweep(ks.examples.pathway(), [np.inf], {"k2": [1, 2, 4]}, analysis="control", outputs="J2")
        >>> table = r.scaled().ranking("J2")  # the inflow has all the control of the flux
        >>> print(table.index[0], table.loc["J0", "median"].round(6), table.loc["J0", "first"])
        J0 1.0 1.0
        """
        import pandas as pd

        found = rank(self, output, wrt, nearest_time(self.times, time), signed)
        columns = dict(zip(LEVELS, found.quantiles, strict=True)) | {
            "first": found.first,
            "defined": found.defined,
        }
        return pd.DataFrame(columns, pd.Index(found.names, name="wrt"))

    def plot(
        self,
        kind: PlotKind | None = None,
        *,
        output: str | None = None,
        wrt: Names | None = None,
        against: str | None = None,
        time: float | None = None,
        top: int | None = None,
        signed: bool = False,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws one output, or its coefficients, across the samples that are done.

        Parameters
        ----------
        kind : {"band", "scatter", "ranking", "dose_response"}, optional
            The median and the 5, 25, 75 and 95% quantiles over time; a point for each sample; the table of `ranking`;
            or a curve against one swept name, with a curve for each setting of the others, or quantiles if those are
            many. By default "band", but for a steady state alone a ranking of any coefficients, or else that curve.
        output : str, optional
            By default the one that varies most.
        wrt : str or list of str, optional
            For a ranking, the names or glob patterns that compete; by default all. Otherwise one name, by which the
            output's coefficient is drawn in place of the output itself.
        against : str, optional
            The swept name on the horizontal axis. By default the first for a scatter, and for a dose-response the
            first that varies, those in `changes` before the others.
        time : float, optional
            For all but a band. The nearest computed time is taken. By default the last.
        top : int, optional
            How many rows a ranking has. By default 15, or all that `wrt` names.
        signed : bool, optional
            As in `ranking`.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name or `kind` is unknown, an argument does not apply to the kind, or no sample is done.

        Examples
        --------
        >>> r = ks.sweep(ks.examples.pathway(), [0, 1], {"v0": [2, 4, 6]})
        >>> r.plot("scatter", output="S2").get_xlabel()
        'v0'
        """
        return plot(self, kind, output, wrt, against, time, top, signed, ax)

    def __getstate__(self) -> dict[str, Any]:
        """An array in a store is pickled as its name there, and the store as its path and identity."""
        state = super().__getstate__()
        if self.store is None:
            return state
        return state | {name: name for name in self._numbers()} | {"store_identity": self._folder().identity}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "store_identity"})
        if self.store is None:
            return
        try:
            from kinsens._analyses.sweep.folder import Folder

            folder = Folder(self.store)
            own = state.get("store_identity") or self._identity(folder.version)
            if not own.items() <= folder.identity.items():
                raise ValueError("it holds another sweep by now")
            group = folder.arrays_of(self.status)
            vars(self).update({name: group[name] for name in self._numbers()})
        except (KinsensError, OSError, KeyError, TypeError, ValueError) as error:
            reason = error.__cause__ or error
            raise ArgumentError(
                f"This sweep's numbers are in the store '{self.store}', which cannot be opened: {reason}. "
                "A pickle of its load() needs no store."
            ) from error

    def _identity(self, store_version: int) -> dict[str, str]:
        """As much of it as a pickle shows that has none. Earlier stores hash the model in other ways."""
        samples = (self.swept, self.labels, self.samples)
        digests = identity(self.origin, *samples, self.times, self.kind, self.wrt or (), self.outputs)
        return {name: text for name, text in digests.items() if name != "model" or store_version >= 3}

    def _numbers(self) -> dict[str, Any]:
        return {name: data for name in _NUMBERS if (data := getattr(self, name)) is not None}

    def _folder(self) -> Any:
        return self._numbers()["values"].store

    def _sizes(self) -> Floats:
        sizes = self.rates if self.nominal is None else self.nominal
        assert sizes is not None
        return sizes

    def _tally(self) -> str:
        counts = np.bincount(self.status, minlength=3)
        waiting = f", {counts[NOT_RUN]:,} not run" if counts[NOT_RUN] else ""
        return f"{counts[DONE]:,} of {len(self.status):,} samples done, {counts[FAILED]:,} failed{waiting}"

    def _summary(self) -> dict[str, str]:
        rows = {name: text for name, text in super()._summary().items() if getattr(self, name, 0) is not None}
        del rows["messages"]
        if self.store is not None:
            rows |= {name: f"{getattr(self, name).shape}, on disk" for name in _NUMBERS if name in rows}
            rows["store"] = self.store
        return rows | {"status": self._tally()}
