"""The `run` command: from the words typed in a shell to Hydra."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra import errors
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from asdsweep.errors import UserError, require
from asdsweep.settings import unknown_key
from asdsweep.sweep.grid import HOME, quoted
from asdsweep.workspace.out import Workspace

_MULTIRUN = ("-m", "--multirun")
_INSPECTING = ("-c", "--cfg", "-i", "--info", "-sc", "--shell-completion")
_OVERRIDE = re.compile(r"[+~]*[\w./@]+=", re.ASCII)
_NAMES = (
    "data.root",
    "data.normal",
    "data.anomaly",
    "out",
    "machine",
)  # keys whose values Hydra's grammar would trip over


def run(words: list[str]) -> None:
    flags = [word for word in words if not _OVERRIDE.match(word) and word not in _MULTIRUN]
    overrides = [_quote_names(word) for word in words if _OVERRIDE.match(word)]
    _refuse_other_sweepers(overrides)
    if not set(words) & set(_MULTIRUN):
        _refuse_lists(overrides)
    _register_sweeps(overrides)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise to us, don't print
    # Left to find the mode in the config, Hydra would hide any error in it behind another.
    inspecting = any(flag.split("=")[0] in _INSPECTING for flag in flags)
    sys.argv[1:] = [*["--multirun"] * (not inspecting), *flags, *overrides]
    try:
        hydra.main(str(HOME / "conf"), "config", version_base="1.3")(_job)()
    except (errors.HydraException, OmegaConfBaseException) as error:
        raise _explain(error) from error


def _job(config: DictConfig) -> None:
    """What a launcher calls, once for each job."""
    from asdsweep.sweep.worker import run_job

    run_job(Workspace.at(config.out), config.job)


def _register_sweeps(overrides: list[str]) -> None:
    """Offer the files in sweeps/, ours and the working folder's, as the group `sweep`."""
    for path in (*(HOME / "sweeps").glob("*.yaml"), *Path("sweeps").glob("[!.]*.yaml")):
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
    known = {"defaults", "hydra", "model", *map(str, OmegaConf.load(HOME / "conf/config.yaml"))}
    for key, value in content.items():
        require(
            key in known and (key not in ("model", "data") or isinstance(value, dict)),
            f"{path} can't have '{key}' at its top. Overrides go under hydra: sweeper: params:",
        )
    return OmegaConf.create(content)


def _quote_names(override: str) -> str:
    key, value = override.split("=", 1)
    if key not in _NAMES or value in ("", "null") or value.startswith(("'", '"', "${")):
        return override
    if key == "out" or (key == "data.root" and os.path.exists(os.path.expanduser(value))):
        return f"{key}={quoted(value)}"
    listed = re.fullmatch(r"\[([^][]*)\]", value)
    if any(mark in value for mark in ("['", '["', "],[")):
        return override
    items = ",".join(quoted(item.strip()) for item in (listed[1] if listed else value).split(","))
    return f"{key}=[{items}]" if listed else f"{key}={items}"


def _refuse_other_sweepers(overrides: list[str]) -> None:
    for override in overrides:
        key, value = override.lstrip("+~").split("=", 1)
        foreign = key.startswith("hydra/sweeper") and value != "asdsweep"
        setting = re.match(r"hydra\.sweeper\.(?!params|steps)", key)
        require(
            not (foreign or setting),
            f"{override} is for Hydra's Optuna plugin, and asdsweep has Optuna built in. Give "
            "intervals, and the number of trials as trials=, like: "
            "-m 'alpha=interval(0.5,1)' trials=24",
        )
        require(
            (key, value) not in (("data", "null"), ("model", "null")),
            f"{override} would leave no {key}. Leave it out, or give another value.",
        )


def _refuse_lists(overrides: list[str]) -> None:
    from hydra.core.override_parser.overrides_parser import OverridesParser

    try:
        parsed = OverridesParser.create().parse_overrides(overrides)
    except errors.HydraException as error:
        raise _explain(error) from error
    for override in parsed:
        key = override.key_or_group
        as_list = f", or write {key}=[a,b] to use them together" if key in _NAMES else ""
        require(
            not override.is_sweep_override(),
            f"{override.input_line} has several values. Add -m to sweep them{as_list}.",
        )


def _explain(error: Exception) -> UserError:
    message = str(error).strip()
    if isinstance(error, errors.MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return UserError(f"no {group} '{name}'. Known: {', '.join(error.options)}.")
    if isinstance(error, MissingMandatoryValue) and error.full_key == "model._target_":
        return UserError("model=custom needs your class, as in: model._target_=my_model.MyNet")
    if isinstance(error, errors.OverrideParseException):
        return UserError(f"can't read '{error.override}'. Write KEY=VALUE, with no spaces in it.")
    if key := re.match(r"Could not override '(.+?)'\.\s+To append", message):
        if key[1] == "data.root":
            return UserError("data.root needs data=folder beside it.")
        known = _keys(OmegaConf.load(HOME / "conf" / "config.yaml"), key[1])
        if key[1] in known:
            group = key[1].split(".")[0]
            return UserError(
                f"{key[1]} is not in this {group}'s config. If it applies, write +{key[1]}="
            )
        return unknown_key(key[1], known)
    return UserError(" ".join(message.splitlines()[:2]))


def _keys(config: Any, typed: str) -> list[str]:
    """The keys beside `typed`, in any choice of its group."""
    group = typed.rpartition(".")[0]
    if not group:
        return [key for key in (*config, "model", "sweep") if key not in ("defaults", "hydra")]
    files = [OmegaConf.load(path) for path in (HOME / "conf" / group).glob("*.yaml")]
    nodes = [OmegaConf.select(config, group), *(OmegaConf.select(f, group) or f for f in files)]
    keys = {f"{group}.{key!s}" for node in nodes if isinstance(node, DictConfig) for key in node}
    return sorted(keys - {f"{group}._target_"})
