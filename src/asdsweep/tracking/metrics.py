"""Metrics, params and tags, in the names and forms that they have in MLflow."""

import re
import time
from collections.abc import Mapping, Sequence

from mlflow.entities import Metric, Param, RunTag

from asdsweep.data.clips import ClipTable
from asdsweep.selection.metrics import Metrics, column, summary
from asdsweep.words import printable, typed
from asdsweep.workspace.files import fingerprint

TABLE = "data.fingerprint"


def means(metrics: Metrics, suffix: str = "") -> dict[str, float]:
    return {column(name) + suffix: value for name, value in summary([metrics]).items()}


def by_id(metrics: Metrics) -> dict[str, float]:
    return {
        f"{name}/id_{allowed(id)}": value
        for id, figures in metrics.by_id.items()
        for name, value in zip(("auc", "pauc"), figures, strict=True)
    }


def aggregation_name(name: str) -> str:
    """pyod.KNN(n_neighbors=3) becomes pyod.KNN n_neighbors 3."""
    spaced = re.sub(r"[(=,]", " ", name.removesuffix(")"))
    return spaced if re.fullmatch(r"\w[\w. -]{0,99}", spaced) else allowed(name)


def allowed(name: str) -> str:
    """As part of a metric's name, where MLflow refuses most signs."""
    plain = re.sub(r"[^\w -]", "_", name)[:100]
    return name if plain == name else f"{plain}-{fingerprint(name)[:4]}"


def data_tags(table: ClipTable) -> Sequence[RunTag]:
    return RunTag("data", printable(table.title)), RunTag(TABLE, table.key)


def as_metrics(figures: dict[str, float]) -> list[Metric]:
    return [Metric(key, value, milliseconds(time.time()), 0) for key, value in figures.items()]


def as_params(params: Mapping[str, object]) -> list[Param]:
    return [Param(key, typed(value)) for key, value in params.items()]


def milliseconds(seconds: float) -> int:
    return round(1000 * seconds)
