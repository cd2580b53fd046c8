"""Reads Antimony, through libAntimony's translation to SBML."""

from __future__ import annotations

import dataclasses
import functools
import importlib.util
import itertools
import re
import unicodedata
from collections.abc import Iterator

from kinsens._errors import ModelError, UnsupportedError
from kinsens._io._antimony_large import (
    with_grouped_tables,
    with_named_events,
    with_short_chains,
    without_stand_ins,
)
from kinsens._io._sbml import read_sbml
from kinsens._io._sbml_document import checked_sbml
from kinsens._io._source import NOT_DECODED, Source
from kinsens._io._staging import Relocate, convert, gather
from kinsens._io._xml import MAX_MATH_ELEMENTS
from kinsens._model.description import Description
from kinsens._model.parser import NUMBER

_TOKEN = re.compile(
    r"(?P<comment>(?://|#)[^\n]*|/\*.*?\*/)|(?P<notes>```.*?```)"
    r'|\bimport[ \t]*"(?P<file>[^"\n]*)"|(?P<string>"[^"\n]*")|(?P<stray>\bimport\b|/\*|["`])'
    r"|(?P<foreign>[^\0-\x7f])",
    re.S | re.I,
)
_PLAIN = dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}", "-")
_PLAIN |= dict.fromkeys("\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}\N{DOT OPERATOR}\N{ASTERISK OPERATOR}", "*")
_PLAIN |= {"“": '"', "”": '"', "\N{RIGHT SINGLE QUOTATION MARK}": "'", "→": "->", "≤": "<=", "≥": ">="}
_PART = re.compile(r'"[^"\n]*"|(?:\\\n|[^,;"\n])++')  # a statement, or an argument in one
_OPERAND = re.compile(rf"{NUMBER}|\w[\w.]*")
_LINE_END = re.compile(r"[ \t]*\n")


def read_antimony(source: Source) -> Description:
    if importlib.util.find_spec("antimony") is None:
        raise UnsupportedError(
            "The file is not SBML or a BioNetGen network. If it is Antimony, run: pip install 'kinsens[antimony]'"
        )
    texts = gather(source, functools.partial(_confined, numbers=itertools.count()))
    description = without_stand_ins(read_sbml(convert("Antimony", texts))[0])
    if not description.species and not description.parameters:
        raise ModelError("The file defines no species, parameters or reactions.")
    return dataclasses.replace(description, name=source.stem) if description.name == "__main" else description


def _confined(source: Source, relocate: Relocate, numbers: Iterator[int]) -> str:
    """The text with its imports relocated. Comments and notes are emptied, so that none can hide an import from us."""
    if source.is_xml:
        return checked_sbml(source, relocate).text
    text = source.text().replace("\N{NO-BREAK SPACE}", " ")

    def rewrite(token: re.Match[str]) -> str:
        if token["file"] is not None:
            return f'import "{relocate(token["file"])}"'
        if token["string"]:
            return token[0].replace("\\", "/")
        if token["stray"] or token["foreign"]:
            line = text.count("\n", 0, token.start()) + 1
            fault = f"what {token[0]!r} begins is not completed" if token["stray"] else _foreign(token[0])
            raise ModelError(
                f"The file is not SBML, a BioNetGen network or valid Antimony. Line {line}: {fault}."
            )
        lines = "\n" * token[0].count("\n")
        if token["notes"]:
            return f"``` {lines}```"
        return lines if _LINE_END.match(text, token.end()) else " "  # keeps the line numbers, where it may

    plain = _TOKEN.sub(rewrite, text) + "\n"
    _check_lengths(plain)
    return with_short_chains(with_named_events(with_grouped_tables(plain)), numbers)


def _check_lengths(text: str) -> None:
    """libAntimony would take minutes over a sum that is then refused."""
    for part in _PART.finditer(text):
        if len(part[0]) > MAX_MATH_ELEMENTS and len(_OPERAND.findall(part[0])) > MAX_MATH_ELEMENTS:
            line = text.count("\n", 0, part.start()) + 1
            raise ModelError(
                f"Line {line}: a formula is longer than the limit of {MAX_MATH_ELEMENTS:,} elements."
            )


def _foreign(character: str) -> str:
    """Antimony allows only ASCII outside comments and quotes."""
    if character == NOT_DECODED:
        return "a character is neither ASCII nor UTF-8. Outside comments and quotes, write only ASCII"
    name = unicodedata.name(character, "a control character").lower()
    advice = f"Type {_PLAIN[character]} in its place" if character in _PLAIN else "Replace or remove it"
    return f"{character!r} ({name}) is not ASCII. {advice}"
