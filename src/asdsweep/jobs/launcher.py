"""Start jobs: with joblib on this computer, or with submitit on Slurm."""

import subprocess
import uuid
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

import joblib

from asdsweep.errors import GOES_ON, UserError
from asdsweep.jobs.resources import Cluster, Resources
from asdsweep.jobs.worker import run_job
from asdsweep.words import short
from asdsweep.workspace.out import Workspace

# submitit's parameters that hold for any cluster. The others take the prefix `slurm_`.
_GENERAL = (
    *("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node"),
    *("mem_gb", "nodes", "name", "stderr_to_stdout"),
)


def launch(out: Workspace, jobs: Sequence[str], processes: int, resources: Resources) -> None:
    if resources.cluster:
        _on_slurm(out, jobs, resources.cluster)
        return
    try:
        joblib.Parallel(processes, backend="loky", batch_size=1)(
            joblib.delayed(run_job)(out, job) for job in jobs
        )
    except BrokenExecutor as error:
        raise UserError(
            f"a worker was killed. If memory ran out, lower compute.processes. {GOES_ON}"
        ) from error


class _Requeued:
    """submitit queues a callable again, when it is pre-empted, only if it has `checkpoint`."""

    def __call__(self, out: Workspace, job: str) -> Exception | None:
        try:
            run_job(out, job)
        except (UserError, OSError) as error:  # submitit would wrap it in a traceback
            return error
        return None

    def checkpoint(self, *arguments: Any) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *arguments)


def _on_slurm(out: Workspace, jobs: Sequence[str], cluster: Cluster) -> None:
    import submitit
    from submitit.core.utils import FailedJobError, FailedSubmissionError, UncompletedJobError

    name = f"asdsweep-{uuid.uuid4().hex[:8]}"  # of their own, by which to cancel them
    settings = cluster.settings | {"name": name}
    folder, tries = settings.pop("submitit_folder"), settings.pop("max_num_timeout")
    try:
        executor = submitit.AutoExecutor(
            folder or out.slurm_logs, "slurm", slurm_max_num_timeout=tries
        )
        executor.update_parameters(
            **{key if key in _GENERAL else f"slurm_{key}": value for key, value in settings.items()}
        )
        for job in executor.map_array(_Requeued(), [out] * len(jobs), jobs):
            if failure := job.results()[0]:
                raise failure
    except KeyboardInterrupt:
        subprocess.run(["scancel", "--name", name], check=False)
        raise
    except (FailedJobError, FailedSubmissionError, UncompletedJobError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(
            f"Slurm failed: {cause}\nThe logs are in {short(out.slurm_logs)}. {GOES_ON}"
        ) from error
