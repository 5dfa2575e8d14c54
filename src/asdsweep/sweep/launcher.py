"""Start jobs through Hydra's launcher: joblib on this computer, or submitit on a cluster."""

import io
import subprocess
import uuid
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import redirect_stderr

from hydra.core.plugins import Plugins
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig
from submitit.core.utils import FailedJobError, FailedSubmissionError, UncompletedJobError

from asdsweep.errors import GOES_ON, UserError
from asdsweep.sweep.grid import literal, quoted
from asdsweep.sweep.resources import Cluster
from asdsweep.terminal import short
from asdsweep.workspace.out import Workspace

_GPU_KEYS = ("gpus_per_node", "gpus_per_task", "gres")


class Launcher:
    def __init__(
        self, context: HydraContext, task: TaskFunction, master: DictConfig, out: Workspace
    ) -> None:
        self._hydra, self._out = (context, task, master), out
        self._settings = master.hydra.launcher
        self._sizes_itself = self._settings.get("n_jobs") == -1
        master.hydra.sweep.dir = literal(str(out.jobs))

    @property
    def cluster(self) -> Cluster | None:
        settings = self._settings
        if "array_parallelism" not in settings:
            return None
        gpu = any(settings.get(key) for key in _GPU_KEYS)
        return Cluster(jobs=settings.array_parallelism, cores=settings.cpus_per_task or 1, gpu=gpu)

    def launch(self, jobs: Sequence[str], processes: int) -> None:
        if self._sizes_itself:
            self._settings.n_jobs, self._settings.batch_size = processes, "1"
        if self.cluster:  # a name of their own, by which to cancel them
            self._settings.name = f"asdsweep-{uuid.uuid4().hex[:8]}"
        launcher = Plugins.instance().instantiate_launcher(*self._hydra)
        overrides = [[f"out={quoted(str(self._out.root))}", f"+job={quoted(job)}"] for job in jobs]
        try:
            for job in launcher.launch(overrides, initial_job_idx=0):
                with redirect_stderr(io.StringIO()):  # Hydra would add the job's key
                    _ = job.return_value  # raises what the job raised
        except KeyboardInterrupt:
            if self.cluster:
                subprocess.run(["scancel", "--name", self._settings.name], check=False)
            raise
        except BrokenExecutor as error:
            raise UserError(
                f"a worker was killed. If memory ran out, lower compute.processes. {GOES_ON}"
            ) from error
        except (FailedJobError, FailedSubmissionError, UncompletedJobError) as error:
            cause = " ".join(str(error).split())[:300]
            raise UserError(
                f"Slurm failed: {cause}\nThe logs are in {short(self._out.jobs)}. {GOES_ON}"
            ) from error
