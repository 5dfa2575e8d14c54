"""From overrides to the space that they span, and from a point of it to a plain config."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import hydra
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import (
    Override,
)
from hydra.errors import HydraException
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from asdsweep.config.axes import axis_of
from asdsweep.config.groups import CONF, register
from asdsweep.config.mistakes import explain
from asdsweep.config.overrides import parse, quoted
from asdsweep.errors import require
from asdsweep.settings import unknown_key
from asdsweep.sweep.space import MAX_TRIALS, Space


@dataclass(frozen=True, kw_only=True)
class Composed:
    spaces: list[Space]  # one for each step
    preset: str | None
    slurm: dict[str, Any] | None  # the settings under `hydra.launcher`


@contextmanager
def composed(words: Sequence[str], config_dir: Path | None = None) -> Iterator[Composed]:
    """The spaces can make configs for as long as this lasts."""
    try:
        typed = parse(words)
        register(typed, config_dir)
        with initialize_config_dir(str(CONF), "asdsweep", "1.3"):
            yield _Composer(typed, config_dir).compose()
    except (HydraException, OmegaConfBaseException) as error:
        raise explain(error) from error


def _typed(value: Any) -> str:
    """A sweep file's values as the command line would have them."""
    if isinstance(value, list | ListConfig):
        return ",".join("null" if item is None else str(item) for item in value)
    return "null" if value is None else str(value)


def _require_known(config: DictConfig, overrides: dict[str, Override]) -> None:
    """Hydra takes any key after a +. One that nothing reads would silently run the defaults."""
    known = [str(key) for key in OmegaConf.load(CONF / "config.yaml") if key != "defaults"]
    read = OmegaConf.to_yaml(config)
    for key in {key.split(".")[0] for key in overrides} & set(map(str, config)):
        if key not in (*known, "model") and not re.search(rf"\${{[^}}]*\b{re.escape(key)}\b", read):
            raise unknown_key(key, [*known, "model", "sweep"])
    for group in ("data", "model"):
        require(
            isinstance(config.get(group), DictConfig) and "_target_" in config[group].keys(),  # noqa: SIM118
            f"no {group} is chosen. Leave out that override, or give {group}=NAME.",
        )


class _Composer:
    def __init__(self, typed: Sequence[str], config_dir: Path | None) -> None:
        self._folders = [CONF, *filter(None, [config_dir])]
        self._own = [f"hydra.searchpath=[{quoted(f'file://{config_dir}')}]"] if config_dir else []
        self._parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        self._typed = self._parser.parse_overrides(list(typed))

    def _is_group(self, key: str) -> bool:
        return key == "sweep" or any((folder / key).is_dir() for folder in self._folders)

    def compose(self) -> Composed:
        for override in (each for each in self._typed if each.is_sweep_override()):
            axis_of(override)
        whole = [
            str(each.input_line)
            for each in self._typed
            if not each.is_sweep_override()
            and (self._is_group(each.key_or_group) or each.key_or_group.startswith("hydra"))
        ]
        master = hydra.compose("config", [*self._own, *whole], return_hydra_config=True)
        HydraConfig.instance().set_config(master)  # for ${hydra:...} in the user's configs
        params, steps = master.hydra.sweeper.params, master.hydra.sweeper.steps
        grids = {name: {**params, **step} for name, step in steps.items()} or {"": {**params}}
        spaces = [self._space(str(step), grid) for step, grid in grids.items()]
        _require_fitting(spaces)
        preset = master.hydra.runtime.choices.sweep
        return Composed(spaces=spaces, preset=preset, slurm=_slurm(master.hydra.launcher))

    def _space(self, step: str, grid: dict[str, Any]) -> Space:
        words = parse([f"{key}={_typed(value)}" for key, value in grid.items()])
        register(words, self._folders[-1])
        listed = (*self._parser.parse_overrides(words), *self._typed)
        overrides = {override.key_or_group: override for override in listed}
        axes = {key: axis_of(o) for key, o in overrides.items() if o.is_sweep_override()}

        @cache
        def base(*groups: tuple[str, str]) -> DictConfig:
            """Composing is slow: Hydra does it once per choice of groups, and we set the rest."""
            chosen = [
                f"{o.get_key_element()}={dict(groups).get(key, 0)}"
                if o.is_sweep_override()
                else str(o.input_line)
                for key, o in overrides.items()
            ]
            found = hydra.compose("config", [*self._own, *chosen])
            _require_known(found, overrides)
            return found

        @cache
        def value(text: str) -> Any:
            return self._parser.parse_override(f"key={text}").value()

        def config(point: dict[str, Any]) -> dict[str, Any]:
            found = copy.deepcopy(
                base(*(item for item in point.items() if self._is_group(item[0])))
            )
            for key in (key for key in point if not self._is_group(key)):
                chosen = value(str(point[key]))
                OmegaConf.update(found, key, chosen, merge=False)
            return cast(dict, OmegaConf.to_container(found, resolve=True, throw_on_missing=True))

        return Space(step=step, axes=axes, config=config)


def _require_fitting(spaces: Sequence[Space]) -> None:
    if any(space.continuous for space in spaces):
        require(len(spaces) == 1, "a sweep with steps can't search intervals. List the values.")
        require("machine" not in spaces[0].axes, "a search takes its machines as machine=[a,b].")
    else:
        size = sum(math.prod(len(cast(list, axis)) for axis in s.axes.values()) for s in spaces)
        require(
            size <= MAX_TRIALS, f"the sweep has over {MAX_TRIALS:,} trials. Use a coarser grid."
        )


def _slurm(launcher: DictConfig) -> dict[str, Any] | None:
    settings = cast(dict, OmegaConf.to_container(launcher, resolve=True))
    kind = settings.pop("_target_").rpartition(".")[2]
    require(
        kind in ("BasicLauncher", "SlurmLauncher"),
        "the only launcher is hydra/launcher=slurm. Without one, jobs run on this computer, "
        "as many at a time as compute.processes says.",
    )
    return settings or None
