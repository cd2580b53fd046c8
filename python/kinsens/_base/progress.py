"""Progress bars. By default they show in a terminal or a notebook."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

_QUIET_SECONDS = 1.0


def delay(wanted: bool | None) -> float:
    """Work that ends sooner shows no bar."""
    return 0.0 if wanted else _QUIET_SECONDS


def bar(wanted: bool | None, **options: Any) -> contextlib.AbstractContextManager[Any]:
    """It gives one of tqdm's, or None."""
    if wanted is None:
        wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not wanted:
        return contextlib.nullcontext()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # a notebook then gets the text bar
        from tqdm.auto import tqdm
    return contextlib.closing(tqdm(**options))


@contextlib.contextmanager
def steps(total: int, wanted: bool | None) -> Iterator[Callable[[str], None]]:
    """Gives a function to call with the title of each step as it begins."""
    # The steps are too unequal for a rate, and a bar with a delay would not appear during a long first one.
    style = "{desc:<14}|{bar}| {n_fmt}/{total_fmt} [{elapsed}]"
    with bar(wanted, total=total, leave=False, bar_format=style) as shown:

        def begin(title: str) -> None:
            if shown is not None:
                shown.update(bool(shown.desc))
                shown.set_description_str(title)

        yield begin


@contextlib.contextmanager
def rounds(total: float, wanted: bool | None) -> Iterator[Callable[[int, float], None]]:
    """Gives a function to call with the number of a round, and how much of the `total` it has done."""
    style = "{desc} |{bar}| {percentage:3.0f}% [{elapsed}]"
    options = {"leave": False, "miniters": 0, "delay": delay(wanted), "bar_format": style}
    with bar(wanted, total=total, **options) as shown:

        def show(number: int, done: float) -> None:
            if shown is not None:
                shown.set_description_str(f"Round {number}" if number else "Full model", refresh=False)
                shown.update(done - shown.n)

        yield show
