"""From the settings `aggregation` and `backend` to a back end."""

import pkgutil
from pathlib import Path
from typing import Any

from asdsweep.backends.base import BackEnd
from asdsweep.backends.estimator import Estimator
from asdsweep.settings import locate, validate
from asdsweep.stages import is_stage, stage_class

_SHARED = {"base", "choose", "covariance", "estimator"}  # the files here that name no aggregation
BUILT_IN = sorted({m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)])} - _SHARED)


def built_in(name: str, settings: dict[str, Any] | None = None) -> BackEnd:
    return by_target(f"{__package__}.{name}", settings or {})


def by_target(target: str, settings: dict[str, Any]) -> BackEnd:
    if is_stage(locate(target), BackEnd):
        return validate(stage_class(target, BackEnd), settings, "backend.")
    return Estimator(estimator=target, arguments=settings)
