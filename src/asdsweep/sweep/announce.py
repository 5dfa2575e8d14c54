"""What a sweep says before it trains."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from asdsweep.data.clips import Split
from asdsweep.data.dcase2020 import Dcase2020
from asdsweep.data.official import is_official
from asdsweep.data.screen import Reason
from asdsweep.data.source import Loaded, Source
from asdsweep.models.network import Network
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.sweep.plan import Plan
from asdsweep.sweep.prepare import Wanted
from asdsweep.sweep.resources import Resources
from asdsweep.terminal import SYNTHETIC, count, say, short, table
from asdsweep.training.hardware import gpu_problem
from asdsweep.workspace.out import Workspace

_KINDS: dict[str, tuple[Split, bool | None]] = {
    "train": ("train", False),
    "held out": ("holdout", False),
    "test normal": ("test", False),
    "test anomalous": ("test", True),
    "unlabelled": ("test", None),
}
_NAMED = 5
_LEFT_OUT: dict[Reason, str] = {
    "copy": "with the same sound as another",
    "no signal": "with no signal (digital silence)",
    "dropout": "with a dropout",
    "overloaded": "that overloaded the recorder",
    "narrow band": "with a narrower band than the others, as from a lower sample rate",
    "wide band": "with a higher sample rate than the others (a lower sample_rate= uses all)",
    "wrong channel": "with the sound on another channel than data.channel",
    "odd": "unlike all other normal clips (if it is normal, add data.keep_odd=true)",
}


def announce_data(wanted: Sequence[Wanted]) -> None:
    sources: dict[Source, dict[str, Loaded]] = defaultdict(dict)
    for each in wanted:
        if not any(each.table.key in seen for seen in sources.values()):
            sources[each.trial.data][each.table.key] = each.loaded
    for source, machines in sources.items():
        rows, notes = [], []
        for loaded in machines.values():
            machine, clips = loaded.table.machine, loaded.table.clips
            counts = Counter((clip.id, clip.split, clip.anomalous) for clip in clips)
            for id in loaded.table.ids:
                rows.append([machine, id, *(counts[id, *kind] for kind in _KINDS.values())])
            partial = [
                id
                for id in loaded.table.ids
                if bool(counts[id, "test", True]) != bool(counts[id, "test", False])
            ]
            if partial and loaded.table.measurable:
                notes.append(
                    f"{machine}: the metrics leave out ID {', '.join(partial)}, "
                    "whose test clips all have one label."
                )
            if isinstance(source, Dcase2020) and not is_official(loaded.table):
                notes.append(
                    f"{machine}: these are not the official counts. Is a folder incomplete?"
                )
            if long := {clip.path for clip in clips if clip.start is not None}:
                notes.append(
                    f"{machine}: cut {count(len(long), 'long recording')} "
                    f"into clips of {source.clip_seconds:g} s."
                )
            if not (loaded.table.anomalous.any() or clips[0].edition):
                notes.append(
                    f"{machine}: nothing counts as a fault, so each ID above is learned as a "
                    "healthy unit. If one holds faults, name it with data.anomaly=NAME."
                )
            notes += [f"{short(Path(path))} {text}" for path, text in loaded.oddities.items()]
            notes += _left_out(loaded)
        notes += [found.note for found in loaded.scans if found.note]
        table(f"Clips in {source.name}", ["machine", "ID", *_KINDS], rows, text=2)
        for note in notes:
            say(note)
    if any(source.synthetic for source in sources):
        say(SYNTHETIC)


def _left_out(loaded: Loaded) -> Iterator[str]:
    for reason, why in _LEFT_OUT.items():
        if clips := [clip for clip, its in loaded.left_out.items() if its == reason]:
            places = ", ".join(clip.place for clip in clips[:_NAMED])
            more = f" and {len(clips) - _NAMED:,} more" if len(clips) > _NAMED else ""
            number = count(len(clips), "file" if reason == "copy" else "clip")
            yield f"{loaded.table.machine}: left out {number} {why}: {places}{more}."


def announce_sweep(name: str, trials: str, wanted: Sequence[Wanted]) -> None:
    machines = len({each.table.machine for each in wanted})
    say(f"\nSweep {name}: {trials} on {count(machines, 'machine')}")
    for note in _without_effect(wanted):
        say(f"  {note}")


def announce_plan(
    out: Workspace, wanted: Sequence[Wanted], plan: Plan, resources: Resources
) -> None:
    runs = {(each.spec.key, each.table.key) for each in wanted}
    todo = [order for job in plan.jobs for order in job.unfinished(out)]
    rescored = sum(out.run(order.spec.key).path.exists() for order in todo)
    pauses = " or ".join(map(str, sorted({each.pause for each in wanted if each.pause})))
    say(
        f"  {count(len(runs), 'run')}{f' up to epoch {pauses}' * bool(pauses)}: "
        f"{len(todo) - rescored} to train, {rescored} to rescore, {len(runs) - len(todo)} reused"
    )
    if resumed := sum(bool(Checkpoints(out, [order.spec.key]).epoch) for order in todo):
        say(f"  {count(resumed, 'run')} going on from an earlier epoch")
    if plan.jobs:
        how = [job.execution for job in plan.jobs]
        if torch.cuda.is_available() and not resources.cluster and (problem := gpu_problem()):
            say(f"  The GPU is not used: {problem}")
        precisions = " and ".join(sorted({execution.precision for execution in how}))
        trains = any(isinstance(each.model, Network) for each in wanted)
        say(
            f"  {count(len(how), 'cohort' if trains else 'job')} of up to "
            f"{max(len(job.orders) for job in plan.jobs)}, {plan.processes} at a time, "
            f"on {resources.device}"
            + (" nodes" if resources.cluster else f" in {precisions}" * trains)
            + ", compiled" * any(execution.compile for execution in how)
        )


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    return config | {f"model.{k}": v for k, v in config["model"].items() if k not in config}


def _without_effect(wanted: Sequence[Wanted]) -> list[str]:
    """Say where swept keys lead to the same run."""
    sharing = defaultdict(list)
    for each in wanted:
        sharing[each.spec.key].append(each)
    notes: dict[str, None] = {}
    for first, *others in sharing.values():
        config = _flat(first.trial.config)
        keys = [
            key
            for key, value in config.items()
            if key != "aggregation"
            and not isinstance(value, dict)
            and any(_flat(other.trial.config).get(key) != value for other in others)
        ]
        if keys:
            one_id = len(first.table.ids) == 1
            where = f"{first.table.machine}, which has one ID" if one_id else first.model.name
            if not one_id and first.model.params().get("alpha") == 1:
                where = "alpha=1"
            notes[f"Sweeping {' and '.join(keys)} has no effect on {where}: it trains once."] = None
    return list(notes)
