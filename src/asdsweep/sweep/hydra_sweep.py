"""Where Hydra's objects end: overrides become spaces, and the launcher a function."""

import os
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from asdsweep.sweep.grid import Grids, spaces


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
    from asdsweep.sweep.plan import Compute
    from asdsweep.sweep.runner import Setup

    out = Path(os.path.abspath(os.path.expanduser(str(first["out"]))))

    def launch(jobs: Sequence[str], processes: int) -> None:
        if master.hydra.launcher.get("n_jobs") == -1:
            master.hydra.launcher.n_jobs = processes
            master.hydra.launcher.batch_size = "1"
        master.hydra.sweep.dir = literal(str(out / "jobs"))
        launcher = Plugins.instance().instantiate_launcher(context, task, master)
        overrides = [[f"out={quoted(str(out))}", f"+job={quoted(job)}"] for job in jobs]
        for job in launcher.launch(overrides, initial_job_idx=0):
            _ = job.return_value  # raises what the job raised

    compute = validate(Compute, first["compute"], "compute.")
    setup = Setup(
        out=out, preset=master.hydra.runtime.choices.sweep, compute=compute, launch=launch
    )
    run_sweep(
        setup, found, validate(Strategy, {key: first[key] for key in Strategy.__annotations__})
    )


def literal(text: str) -> str:
    """Keep OmegaConf from interpolating."""
    return text.replace("${", r"\${")


def quoted(text: str) -> str:
    return QuotedString(literal(text), Quote.single).with_quotes()
