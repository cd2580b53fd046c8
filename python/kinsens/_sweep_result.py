"""The result of a sweep."""

from __future__ import annotations

import dataclasses
import math
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from ._arguments import allocate
from ._errors import ArgumentError, IntegrationError
from ._result import Floats, Labels, Result, array, axis, position, unsaved
from ._series import Response, Trajectory, scale
from ._sweep_job import DONE, FAILED, NOT_RUN, Kind

if TYPE_CHECKING:
    import os

    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes

_NUMBERS = ("values", "resolution", "coefficients", "nominal", "rates")


class Sweep(Result):
    """One analysis for each row of `samples[sample, swept]`: `values[sample, time, output]`, and for responses
    and control `coefficients[sample, time, output, wrt]`.

    `r["S2"]` and `r["S2", "k1"]` are arrays [sample, time]. `status` is 1 for a sample that is done, 2 for one
    that failed, for the reason in `messages`, and 0 for one that has not run; the last two have NaN for numbers.
    With a `store`, the numbers stay on disk until they are indexed.
    """

    times: Floats = axis("time")
    outputs: Labels = axis("output")
    swept: Labels = axis("swept")
    samples: Floats = array("sample", "swept")
    labels: Labels | None = array("sample", default=None)  # of the rows of a file that has them
    status: np.ndarray[Any, np.dtype[np.int8]] = array("sample")
    messages: Labels = array("sample")
    values: Floats = array("sample", "time", "output")
    resolution: Floats | None = array("sample", "time", "output", default=None)  # beside coefficients
    wrt: Labels | None = axis("wrt", default=None)
    coefficients: Floats | None = array("sample", "time", "output", "wrt", default=None)
    nominal: Floats | None = array("sample", "wrt", default=None)
    rates: Floats | None = array("sample", "time", "wrt", default=None)  # in its place, for additive control
    kind: Kind = "simulation"
    is_scaled: bool = False
    store: str | None = unsaved()

    @property
    def ok(self) -> np.ndarray[Any, np.dtype[np.bool]]:
        """Whether each sample is done."""
        return np.asarray(self.status == DONE)

    @property
    def failures(self) -> dict[int, str]:
        """The message of each sample that failed."""
        return {int(row): self.messages[row] for row in np.flatnonzero(self.status == FAILED)}

    def __getitem__(self, key: str | tuple[str, str]) -> Floats:
        if not isinstance(key, tuple):
            return self.values[:, :, position(key, self.outputs, "outputs")]
        if len(key) != 2:
            raise ArgumentError(f"A sweep takes one name or two, as in r['S2', 'k1'], not {key!r}.")
        output, wrt = position(key[0], self.outputs, "outputs"), position(key[1], self.wrt or (), "wrt")
        return self._coefficients()[:, :, output, wrt]

    def sample(self, index: int) -> Trajectory | Response:
        """One sample, as the single call would return it. Raises its error if it failed."""
        count = len(self.status)
        if not isinstance(index, Integral) or not -count <= index < count:
            raise ArgumentError(f"The samples are numbered 0 to {count - 1}; there is no sample {index!r}.")
        if self.status[index] != DONE:
            raise IntegrationError(self.messages[index] or f"Sample {index} has not run.")
        values = {**self.origin.values, **dict(zip(self.swept, self.samples[index].tolist(), strict=True))}
        origin = dataclasses.replace(self.origin, values=values)
        series: dict[str, Any] = {"times": self.times, "outputs": self.outputs, "values": self.values[index]}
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
        """The result with all its numbers in memory, and no more need of its store."""
        if self.store is None:
            return self
        stored = {name: data for name in _NUMBERS if (data := getattr(self, name)) is not None}
        numbers = sum(math.prod(data.shape[1:]) for data in stored.values())
        allocate("Work on to_xarray(), which reads as needed", samples=len(self.status), numbers=numbers)
        return dataclasses.replace(self, store=None, **{name: data[:] for name, data in stored.items()})

    def scaled(self) -> Self:
        """The coefficients as relative change per relative change, in memory. See `Response.scaled`."""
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
        """A dataset with a variable for each array. With a store, it reads the numbers only as needed."""
        if self.store is None:
            return super().to_xarray()
        import xarray as xr

        dataset: xr.Dataset = xr.open_zarr(self.store)
        return dataset

    def to_frame(self, *arrays: str) -> pd.DataFrame:
        """A tidy table of the named arrays. By default: the status and numbers, and a column for each swept name."""
        if arrays:
            return Result.to_frame(self.load(), *arrays)
        numbers = ["values"] if self.kind == "simulation" else ["values", "coefficients"]
        table = self.to_frame(*numbers, "status", "messages")
        rows = table["sample"].to_numpy()
        for column, name in reversed(list(enumerate(self.swept))):
            table.insert(1, f"{name}(0)" if name in table else name, self.samples[rows, column])
        if self.labels is not None:
            table["sample"] = np.array(self.labels, object)[rows]
        return table

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `to_frame()` to a `.csv` file, or everything to a `.nc` file that `load_result` reads back."""
        Result.save(self.load(), path)

    def plot(
        self,
        kind: Literal["band", "scatter"] = "band",
        *,
        output: str | None = None,
        wrt: str | None = None,
        against: str | None = None,
        time: float | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws one `output`, by default the one that varies most, or its coefficient by `wrt`. Returns the axes.

        A "band" is the median and the quantiles of the samples over time. A "scatter" has a point for each sample,
        at the computed time nearest to `time` (by default the last), `against` a swept name (by default the first).
        """
        from .plot._sweep import plot_sweep

        return plot_sweep(self, kind, output=output, wrt=wrt, against=against, time=time, ax=ax)

    def _coefficients(self) -> Floats:
        if self.coefficients is None:
            raise ArgumentError(
                "A sweep of simulations has no coefficients. Use analysis='response' or 'control'."
            )
        return self.coefficients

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
