"""Restates a message of the Python interface in the terms of the command line."""

from __future__ import annotations

import re

import click

_PHRASES = {
    r"start='steady_state'": "--from-steady-state",
    r"net\.with_values\(\.\.\.\)": "--set",
    r"with_values\(\{'([^']*)': \.\.\.\}\)": r"--set '\1=NUMBER'",
    r"store=FOLDER, or ": "",
    r"propagate\(samples=\.\.\.\)": "--samples",
    r" in propagate\b": "",
    r"\beigenvalues=True": "--eigenvalues",
    r"\bgive steady_state a time": "give a time",
    r"^limit_cycle\b": "kinsens limit-cycle",
    r"\bkinsens\.(simulate|response|control|ildm)\b": r"kinsens \1",
    r"\bkinsens\.(steady|limit)_(state|cycle)\b": r"kinsens \1-\2",
}
# These arguments are no English words. The others are known by a value after them, or as the first word.
_JARGON = re.compile(r"\w+_\w+|wrt|[ra]tol|cv|std")
_WORD = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")|(?<![-\w./])(?P<name>\w+)(?:=(?P<quote>'?)(?P<value>[\w.]*\w)(?P=quote)|(?![-\w/:]|\.\w))"""
)


def restated(message: str, command: click.Command) -> str:
    """Turns `max_steps` into `--max-steps` and `scale='log'` into `--scale log`, if the command has those options.

    What is in quotes is the user's own text, and stays.
    """
    options = [option for option in command.params if isinstance(option, click.Option)]
    flags = {str(option.name).removeprefix("plot_"): option.opts[0] for option in options}
    flags |= {str(option.name): option.opts[0] for option in options}

    def flag(word: re.Match[str]) -> str:
        name = word["name"]
        if name in flags and word["value"]:
            return f"{flags[name]} {word['value']}"
        return flags[name] if name in flags and (word.start() == 0 or _JARGON.fullmatch(name)) else word[0]

    for phrase, replacement in _PHRASES.items():
        message = re.sub(phrase, replacement, message)
    return _WORD.sub(flag, message)
