"""The warning that a response grows only because the model oscillates."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import ParamSpec

from . import _core
from ._errors import KinsensWarning
from ._series import Response

_Arguments = ParamSpec("_Arguments")


def warns_of_drift(analysis: Callable[_Arguments, Response]) -> Callable[_Arguments, Response]:
    """The analysis with the warning. `inspect.unwrap` gives it without."""

    @functools.wraps(analysis)
    def checked(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Response:
        r = analysis(*arguments, **options)
        if drift := _core.find_drift(r.times, r.values, r.coefficients, r.nominal):
            message = (
                f"The response of {r.outputs[drift[0]]!r} to {r.wrt[drift[1]]!r} swings ever wider, because the "
                "model oscillates and its phase drifts. For bounded responses and those of the period, use "
                "kinsens.limit_cycle."
            )
            warnings.warn(message, KinsensWarning, stacklevel=2)
        return r

    return checked
