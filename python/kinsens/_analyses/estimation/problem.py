"""A problem of estimation, as users hold it."""

from __future__ import annotations

import dataclasses
import functools
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.estimation.evaluation import Evaluation
from kinsens._analyses.estimation.information import information_at
from kinsens._analyses.estimation.likelihood import Likelihood
from kinsens._analyses.estimation.networks import network_of
from kinsens._analyses.estimation.objective import Objective
from kinsens._analyses.identifiability.information import TIGHT_RTOL
from kinsens._analyses.identifiability.result import Identifiability
from kinsens._base.arguments import count, generator, number, one_of, require_mapping
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats, Labels, abridged
from kinsens._base.terms import term
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._engine.run import Method
from kinsens._errors import ArgumentError, suggestion, warn
from kinsens._io._petab import read_petab
from kinsens._model.origin import Origin
from kinsens._model.study import Protocol, Scale, Study
from kinsens._network import Network
from kinsens._pickling import public, restore, versioned

Values = Mapping[str, float] | None


@public
class Problem:
    """Models, experiments and measurements, with the parameters to estimate. Get one from `kinsens.load_petab`.

    It never changes, it pickles, and threads can share it. `values` are always on the linear scale, by id. A vector
    `x` is on the estimation scale, in the order of `estimated`.

    Attributes
    ----------
    estimated : tuple of str
        The ids of the estimated parameters, in the order of their table.
    scales : tuple of str
        The estimation scale of each: "lin", "log" or "log10".
    nominal : ndarray
        Their nominal values on that scale, as [parameter]. NaN where the table has none.
    bounds : ndarray
        Their bounds on that scale, as [parameter, 2].
    experiments : tuple of str
        Those that have measurements. In format 1 an experiment has the id of its condition, or `BEFORE+CONDITION`
        if the condition also comes without that equilibration.
    observables : tuple of str
        Those that have measurements.

    Examples
    --------
    >>> ks.examples.conversion_problem()
    <Problem 'conversion': 4 estimated parameters, 2 experiments, 24 measurements>
    """

    def __init__(self, study: Study, files: Sequence[Path] = (), /) -> None:
        if not isinstance(study, Study):
            raise ArgumentError("Make a problem with kinsens.load_petab(path).")
        self._study, self._files, self._objective = study, files, Objective(study)
        self.estimated: Labels = tuple(item.id for item in study.estimated)
        self.scales: Labels = tuple(item.scale for item in study.estimated)
        self.nominal, self.bounds = self._objective.nominal, self._objective.bounds
        self.experiments: Labels = tuple(study.protocols)
        self.observables: Labels = tuple(dict.fromkeys(study.measurements.observables))
        self._positions = {item.id: k for k, item in enumerate(study.parameters)}

    @documented
    def evaluate(
        self,
        values: Values = None,
        *,
        gradient: bool = True,
        jacobian: bool = False,
        method: Method = "auto",
        rtol: float = RTOL,
        atol: float | None = None,
        threads: int | None = None,
        max_steps: int = MAX_STEPS,
    ) -> Evaluation:
        """Simulates every measurement, and gives the negative log-likelihood, without priors.

        Parameters
        ----------
        values : mapping of str to float, optional
            Of any parameters of the table, on the linear scale. The others have their nominal values.
        gradient : bool, optional
            Whether to give the gradient, as by default.
        jacobian : bool, optional
            Whether to give the derivatives of the residuals too. They always take the forward method.
        method : {"auto", "forward", "adjoint"}, optional
            For the gradient. The default, "auto", takes the cheaper for each run. A steady state goes forward.

        Returns
        -------
        Evaluation
            With `nllh`, `chi2`, `gradient`, and `simulated` in the order of the measurement table.

        Raises
        ------
        ArgumentError
            If a name is not in the table, or a parameter has no value.
        IntegrationError
            If a run fails. The message names the experiment.

        Warns
        -----
        KinsensWarning
            If `nllh` is infinite, a derivative does not exist, or a run does not resolve a measurement.

        Examples
        --------
        >>> e = ks.examples.conversion_problem().evaluate({"k_in": 0.7})
        >>> e.simulated.shape, e.gradient.shape
        ((24,), (4,))
        """
        table, likelihood = self._table(values), self._likelihood
        point = likelihood.at(
            table, 2 if jacobian else int(gradient), method, Options(rtol, atol, threads, max_steps)
        )
        for caution in likelihood.cautions(point):
            warn(caution)
        if reason := likelihood.fault(point):
            warn(reason)
        return Evaluation._of(likelihood, table, point, self._origin(table), self)

    @overload
    def objective(
        self, x: ArrayLike, *, hessian: Literal[False] = ..., **options: Any
    ) -> tuple[float, Floats]: ...
    @overload
    def objective(
        self, x: ArrayLike, *, hessian: Literal[True], **options: Any
    ) -> tuple[float, Floats, Floats]: ...
    def objective(self, x: ArrayLike, *, hessian: bool = False, **options: Any) -> tuple[Any, ...]:
        """The function to minimise, with its gradient: the negative log-likelihood, plus that of any priors.

        Parameters
        ----------
        x : array_like
            The estimated parameters, on their scales.
        hessian : bool, optional
            Whether to give an approximate Hessian too: the Fisher information, plus the priors' curvature where that
            is positive. By default not.
        **options
            `method`, `rtol`, `atol`, `threads` and `max_steps`, as in `evaluate`.

        Returns
        -------
        tuple
            The value and the gradient, and then any Hessian. Where a run fails, the density is zero or there is no
            gradient, the value is `inf`, its attribute `reason` says why, and the derivatives are NaN.

        Raises
        ------
        ArgumentError
            If `x` has the wrong length.

        Warns
        -----
        KinsensWarning
            The first time that the value is infinite.

        Examples
        --------
        >>> from scipy.optimize import minimize
        >>> problem = ks.examples.conversion_problem()
        >>> fit = minimize(problem.objective, problem.nominal, jac=True, bounds=problem.bounds)
        >>> assert fit.fun < problem.evaluate().nllh
        """
        return self._objective(self._likelihood, x, hessian, **options)

    def values(self, x: ArrayLike) -> dict[str, float]:
        """The values, by id and on the linear scale, that a vector on the estimation scale stands for.

        Parameters
        ----------
        x : array_like
            As an optimiser gives it.

        Returns
        -------
        dict of str to float
            For `evaluate`, `identifiability` and `network`.

        Raises
        ------
        ArgumentError
            If `x` has the wrong length.

        Examples
        --------
        >>> ks.examples.conversion_problem().values([0, 1, -1, -2])
        {'k_in': 1.0, 'k_convert': 10.0, 'k_out': 0.1, 'gain': 0.01}
        """
        return dict(zip(self.estimated, self._objective.linear(x).tolist(), strict=True))

    @documented
    def starts(self, n: int, *, seed: int = 0) -> Floats:
        """Random points for an optimiser to start from.

        Each parameter follows its initialization prior in format 1, and its prior in format 2. With none, it is
        uniform between its bounds, on its scale.

        Parameters
        ----------
        n : int
            How many.

        Returns
        -------
        ndarray
            As [start, parameter], on the estimation scale.

        Raises
        ------
        ArgumentError
            If a parameter has an infinite bound and no such prior.

        Examples
        --------
        >>> ks.examples.conversion_problem().starts(100).shape
        (100, 4)
        """
        return self._objective.starts(count("n", n), generator(seed))

    @documented
    def identifiability(
        self,
        values: Values = None,
        *,
        rtol: float = TIGHT_RTOL,
        atol: float | None = None,
        threads: int | None = None,
        max_steps: int = MAX_STEPS,
    ) -> Identifiability:
        """What the measurements determine of the estimated parameters, near a point. Priors do not count.

        Parameters
        ----------
        values : mapping of str to float, optional
            As in `evaluate`. Give those of the fit.

        Returns
        -------
        Identifiability
            For `kinsens.propagate` too, with a network of this problem.

        Raises
        ------
        ArgumentError
            If a name is not in the table, or nothing is estimated.
        IntegrationError
            If a run fails, the likelihood is zero, or a derivative does not exist.

        Examples
        --------
        The data show only the product of `gain` and `k_in`.

        >>> i = ks.examples.conversion_problem().identifiability()
        >>> i.rank, i.undetermined
        (3, ('k_in', 'gain'))
        """
        table = self._table(values)
        return information_at(
            self._likelihood, table, Options(rtol, atol, threads, max_steps), self._origin(table)
        )

    def network(
        self,
        name: str | None = None,
        values: Values = None,
        *,
        equilibrate: bool = True,
        model: str | None = None,
    ) -> Network:
        """The network of an experiment or a condition, for any other analysis.

        It has all parameters of the table, and the observables as outputs. Later conditions are events, and the time
        counts from the start of the experiment.

        Parameters
        ----------
        name : str, optional
            One of `experiments`, or else a condition. By default the only experiment.
        values : mapping of str to float, optional
            As in `evaluate`.
        equilibrate : bool, optional
            If the experiment starts from rest, then by default so does every run of the network. An analysis that has
            no argument `start` needs False, which leaves that out.
        model : str, optional
            Its id, if there are several. By default the only one that the experiment is measured in.

        Returns
        -------
        Network
            An observable with placeholders is among its outputs if they have one meaning in the experiment.

        Raises
        ------
        ArgumentError
            If a name is unknown, or is needed to choose.
        UnsupportedError
            If events or inputs act during the equilibration.

        Examples
        --------
        >>> net = ks.examples.conversion_problem().network("high", {"k_in": 0.5})
        >>> print(ks.simulate(net, [0], outputs="uptake").values)
        [[2.]]
        """
        study = self._study
        name = _choice("name", name, self.experiments, (*study.protocols, *study.conditions))
        measured = zip(study.measurements.models, study.measurements.experiments, strict=True)
        models = tuple(dict.fromkeys(own for own, experiment in measured if experiment == name))
        model = _choice("model", model, models or tuple(study.models), tuple(study.models))
        protocol = study.protocols.get(name) or Protocol(study.conditions[name])
        given = dict(zip(self._positions, self._table(values, is_needed=False).tolist(), strict=True))
        return network_of(
            study, model, name, protocol if equilibrate else protocol._replace(equilibrates=False), given
        )

    @functools.cached_property
    def _likelihood(self) -> Likelihood:
        return Likelihood(self._study)

    def _table(self, values: Values, is_needed: bool = True) -> Floats:
        table = self._objective.table.copy()
        if values is not None:
            require_mapping("values", values, "such as {'k1': 2.0}, or problem.values(x)")
        for name, value in () if values is None else values.items():
            if name not in self._positions:
                raise ArgumentError(
                    f"{name!r} is not in the parameter table.{suggestion(str(name), self._positions)}"
                )
            table[self._positions[name]] = number(
                f"The value of {name!r}", value, "a finite number", math.isfinite
            )
        if is_needed and (missing := [self._study.parameters[k].id for k in np.flatnonzero(np.isnan(table))]):
            raise ArgumentError(
                f"The table has no nominal value for {abridged(missing)}. Give one in {term('values')}."
            )
        return table

    def _origin(self, table: Floats) -> Origin:
        changed = {
            self._study.parameters[k].id: float(table[k])
            for k in np.flatnonzero(table != self._objective.table)
        }
        return dataclasses.replace(self._plain_origin, values=changed)

    @functools.cached_property
    def _plain_origin(self) -> Origin:
        study = self._study
        names = {key: item.name for key, item in study.observables.items() if item.name}
        return Origin(
            model_name=study.name, display_names=names, time_unit=next(iter(study.models.values())).time_unit
        )

    def __getstate__(self) -> dict[str, Any]:
        return versioned({"study": self._study.to_plain()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore(self, state, lambda study: Problem.__init__(self, Study.from_plain(study)))

    def __repr__(self) -> str:
        return (
            f"<Problem {self._study.name!r}: {len(self.estimated):,} estimated parameters, "
            f"{len(self.experiments):,} experiments, {len(self._study.measurements.times):,} measurements>"
        )


def _choice(what: str, given: str | None, defaults: Labels, known: Labels) -> str:
    if given is None and len(defaults) > 1:
        raise ArgumentError(f"Give {term(what)}, one of {abridged(list(map(repr, defaults)))}.")
    if given is not None and given not in known:
        hint = (
            suggestion(str(given), known) or f" They are {abridged(list(map(repr, dict.fromkeys(known))))}."
        )
        raise ArgumentError(f"{term(what)} is {given!r}, which the problem does not have.{hint}")
    return defaults[0] if given is None else given


def load_petab(path: str | os.PathLike[str], *, scale: Scale | None = None) -> Problem:
    """Reads a PEtab problem of format 1 or 2, with models in SBML. It needs the extra `kinsens[petab]`.

    Parameters
    ----------
    path : str or path-like
        The YAML file.
    scale : {"lin", "log", "log10"}, optional
        The estimation scale of every parameter; a logarithm only where the lower bound is positive. By default that
        of the table, which in format 2 is linear.

    Returns
    -------
    Problem
        It does not read the files again.

    Raises
    ------
    ModelError
        If a file cannot be read, or is at fault. For a table the message has the file, the line and the cause.
    UnsupportedError
        If a model is not supported, the problem needs an extension, or the extra is not installed.

    Examples
    --------
    >>> path = ks.examples.write_conversion_problem("conversion")
    >>> ks.load_petab(path).estimated
    ('k_in', 'k_convert', 'k_out', 'gain')
    """
    if scale is not None:
        one_of("scale", scale, ("lin", "log", "log10"))
    problem = Problem(*read_petab(path, scale))
    problem._likelihood  # noqa: B018, so that a fault shows now
    return problem
