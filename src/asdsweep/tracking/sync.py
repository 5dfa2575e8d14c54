"""Bring MLflow up to date with the records. A sync can be repeated or killed at any moment."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from shutil import copyfile
from time import time

from mlflow import MlflowClient
from mlflow.entities import Metric, Run, RunTag

from asdsweep.challenge.files import write_official
from asdsweep.errors import UserError
from asdsweep.runs.results import Result, labels, read_results
from asdsweep.runs.run import Entry, retrain
from asdsweep.runs.rungs import Rung, read_rungs
from asdsweep.runs.score_file import write_scores
from asdsweep.runs.stand_in import StandInScores
from asdsweep.runs.sweeps import Sweep
from asdsweep.tracking.deletions import Ledger
from asdsweep.tracking.ensembles import close_abandoned
from asdsweep.tracking.failures import about_one_run, cause
from asdsweep.tracking.metrics import (
    TABLE,
    aggregation_name,
    as_metrics,
    as_params,
    by_id,
    data_tags,
    means,
    milliseconds,
)
from asdsweep.tracking.store import RUN_KEY, Store
from asdsweep.words import printable
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_arrays

_PRUNED, _BACKENDS = "pruned_at_epoch", "backends"


@dataclass(frozen=True, kw_only=True)
class _Shown:
    """A run as MLflow should show it."""

    entry: Entry  # the last that was scored, with the back ends of all on its table
    sweep: str  # the first that had it
    name: str
    pruned: bool


def sync(store: Store, sweeps: Sequence[Sweep]) -> list[str]:
    """Show each run as it was last scored. Returns why any of them could not be."""
    with store.lock:
        ledger = Ledger(store)
        try:
            ledger.show()
            close_abandoned(store, ledger.runs)
            return _log_all(ledger, _shown(store.out, sweeps))
        finally:
            ledger.save()


def _shown(out: Workspace, sweeps: Sequence[Sweep]) -> dict[str, _Shown]:
    origin: dict[str, tuple[str, str]] = {}
    shown: dict[str, _Shown] = {}
    for sweep in sweeps:
        plain = [e.settings | {"seed": e.run.seed, "aggregation": ""} for e in sweep.entries]
        for entry, label in zip(sweep.entries, labels(plain), strict=True):
            key = entry.run.key
            first, name = origin.setdefault(key, (sweep.name, f"{entry.machine} {label}"))
            pruned = key in sweep.pruned and not out.run(key).path.exists()
            if pruned or entry.finished(out):
                before = shown.get(key)
                if before and not before.pruned and before.entry.table == entry.table:
                    entry = replace(entry, backends=before.entry.backends | entry.backends)
                shown[key] = _Shown(
                    entry=entry, sweep=printable(first), name=printable(name), pruned=pruned
                )
    return shown


def _log_all(ledger: Ledger, shown: dict[str, _Shown]) -> list[str]:
    """Runs at which earlier syncs stopped come last, so that none blocks the others for good."""
    known = {run.data.tags.get(RUN_KEY): run for run in ledger.runs}
    failed, problems = ledger.seen.failed, []
    for key in [*(key for key in shown if key not in failed), *failed]:
        if key in failed:
            failed.remove(key)
        if key not in shown or key in ledger.deleted:
            continue
        try:
            _update(ledger, known.get(key), shown[key])
        except UserError as error:  # its record can't be read
            problems.append(str(error))
        except Exception as error:
            if not about_one_run(error):
                failed.append(key)
                raise
            problems.append(f"MLflow refused the run {shown[key].name} ({key}): {cause(error)}.")
    return problems


def _update(ledger: Ledger, run: Run | None, shown: _Shown) -> None:
    out, client, entry = ledger.store.out, ledger.store.client, shown.entry
    tags = run.data.tags if run else {}

    def create(began: float) -> Run:
        return ledger.create(entry.run.key, milliseconds(began), {"sweep": shown.sweep}, shown.name)

    if shown.pruned:
        rungs = read_rungs(out, entry.run.key, entry.table)
        if rungs and tags.get(_PRUNED) != str(rungs[-1].epoch):
            _log_pruned(client, run or create(time()), entry, rungs)
    elif (tags.get(TABLE), tags.get(_BACKENDS, "")) != (entry.table, _added_backends(entry)):
        for result in read_results(out, [entry]):
            read_arrays(result.folder.weights, retrain(result.folder))  # upload no damaged ones
            _log(client, run or create(result.training.finished - result.training.seconds), result)


def _log_pruned(client: MlflowClient, run: Run, entry: Entry, rungs: Sequence[Rung]) -> None:
    id, last = run.info.run_id, rungs[-1]
    figures = [Metric("guide", r.figure, 0, r.epoch) for r in rungs if r.figure is not None]
    figures += _curve("train_loss", last.losses) + as_metrics({"windows_trained": last.windows})
    client.log_batch(id, figures, as_params(entry.run.params))
    client.set_terminated(id, "FAILED" if last.figure is None else "KILLED")
    client.set_tag(id, _PRUNED, last.epoch)


def _log(client: MlflowClient, run: Run, result: Result) -> None:
    id, record = run.info.run_id, result.training
    # A metric can't be removed, so one that the new test clips don't give becomes NaN.
    figures = {key: math.nan for key in run.data.metrics if "auc" in key or "official" in key}
    curves = _curve("train_loss", record.losses) + _curve(
        "validation_loss", record.validation_losses
    )
    tags = {
        "code": result.run.front.code or f"version {result.run.front.version}",
        "device": record.execution.device,
        "precision": record.execution.precision,
    }
    tags |= {f"version.{library}": version for library, version in record.versions.items()}
    client.log_batch(
        id,
        curves + as_metrics(figures | _figures(result)),
        as_params(result.run.params),
        [RunTag(key, value) for key, value in tags.items()],
    )
    with tempfile.TemporaryDirectory() as scratch:
        _write_artifacts(Path(scratch), result)
        client.log_artifacts(id, scratch)
    if _PRUNED in run.data.tags:
        client.delete_tag(id, _PRUNED)
    status = "FAILED" if result.scored.diverged else "FINISHED"
    client.set_terminated(id, status, milliseconds(record.finished))
    added = _added_backends(result.entry)
    last = [*data_tags(result.table), *([RunTag(_BACKENDS, added)] if added else [])]
    if _BACKENDS in run.data.tags and not added:
        client.delete_tag(id, _BACKENDS)
    client.log_batch(id, tags=last)  # last, since they mark the run as whole


def _added_backends(entry: Entry) -> str:
    """The fingerprint of those beyond the first versions of its model's usual ones."""
    usual = entry.run.aggregations
    added = sorted(
        s.key for name, s in entry.backends.items() if name not in usual or s.version > 1
    )
    return fingerprint(added) if added else ""


def _curve(name: str, losses: Sequence[float]) -> list[Metric]:
    """With no time of their own, so that MLflow takes a point that is logged again for the same."""
    return [Metric(name, loss, 0, epoch) for epoch, loss in enumerate(losses, start=1)]


def _figures(result: Result) -> dict[str, float]:
    record, scored = result.training, result.scored
    figures = {"windows_trained": float(record.windows), "training_seconds": record.seconds}
    for name in () if scored.diverged else result.aggregations:
        own = f"/{aggregation_name(name)}"
        for suffix in (own, "") if name == result.aggregations[0] else (own,):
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
