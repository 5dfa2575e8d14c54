"""Bring MLflow up to date with the records. A sync can be repeated or killed at any moment."""

import math
import tempfile
from pathlib import Path
from shutil import copyfile

from mlflow.entities import Metric, Run

from asdsweep.challenge.files import write_official
from asdsweep.runs.results import Result, labels, read_results
from asdsweep.runs.run import RunFolder
from asdsweep.runs.score_file import write_scores
from asdsweep.runs.stand_in import StandInScores
from asdsweep.runs.sweeps import Entry, read_sweeps
from asdsweep.tracking.metrics import (
    TABLE,
    as_metrics,
    as_params,
    by_id,
    data_tags,
    means,
    milliseconds,
)
from asdsweep.tracking.store import Store

_RUN = "run.key"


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
        with self.store.lock:
            known = {run.data.tags.get(_RUN): run for run in self.store.runs()}
            deleted = {key for key, run in known.items() if run.info.lifecycle_stage == "deleted"}
            stale = [
                entry
                for key, entry in last.items()
                if key not in deleted
                and (key not in known or known[key].data.tags.get(TABLE) != entry.table)
            ]
            for result in read_results(self.out, stale):
                run = known.get(result.entry.run) or self._create(result, *first[result.entry.run])
                self._log(run, result)
        return set(last) - deleted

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
        began = milliseconds(record.finished - record.seconds)
        return self.store.client.create_run(self.store.experiment, began, tags, name)

    def _log(self, run: Run, result: Result) -> None:
        client, id, record = self.store.client, run.info.run_id, result.run
        table, finished = result.table, milliseconds(record.finished)
        figures = {"windows_trained": float(record.windows), "training_seconds": record.seconds}
        for aggregation, metrics in result.scored.metrics.items():
            figures |= means(metrics, f"/{aggregation}")
            if aggregation == record.aggregations[0]:
                figures |= means(metrics) | by_id(metrics)
        for aggregation in () if result.scored.diverged else record.aggregations:
            figures[f"stand_in/{aggregation}"] = StandInScores.of(
                result.scored, aggregation, table
            ).figure
            figures.setdefault("stand_in", figures[f"stand_in/{aggregation}"])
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
        client.log_batch(id, [*points, *as_metrics(figures)], as_params(record.params))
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
        client.log_batch(id, tags=data_tags(table))  # last, since it marks the run as whole
