"""What a sweep may run on: this computer's cores or GPUs, or a cluster's nodes."""

from dataclasses import dataclass
from typing import Any

import joblib
import psutil
import torch

from asdsweep.errors import require, require_positive
from asdsweep.training.execution import Device, Precision
from asdsweep.training.hardware import best_device, best_precision, gpu_problem, has_compiler

_PROCESS_MEMORY = 2 << 30  # of the total, so that a plan is the same however busy the computer
_SMALL_GPU = 8 << 30  # what a cluster's GPU is taken to have


@dataclass(frozen=True, kw_only=True)
class Compute:
    """The settings under `compute`. None chooses from the hardware and the job."""

    device: Device | None
    processes: int | None
    cohort_size: int | None
    compile: bool | None

    def __post_init__(self) -> None:
        require_positive(self, "processes", "cohort_size")


@dataclass(frozen=True, kw_only=True)
class Cluster:
    settings: dict[str, Any]  # those under `hydra.launcher`

    @property
    def jobs(self) -> int:
        """At a time."""
        return self.settings["array_parallelism"]

    @property
    def cores(self) -> int:
        return self.settings["cpus_per_task"] or 1

    @property
    def gpu(self) -> bool:
        return any(self.settings.get(key) for key in ("gpus_per_node", "gpus_per_task", "gres"))


@dataclass(frozen=True, kw_only=True)
class Resources:
    compute: Compute
    device: Device
    cores: int
    cluster: Cluster | None = None
    precision: Precision | None = None  # None where each node chooses its own
    compiler: bool = True
    gpu_memory: int = _SMALL_GPU

    @classmethod
    def find(cls, compute: Compute, cluster: Cluster | None) -> "Resources":
        if cluster:
            device = compute.device or ("cuda" if cluster.gpu else "cpu")
            return cls(compute=compute, device=device, cores=cluster.cores, cluster=cluster)
        device = compute.device or best_device()
        problem = gpu_problem() if device == "cuda" else None
        require(not problem, f"compute.device=cuda, but {problem}")
        gpus = range(torch.cuda.device_count() if device == "cuda" else 0)
        return cls(
            compute=compute,
            device=device,
            cores=joblib.cpu_count(only_physical_cores=True),
            precision=best_precision(device),
            compiler=has_compiler(),
            gpu_memory=min(
                (torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus), default=0
            ),
        )

    def processes(self) -> range:
        """How many jobs might run at a time, the most first."""
        gpus = self.device == "cuda" and torch.cuda.device_count()
        if fixed := self.compute.processes or (self.cluster.jobs if self.cluster else gpus):
            return range(fixed, fixed + 1)
        room = max(1, psutil.virtual_memory().total // _PROCESS_MEMORY)
        return range(min(self.cores, room), 0, -1)

    def threads(self, processes: int) -> int:
        return self.cores if self.cluster else max(1, self.cores // processes)
