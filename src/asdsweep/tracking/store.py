"""Open the MLflow store of an `out`, and find its experiment there."""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException

from asdsweep.errors import UserError
from asdsweep.runs.deleted import SeenExperiment, read_deletions
from asdsweep.tracking import embedded
from asdsweep.tracking.server import EXPERIMENT_VARIABLE, team_server
from asdsweep.words import short
from asdsweep.workspace.files import write_bytes
from asdsweep.workspace.out import Workspace

EXPERIMENT = "asdsweep"
RUN_KEY = "run.key"
VIEW = "runs"
_VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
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
_TAGS = {"mlflow.experimentKind": "custom_model_development", _VIEW_TAG: json.dumps(_VIEW_STATE)}

T = TypeVar("T")


class Store:
    def __init__(self, out: Workspace) -> None:
        self.out, self.embedded = out, not team_server()
        self.uri = team_server() or embedded.address(out.mlflow_database)
        self.name = os.environ.get(EXPERIMENT_VARIABLE, "").strip() or EXPERIMENT
        self.lock = out.lock("mlflow")
        with self.lock:  # creating a store twice at once breaks it
            # On a team's server, each `out` minds only the runs that it made.
            self.tags = {} if self.embedded else {"out": _identity(out)}
            if self.embedded:
                embedded.prepare(out)
            self.client = MlflowClient(self.uri)
            experiment, earlier = self._experiments(read_deletions(out).experiments)
            self.experiment: str = experiment.experiment_id
            # Those that this `out` logged to under other names.
            self.earlier = [e.experiment_id for e in earlier if e.experiment_id != self.experiment]
            self.has_view = _VIEW_TAG in experiment.tags  # one that the user made has none
            self.revive()
            if self.embedded and (self.has_view or self.experiment == "0"):
                embedded.repoint(out, experiment)

    def _experiments(self, seen: Sequence[SeenExperiment]) -> tuple[Experiment, list[Experiment]]:
        """The one to log to, and all that were logged to. One that was renamed is followed."""
        used, followed = [], None
        for each in seen:
            found = if_present(self.client.get_experiment, each.id)
            if found and found.creation_time == each.created:
                used.append(found)
                followed = found if self.name in each.names else followed
        named = followed or self.client.get_experiment_by_name(self.name)
        if not seen:
            used = self._with_our_runs()
            if used and not named and self.name == EXPERIMENT:
                named = used[0]
        return named or self._create(), used

    def _with_our_runs(self) -> list[Experiment]:
        ours = f"tags.`{_VIEW_TAG}` LIKE '%'"
        return [
            experiment
            for experiment in self.client.search_experiments(filter_string=ours)
            if self.client.search_runs([experiment.experiment_id], self._own, ViewType.ALL, 1)
        ]

    def _create(self) -> Experiment:
        in_database = self.uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))
        artifacts = self.out.mlflow_artifacts.as_uri() if in_database else None
        return self.client.get_experiment(
            self.client.create_experiment(self.name, artifacts, _TAGS)
        )

    def revive(self) -> None:
        """Restore the experiment if it is deleted, since its name can't be used again."""
        if self.client.get_experiment(self.experiment).lifecycle_stage == "deleted":
            self.client.restore_experiment(self.experiment)

    @property
    def _own(self) -> str:
        return "".join(f"tags.{key} = '{value}'" for key, value in self.tags.items())

    def runs(self, experiment: str) -> Iterator[Run]:
        """Deleted ones too."""
        token = None
        while True:
            page = self.client.search_runs([experiment], self._own, ViewType.ALL, page_token=token)
            yield from page
            if not (token := page.token):
                return


def if_present(get: Callable[[str], T], id: str) -> T | None:
    """A server with logins may deny access to what does not exist."""
    try:
        return get(id)
    except MlflowException as error:
        if error.get_http_status_code() in (400, 403, 404):
            return None
        raise


def _identity(out: Workspace) -> str:
    if not (path := out.identity).exists():
        write_bytes(path, uuid.uuid4().hex[:12].encode())
    identity = path.read_text("ascii", errors="replace").strip()
    if not re.fullmatch("[0-9a-f]{12}", identity):
        raise UserError(
            f"{short(path)} is damaged. Write into it the tag `out` of this folder's runs in "
            "MLflow. Or delete it, and the runs are logged again."
        )
    return identity
