"""Metrics under the names that they have in MLflow."""

import re

from asdsweep.scoring.metrics import Metrics, summary
from asdsweep.storage import fingerprint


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
