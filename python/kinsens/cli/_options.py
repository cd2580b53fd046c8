"""The options that commands share, as decorators.

A command's function is given `net`, `times` and only those options that the user set, under the names that
the Python interface has for them, so that it can pass them on and the defaults stay in one place.
"""

from __future__ import annotations

import functools
import itertools
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import click
import numpy as np

from kinsens._base.files import destination, same_file
from kinsens._io._input_table import Joining
from kinsens._network import Network, load

Function: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Function], Function]

INTERRUPTED = 130  # the status that shells give to Ctrl-C
_POINTS, _MAX_POINTS = 101, 1_000_000
_WRITTEN = ("out", "plot")  # the options that name something to write


def stack(*decorators: Decorator) -> Decorator:
    """One decorator for several, in the order in which they would be written."""
    return lambda function: functools.reduce(
        lambda inner, outer: outer(inner), reversed(decorators), function
    )


def _split(texts: tuple[str, ...]) -> list[str]:
    """Splits at commas, but not at those inside a formula's brackets."""
    items = []
    for text in texts:
        depth = start = 0
        for i, character in enumerate(text):
            depth += (character in "([") - (character in ")]")
            if character == "," and depth == 0:
                items.append(text[start:i].strip())
                start = i + 1
        items.append(text[start:].strip())
    return [item for item in items if item]


def _names(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> list[str] | None:
    if texts and not _split(texts):
        raise click.BadParameter("give at least one name.")
    return _split(texts) or None


def assignments(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    values = {}
    for item in _split(texts):
        name, _, number = item.partition("=")
        try:
            values[name.strip()] = float(number if name.strip() else "")
        except ValueError:
            raise click.BadParameter(
                f"{item!r} is not NAME=NUMBER. Write, say, k1=2.5 or 'S1(0)=3', with a decimal point."
            ) from None
    return values


def _sizes(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> float | dict[str, float] | None:
    if any("=" in text for text in texts):
        return assignments(context, option, texts)
    try:
        [size] = map(float, texts) if texts else [None]
    except ValueError:
        raise click.BadParameter("give one number, such as 0.05, or NAME=NUMBER for each.") from None
    return size


def sizes_option(flag: str, description: str) -> Decorator:
    return click.option(flag, multiple=True, metavar="[NAME=]NUMBER", callback=_sizes, help=description)


def _formulas(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    formulas = {}
    for item in _split(texts):
        name, _, formula = map(str.strip, item.partition("="))
        if not name or not formula:
            raise click.BadParameter(f"{item!r} is not NAME=FORMULA. For a table, use --inputs.")
        formulas[name] = formula
    return formulas


def _positive(_context: click.Context, _option: click.Parameter, number: float | None) -> float | None:
    if number is not None and not 0 < number < math.inf:
        raise click.BadParameter(f"{number:g} is not a positive, finite number.")
    return number


def names_option(flag: str, description: str, *aliases: str) -> Decorator:
    """An option that takes names, with commas between them or by coming again."""
    return click.option(flag, *aliases, multiple=True, metavar="NAMES", callback=_names, help=description)


def choice_option(
    flag: str, choices: Sequence[str], description: str, *names: str, **settings: Any
) -> Decorator:
    """An option that takes one of a few words, in any letter case."""
    words = click.Choice(choices, case_sensitive=False)
    return click.option(flag, *names, type=words, help=description, **settings)


def count_option(flag: str, description: str, least: int = 1) -> Decorator:
    """An option that takes a whole number."""
    return click.option(flag, type=click.IntRange(least), metavar="N", help=description)


def positive_option(flag: str, description: str, metavar: str = "NUMBER", **settings: Any) -> Decorator:
    """An option that takes a positive, finite number."""
    return click.option(flag, type=float, metavar=metavar, callback=_positive, help=description, **settings)


def file_option(flag: str, suffixes: tuple[str, ...], description: str, **settings: Any) -> Decorator:
    """An option that names a file to write. It is checked before any work is done."""

    def check(_context: click.Context, _option: click.Parameter, path: str | None) -> Path | None:
        return None if path is None else destination(path, suffixes)

    return click.option(flag, metavar="FILE", callback=check, help=description, **settings)


def require_separate_files(behind: Sequence[Path] = ()) -> None:
    """No output may take the place of the other, or of a file that the command is given in any other way.

    `behind` are the files that its first argument leads to.
    """
    context = click.get_current_context()
    given = [(parameter, context.params.get(str(parameter.name))) for parameter in context.command.params]
    paths = [
        (parameter, path)
        for parameter, value in given
        for path in (value if isinstance(value, tuple) else [value])
        if isinstance(path, str | Path) and path
    ]
    paths += [(context.command.params[0], path) for path in behind]
    for (output, written), (other, path) in itertools.permutations(paths, 2):
        is_file = other.name in _WRITTEN or os.path.isfile(os.path.expanduser(path))
        if output.name in _WRITTEN and is_file and same_file(written, path):
            role = other.opts[0] if isinstance(other, click.Option) else other.human_readable_name
            raise click.UsageError(
                f"{output.opts[0]} '{written}' would overwrite '{path}', the file of {role}. Choose another name."
            )


def only_given(function: Function) -> Function:
    """Leaves out the options that were not set, once no output would overwrite an input."""

    @functools.wraps(function)
    def with_given(**options: Any) -> Any:
        require_separate_files()
        return function(**{name: value for name, value in options.items() if value is not None})

    return with_given


def model(function: Function) -> Function:
    """MODEL and what changes it, which the function receives as `net`. It includes `only_given`."""

    @click.argument("model")
    @click.option(
        "--set",
        "values",
        multiple=True,
        metavar="NAME=NUMBER",
        callback=assignments,
        help="Change a value, as in k1=2, 'S1(0)=3' or 'activity(J1)=0.5'. May come again.",
    )
    @click.option(
        "--doses",
        multiple=True,
        metavar="FILE",
        help="A table with the columns time, species, amount and, for infusions, duration. May come again.",
    )
    @click.option(
        "--inputs",
        "courses",
        multiple=True,
        metavar="FILE",
        help="A table with a column time, and one for each species or parameter that follows it. May come again.",
    )
    @choice_option(
        "--interpolation", ["linear", "step", "cubic"], "Between the rows of --inputs. Default: linear."
    )
    @click.option(
        "--input",
        "formulas",
        multiple=True,
        metavar="NAME=FORMULA",
        callback=_formulas,
        help="Let a species or a parameter follow a formula or a number, as in 'EGF=2*(time>5)'. May come again.",
    )
    @only_given
    @functools.wraps(function)
    def with_network(
        model: str,
        values: dict[str, float],
        doses: tuple[str, ...],
        courses: tuple[str, ...],
        formulas: dict[str, str],
        interpolation: Joining | None = None,
        **options: Any,
    ) -> Any:
        if interpolation and not courses:
            raise click.UsageError("--interpolation needs --inputs.")
        # The inputs come first, so that a dose or a value which one would replace is an error.
        net = load(model)
        for inputs in (*courses, formulas):
            net = net.with_inputs(inputs, interpolation or "linear")
        net = functools.reduce(Network.with_doses, doses, net)
        return function(net=net.with_values(values), **options)

    return with_network


def _end(to_rest: bool, text: str) -> tuple[float | None, bool]:
    """The last finite time, if there is one, and whether the steady state is wanted."""
    try:
        numbers = [float(item) for item in text.split(",")]
    except ValueError:
        numbers = [math.nan]
    at_rest = numbers[-1] == math.inf
    if at_rest and not to_rest:
        raise click.BadParameter(
            "this command takes a finite time. For the long run, use kinsens steady-state."
        )
    finite = numbers[:-1] if at_rest else numbers
    if len(finite) > 1 or not all(0 < number < math.inf for number in finite):
        others = ", inf, or both as in 100,inf" if to_rest else ""
        raise click.BadParameter(f"{text} is not a positive, finite number{others}.")
    return finite[0] if finite else None, at_rest


def _times(to_rest: bool, function: Function) -> Function:
    """--end and --points, which the function receives as `times`."""
    more = " Give inf for the steady state alone, or T,inf for both." if to_rest else ""

    @click.option(
        "--end",
        metavar="T",
        required=True,
        callback=lambda _context, _option, text: text if text is None else _end(to_rest, text),
        help=f"The last time, in the model's unit. Time starts at 0.{more}",
    )
    @click.option(
        "--points",
        type=click.IntRange(2, _MAX_POINTS),
        metavar="N",
        help=f"The number of evenly spaced times to report. Default: {_POINTS}.",
    )
    @functools.wraps(function)
    def with_times(end: tuple[float | None, bool], points: int | None = None, **options: Any) -> Any:
        last, at_rest = end
        if last is None and points is not None:
            raise click.UsageError("--points needs a finite time, as in --end 100,inf.")
        finite = np.empty(0) if last is None else np.linspace(0.0, last, points or _POINTS)
        return function(times=np.append(finite, [math.inf] * at_rest), **options)

    return with_times


times = functools.partial(_times, False)
times_to_rest = functools.partial(_times, True)
wrt = names_option(
    "--wrt",
    "Parameters, initial values such as 'S1(0)', or 'activity(J1)'; patterns such as 'k*' work. "
    "Default: all parameters.",
)
outputs = names_option("--outputs", "Ids, patterns such as 'S*', or formulas. Default: the species.")


def perturbations(default: str = "relative") -> Decorator:
    """--perturbation and --reactions. `default` is only for the help."""
    return stack(
        choice_option(
            "--perturbation",
            ["relative", "additive"],
            f"Whether a rate v becomes v (1 + e) or v + e. Default: {default}.",
        ),
        names_option(
            "--reactions",
            "The reactions to perturb; patterns such as 'J*' work, and 'rule(*)' for BioNetGen's rules. Default: all.",
        ),
    )


method = stack(
    click.option(
        "--sum",
        "weights",
        flag_value=1.0,
        type=float,
        default=None,
        help="Report each output's sum over the times.",
    ),
    choice_option(
        "--method", ["auto", "forward", "adjoint"], "The adjoint suits a few outputs. Default: the cheaper."
    ),
)
start = stack(
    click.option(
        "--from-steady-state",
        "start",
        flag_value="steady_state",
        default=None,
        help="Let the network come to rest before t = 0.",
    ),
    click.option(
        "--change",
        "changes",
        multiple=True,
        metavar="NAME=NUMBER",
        callback=lambda *given: assignments(*given) or None,
        help="With --from-steady-state: a value to change at t = 0. May come again.",
    ),
)
solver = stack(
    positive_option(
        "--rtol", "The relative tolerance. Default: 1e-8, and 1e-10 for a limit cycle or identifiability."
    ),
    positive_option("--atol", "The absolute tolerance. Default: as low as each state needs."),
    count_option("--threads", "The number of threads. Default: all cores."),
    count_option("--max-steps", "Give up after this many steps."),
)
