"""Entries joined with what their runs gave."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from asdsweep.data.clips import ClipTable
from asdsweep.runs.run import Run, Scored, read_run, read_scored
from asdsweep.runs.stand_in import StandInScores
from asdsweep.runs.sweeps import Entry, read_table
from asdsweep.scoring.metrics import Metrics
from asdsweep.workspace.out import RunFolder, Workspace


@dataclass(frozen=True, kw_only=True)
class Result:
    entry: Entry
    table: ClipTable
    folder: RunFolder
    run: Run
    scored: Scored

    @property
    def aggregation(self) -> str:
        """The one that the entry asked for."""
        return self.entry.settings["aggregation"]

    @property
    def metrics(self) -> Metrics | None:
        return self.scored.metrics.get(self.aggregation)

    @property
    def stand_in(self) -> float:
        return StandInScores.of(self.scored, self.aggregation, self.table).figure


def read_results(out: Workspace, entries: Iterable[Entry]) -> list[Result]:
    """The results of those entries that have finished."""
    table, run, scored = (
        cache(partial(read_table, out)),
        cache(read_run),
        cache(read_scored),
    )
    folders = ((entry, out.run(entry.run)) for entry in entries)
    return [
        Result(entry=e, table=table(e.table), folder=f, run=run(f), scored=scored(f, e.table))
        for e, f in folders
        if f.scores(e.table).exists()
    ]


def current(results: Sequence[Result]) -> list[Result]:
    """Leave out runs of a model whose code has been edited and swept since."""

    def model(result: Result) -> tuple[str, str | None]:
        return result.run.spec.model["_target_"], result.run.spec.model.get("module")

    code = {model(result): result.run.spec.code for result in results}
    return [result for result in results if result.run.spec.code == code[model(result)]]


def labels(settings: Sequence[dict[str, str]]) -> list[str]:
    """Name each by its step or model, and the settings in which it differs from its like."""
    heads = [each.get("step", each["model"]) for each in settings]
    values = defaultdict(set)
    for head, each in zip(heads, settings, strict=True):
        for key, value in each.items():
            values[head, key].add(value)

    def label(head: str, each: dict[str, str]) -> str:
        keys = [key for key in each if len(values[head, key]) > 1]
        if {"loss", "aggregation"} <= set(keys) and each["aggregation"] == each["loss"]:
            keys.remove("aggregation")
        return " ".join([head, *(f"{key}={each[key]}" for key in keys)])

    return [label(head, each) for head, each in zip(heads, settings, strict=True)]
