"""One analysis over a table of values."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from numpy.typing import ArrayLike

from kinsens._analyses.sweep.job import Job, Kind, Progress, silent
from kinsens._analyses.sweep.result import Sweep
from kinsens._analyses.sweep.samples import Samples, sample_table
from kinsens._analyses.sweep.sinks import Memory, Sink, chunk_size
from kinsens._base.arguments import count, number, one_of, require_mapping, time_grid
from kinsens._base.docstrings import documented
from kinsens._base.labels import Labels, Names
from kinsens._base.progress import bar, delay
from kinsens._base.terms import term
from kinsens._compiler.features import all_features, as_feature
from kinsens._core import BATCH
from kinsens._engine.directions import along_names
from kinsens._engine.experiment import Start
from kinsens._engine.options import MAX_STEPS, RTOL, LinearSolver, Options
from kinsens._engine.perturbation import Perturbation, perturbed
from kinsens._engine.run import warn_of_ties
from kinsens._errors import ArgumentError, IntegrationError, Interrupted, warn
from kinsens._network import Network, require_network

if TYPE_CHECKING:
    from distributed import Client


@documented
def sweep(
    net: Network,
    times: ArrayLike,
    samples: Samples,
    *,
    analysis: Literal["simulate", "response", "control", "features"] = "simulate",
    outputs: Names | None = None,
    wrt: Names | None = None,
    perturbation: Perturbation | None = None,
    reactions: Names | None = None,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    store: str | os.PathLike[str] | None = None,
    client: Client | None = None,
    chunk: int | None = None,
    batch: int = BATCH,
    progress: bool | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> Sweep:
    """Runs `simulate`, `response`, `control` or `features` for each row of a table of values.

    From a steady state, a sample sets the new value of a name in `changes`, which rests at the network's own. It sets
    any other name both at rest and after.

    Parameters
    ----------
    times : array_like
        The times to report, which never decrease. The last may be `inf`, for the steady state; a sample that has none
        fails.
    samples : mapping, DataFrame or path-like
        Columns under the names that `Network.with_values` takes, or a file of them. `kinsens.samples` makes some.
    analysis : {"simulate", "response", "control", "features"}, optional
        What to compute for each sample. By default the outputs alone. "features" stands for the six outputs such as
        `peak(X)` of each output X, which any analysis takes by name too.
    wrt : str or list of str, optional
        For "response", as in `kinsens.response`; by default `net.parameters`. For "features"; by default none.
    perturbation : {"relative", "additive"}, optional
        Only for "control": whether a rate v becomes v (1 + e), the default, or v + e.
    reactions : str or list of str, optional
        Only for "control": ids or glob patterns. By default all.
    store : str or path-like, optional
        A folder to which results stream as Zarr, and in which the same call resumes. By default they stay in memory.
    client : distributed.Client, optional
        A Dask client, whose workers then do the work. By default this process does.
    chunk : int, optional
        The number of samples in a file of the store and in a task. By default about the square root of their number.
    batch : {8, 1}, optional
        How many consecutive samples share the steps of one run, where that is faster. Each then agrees with its single
        call within the tolerances. With 1 it does so bit for bit.
    progress : bool, optional
        Whether to show a bar. By default in a terminal or a notebook, after a second.
    threads : int, optional
        How many threads to use, which does not change the result. By default one for each processor that the process
        may use, or one for each task of a `client`.

    Returns
    -------
    Sweep
        With `values`, as [sample, time, output], and any `coefficients`, unscaled, as [sample, time, output, wrt].

    Raises
    ------
    ArgumentError
        If a name is unknown, an option belongs to another analysis, the result does not fit in memory, or the store
        holds another sweep.
    UnsupportedError
        If a store needs Zarr, or a client Dask, and that is not installed.
    IntegrationError
        If the cluster stops, or its workers keep dying.
    Interrupted
        On Ctrl-C. Its `partial` has what had finished.

    Warns
    -----
    KinsensWarning
        If samples fail, which then have a status, a message and NaN; or a derivative does not exist.

    Examples
    --------
    >>> r = ks.sweep(ks.examples.pathway(), [50], {"k2": [1, 2, 4]}, analysis="response", wrt="v0")
    >>> print(r["S2", "v0"][:, 0].round(6))  # S2 settles at v0 / k2
    [1.   0.5  0.25]
    """
    require_network(net)
    table = sample_table(net._compiled.layout, samples)
    kind, labels = _columns(net, analysis, wrt, perturbation, reactions)
    options = Options(rtol, atol, threads, max_steps, linear_solver).checked()
    number("batch", batch, f"1 or {BATCH}", lambda x: x in (1, BATCH))
    if changes is not None:
        require_mapping("changes", changes)
    job = Job(
        net,
        time_grid(times, to_rest=True),
        table.columns,
        kind,
        _feature_names(net, outputs) if analysis == "features" else net._compiled.output_names(outputs),
        labels,
        options,
        int(batch),
        start,
        None if changes is None else dict(changes.items()),
    )
    _ = job.experiment  # refuses a model that cannot run before anything is written
    slots = 0
    if client is not None:
        from kinsens._analyses.sweep.cluster import run_on_cluster, task_slots

        slots = task_slots(client)
    size = chunk_size(job, len(table.values), slots) if chunk is None else count("chunk", chunk)
    if store is None:
        sink: Sink = Memory(job, table, size)
    else:
        from kinsens._analyses.sweep.store import Store

        sink = Store(job, table, size, store)
    with _keeping_partial(sink), _bar(sink, progress) as advance:
        if client is None:
            sink.run_here(options.threads or 1, advance)
        else:
            run_on_cluster(client, sink, threads or 1, advance)
    result = sink.result()
    if failures := result.failures:
        row, message = next(iter(failures.items()))
        warn(
            f"{len(failures):,} of {len(result.status):,} samples failed, and have NaN for their numbers. "
            f"The first is sample {row}: {message}"
        )
    warn_of_ties(result.stats)
    return result


def _columns(
    net: Network, analysis: str, wrt: Names | None, perturbation: Perturbation | None, reactions: Names | None
) -> tuple[Kind, Labels]:
    one_of("analysis", analysis, ("simulate", "response", "control", "features"))
    if analysis == "features" and wrt is not None and perturbation is None and reactions is None:
        analysis = "response"
    options = (
        ("wrt", wrt, "response"),
        ("perturbation", perturbation, "control"),
        ("reactions", reactions, "control"),
    )
    for name, value, owner in options:
        if value is not None and analysis != owner:
            raise ArgumentError(
                f"{term(name)} is an option of the analysis {owner!r}, but the analysis is {analysis!r}."
            )
    if analysis in ("simulate", "features"):
        return "simulation", ()
    if analysis == "response":
        return "response", along_names(net, wrt).labels
    names = perturbed(net, "relative" if perturbation is None else perturbation, reactions)[1].labels
    return "additive control" if perturbation == "additive" else "relative control", names


def _feature_names(net: Network, outputs: Names | None) -> Labels:
    features = all_features(net._compiled.output_names(outputs))
    for feature in features:
        if as_feature(net._compiled.layout, feature.name) != feature:
            raise ArgumentError(
                f"{feature.name!r} has another meaning in this model. Name the other features in {term('outputs')}."
            )
    return tuple(feature.name for feature in features)


@contextlib.contextmanager
def _keeping_partial(sink: Sink) -> Iterator[None]:
    try:
        yield
    except IntegrationError as error:
        error.partial = sink.result()
        raise
    except KeyboardInterrupt:
        partial = sink.result()
        advice = (
            "They are in this exception's `partial`; at a prompt, that is sys.last_value.partial"
            if partial.store is None
            else f"Run the same sweep again to resume in '{partial.store}'"
        )
        raise Interrupted(f"Interrupted with {partial._tally()}. {advice}.", partial) from None


@contextlib.contextmanager
def _bar(sink: Sink, wanted: bool | None) -> Iterator[Progress]:
    options = {"unit": "sample", "miniters": 0, "smoothing": 0, "delay": delay(wanted)}
    with bar(wanted, total=len(sink.status), initial=int((sink.status != 0).sum()), **options) as shown:
        yield silent if shown is None else shown.update
