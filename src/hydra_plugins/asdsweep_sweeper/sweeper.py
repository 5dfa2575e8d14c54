"""The adapter from Hydra's `-m` onto asdsweep.sweep."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


@dataclass
class SweeperConf:
    _target_: str = f"{__name__}.AsdSweeper"
    # Each key's values, as a list or in the command line's grammar, unless that sets the key.
    params: dict[str, Any] = field(default_factory=dict)
    # Named grids, each laid over `params`.
    steps: dict[str, dict[str, Any]] = field(default_factory=dict)


ConfigStore.instance().store(group="hydra/sweeper", name="asdsweep", node=SweeperConf)


class AsdSweeper(Sweeper):
    def __init__(self, params: dict[str, Any], steps: dict[str, dict[str, Any]]) -> None:
        self.grids = {name: {**params, **step} for name, step in steps.items()} or {"": {**params}}

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.context, self.task, self.master = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> None:
        from asdsweep.sweep.hydra_sweep import sweep

        sweep(self.context, self.task, self.master, self.grids, arguments)
