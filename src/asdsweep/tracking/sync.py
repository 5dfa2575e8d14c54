"""Bring MLflow up to date with the records. A sync can be repeated or killed at any moment."""

import math
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from shutil import copyfile

from mlflow.entities import Metric, Param, Run, RunTag

from asdsweep.challenge.files import write_official
from asdsweep.data.clips import ClipTable
from asdsweep.report.scores import write_scores
from asdsweep.runs.results import Result, labels, read_results
from asdsweep.runs.run import RunFolder
from asdsweep.runs.sweeps import Entry, read_sweeps, read_table
from asdsweep.tracking.metrics import by_id, means
from asdsweep.tracking.store import Store

_RUN, _TABLE = "run.key", "data.fingerprint"


class Tracker:
    def __init__(self, out: Path) -> None:
        self.out, self.store = out, Store(out)

    def sync(self) -> set[str]:
        """Show each run as it was last scored. Returns the runs that the user hasn't deleted."""
        first: dict[str, tuple[str, str]] = {}  # each run's first sweep, and its name there
        last: dict[str, Entry] = {}
        for sweep in read_sweeps(self.out):
            names = labels(
                [
                    entry.settings | {"seed": str(entry.seed), "aggregation": ""}
                    for entry in sweep.entries
                ]
            )
            for entry, name in zip(sweep.entries, names, strict=True):
                if RunFolder.of(self.out, entry.run).scores(entry.table).exists():
                    first.setdefault(entry.run, (sweep.name, f"{entry.machine} {name}"))
                    last[entry.run] = entry
        table = cache(lambda key: read_table(self.out, key))
        with self.store.lock:
            known = {run.data.tags.get(_RUN): run for run in self.store.runs()}
            deleted = {key for key, run in known.items() if run.info.lifecycle_stage == "deleted"}
            stale = [
                entry
                for key, entry in last.items()
                if key not in deleted
                and (key not in known or known[key].data.tags.get(_TABLE) != entry.table)
            ]
            for result in read_results(self.out, stale):
                run = known.get(result.entry.run) or self._create(result, *first[result.entry.run])
                self._log(run, result, table(result.entry.table))
        return set(last) - deleted

    def log_ensemble(
        self,
        sweep: str,
        table: ClipTable,
        params: dict[str, str],
        figures: dict[str, float],
        detector: Path,
    ) -> None:
        client, name = self.store.client, f"{table.machine} ensemble"
        with self.store.lock:
            id = client.create_run(self.store.experiment, None, {"sweep": sweep}, name).info.run_id
            client.set_terminated(id, "KILLED")  # how it stays, should we be
            client.log_batch(id, _as_metrics(figures), _as_params(params), _data_tags(table))
            client.log_artifacts(id, str(detector), "detector")
            client.set_terminated(id, "FINISHED")

    def _create(self, result: Result, sweep: str, name: str) -> Run:
        record = result.run
        tags = {
            _RUN: result.entry.run,
            "sweep": sweep,
            "code": record.spec.code,
            "device": record.execution.device,
            "precision": record.execution.precision,
            **{f"version.{library}": version for library, version in record.versions.items()},
        }
        began = _milliseconds(record.finished - record.seconds)
        return self.store.client.create_run(self.store.experiment, began, tags, name)

    def _log(self, run: Run, result: Result, table: ClipTable) -> None:
        client, id, record = self.store.client, run.info.run_id, result.run
        finished = _milliseconds(record.finished)
        figures = {"windows_trained": float(record.windows), "training_seconds": record.seconds}
        for aggregation, metrics in result.scored.metrics.items():
            figures |= means(metrics, f"/{aggregation}")
            if aggregation == record.aggregations[0]:
                figures |= means(metrics) | by_id(metrics)
        # A metric can't be removed, so one that the new test clips don't give becomes NaN.
        figures = {
            key: math.nan for key in run.data.metrics if "auc" in key or "official" in key
        } | figures
        curves = {"train_loss": record.losses, "validation_loss": record.validation_losses}
        points = [
            Metric(name, loss, finished, epoch)
            for name, losses in curves.items()
            for epoch, loss in enumerate(losses, start=1)
        ]
        client.log_batch(id, [*points, *_as_metrics(figures)], _as_params(record.params))
        with tempfile.TemporaryDirectory() as scratch:
            write_scores(Path(scratch, "scores.csv"), table, result.scored.scores)
            if not result.scored.diverged:
                default = record.aggregations[0]
                scores, measured = result.scored.scores[default], result.scored.metrics.get(default)
                write_official(Path(scratch, "official"), table, scores, measured)
            for path in (result.folder.config, result.folder.weights):
                copyfile(path, Path(scratch, path.name))
            client.log_artifacts(id, scratch)
        client.set_terminated(id, "FAILED" if result.scored.diverged else "FINISHED", finished)
        client.log_batch(id, tags=_data_tags(table))  # last, since it marks the run as whole


def _data_tags(table: ClipTable) -> Sequence[RunTag]:
    return RunTag("data", table.title), RunTag(_TABLE, table.key)


def _as_metrics(figures: dict[str, float]) -> list[Metric]:
    return [Metric(key, value, _milliseconds(time.time()), 0) for key, value in figures.items()]


def _as_params(params: dict[str, str]) -> list[Param]:
    return [Param(key, value) for key, value in params.items()]


def _milliseconds(seconds: float) -> int:
    return round(1000 * seconds)
