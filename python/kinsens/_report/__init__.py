"""One page with every analysis of a model."""

from __future__ import annotations

import os
from collections.abc import Mapping

from numpy.typing import ArrayLike

from kinsens._base.arguments import positive
from kinsens._base.docstrings import documented
from kinsens._base.files import destination, replacing
from kinsens._base.labels import Names
from kinsens._engine.experiment import Start
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._network import Network

SUFFIXES = (".html", ".htm")


@documented
def report(
    net: Network,
    times: ArrayLike,
    path: str | os.PathLike[str],
    *,
    wrt: Names | None = None,
    outputs: Names | None = None,
    cv: float = 0.05,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> dict[str, str]:
    """Writes one HTML page, which works offline, with every analysis of the model over these times.

    An analysis that does not apply, fails or would take long is left out, and the page says why. Warnings go onto the
    page too. From a steady state, the theorems and the limit cycle are left out, since those take no such start.

    Parameters
    ----------
    times : array_like
        From 2 to 1,001 finite times, which never decrease. The run starts at 0, whether or not they include it.
    path : str or path-like
        The `.html` file to write or replace.
    outputs : str or list of str, optional
        As in `kinsens.simulate`. The page offers the 50 of them that move most.
    cv : float, optional
        The coefficient of variation of each parameter, for the uncertainty band.

    Returns
    -------
    dict of str to str
        The reason for each section that is left out, by its title.

    Raises
    ------
    ArgumentError
        If a name is unknown, there are too few or too many times, or the file cannot be written.
    IntegrationError
        If the simulation itself fails.

    Examples
    --------
    >>> ks.report(ks.examples.pathway(), np.linspace(0, 5, 51), "report.html")
    {'Limit cycle': 'The network comes to rest.'}
    """
    from kinsens._report._page import page
    from kinsens._report._sections import sections
    from kinsens._report._study import Study

    target = destination(path, SUFFIXES)
    options = Options(rtol, atol, threads, max_steps)
    study = Study(net, times, wrt, outputs, positive("cv", cv), options, start, changes)
    parts = sections(study)
    with replacing(target) as scratch:
        scratch.write_text(page(study, parts), encoding="utf-8")
    return {part.title: part.left_out for part in parts if part.left_out}
