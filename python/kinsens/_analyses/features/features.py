"""The features of the outputs' courses, and what they depend on."""

from __future__ import annotations

from collections.abc import Mapping

from kinsens._analyses.features.result import Features
from kinsens._base.arguments import positive
from kinsens._base.docstrings import documented
from kinsens._base.labels import Names
from kinsens._compiler.features import FEATURES, all_features
from kinsens._engine.directions import along_names
from kinsens._engine.experiment import Experiment, Start
from kinsens._engine.options import MAX_STEPS, RTOL, LinearSolver, Options
from kinsens._engine.run import Arrays, run, warn_of_ties
from kinsens._errors import IntegrationError
from kinsens._network import Network, require_network


@documented
def features(
    net: Network,
    end: float,
    outputs: Names | None = None,
    wrt: Names | None = None,
    *,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> Features:
    """Computes each output's peak, trough, their times, its area and its width, with their derivatives.

    The width is the time that the output spends above halfway from its value at t = 0 to its peak. For the control
    by each reaction give `wrt="activity(*)"`, and for no derivatives `wrt=[]`.

    Parameters
    ----------
    end : float
        The features are those of the run from 0 to this time.

    Returns
    -------
    Features
        With `values`, as [feature, output], and unscaled `coefficients`, as [feature, output, wrt].

    Raises
    ------
    ArgumentError
        If a name is unknown, or an argument is out of range.
    IntegrationError
        If the run fails, or an output is not finite on the way.

    Warns
    -----
    KinsensWarning
        If a plateau has no definite time, or a derivative is NaN because of a plateau or a tie.

    Examples
    --------
    >>> chain = {"in": ("A -> B", "a*A"), "out": ("B ->", "b*B")}
    >>> net = ks.Network.from_reactions(chain, species={"A": 1.0, "B": 0.0}, parameters={"a": 1.0, "b": 2.0})
    >>> f = ks.features(net, 40, outputs="B")
    >>> print(round(f["time_of_peak", "B"], 6), round(f.scaled()["area", "B", "b"], 6))  # ln 2; the area is 1 / b
    0.693147 -1.0
    """
    require_network(net)
    end, names = positive("end", end), net._compiled.output_names(outputs)
    experiment = Experiment(
        net, [end], all_features(names), along_names(net, wrt), start, changes, features=True
    )
    shape = len(FEATURES), len(names)
    try:
        arrays: Arrays = run(
            experiment, Options(rtol, atol, threads, max_steps, linear_solver), lambda found: found
        )
    except IntegrationError as error:
        error.partial = None
        raise
    warn_of_ties(arrays.stats)
    return Features(
        end=end,
        features=FEATURES,
        outputs=names,
        wrt=experiment.wrt,
        values=arrays.values.reshape(shape),
        resolution=arrays.resolution.reshape(shape),
        coefficients=arrays.coefficients.reshape(*shape, len(experiment.wrt)),
        nominal=experiment.core.nominal(),
        stats=arrays.stats,
        origin=net._origin(),
    )
