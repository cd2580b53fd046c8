"""The bar that names the section that is being computed."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def steps(total: int, wanted: bool | None) -> Iterator[Callable[[str], None]]:
    """Gives a function to call as each step begins. By default the bar shows in a terminal or a notebook."""
    if wanted is None:
        wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not wanted:
        yield lambda _: None
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # a notebook then gets the text bar
        from tqdm.auto import tqdm
    # The steps are too unequal for a rate, and a bar with a delay would not appear during a long first one.
    with tqdm(
        total=total, leave=False, bar_format="{desc:<14}|{bar}| {n_fmt}/{total_fmt} [{elapsed}]"
    ) as bar:

        def begin(title: str) -> None:
            bar.update(bool(bar.desc))
            bar.set_description_str(title)

        yield begin
