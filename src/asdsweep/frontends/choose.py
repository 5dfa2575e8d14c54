"""From the settings under `model` to a front end."""

import inspect
from dataclasses import fields
from typing import Any

from asdsweep.errors import require
from asdsweep.frontends.base import FrontEnd
from asdsweep.frontends.custom import Custom
from asdsweep.frontends.frozen_encoder import Encoder
from asdsweep.frontends.own_module import OwnModule, module_class
from asdsweep.frontends.trained_encoder import TrainedEncoder
from asdsweep.settings import locate, validate
from asdsweep.stages import is_stage, stage_class

_TRAINING_WINDOW = {"log_mel": 10, "samples": 4096, "columns": 1}


def front_end(config: dict[str, Any], sample_rate: int) -> FrontEnd:
    settings = dict(config)
    target = settings.pop("_target_")
    if is_stage(locate(target), FrontEnd):
        return validate(stage_class(target, FrontEnd), settings, "model.").resolved(sample_rate)
    require(
        "epochs" in settings,
        f"the config of {target} must begin with: defaults: [custom], or defaults: [encoder]",
    )
    if "reads" not in settings:
        return _own(Custom, Custom, target, settings, sample_rate)
    trained = hasattr(module_class(target), "loss")
    frames = settings.pop("frames") or (
        _TRAINING_WINDOW.get(settings["reads"]) if trained else None
    )
    if frames:
        settings |= {"frames": frames, "stride": settings["stride"] or max(1, frames // 2)}
    return _own(
        TrainedEncoder if trained else Encoder, TrainedEncoder, target, settings, sample_rate
    )


def _own(
    kind: type[OwnModule], widest: type, target: str, config: dict[str, Any], sample_rate: int
) -> FrontEnd:
    """Keys that are no settings of `widest` go to the module's constructor."""
    ours = {field.name for field in fields(widest)} - {"conditioned", "module", "arguments"}
    arguments = {key: value for key, value in config.items() if key not in ours}
    arguments |= arguments.pop("arguments", {})
    if "sample_rate" in inspect.signature(module_class(target)).parameters:
        arguments.setdefault("sample_rate", sample_rate)
    settings = {f.name: config[f.name] for f in fields(kind) if f.name in ours & config.keys()}
    name = config.get("name") or target.rpartition(".")[2]
    return validate(
        kind, settings | {"name": name, "module": target, "arguments": arguments}, "model."
    )
