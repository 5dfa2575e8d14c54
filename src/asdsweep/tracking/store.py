"""Open the MLflow store of an `out`, wherever that folder has moved."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from asdsweep.tracking.server import plain_failures, team_server
from asdsweep.workspace.files import staged
from asdsweep.workspace.out import Workspace

EXPERIMENT = "asdsweep"
VIEW = "runs"
_COLUMNS = {
    "metrics": ("mauc", "auc", "pauc", "stand_in"),
    "params": ("machine", "model", "alpha", "C", "mels", "loss", "seed"),
    "tags": ("data", "pruned_at_epoch"),
}
_VIEW_STATE = {
    "orderByKey": "metrics.`mauc`",
    "orderByAsc": False,
    "selectedColumns": [f"{kind}.`{key}`" for kind, keys in _COLUMNS.items() for key in keys],
    "groupBy": {
        "aggregateFunction": "max",
        "groupByKeys": [{"mode": "tag", "groupByData": "sweep"}],
    },
}
_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    f"mlflow.sharedViewState.{VIEW}": json.dumps(_VIEW_STATE),
}


class Store:
    @plain_failures()
    def __init__(self, out: Workspace) -> None:
        self.uri = team_server() or _sqlite(out.mlflow_database)
        self.lock = out.lock("mlflow")
        database, embedded = out.mlflow_database, not team_server()
        in_database = self.uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))
        artifacts = out.mlflow_artifacts.as_uri()
        with self.lock:  # creating a store twice at once breaks it
            if embedded and not database.exists():
                _create(database, artifacts)
            self.client = MlflowClient(self.uri)
            experiment = self._experiment(artifacts if in_database else None)
            if embedded and experiment.artifact_location != artifacts:
                _repoint(database, experiment, artifacts)
            # On a team's server, each `out` minds only the runs that it made.
            self.tags = {} if embedded else {"out": _identity(out)}
        self.experiment: str = experiment.experiment_id

    def _experiment(self, artifacts: str | None) -> Experiment:
        found = self.client.get_experiment_by_name(EXPERIMENT)
        if found is None:
            return self.client.get_experiment(
                self.client.create_experiment(EXPERIMENT, artifacts, _TAGS)
            )
        if found.lifecycle_stage == "deleted":  # its name can't be used again
            self.client.restore_experiment(found.experiment_id)
        return found

    def runs(self) -> Iterator[Run]:
        """Deleted ones too."""
        token, own = None, "".join(f"tags.{key} = '{value}'" for key, value in self.tags.items())
        while True:
            page = self.client.search_runs([self.experiment], own, ViewType.ALL, page_token=token)
            yield from page
            if not (token := page.token):
                return


def _identity(out: Workspace) -> str:
    if not (path := out.identity).exists():
        with staged(path) as scratch:
            scratch.write_text(uuid.uuid4().hex[:12])
    return path.read_text()


def _sqlite(database: Path) -> str:
    return f"sqlite:///{quote(database.as_posix(), safe='/:')}"


def _create(database: Path, artifacts: str) -> None:
    """A store whose creation was cut off would never open again."""
    with staged(database) as scratch:
        SqlAlchemyStore(_sqlite(scratch), artifacts).engine.dispose()


def _repoint(database: Path, experiment: Experiment, artifacts: str) -> None:
    """MLflow keeps absolute paths to artifacts, and has no call that changes them."""
    values = {"new": artifacts, "old": experiment.artifact_location, "id": experiment.experiment_id}
    columns = {
        "experiments": "artifact_location",
        "runs": "artifact_uri",
        "logged_models": "artifact_location",
    }
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, column in columns.items():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                "WHERE experiment_id = :id",
                values,
            )
