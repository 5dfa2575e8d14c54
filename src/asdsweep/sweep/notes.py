"""What a sweep has to say about its clips and its plan."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from asdsweep.data.dcase2020 import Dcase2020
from asdsweep.data.official import is_official
from asdsweep.data.screen import Reason
from asdsweep.data.source import Loaded, Source
from asdsweep.jobs.job import Task
from asdsweep.jobs.plan import Plan
from asdsweep.jobs.resources import Resources
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.run import Entry
from asdsweep.sweep.trial import Trial
from asdsweep.training.hardware import gpu_problem
from asdsweep.words import count
from asdsweep.workspace.out import Workspace

_NAMED = 5
_LEFT_OUT: dict[Reason, str] = {
    "copy": "with the same sound as another",
    "both labels": "whose sound is there both as normal and as a fault",
    "no signal": "with no signal (digital silence)",
    "dropout": "with a dropout",
    "overloaded": "that overloaded the recorder",
    "low resolution": "with coarser samples than the others, as from 8 bits",
    "narrow band": "with a narrower band than the others, as from a lower sample rate",
    "wide band": "with a higher sample rate than the others (a lower sample_rate= uses all)",
    "wrong channel": "with the sound on another channel than data.channel",
    "odd": "unlike all other normal clips (if it is normal, add data.keep_odd=true)",
}


def on_clips(source: Source, loaded: Loaded) -> Iterator[str]:
    table, machine = loaded.table, loaded.table.machine
    tested = Counter(
        id for id, _ in {(table.clips[r].id, table.anomalous[r]) for r in table.labelled}
    )
    if table.measurable and (partial := sorted(id for id in tested if tested[id] == 1)):
        yield (
            f"{machine}: the metrics leave out ID {', '.join(partial)}, "
            "whose test clips all have one label."
        )
    if isinstance(source, Dcase2020) and not is_official(table):
        yield f"{machine}: these are not the official counts. Is a folder incomplete?"
    if long := {clip.path for clip in table.clips if clip.start is not None}:
        yield (
            f"{machine}: cut {count(len(long), 'long recording')} "
            f"into clips of {source.clip_seconds:g} s."
        )
    if not (table.anomalous.any() or table.clips[0].edition):
        yield (
            f"{machine}: nothing counts as a fault, so each ID ({', '.join(table.ids[:_NAMED])}) "
            f"is learned as a healthy unit. {source.to_mark_faults}"
        )
    yield from _left_out(loaded)


def _left_out(loaded: Loaded) -> Iterator[str]:
    for reason, why in _LEFT_OUT.items():
        if clips := [clip for clip, its in loaded.left_out.items() if its == reason]:
            places = ", ".join(clip.place for clip in clips[:_NAMED])
            more = f" and {len(clips) - _NAMED:,} more" if len(clips) > _NAMED else ""
            number = count(len(clips), "file" if reason in ("copy", "both labels") else "clip")
            yield f"{loaded.table.machine}: left out {number} {why}: {places}{more}."


def on_plan(
    out: Workspace, tasks: Sequence[Task], plan: Plan, resources: Resources
) -> Iterator[str]:
    todo = [task for job in plan.jobs for task in job.unfinished(out)]
    rescored = sum(out.run(task.run.key).path.exists() for task in todo)
    pauses = " or ".join(map(str, sorted({task.pause for task in tasks if task.pause})))
    yield (
        f"{count(len(tasks), 'run')}{f' up to epoch {pauses}' if pauses else ''}: "
        f"{len(todo) - rescored} to train, {rescored} to rescore, {len(tasks) - len(todo)} reused"
    )
    if resumed := sum(bool(Checkpoints(out, [task.run.key]).epoch) for task in todo):
        yield f"{count(resumed, 'run')} going on from an earlier epoch"
    if not plan.jobs:
        return
    if torch.cuda.is_available() and not resources.cluster and (problem := gpu_problem()):
        yield f"The GPU is not used: {problem}"
    how, trains = (
        [job.execution for job in plan.jobs],
        any(t.run.epochs and not out.run(t.run.key).path.exists() for t in todo),
    )
    line = (
        f"{count(len(how), 'cohort' if trains else 'job')} of up to "
        f"{max(len(job.tasks) for job in plan.jobs)}, {plan.processes} at a time, "
        f"on {resources.device}"
    )
    if resources.cluster:
        line += " nodes"
    elif trains:
        line += f" in {' and '.join(sorted({execution.precision for execution in how}))}"
    yield f"{line}, compiled" if any(execution.compile for execution in how) else line


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    return config | {f"model.{k}": v for k, v in config["model"].items() if k not in config}


def without_effect(made: Sequence[tuple[Trial, Entry]], tables: dict[str, Loaded]) -> list[str]:
    """Say where swept keys lead to the same run."""
    sharing = defaultdict(list)
    for trial, entry in made:
        sharing[entry.run.key].append((_flat(trial.config), entry))
    notes: dict[str, None] = {}
    for (config, entry), *others in sharing.values():
        keys = [
            key
            for key, value in config.items()
            if key != "aggregation"
            and not isinstance(value, dict)
            and any(other.get(key) != value for other, _ in others)
        ]
        if not keys:
            continue
        where = "alpha=1" if entry.settings.get("alpha") == 1 else entry.settings["model"]
        if len(tables[entry.table].table.ids) == 1:
            where = f"{entry.machine}, which has one ID"
        notes[f"Sweeping {' and '.join(keys)} has no effect on {where}: it trains once."] = None
    return list(notes)
