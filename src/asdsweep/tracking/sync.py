"""Bring MLflow up to date with the records. A sync can be repeated or killed at any moment."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from shutil import copyfile
from time import time

from mlflow.entities import Metric, Run, RunTag

from asdsweep.challenge.files import write_official
from asdsweep.runs.results import Result, labels, read_results
from asdsweep.runs.rungs import Rung, read_rungs
from asdsweep.runs.score_file import write_scores
from asdsweep.runs.stand_in import StandInScores
from asdsweep.runs.sweeps import Entry, read_sweeps
from asdsweep.tracking.ensembles import close_abandoned
from asdsweep.tracking.metrics import (
    TABLE,
    as_metrics,
    as_params,
    by_id,
    data_tags,
    means,
    milliseconds,
)
from asdsweep.tracking.server import plain_failures
from asdsweep.tracking.store import Store
from asdsweep.workspace.out import Workspace

_RUN, _PRUNED = "run.key", "pruned_at_epoch"


class Tracker:
    def __init__(self, out: Workspace) -> None:
        self.out, self.store = out, Store(out)

    @plain_failures()
    def sync(self) -> set[str]:
        """Show each run as it was last scored. Returns the finished ones that aren't deleted."""
        origin: dict[str, tuple[str, str]] = {}  # each run's first sweep, and its name there
        finished: dict[str, Entry] = {}
        pruned: dict[str, Entry] = {}
        for sweep in read_sweeps(self.out):
            plain = [e.settings | {"seed": str(e.seed), "aggregation": ""} for e in sweep.entries]
            for entry, name in zip(sweep.entries, labels(plain), strict=True):
                origin.setdefault(entry.run, (sweep.name, f"{entry.machine} {name}"))
                folder = self.out.run(entry.run)
                if folder.scores(entry.table).exists():
                    finished[entry.run] = entry
                elif entry.run in sweep.pruned and not folder.path.exists():
                    pruned[entry.run] = entry
        with self.store.lock:
            runs = list(self.store.runs())
            close_abandoned(self.store, runs)
            known = {run.data.tags.get(_RUN): run for run in runs}
            tags = defaultdict(dict, {key: run.data.tags for key, run in known.items()})
            deleted = {key for key, run in known.items() if run.info.lifecycle_stage == "deleted"}
            stale = [
                e for k, e in finished.items() if k not in deleted and tags[k].get(TABLE) != e.table
            ]
            for result in read_results(self.out, stale):
                key, began = result.entry.run, result.run.finished - result.run.seconds
                self._log(known.get(key) or self._create(key, *origin[key], began), result)
            for key in pruned.keys() - deleted:
                rungs = read_rungs(self.out, key, pruned[key].table)
                if rungs and tags[key].get(_PRUNED) != str(rungs[-1].epoch):
                    self._log_pruned(
                        known.get(key) or self._create(key, *origin[key], time()), rungs
                    )
        return set(finished) - deleted

    def _create(self, key: str, sweep: str, name: str, began: float) -> Run:
        tags = {_RUN: key, "sweep": sweep} | self.store.tags
        return self.store.client.create_run(self.store.experiment, milliseconds(began), tags, name)

    def _log_pruned(self, run: Run, rungs: Sequence[Rung]) -> None:
        client, id, last = self.store.client, run.info.run_id, rungs[-1]
        figures = [Metric("guide", r.figure, 0, r.epoch) for r in rungs if r.figure is not None]
        figures += _curve("train_loss", last.losses) + as_metrics({"windows_trained": last.windows})
        client.log_batch(id, figures, as_params(last.params))
        client.set_terminated(id, "FAILED" if last.figure is None else "KILLED")
        client.set_tag(id, _PRUNED, last.epoch)

    def _log(self, run: Run, result: Result) -> None:
        client, id, record = self.store.client, run.info.run_id, result.run
        # A metric can't be removed, so one that the new test clips don't give becomes NaN.
        figures = {key: math.nan for key in run.data.metrics if "auc" in key or "official" in key}
        curves = _curve("train_loss", record.losses) + _curve(
            "validation_loss", record.validation_losses
        )
        tags = {
            "code": record.spec.code,
            "device": record.execution.device,
            "precision": record.execution.precision,
        }
        tags |= {f"version.{library}": version for library, version in record.versions.items()}
        client.log_batch(
            id,
            curves + as_metrics(figures | _figures(result)),
            as_params(record.params),
            [RunTag(key, value) for key, value in tags.items()],
        )
        with tempfile.TemporaryDirectory() as scratch:
            _write_artifacts(Path(scratch), result)
            client.log_artifacts(id, scratch)
        if _PRUNED in run.data.tags:
            client.delete_tag(id, _PRUNED)
        status = "FAILED" if result.scored.diverged else "FINISHED"
        client.set_terminated(id, status, milliseconds(record.finished))
        client.log_batch(id, tags=data_tags(result.table))  # last, since it marks the run as whole


def _curve(name: str, losses: Sequence[float]) -> list[Metric]:
    """With no time of their own, so that MLflow takes a point that is logged again for the same."""
    return [Metric(name, loss, 0, epoch) for epoch, loss in enumerate(losses, start=1)]


def _figures(result: Result) -> dict[str, float]:
    record, scored = result.run, result.scored
    figures = {"windows_trained": float(record.windows), "training_seconds": record.seconds}
    for name in () if scored.diverged else record.aggregations:
        for suffix in (f"/{name}", "") if name == record.aggregations[0] else (f"/{name}",):
            figures[f"stand_in{suffix}"] = StandInScores.of(scored, name, result.table).figure
            if metrics := scored.metrics.get(name):
                figures |= means(metrics, suffix) | ({} if suffix else by_id(metrics))
    return figures


def _write_artifacts(folder: Path, result: Result) -> None:
    scored, default = result.scored, result.run.aggregations[0]
    write_scores(folder / "scores.csv", result.table, scored.scores)
    if not scored.diverged:
        machine = result.table, scored.scores[default], scored.metrics.get(default)
        write_official(folder / "official", [machine])
    (folder / "config.yaml").write_text(result.run.config, encoding="utf-8")
    copyfile(result.folder.weights, folder / result.folder.weights.name)
