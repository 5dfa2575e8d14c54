"""Entries joined with what their runs gave."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from asdsweep.runs.run import Run, RunFolder, Scored
from asdsweep.runs.sweeps import Entry
from asdsweep.scoring.metrics import Metrics


@dataclass(frozen=True, kw_only=True)
class Result:
    entry: Entry
    folder: RunFolder
    run: Run
    scored: Scored

    @property
    def metrics(self) -> Metrics | None:
        """Under the aggregation that the entry asked for."""
        return self.scored.metrics.get(self.entry.settings["aggregation"])


def read_results(out: Path, entries: Iterable[Entry]) -> list[Result]:
    """The results of those entries that have finished."""

    @cache
    def read(run: str, table: str) -> tuple[RunFolder, Run, Scored] | None:
        folder = RunFolder.of(out, run)
        finished = folder.scores(table).exists()
        return (folder, folder.read(), folder.read_scored(table)) if finished else None

    found = ((entry, read(entry.run, entry.table)) for entry in entries)
    return [Result(entry=e, folder=r[0], run=r[1], scored=r[2]) for e, r in found if r]


def current(results: Sequence[Result]) -> list[Result]:
    """Leave out runs of a model whose code has been edited and swept since."""
    code = {result.run.params["model"]: result.run.spec.code for result in results}
    return [r for r in results if r.run.spec.code == code[r.run.params["model"]]]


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
