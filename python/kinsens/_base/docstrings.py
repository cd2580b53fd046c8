"""The arguments that many calls share, described once."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_SHARED = """
net : Network
    The model, with its values.
times : array_like
    The times to report, which never decrease. The run starts at 0, whether or not they include it.
outputs : str or list of str, optional
    What to report: ids, glob patterns, `amount(S)`, `concentration(S)` or formulas. A reaction's id is its
    rate, and a display name may stand for a species. By default the species, and then the variables of rate rules.
wrt : str or list of str, optional
    What to differentiate by: parameters, compartments, `REACTION.LOCAL`, initial values as `S(0)`, factors on
    rates as `activity(R)`, or glob patterns. By default `net.parameters`.
reactions : str or list of str, optional
    The ids of reactions, or glob patterns. By default all. Relative control also takes the rules of a BioNetGen
    network, as `rule(NAME)` or `rule(*)`.
perturbation : {"relative", "additive"}, optional
    Whether a rate v becomes v (1 + e), the default, or v + e. The coefficients are derivatives by e, at 0.
start : {"initial", "steady_state"}, optional
    Whether the run starts from the initial values, the default, or the network first comes to rest.
changes : mapping of str to float, optional
    With `start="steady_state"`, the values that change at t = 0, by the names that `Network.with_values`
    takes. By default none do.
weights : array_like, optional
    One for all, or as [time] or [time, output]. The result is then each output's weighted sum over the times,
    named `sum(OUTPUT)`, at the last time. The adjoint takes all the times in one pass. By default there is no sum.
method : {"auto", "forward", "adjoint"}, optional
    The adjoint is cheaper for a few outputs with many columns. The default, "auto", chooses.
rtol : float, optional
    The relative error that one step may make, from 1e-14 to below 1.
atol : float, optional
    The absolute error that one step may make, in each state's own unit. For a coefficient it applies to
    p ds/dp. By default it is chosen for each state.
threads : int, optional
    How many threads to use, which does not change the result. By default one for each processor that the
    process may use.
max_steps : int, optional
    The number of steps after which an integration gives up.
linear_solver : {"auto", "exact"}, optional
    From 48 states on the default, "auto", drops small entries from the LU factors, and goes back to exact
    ones if that fails. "exact" never drops any.
seed : int, optional
    Of the random numbers. The same seed gives the same result.
ax : matplotlib.axes.Axes, optional
    The axes to draw on. By default those of a new figure.
"""
_HEADING = "Parameters\n----------\n"
_SECTION = re.compile(r"\n\n[A-Z][A-Za-z ]+\n---+\n|\Z")
_ENTRY = re.compile(r"^(\S.*?)(?: :.*)?$(?:\n+ .*)*", re.MULTILINE)


def _entries(section: str) -> dict[str, str]:
    """The text for each name. An entry such as `t, u : float` is under both."""
    return {name.strip(" *"): entry[0] for entry in _ENTRY.finditer(section) for name in entry[1].split(",")}


_ARGUMENTS = _entries(_SHARED)


def documented(function: _Function) -> _Function:
    """Adds the shared arguments that a NumPy-style docstring does not describe, in the order of the signature."""
    if function.__doc__ is None:  # as under python -OO
        return function
    text = inspect.cleandoc(function.__doc__)
    start = next(_SECTION.finditer(text))
    has_own = start[0].endswith(_HEADING)
    end = next(_SECTION.finditer(text, start.end())) if has_own else start
    own = _entries(text[start.end() : end.start()])
    names = [*inspect.signature(function).parameters, *own]
    known = _ARGUMENTS | own
    section = "\n".join(dict.fromkeys(known[name] for name in names if name in known))
    if section:
        function.__doc__ = f"{text[: start.start()]}\n\n{_HEADING}{section}{text[end.start() :]}"
    return function
