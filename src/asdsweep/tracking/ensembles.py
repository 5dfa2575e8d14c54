"""An ensemble's run in MLflow, and the detector as a logged model."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from mlflow.entities import LoggedModelOutput, LoggedModelStatus, Run

from asdsweep.data.clips import ClipTable
from asdsweep.tracking.metrics import as_metrics, as_params, data_tags
from asdsweep.tracking.store import Store
from asdsweep.words import printable
from asdsweep.workspace.files import fingerprint

_KEY = "ensemble.key"


def ensemble_run(
    store: Store, sweep: str, table: ClipTable, params: dict[str, str], figures: dict[str, float]
) -> str:
    """The same ensemble, built again, is the same run."""
    client, key = store.client, fingerprint(table.key, params, figures, store.tags)
    with store.lock:
        found = client.search_runs([store.experiment], f"tags.`{_KEY}` = '{key}'", max_results=1)
        tags, name = (
            {"sweep": printable(sweep), _KEY: key} | store.tags,
            printable(f"{table.machine} ensemble"),
        )
        id = (
            found[0] if found else client.create_run(store.experiment, None, tags, name)
        ).info.run_id
        client.log_batch(id, as_metrics(figures), as_params(params), data_tags(table))
        client.set_terminated(id)
    return id


def close_abandoned(store: Store, runs: Sequence[Run]) -> None:
    """End the runs of ensembles whose process was killed. The caller holds the store's lock."""
    for run in runs:
        if _KEY in run.data.tags and (run.info.status, run.info.lifecycle_stage) == (
            "RUNNING",
            "active",
        ):
            store.client.set_terminated(run.info.run_id, "KILLED")


def log_figures(store: Store, run: str, figures: Mapping[str, bytes]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, picture in figures.items():
            Path(scratch, f"{name}.png").write_bytes(picture)
        store.client.log_artifacts(run, scratch, "figures")


def log_detector(store: Store, runs: Sequence[str], folder: Path) -> None:
    client = store.client
    with store.lock:
        model = client.create_logged_model(store.experiment, "detector", runs[0]).model_id
        client.log_model_artifacts(model, str(folder))
        client.finalize_logged_model(model, LoggedModelStatus.READY)
        for run in runs:
            client.log_outputs(run, [LoggedModelOutput(model, 0)])
            client.log_artifact(run, str(folder / "detector.json"))
