"""One evaluation of a study in the core, and what it means when that goes wrong."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from kinsens._base.arguments import allocate, one_of
from kinsens._base.labels import Floats, abridged
from kinsens._base.terms import term, with_terms
from kinsens._compiler.likelihood.trials import LoweredStudy
from kinsens._engine.experiment import explained
from kinsens._engine.options import Options
from kinsens._engine.run import Method
from kinsens._model.study import LOG_OF_BASE, Study

# Of a term, or of 1 if that is more.
_ALLOWED_ERROR = 1e-3


class Point(NamedTuple):
    """All but the last three are as [measurement]."""

    simulated: Floats
    noise: Floats
    residuals: Floats
    terms: Floats
    resolution: Floats  # of the simulated values
    errors: Floats  # of the terms
    gradient: Floats | None
    jacobians: Floats | None  # [simulated or noise, measurement, estimated]
    stats: dict[str, Any]

    @property
    def nllh(self) -> float:
        return total if math.isfinite(total := float(self.terms.sum())) else math.inf


class Likelihood:
    def __init__(self, study: Study) -> None:
        self.study, self._lowered = study, LoweredStudy(study)
        self.estimated = tuple(item.id for item in study.estimated)
        observed = [study.observables[name] for name in study.measurements.observables]
        self._bases = np.array([LOG_OF_BASE.get(item.transformation, 0.0) for item in observed])
        self._of_noise = np.array(
            [math.sqrt(2) if item.distribution == "normal" else 1.0 for item in observed]
        )

    def at(self, values: Floats, order: int, method: Method, options: Options) -> Point:
        """`values` are those of the whole table. The order is 0, 1 for the gradient, or 2 for Jacobians too."""
        one_of("method", method, ("auto", "forward", "adjoint"))
        rows, columns = len(self.study.measurements.times), len(self.estimated)
        table = np.empty((6, rows))
        arrays = {"quantities": table, "resolution": table[4], "errors": table[5]}
        if order > 0:
            arrays["gradient"] = np.zeros(columns)
        if order > 1:
            arrays["jacobians"] = allocate(
                "Take the gradient alone", jacobians=2, measurements=rows, parameters=columns
            )
        stats = self._lowered.core.evaluate(values, method, options.settings(), arrays)
        if "failure" in stats:
            index, error = stats["failure"]
            subject, where = self._lowered.trials[index]
            error.args = (f"In {where}: {explained(error, subject)}",)
            raise error
        return Point(*table, arrays.get("gradient"), arrays.get("jacobians"), stats)  # type: ignore[call-arg]

    def fault(self, point: Point) -> str | None:
        """Why the point has no value or no gradient, if it lacks one."""
        return self._why_infinite(point) if point.nllh == math.inf else self._why_no_gradient(point)

    def _why_infinite(self, point: Point) -> str:
        table = self.study.measurements
        row = int(np.argmax(np.where(np.isfinite(point.terms), point.terms, np.inf)))
        name, simulated, noise = table.observables[row], point.simulated[row], point.noise[row]
        if not math.isfinite(simulated):
            cause = f"{name!r} is simulated as {simulated}"
        elif not 0 < noise < math.inf:
            cause = f"the noise of {name!r} is {noise:g}, but must be positive"
        elif simulated <= 0 and self.study.observables[name].transformation != "lin":
            cause = f"{name!r} is simulated as {simulated:g}, but its noise is logarithmic"
        else:
            cause = f"the residual of {name!r} overflows"
        return f"The likelihood is zero: for {table.places[row]}, {cause}."

    def _why_no_gradient(self, point: Point) -> str | None:
        if point.gradient is None or not len(lost := np.flatnonzero(~np.isfinite(point.gradient))):
            return None
        names, reason = (
            [repr(self.estimated[j]) for j in lost],
            "A run has diverged, or a formula has no slope here.",
        )
        if found := point.stats["lacking"].get(lost[0]):
            reason = f"In {self._lowered.trials[found[0]].where}: {with_terms(found[1])}"
        return f"The derivative by {abridged(names)} does not exist here, and is NaN. {reason}"

    def cautions(self, point: Point) -> list[str]:
        found = [
            f"In {self._lowered.trials[k].where}: {with_terms(text)}"
            for k, text in point.stats["cautions"][:3]
        ]
        if len(rough := np.flatnonzero(point.errors > _ALLOWED_ERROR * np.maximum(1, abs(point.terms)))):
            found.append(
                f"The run does not resolve the terms of {len(rough):,} measurements, such as that for "
                f"{self.study.measurements.places[rough[0]]}. Lower {term('rtol')} or {term('atol')}, or give a "
                "logarithmic observable an offset."
            )
        return found

    def stats(self, point: Point) -> dict[str, Any]:
        stats = {key: x for key, x in point.stats.items() if key not in ("cautions", "lacking")}
        return stats | {
            "runs": len(self._lowered.trials),
            "method": "adjoint" if stats["adjoint_runs"] else "forward",
        }

    def transformation_slopes(self, point: Point) -> Floats:
        """Of each measurement's transformation, at the simulated value."""
        return 1 / np.where(self._bases > 0, self._bases * point.simulated, 1.0)

    def residual_jacobian(self, point: Point) -> Floats:
        assert point.jacobians is not None
        by_simulated, by_noise = point.jacobians
        slopes = self.transformation_slopes(point)
        return np.asarray(
            (slopes[:, None] * by_simulated - point.residuals[:, None] * by_noise) / point.noise[:, None]
        )

    def weights(self, point: Point) -> Floats:
        """As [simulated or noise, measurement]: the information is the sum of (weight × gradient)² over both."""
        return np.asarray(np.array([abs(self.transformation_slopes(point)), self._of_noise]) / point.noise)
