"""Metrics, params and tags, in the names and forms that they have in MLflow."""

import re
import time
from collections.abc import Sequence

from mlflow.entities import Metric, Param, RunTag

from asdsweep.data.clips import ClipTable
from asdsweep.scoring.metrics import Metrics, summary
from asdsweep.terminal import printable
from asdsweep.workspace.files import fingerprint

TABLE = "data.fingerprint"


def means(metrics: Metrics, suffix: str = "") -> dict[str, float]:
    return {name.lower() + suffix: value for name, value in summary([metrics]).items()}


def by_id(metrics: Metrics) -> dict[str, float]:
    return {
        f"{name}/id_{_allowed(id)}": value
        for id, figures in metrics.by_id.items()
        for name, value in zip(("auc", "pauc"), figures, strict=True)
    }


def _allowed(id: str) -> str:
    plain = re.sub(r"[^\w -]", "_", id)[:100]
    return id if plain == id else f"{plain}-{fingerprint(id)[:4]}"


def data_tags(table: ClipTable) -> Sequence[RunTag]:
    return RunTag("data", printable(table.title)), RunTag(TABLE, table.key)


def as_metrics(figures: dict[str, float]) -> list[Metric]:
    return [Metric(key, value, milliseconds(time.time()), 0) for key, value in figures.items()]


def as_params(params: dict[str, str]) -> list[Param]:
    return [Param(key, printable(value)) for key, value in params.items()]


def milliseconds(seconds: float) -> int:
    return round(1000 * seconds)
