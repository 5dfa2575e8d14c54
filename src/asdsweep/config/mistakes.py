"""Hydra's errors in plain words."""

import re
from pathlib import Path
from typing import Any

from hydra import errors
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from asdsweep.config.groups import CONF
from asdsweep.errors import UserError
from asdsweep.settings import unknown_key


def explain(error: Exception) -> UserError:
    message = str(error).strip()
    if isinstance(error, errors.MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        own = Path("conf", group, f"{name}.yaml")
        mend = f" For {own}, add --config-dir conf" if own.exists() else ""
        return UserError(f"no {group} '{name}'. Known: {', '.join(error.options)}.{mend}")
    if isinstance(error, MissingMandatoryValue) and error.full_key == "model._target_":
        return UserError("this model needs your class, as in: model._target_=my_model.MyNet")
    if isinstance(error, errors.OverrideParseException):
        return UserError(f"can't read '{error.override}'. Write KEY=VALUE, with no spaces in it.")
    if key := re.match(r"Could not override '(.+?)'\.\s+To append", message):
        if key[1] == "data.root":
            return UserError("data.root needs data=folder beside it.")
        known = _keys(OmegaConf.load(CONF / "config.yaml"), key[1])
        if key[1] in known:
            group = key[1].split(".")[0]
            return UserError(
                f"{key[1]} is not in this {group}'s config. If it applies, write +{key[1]}="
            )
        if key[1].startswith("model."):
            mend = f"For an argument of your own class, write +{key[1]}="
            return UserError(f"{unknown_key(key[1], known)} {mend}")
        return unknown_key(key[1], known)
    return UserError(" ".join(message.splitlines()[:2]))


def _keys(config: Any, typed: str) -> list[str]:
    """The keys beside `typed`, in any choice of its group."""
    group = typed.rpartition(".")[0]
    if not group:
        return [key for key in (*config, "model", "sweep") if key not in ("defaults", "hydra")]
    files = [OmegaConf.load(path) for path in (CONF / group).glob("*.yaml")]
    nodes = [OmegaConf.select(config, group), *(OmegaConf.select(f, group) or f for f in files)]
    keys = {f"{group}.{key!s}" for node in nodes if isinstance(node, DictConfig) for key in node}
    return sorted(keys - {f"{group}._target_"})
