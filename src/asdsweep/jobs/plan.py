"""Group the missing runs into cohorts, and fit those to the hardware."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

from asdsweep.features.base import Features
from asdsweep.features.cache import FeatureCache
from asdsweep.frontends.base import FrontEnd
from asdsweep.jobs.job import Job, Task
from asdsweep.jobs.resources import Resources
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.sweeps import read_table
from asdsweep.training.execution import Execution, Precision
from asdsweep.training.sampler import epoch_work
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, write_record

_LARGEST_COHORT = {"cpu": 6, "cuda": 48}
_COHORT_OVERHEAD = {"cpu": 0.6, "cuda": 18}  # a step's fixed cost, in members
_REPAYS_COMPILING = {"cpu": 3e6, "cuda": 3e8}  # windows that one process trains in one shape
_BYTES_PER_VALUE = 40  # that a member needs on a GPU for each value of a batch
SCORING_COST = 0.5  # of a window, against training on it


@dataclass(frozen=True, kw_only=True)
class Plan:
    hardware: str
    processes: int
    jobs: tuple[Job, ...]


def plan_jobs(out: Workspace, tasks: Sequence[Task], resources: Resources) -> Plan:
    """Go on by the saved plan where it fits, so that an interruption changes no score."""
    missing = {task.key: task for task in tasks if not task.done(out)}
    device, compute, hardware = resources.device, resources.compute, repr(resources)
    if not missing:
        return Plan(hardware=hardware, processes=0, jobs=())
    path = out.plan(fingerprint(sorted(task.key for task in tasks)))
    if (saved := read_if_whole(path, Plan)) and saved.hardware == hardware:
        jobs = tuple(job for job in saved.jobs if job.unfinished(out))
        if {task.key for job in jobs for task in job.unfinished(out)} == set(missing):
            return Plan(hardware=hardware, processes=min(saved.processes, len(jobs)), jobs=jobs)

    steps = _steps(_group(out, list(missing.values())))
    options = [
        (p, [c for step in steps for c in _best_cut(step, p, resources)])
        for p in resources.processes()
    ]
    if not any(group.frames for step in steps for group in step):  # back ends alone are quick
        options = options[-1:]
    processes, cohorts = min(options, key=lambda option: _time(option[1], option[0], resources))
    processes = max(1, min(processes, len(cohorts)))
    training: Counter[Hashable] = Counter()
    for cohort in cohorts:
        training[cohort.shape] += cohort.training * len(cohort.members) // processes

    def job(cohort: _Group) -> Job:
        precision = cast(Precision | Literal["auto"], cohort.members[0].run.precision)
        repaid = max(training[cohort.shape], cohort.training * len(cohort.members))
        execution = Execution(
            device=device,
            precision=(resources.precision or "float32") if precision == "auto" else precision,
            compile=cohort.front.static
            and resources.compiler
            and (
                repaid > _REPAYS_COMPILING[device] if compute.compile is None else compute.compile
            ),
            threads=resources.threads(processes),
        )
        work = cohort.work * len(cohort.members)
        return Job(tasks=tuple(cohort.members), execution=execution, epoch=cohort.epoch, work=work)

    plan = Plan(hardware=hardware, processes=processes, jobs=tuple(map(job, cohorts)))
    write_record(path, plan)
    return plan


@dataclass(frozen=True)
class _Group:
    """Runs that could train as one cohort, and the windows that each of them reads."""

    members: Sequence[Task]
    front: FrontEnd  # the first member's
    width: int  # of a frame
    id_count: int
    epoch: int
    training: int  # times their effort
    scoring: int
    frames: int  # of all clips

    @property
    def work(self) -> int:
        return max(1, self.training + round(SCORING_COST * self.scoring))

    def cost(self, device: str) -> float:
        size = len(self.members) + _COHORT_OVERHEAD[device]
        return size * self.work * self.width

    def largest(self, resources: Resources) -> int:
        """The most members that fit, on a GPU beside the features."""
        most = _LARGEST_COHORT[resources.device]
        if resources.device == "cpu":
            return most
        room = 0.8 * resources.gpu_memory - 4 * self.frames * self.width
        each = _BYTES_PER_VALUE * self.front.frames_per_step * self.width
        return max(1, min(most, int(room / each)))

    @property
    def shape(self) -> Hashable:
        """Cohorts of one shape share their compiled code."""
        return _stacks_as(self.front, self.members[0]), self.width, self.id_count, len(self.members)


def _stacks_as(front: FrontEnd, task: Task) -> Hashable:
    return task.run.key if front.cohort_key is None else front.cohort_key


def _group(out: Workspace, missing: Sequence[Task]) -> list[_Group]:
    grouped, fronts = defaultdict(list), {t.key: t.run.front.stage(FrontEnd) for t in missing}
    for task in missing:
        run = task.run
        stage = out.run(run.key).path.exists(), Checkpoints(out, [run.key]).epoch
        shared = task.entry.table, run.features.key, run.seed, run.precision, task.pause
        grouped[stage, task.reads_clips(out), shared, _stacks_as(fronts[task.key], task)].append(
            task
        )
    groups = []
    for ((trained, epoch), reads_clips, *_), members in grouped.items():
        first, front = members[0], fronts[members[0].key]
        table, features = read_table(out, first.entry.table), first.run.features.stage(Features)
        training = frames = 0
        if reads_clips:
            clips = FeatureCache(out, features).open(table)
            epochs = 0 if trained else max(0, (first.pause or first.run.epochs) - epoch)
            training = epochs * epoch_work(front, clips.take(table.rows("train")))
            frames = int(clips.lengths.sum())
        members.sort(key=lambda member: member.run.params.get("loss", ""))
        sizes = features.width, len(table.ids)
        scoring = 0 if first.pause else frames
        groups.append(_Group(members, front, *sizes, epoch, training, scoring, frames))
    return groups


def _steps(groups: Sequence[_Group]) -> list[list[_Group]]:
    """The steps of a sweep start in their order."""
    steps = defaultdict(list)
    for group in groups:
        steps[group.members[0].entry.settings.get("step")].append(group)
    return list(steps.values())


def _best_cut(groups: Sequence[_Group], processes: int, resources: Resources) -> list[_Group]:
    """The largest cohorts of those that end soonest."""
    asked = resources.compute.cohort_size
    sizes = [asked] if asked else range(_LARGEST_COHORT[resources.device], 0, -1)
    cuts = (_cut(groups, size, resources) for size in sizes)
    return min(cuts, key=lambda cohorts: _time(cohorts, processes, resources))


def _cut(groups: Sequence[_Group], size: int, resources: Resources) -> list[_Group]:
    """Even cohorts of at most `size`, the longest first."""
    cohorts = []
    for group in groups:
        most = resources.compute.cohort_size or min(size, group.largest(resources))
        total, parts = len(group.members), math.ceil(len(group.members) / most)
        for part in range(parts):
            members = group.members[part * total // parts : (part + 1) * total // parts]
            cohorts.append(replace(group, members=members))
    return sorted(cohorts, key=lambda cohort: -cohort.cost(resources.device))


def _time(cohorts: Sequence[_Group], processes: int, resources: Resources) -> float:
    """Two threads are 1.6 times as fast as one, and over four add little."""
    ends = [0.0] * processes
    for cohort in cohorts:
        heapq.heapreplace(ends, ends[0] + cohort.cost(resources.device))
    return max(ends) / min(resources.threads(processes), 4) ** 0.66
