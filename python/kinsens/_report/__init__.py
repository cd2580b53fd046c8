"""One page with every analysis of a model."""

from __future__ import annotations

import os
from collections.abc import Mapping

from numpy.typing import ArrayLike

from kinsens._base.arguments import positive
from kinsens._base.docstrings import documented
from kinsens._base.files import destination, replacing
from kinsens._base.labels import Names
from kinsens._base.progress import steps
from kinsens._engine.experiment import Start
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._network import Network, require_network

SUFFIXES = (".html", ".htm")


@documented
def report(
    net: Network,
    times: ArrayLike,
    path: str | os.PathLike[str],
    *,
    wrt: Names | None = None,
    outputs: Names | None = None,
    sections: Names | None = None,
    cv: float = 0.05,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    progress: bool | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> dict[str, str]:
    """Writes one HTML page, which works offline, with every analysis of the model over these times.

    It opens with its findings. Parameters and reactions are ranked as by `Response.ranking`.

    An analysis that does not apply, fails or would take long is left out, and the page says why. Warnings go onto the
    page too. From a steady state, the theorems and the limit cycle are left out, since those take no such start.

    Parameters
    ----------
    times : array_like
        From 2 to 1,001 finite times, which never decrease. The run starts at 0, whether or not they include it.
    path : str or path-like
        The `.html` file to write or replace.
    outputs : str or list of str, optional
        As in `kinsens.simulate`, but by default the observables of a rule-based network that has any. The page
        offers the 50 that move most.
    sections : str or list of str, optional
        Some of "trajectories", "parameters", "reactions", "features", "steady_state", "limit_cycle",
        "time_scales", "uncertainty", "theorems" and "model". By default all.
    cv : float, optional
        The coefficient of variation of each parameter, for the uncertainty band.
    progress : bool, optional
        Whether to show a bar with the section that is being computed. By default in a terminal or a notebook.

    Returns
    -------
    dict of str to str
        The reason for each section that is left out, by its title.

    Raises
    ------
    ArgumentError
        If a name or a section is unknown, there are too few or too many times, or the file cannot be written.
    IntegrationError
        If the simulation itself fails.

    Examples
    --------
    >>> ks.report(ks.examples.pathway(), np.linspace(0, 5, 51), "report.html")
    {'Limit cycle': 'The network comes to rest.'}
    """
    from kinsens._report._page import page
    from kinsens._report._sections import chosen_titles, section
    from kinsens._report._study import Study

    target = destination(path, SUFFIXES)
    options = Options(rtol, atol, threads, max_steps)
    require_network(net)
    titles, parts = chosen_titles(sections), []
    with steps(1 + len(titles), progress) as begin:
        begin("Simulation")
        study = Study(net, times, wrt, outputs, positive("cv", cv), options, start, changes)
        for title in titles:
            begin(title)
            parts.append(section(title, study))
    with replacing(target) as scratch:
        scratch.write_text(page(study, parts), encoding="utf-8")
    return {part.title: part.left_out for part in parts if part.left_out}
