"""Group the missing runs into cohorts, and fit those to the hardware."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from asdsweep.data.cache import FeatureCache
from asdsweep.models.network import Network
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.sweep.job import Job
from asdsweep.sweep.prepare import Wanted
from asdsweep.sweep.resources import Resources
from asdsweep.training.hardware import Execution
from asdsweep.training.sampler import Sampler, split_validation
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


def plan_jobs(out: Workspace, wanted: Sequence[Wanted], resources: Resources) -> Plan:
    """Go on by the saved plan where it fits, so that an interruption changes no score."""
    missing = {(each.spec.key, each.table.key): each for each in wanted if not each.done(out)}
    name = fingerprint(sorted((each.spec.key, each.table.key, each.pause or 0) for each in wanted))
    device, compute, hardware = resources.device, resources.compute, repr(resources)
    path = out.plan(name)
    if (saved := read_if_whole(path, Plan)) and saved.hardware == hardware:
        jobs = tuple(job for job in saved.jobs if job.unfinished(out))
        if {(o.spec.key, job.table) for job in jobs for o in job.unfinished(out)} == set(missing):
            return Plan(hardware=hardware, processes=min(saved.processes, len(jobs)), jobs=jobs)

    steps = _steps(_group(out, list(missing.values())))
    options = [
        (p, [c for step in steps for c in _best_cut(step, p, resources)])
        for p in resources.processes()
    ]
    processes, cohorts = min(options, key=lambda option: _time(option[1], option[0], resources))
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
            precision=(resources.precision or "float32") if precision == "auto" else precision,
            compile=isinstance(first.model, Network)
            and first.model.static
            and resources.compiler
            and (
                repaid > _REPAYS_COMPILING[device] if compute.compile is None else compute.compile
            ),
            threads=resources.threads(processes),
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
    training: int  # times their effort
    scoring: int
    frames: int  # of all clips

    @property
    def work(self) -> int:
        return max(1, self.training + round(SCORING_COST * self.scoring))

    def cost(self, device: str) -> float:
        size = len(self.members) + _COHORT_OVERHEAD[device]
        return size * self.work * self.members[0].spec.recipe.mels

    def largest(self, resources: Resources) -> int:
        """The most members that fit, on a GPU beside the log-mels."""
        model, mels = self.members[0].model, self.members[0].spec.recipe.mels
        most = _LARGEST_COHORT[resources.device]
        if resources.device == "cpu" or not isinstance(model, Network):
            return most
        room = 0.8 * resources.gpu_memory - 4 * self.frames * mels
        return max(
            1, min(most, int(room / (_BYTES_PER_VALUE * model.batch_size * model.frames * mels)))
        )

    @property
    def shape(self) -> Hashable:
        """Cohorts of one shape share their compiled code."""
        first = self.members[0]
        return _stacks_as(first), first.spec.recipe.mels, len(first.table.ids), len(self.members)


def _stacks_as(wanted: Wanted) -> Hashable:
    """Closed-form runs don't stack, but they share a job's start-up."""
    return (wanted.model.cohort_key or wanted.spec.key) if isinstance(wanted.model, Network) else ""


def _group(out: Workspace, missing: Sequence[Wanted]) -> list[_Group]:
    grouped = defaultdict(list)
    for each in missing:
        spec = each.spec
        trained = out.run(spec.key).path.exists()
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
            epochs = max(0, (pause or model.epochs) - epoch)
            training = Sampler(train, model, 0).windows * epochs * model.effort
        members.sort(key=lambda member: member.model.params().get("loss", ""))
        frames = int(clips.lengths.sum())
        groups.append(_Group(members, epoch, training, 0 if pause else frames, frames))
    return groups


def _steps(groups: Sequence[_Group]) -> list[list[_Group]]:
    """The steps of a sweep start in their order."""
    steps = defaultdict(list)
    for group in groups:
        steps[group.members[0].trial.step].append(group)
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
