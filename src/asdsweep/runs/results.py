"""Entries joined with what their runs gave."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from asdsweep.data.clips import ClipTable
from asdsweep.runs.run import Entry, Run, Training, read_training
from asdsweep.runs.scored import Scored, read_scored
from asdsweep.runs.stand_in import StandInScores
from asdsweep.runs.sweeps import read_table
from asdsweep.selection.metrics import Metrics
from asdsweep.stages import Spec
from asdsweep.words import typed
from asdsweep.workspace.out import RunFolder, Workspace

_SWITCHES = "attributes", "far_channel"  # settings that a trial has only where they are on


@dataclass(frozen=True, kw_only=True)
class Result:
    entry: Entry
    table: ClipTable
    folder: RunFolder
    training: Training
    backends: dict[str, Spec]  # the entry's own, and those of other entries for its run and table
    scored: Scored

    @property
    def run(self) -> Run:
        return self.entry.run

    @property
    def aggregations(self) -> tuple[str, ...]:
        """The model's default comes first."""
        return tuple(dict.fromkeys([*self.run.aggregations, *sorted(self.backends)]))

    @property
    def metrics(self) -> Metrics | None:
        return self.scored.metrics.get(self.entry.aggregation)

    @property
    def stand_in(self) -> float:
        return StandInScores.of(self.scored, self.entry.aggregation, self.table).figure


def read_results(out: Workspace, entries: Iterable[Entry]) -> list[Result]:
    """The results of those entries that have finished."""
    table, training, part = (
        cache(partial(read_table, out)),
        cache(read_training),
        cache(read_scored),
    )
    finished = [entry for entry in entries if entry.finished(out)]
    shared: dict[tuple[str, str], dict[str, Spec]] = defaultdict(dict)
    for entry in finished:
        shared[entry.run.key, entry.table] |= entry.backends

    def result(entry: Entry) -> Result:
        folder = out.run(entry.run.key)
        backends = shared[entry.run.key, entry.table] | entry.backends
        paths = [folder.scores(entry.table, spec.key) for spec in backends.values()]
        return Result(
            entry=entry,
            table=table(entry.table),
            folder=folder,
            training=training(folder),
            backends=backends,
            scored=Scored.joined(map(part, [folder.scores(entry.table), *paths])),
        )

    return [result(entry) for entry in finished]


def current(entries: Sequence[Entry]) -> list[Entry]:
    """Leave out what was made by code that a later entry has in another state.

    An entry that loses only its own back end is ranked by its model's default score.
    """
    specs = (s for e in entries for s in (e.run.features, e.run.front, *e.backends.values()))
    latest = {spec.subject: (spec.version, spec.code) for spec in specs}
    trainer = next((entry.run.trainer for entry in reversed(entries) if entry.run.trainer), 0)

    def fresh(spec: Spec) -> bool:
        return latest[spec.subject] == (spec.version, spec.code)

    kept = []
    for entry in entries:
        run, usual = entry.run, entry.run.aggregations
        stale = {name for name, spec in entry.backends.items() if not fresh(spec)}
        if (
            fresh(run.features)
            and fresh(run.front)
            and run.trainer in (0, trainer)
            and stale.isdisjoint(usual)
        ):
            backends = {name: spec for name, spec in entry.backends.items() if name not in stale}
            ranked_by = {"aggregation": usual[0]} if stale else {}
            kept.append(replace(entry, backends=backends, settings=entry.settings | ranked_by))
    return kept


def labels(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Name each by its step or model, and the settings in which it differs from its like."""
    texts = [{key: typed(value) for key, value in each.items()} for each in settings]
    heads = [each.get("step", each["model"]) for each in texts]
    values = defaultdict(set)
    for head, each in zip(heads, texts, strict=True):
        for key, value in (dict.fromkeys(_SWITCHES, "") | each).items():
            values[head, key].add(value)

    def label(head: str, each: dict[str, str]) -> str:
        keys = [key for key in each if len(values[head, key]) > 1]
        if {"loss", "aggregation"} <= set(keys) and each["aggregation"] == each["loss"]:
            keys.remove("aggregation")
        return " ".join([head, *(f"{key}={each[key]}" for key in keys)])

    return [label(head, each) for head, each in zip(heads, texts, strict=True)]
