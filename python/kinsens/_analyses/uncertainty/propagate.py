"""First-order propagation of the parameters' uncertainty to the outputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.identifiability.information import Readouts, undetermined
from kinsens._analyses.identifiability.result import Identifiability
from kinsens._analyses.response.response import respond
from kinsens._analyses.response.result import Response
from kinsens._analyses.uncertainty import distribution as _distribution
from kinsens._analyses.uncertainty.distribution import Distribution, Scale, Sizes
from kinsens._analyses.uncertainty.gaussian import lengths
from kinsens._analyses.uncertainty.result import Uncertainty
from kinsens._analyses.uncertainty.wide_bands import warn_of_wide_bands
from kinsens._base.arguments import one_of
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats, Names
from kinsens._base.tabular import Tabular, positions
from kinsens._base.terms import term
from kinsens._charts.select import peaks
from kinsens._compiler.names import quantity
from kinsens._engine.changes import Changes, after_changes, changed_as, with_values
from kinsens._engine.directions import along_names
from kinsens._engine.experiment import Experiment, Start
from kinsens._engine.options import MAX_STEPS, RTOL, LinearSolver, Options
from kinsens._errors import ArgumentError, IntegrationError
from kinsens._network import Network, require_network

_BLOCK = 2**18  # numbers: the deviations are found a few times at once, so that S is never copied whole


@documented
def propagate(
    net: Network,
    times: ArrayLike,
    *,
    wrt: Names | None = None,
    outputs: Names | None = None,
    covariance: Tabular | None = None,
    std: Sizes | None = None,
    cv: Sizes | None = None,
    correlation: Tabular | None = None,
    samples: Tabular | None = None,
    fisher: Identifiability | None = None,
    scale: Scale = "linear",
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> Uncertainty:
    """Propagates the parameters' uncertainty to the outputs, to first order.

    With the response S and the parameters' covariance Σ, the outputs have the covariance C(t, u) = S(t) Σ S(u)ᵀ.
    Give one of `covariance`, `std`, `cv`, `samples` and `fisher`. Input with labels (a mapping, a pandas or xarray
    table, or the path of a table) is matched by name, and other input follows the order of `wrt`. `Uncertainty.check`
    tells how long first order holds.

    From a steady state, the uncertainty of a name in `changes` is that of its new value. Any other name is uncertain
    both at rest and after.

    Parameters
    ----------
    times : array_like
        The times to report, which never decrease. The run starts at 0, whether or not they include it. The last may
        be `inf`, for the steady state where the trajectory ends.
    wrt : str or list of str, optional
        What is uncertain, named as in `kinsens.response`. By default the labels of the input, or else
        `net.parameters`.
    covariance : array_like or table, optional
        Σ, as [wrt, wrt]. It may be singular.
    std, cv : float, array_like or mapping, optional
        Standard deviations, or coefficients of variation: one for all, one for each of `wrt`, or numbers by name or
        pattern, of which the last to match wins.
    correlation : array_like, table or mapping, optional
        With `std` or `cv`: a matrix, or pairs as in `{("k1", "k2"): 0.8}`. Parameters that it does not name are
        independent.
    samples : array_like or table, optional
        Values as [sample, wrt], such as from a posterior. Their mean becomes the nominal point.
    fisher : Identifiability, optional
        What data determine. An output that an open direction moves gets an infinite `std`, and any other the one
        that the data leave it. It brings its own scale, and its own `rtol` if that is lower.
    scale : {"linear", "log"}, optional
        Whether Σ is that of the parameters, the default, or of their natural logarithms. With "log", a `cv` gives
        σ² = ln(1 + cv²), and `samples` are still the values themselves, whose geometric mean is nominal.

    Returns
    -------
    Uncertainty
        With `mean` and `std`, as [time, output], in the outputs' own units.

    Raises
    ------
    ArgumentError
        If the uncertainty is not stated in exactly one way, or a matrix is not symmetric and positive semi-definite.
    IntegrationError
        If the run fails. Its `partial` is the result up to there.

    Warns
    -----
    KinsensWarning
        If a drift in phase makes a deviation exceed half the range of an oscillation, a relative uncertainty
        leaves a value of zero certain, or `fisher` is from other values than the network has.

    Examples
    --------
    >>> r = ks.propagate(ks.examples.pathway(), [50], std={"v0": 0.3, "k2": 0.2})
    >>> print(r["S2"].round(6), r.std[:, 1].round(6))  # of v0 / k2, with v0 = 4 and k2 = 2
    [2.] [0.25]
    """
    require_network(net)
    stated = {"covariance": covariance, "std": std, "cv": cv, "samples": samples, "fisher": fisher}
    given = _read(after_changes(net, changes), wrt, stated, correlation, scale)
    net, changes = _centred(net, changes, given)
    experiment = Experiment(
        net, times, outputs, along_names(net, given.wrt), start, changes, to_rest=True, features=True
    )
    options = Options(rtol, atol, threads, max_steps, linear_solver)
    if fisher is not None:  # a weak direction magnifies the error of the response
        options = options._replace(rtol=min(options.checked().rtol, fisher.stats["rtol"]))

    def finish(linear: Response) -> Uncertainty:
        return Uncertainty(
            times=linear.times,
            outputs=linear.outputs,
            mean=linear.values,
            std=_deviations(linear, given, fisher),
            coefficients=linear.coefficients,
            **given._asdict(),
            stats=linear.stats,
            origin=linear.origin,
            _network=net,
            _options=experiment.labelled(options._asdict()),
        )

    try:
        # Without the response's warning on oscillators: a drift in phase does no harm while it is small.
        result = finish(respond(experiment, options))
    except IntegrationError as error:
        if error.partial is not None:
            error.partial = finish(error.partial)
        raise
    warn_of_wide_bands(result)
    return result


def _read(
    net: Network, wrt: Names | None, stated: dict[str, Any], correlation: Tabular | None, scale: Scale
) -> Distribution:
    one_of("scale", scale, ("linear", "log"))
    ways = [way for way, value in stated.items() if value is not None]
    if len(ways) != 1:
        found = f"not {' and '.join(ways)}" if ways else "such as cv=0.05 for 5% on every parameter"
        raise ArgumentError(f"Give one of covariance, std, cv, samples and fisher, {found}.")
    [way] = ways
    if way in ("std", "cv"):
        given = _distribution.from_sizes(net, wrt, way, stated[way], correlation, scale)
    elif correlation is not None:
        raise ArgumentError(
            f"{term('correlation')} goes with {term('std')} or {term('cv')}; {term(way)} already says how parameters "
            "vary together."
        )
    elif way == "fisher":
        return _distribution.from_information(net, wrt, stated[way])
    elif way == "covariance":
        given = _distribution.from_covariance(net, wrt, stated[way], scale)
    else:
        given = _distribution.from_samples(net, wrt, stated[way], scale)
    if scale == "log":
        _distribution.warn_of_zeros(given.wrt, given.nominal, given.spread)
    return given


def _centred(net: Network, changes: Changes, given: Distribution) -> tuple[Network, Changes]:
    """The network and the changes at the nominal point.

    Σ describes the named values themselves. So one that an initial assignment sets is fixed at its value, or it
    would vary a second time with what the assignment reads.
    """
    layout = net._compiled.layout
    fixed = {
        name: value
        for name, value in zip(given.wrt, given.nominal.tolist(), strict=True)
        if given.samples is not None or quantity(layout, name) in layout.gates
    }
    if changes is not None and given.samples is None:
        _require_one_value(net, changes, fixed)
    return with_values(net, changes, fixed)


def _require_one_value(net: Network, changes: Changes, after: Mapping[str, float]) -> None:
    """An initial assignment that reads a change gives one value at rest and another after, but Σ has one for both."""
    layout, at_rest = net._compiled.layout, net._compiled.nominal(net._inputs)
    for name, value in after.items():
        before = at_rest[layout.slots[quantity(layout, name)]]
        if before != value and not changed_as(net, changes, name):
            raise ArgumentError(
                f"{name!r} has no one value to vary: its initial assignment gives {before:g} at rest and {value:g} "
                f"after the changes. Name it in {term('changes')}, or leave it out of {term('wrt')}."
            )


def _blocks(linear: Response) -> Iterator[slice]:
    step = max(1, _BLOCK // max(1, len(linear.outputs) * len(linear.wrt)))
    return (slice(start, start + step) for start in range(0, len(linear.times), step))


def _deviations(linear: Response, given: Distribution, fisher: Identifiability | None) -> Floats:
    std = np.empty(linear.values.shape)
    for part in _blocks(linear):
        std[part] = lengths(given.loadings(linear.coefficients[part]))
    if fisher is not None and linear.resolution is not None:
        rows, heights = positions(given.wrt, fisher.wrt, "fisher"), peaks(linear.values)
        sizes = _distribution.relative_to(fisher, rows, given.nominal)
        for part in _blocks(linear):
            readouts = Readouts(
                linear.values[part], linear.resolution[part], linear.coefficients[part] * sizes
            )
            std[part][undetermined(fisher, readouts, heights, rows)] = np.inf
    return std
