"""Group the missing runs into cohorts, and fit those to the hardware."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import psutil
import torch

from asdsweep.data.cache import FeatureCache
from asdsweep.errors import require, require_positive
from asdsweep.models.network import Network
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.run import RunFolder
from asdsweep.storage import fingerprint, read_record, write_record
from asdsweep.sweep.job import Job
from asdsweep.sweep.prepare import Wanted
from asdsweep.training.hardware import Device, Execution, best_device, best_precision, has_compiler
from asdsweep.training.sampler import Sampler, split_validation

_LARGEST_COHORT = {"cpu": 6, "cuda": 48}
_COHORT_OVERHEAD = 0.25  # a step's fixed cost, in members
_REPAYS_COMPILING = {"cpu": 4e6, "cuda": 3e8}  # windows that one process trains in one shape
_PROCESS_MEMORY = 1 << 30
SCORING_COST = 0.5  # of a window, against training on it


@dataclass(frozen=True, kw_only=True)
class Compute:
    """The settings under `compute`. None chooses from the hardware and the job."""

    device: Device | None
    processes: int | None
    cohort_size: int | None
    compile: bool | None

    def __post_init__(self) -> None:
        require_positive(self, "processes", "cohort_size")
        require(
            self.device != "cuda" or torch.cuda.is_available(),
            "compute.device=cuda, but torch finds no CUDA device here.",
        )


@dataclass(frozen=True, kw_only=True)
class Plan:
    hardware: str
    processes: int
    jobs: tuple[Job, ...]


def plan_jobs(out: Path, wanted: Sequence[Wanted], compute: Compute) -> Plan:
    """Go on by the saved plan where it fits, so that an interruption changes no score."""
    missing = {(each.spec.key, each.table.key): each for each in wanted if not each.done(out)}
    name = fingerprint(sorted((each.spec.key, each.table.key, each.pause or 0) for each in wanted))
    device, cores = compute.device or best_device(), joblib.cpu_count(only_physical_cores=True)
    hardware = f"{device} {cores} {best_precision(device)} {has_compiler()} {compute}"
    path = out / "jobs" / f"plan-{name}.json"
    if path.exists() and (saved := read_record(path, Plan)).hardware == hardware:
        jobs = tuple(job for job in saved.jobs if job.unfinished(out))
        if {(o.spec.key, job.table) for job in jobs for o in job.unfinished(out)} == set(missing):
            return Plan(hardware=hardware, processes=min(saved.processes, len(jobs)), jobs=jobs)

    room = max(1, psutil.virtual_memory().available // _PROCESS_MEMORY)
    processes = compute.processes or (1 if device == "cuda" else min(cores, room))
    groups = _group(out, list(missing.values()))
    sizes = [compute.cohort_size] if compute.cohort_size else range(_LARGEST_COHORT[device], 0, -1)
    cohorts = min((_cut(groups, size) for size in sizes), key=lambda c: _makespan(c, processes))
    processes = max(1, min(processes, len(cohorts)))
    training: Counter[Hashable] = Counter()
    for cohort in cohorts:
        training[cohort.shape] += cohort.training * len(cohort.members) // processes

    def job(cohort: _Group) -> Job:
        first = cohort.members[0]
        precision = first.trial.choices.precision
        repaid = max(training[cohort.shape], cohort.training * len(cohort.members))
        execution = Execution(
            device=device,
            precision=best_precision(device) if precision == "auto" else precision,
            compile=isinstance(first.model, Network)
            and first.model.static
            and has_compiler()
            and (
                repaid > _REPAYS_COMPILING[device] if compute.compile is None else compute.compile
            ),
            threads=max(1, cores // processes),
        )
        orders = tuple(member.order for member in cohort.members)
        work = cohort.work * len(orders)
        return Job(
            orders=orders,
            table=first.table.key,
            pause=first.pause,
            execution=execution,
            epoch=cohort.epoch,
            work=work,
        )

    plan = Plan(hardware=hardware, processes=processes, jobs=tuple(map(job, cohorts)))
    write_record(path, plan)
    return plan


@dataclass(frozen=True)
class _Group:
    """Runs that could train as one cohort, and the windows that each of them reads."""

    members: Sequence[Wanted]
    epoch: int
    training: int
    scoring: int

    @property
    def work(self) -> int:
        return max(1, self.training + round(SCORING_COST * self.scoring))

    @property
    def cost(self) -> float:
        return (len(self.members) + _COHORT_OVERHEAD) * self.work * self.members[0].spec.recipe.mels

    @property
    def shape(self) -> Hashable:
        """Cohorts of one shape share their compiled code."""
        first = self.members[0]
        return _stacks_as(first), first.spec.recipe.mels, len(first.table.ids), len(self.members)


def _stacks_as(wanted: Wanted) -> Hashable:
    return (isinstance(wanted.model, Network) and wanted.model.cohort_key) or wanted.spec.key


def _group(out: Path, missing: Sequence[Wanted]) -> list[_Group]:
    grouped = defaultdict(list)
    for each in missing:
        spec = each.spec
        trained = RunFolder.of(out, spec.key).path.exists()
        epoch = Checkpoints(out, [spec.key]).epoch
        shared = each.table.key, spec.recipe, spec.seed, spec.precision, _stacks_as(each)
        grouped[trained, epoch, each.pause, shared].append(each)
    groups = []
    for (trained, epoch, pause, _), members in grouped.items():
        table, model = members[0].table, members[0].model
        clips = FeatureCache(out, members[0].spec.recipe).open(table)
        training = 0
        if isinstance(model, Network) and not trained:
            train, _ = split_validation(clips.take(table.rows("train")), model.validation)
            training = Sampler(train, model, 0).windows * max(0, (pause or model.epochs) - epoch)
        members.sort(key=lambda member: member.model.params().get("loss", ""))
        groups.append(_Group(members, epoch, training, 0 if pause else int(clips.lengths.sum())))
    return groups


def _cut(groups: Sequence[_Group], size: int) -> list[_Group]:
    """Even cohorts of at most `size`, the longest first."""
    cohorts = []
    for group in groups:
        total, parts = len(group.members), math.ceil(len(group.members) / size)
        for part in range(parts):
            members = group.members[part * total // parts : (part + 1) * total // parts]
            cohorts.append(replace(group, members=members))
    return sorted(cohorts, key=lambda cohort: -cohort.cost)


def _makespan(cohorts: Sequence[_Group], processes: int) -> float:
    ends = [0.0] * processes
    for cohort in cohorts:
        heapq.heapreplace(ends, ends[0] + cohort.cost)
    return max(ends)
