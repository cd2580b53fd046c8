"""Groups the measurements into runs. Experiments that do the same share one, and so do equal equilibrations."""

from __future__ import annotations

import collections
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from kinsens import _core
from kinsens._compiler.likelihood.subject import Subject, since
from kinsens._compiler.likelihood.terms import Pattern, TermCompiler, Terms
from kinsens._errors import KinsensError
from kinsens._model.study import Changes, Protocol, Study


class Trial(NamedTuple):
    subject: Subject
    where: str  # in messages, such as "the experiment 'high'"


def _frozen(changes: Changes) -> Hashable:
    return frozenset(changes.items())


def _identity(protocol: Protocol) -> Hashable:
    periods = tuple((time, _frozen(changes)) for time, changes in protocol.periods)
    return protocol._replace(initial={}, periods=())[1:], _frozen(protocol.initial), periods


class LoweredStudy:
    def __init__(self, study: Study) -> None:
        self._study, self._estimated = study, {item.id for item in study.estimated}
        self.core = _core.Problem(len(self._estimated))
        self.trials: list[Trial] = []
        by_model = collections.defaultdict(list)
        for row, model in enumerate(study.measurements.models):
            by_model[model].append(row)
        for model, rows in by_model.items():
            self._add_model(model, rows)

    def _add_model(self, model: str, rows: Sequence[int]) -> None:
        study, table = self._study, self._study.measurements
        protocols = {
            name: study.protocols[name] for name in dict.fromkeys(table.experiments[k] for k in rows)
        }
        first: dict[Hashable, str] = {}
        twin = {name: first.setdefault(_identity(protocol), name) for name, protocol in protocols.items()}
        is_at_rest = (table.times == math.inf).tolist()
        runs = collections.defaultdict(list)
        for row in rows:
            runs[twin[table.experiments[row]], is_at_rest[row]].append(row)
        subject = Subject(study.models[model], [item.id for item in study.parameters], [*protocols.values()])
        subject.add_to(self.core, any(at_rest or protocols[name].equilibrates for name, at_rest in runs))
        compiler = TermCompiler(subject.constants, self._estimated)
        terms: dict[tuple[str, Pattern], Terms] = {}
        rests: dict[Hashable, int] = {}
        for (name, _), own in runs.items():
            protocol, where = protocols[name], self._where(model, name)
            series, initial = self._series(own), _frozen(protocol.initial)
            terms |= {
                key: compiler.compile(study.observables[key[0]], key[1]) for key in series if key not in terms
            }
            try:
                if protocol.equilibrates and initial not in rests:
                    subject.add_equilibration(self.core, protocol)
                    rests[initial] = len(self.trials)
                    self.trials.append(Trial(subject, f"the equilibration before {where}"))
                rest = rests[initial] if protocol.equilibrates else None
                self._add_trial(subject, protocol, [(terms[key], series[key]) for key in series], rest)
            except KinsensError as error:
                raise type(error)(f"In {where}: {error}") from None
            self.trials.append(Trial(subject, where))

    def _where(self, model: str, experiment: str) -> str:
        start = self._study.protocols[experiment].start
        return (
            (f"the experiment {experiment!r}" if experiment else "the run")
            + (f" of the model {model!r}" if len(self._study.models) > 1 else "")
            + (f", counting the time from {start:g}" if start else "")
        )

    def _series(self, rows: Sequence[int]) -> dict[tuple[str, Pattern], list[int]]:
        table, series = self._study.measurements, collections.defaultdict(list)
        for row in rows:
            given = table.overrides[row] + table.noise_overrides[row]
            series[table.observables[row], tuple(x if isinstance(x, str) else None for x in given)].append(
                row
            )
        return series

    def _add_trial(
        self,
        subject: Subject,
        protocol: Protocol,
        series: Sequence[tuple[Terms, list[int]]],
        rest: int | None,
    ) -> None:
        table = self._study.measurements
        distinct = dict.fromkeys(formula for terms, _ in series for formula in terms.readings)
        readings = {formula: k for k, formula in enumerate(distinct)}
        times = {
            time: k
            for k, time in enumerate(sorted({t for _, rows in series for t in table.times[rows].tolist()}))
        }
        subject.add_trial(
            self.core, protocol, tuple(readings), [since(protocol.start, t) for t in times], rest
        )
        for terms, rows in series:
            numbers = [
                number
                for row, value in zip(rows, table.values[rows].tolist(), strict=True)
                for number in (value, *table.overrides[row], *table.noise_overrides[row])
                if not isinstance(number, str)
            ]
            places = [times[time] for time in table.times[rows].tolist()]
            self.core.add_series(terms.formulas, [readings[x] for x in terms.readings], rows, places, numbers)
