"""What the formulas of a `.net` file mean, given the names that it defines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from kinsens._base.labels import quoted
from kinsens._errors import ModelError, UnsupportedError, suggestion
from kinsens._io._net_grammar import bracketed
from kinsens._io._net_math import CONSTANTS, DIALECT
from kinsens._io._net_tables import SIGNED_NUMBER, Tables
from kinsens._io._source import Source
from kinsens._model.description import Formula, ids_in
from kinsens._model.parser import NAME, parse_formula, read_number

_EMPTY_CALL = re.compile(rf"\b({NAME})\s*\(\s*\)")
_TABLE = re.compile(r"\btfun\s*\(", re.I)


class Formulas:
    def __init__(self, source: Source, names: Collection[str], local_functions: Collection[str]) -> None:
        """`local_functions` are those with arguments, which BioNetGen has expanded for each reaction."""
        self._names = names
        self._local_functions = local_functions
        self._tables = Tables(source, names)

    def read(self, text: str) -> Formula:
        if SIGNED_NUMBER.fullmatch(text):
            return read_number(text)
        tables: dict[str, Formula] = {}
        if "(" in text:
            text = self._without_tables(_EMPTY_CALL.sub(self._as_name, text), tables)
        formula = parse_formula(bracketed(text), self._names, functions=(), dialect=DIALECT)
        if tables:
            for name, uses in Counter(ids_in(formula)).items():
                if isinstance(table := tables.get(name), tuple):  # sign() repeats its argument
                    self._tables.count((uses - 1) * len(table) // 2)
        return self._resolved(formula, tables)

    def _as_name(self, call: re.Match[str]) -> str:
        """Whatever the file defines may be written as name(), but time() is always the time."""
        return f"{call[1]} " if call[1] in self._names and call[1] != "time" else call[0]

    def _without_tables(self, text: str, tables: dict[str, Formula]) -> str:
        """The text with a name in the place of each table, which is then in `tables`."""
        kept, end = [], 0
        while call := _TABLE.search(text, end):
            name = f"tfun.table{len(tables) + 1}"
            kept.append(f"{text[end : call.start()]} {name} ")
            table, end = self._tables.read(text, call.end())
            tables[name] = self._resolved(table, {})
        return "".join(kept) + text[end:]

    def _resolved(self, formula: Formula, tables: dict[str, Formula]) -> Formula:
        """Unknown names are caught here, or a stray `S1` or `R1` would mean our species or reaction."""
        if isinstance(formula, tuple):
            if formula[0] == "call":
                self._refuse_local_function(formula[1])
                fault = "takes no arguments" if formula[1] in self._names else "is not defined"
                raise ModelError(f"The function {quoted(formula[1])} {fault}.")
            return (formula[0], *[self._resolved(argument, tables) for argument in formula[1:]])
        if not isinstance(formula, str) or formula in self._names:
            return formula
        if formula in tables:
            return tables[formula]
        if formula not in CONSTANTS:
            self._refuse_local_function(formula)
            raise ModelError(f"{quoted(formula)} is not defined.{suggestion(formula, self._names)}")
        return CONSTANTS[formula]

    def _refuse_local_function(self, name: str) -> None:
        if name in self._local_functions:
            raise UnsupportedError(
                f"The function {name!r} has arguments, which BioNetGen's simulator does not take either. "
                "Write its formula out."
            )
