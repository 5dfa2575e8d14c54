"""Where Hydra's objects end: overrides become spaces, and the launcher a function."""

from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from asdsweep.sweep.grid import Grids, spaces
from asdsweep.workspace.out import Workspace


def sweep(
    context: HydraContext,
    task: TaskFunction,
    master: DictConfig,
    grids: Grids,
    arguments: list[str],
) -> None:
    found = spaces(context, master, grids, arguments)
    first = found[0].first()

    # These import torch, which a mistyped key shouldn't wait for.
    from asdsweep.settings import validate
    from asdsweep.sweep.driver import Strategy, run_sweep
    from asdsweep.sweep.launcher import Launcher
    from asdsweep.sweep.resources import Compute, Resources
    from asdsweep.sweep.runner import Setup

    out = Workspace.at(str(first["out"]))

    launcher = Launcher(context, task, master, out)
    resources = Resources.find(validate(Compute, first["compute"], "compute."), launcher.cluster)
    preset = master.hydra.runtime.choices.sweep
    setup = Setup(out=out, preset=preset, resources=resources, launch=launcher.launch)
    run_sweep(
        setup, found, validate(Strategy, {key: first[key] for key in Strategy.__annotations__})
    )
