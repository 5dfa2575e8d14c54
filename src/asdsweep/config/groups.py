"""The choices that Hydra is offered beside the files in conf/."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from asdsweep.errors import UserError, require

_PACKAGE = Path(__file__).parents[1]
_HOME = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]  # a wheel, or a checkout
CONF = _HOME / "conf"


@dataclass
class Grids:
    """What stands under `hydra.sweeper`."""

    _target_: str = "unused"
    # Each key's values, as a list or in the command line's grammar, unless that sets the key.
    params: dict[str, Any] = field(default_factory=dict)
    # Named grids, each laid over `params`.
    steps: dict[str, dict[str, Any]] = field(default_factory=dict)


def register(overrides: Sequence[str], config_dir: Path | None = None) -> None:
    store = ConfigStore.instance()
    store.store("asdsweep", Grids, "hydra/sweeper")
    _register_sweeps(overrides)
    for override in overrides:  # a stage with no file in conf/ needs none
        key, _, values = override.partition("=")
        for name in re.findall(r"\w+", values) if key in ("model", "aggregation") else ():
            if any(
                (folder / key / f"{name}.yaml").exists() for folder in (CONF, config_dir or CONF)
            ):
                continue
            if key == "aggregation" and name != "null":
                store.store(name, {key: name}, key, "_global_")
            elif (_PACKAGE / "frontends" / f"{name}.py").exists():
                store.store(name, {"_target_": f"asdsweep.frontends.{name}", "name": name}, key)


def _register_sweeps(overrides: Sequence[str]) -> None:
    """Offer the files in sweeps/, ours and the working folder's, as the group `sweep`."""
    for path in (*(_HOME / "sweeps").glob("*.yaml"), *Path("sweeps").glob("[!.]*.yaml")):
        try:
            node = _read_sweep(path)
        except UserError:
            if f"sweep={path.stem}" in overrides:
                raise
        else:
            ConfigStore.instance().store(
                group="sweep", name=path.stem, node=node, package="_global_"
            )


def _read_sweep(path: Path) -> DictConfig:
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    require(isinstance(content, dict), f"{path} must hold KEY: VALUE lines.")
    known = {"defaults", "hydra", "model", *map(str, OmegaConf.load(CONF / "config.yaml"))}
    for key, value in content.items():
        require(
            key in known and (key not in ("model", "data") or isinstance(value, dict)),
            f"{path} can't have '{key}' at its top. Overrides go under hydra: sweeper: params:",
        )
    return OmegaConf.create(content)
