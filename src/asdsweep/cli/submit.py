"""The `submit` command: all of a challenge's score and decision files."""

from collections import Counter
from pathlib import Path

import numpy as np

from asdsweep.challenge.files import DECISIONS, write_per_id
from asdsweep.cli.terminal import say, table
from asdsweep.data.official import DCASE_2020, evaluation_ids
from asdsweep.ensemble.gather import Gathered
from asdsweep.ensemble.save import write_challenge_files
from asdsweep.ensemble.select import Ensemble
from asdsweep.errors import require
from asdsweep.selection.thresholds import Thresholds
from asdsweep.words import count, short


def submit(found: Gathered, to: Path, false_alarm_rate: float) -> None:
    ensembles = [each for each in found.ensembles if len(each.table.rows("test"))]
    require(ensembles, "the data has no test clips to submit scores for.")
    require(
        not found.left_out, f"no usable run of {', '.join(found.left_out)}. Finish the sweep first."
    )
    thresholds = [_thresholds(each, false_alarm_rate) for each in ensembles]
    for each in ensembles:
        clips = [each.table.clips[row] for row in each.table.rows("test")]
        (id, name), most = Counter((clip.id, clip.name) for clip in clips).most_common(1)[0]
        require(
            most == 1,
            f"{each.table.machine} ID {id} has {most} test clips named {name}, "
            "and the challenge's files tell clips apart by name. Use `asdsweep predict --csv`.",
        )
    written = set(write_challenge_files(to, ensembles))
    rows = []
    for each, limits in zip(ensembles, thresholds, strict=True):
        above = each.scores > np.array(list(limits.by_id.values()))[each.table.id_index]
        files = write_per_id(to, DECISIONS, each.table, above.astype(int))
        written |= set(files)
        tested = each.table.rows("test")
        rows.append(
            [each.table.machine, each.basis, 2 * len(files), len(tested), above[tested].sum()]
        )
    header = ["machine", "chosen on", "files", "clips", "flagged"]
    table(f"Wrote {short(to)}, from {ensembles[0].table.title}", header, rows, text=2)
    for note in _notes(ensembles, to, written):
        say(note)


def _thresholds(ensemble: Ensemble, rate: float) -> Thresholds:
    """The challenge wants a decision for every clip, so training clips serve as a last resort."""
    held_out = ensemble.thresholds(rate)
    if None not in held_out.by_id.values():
        return held_out
    clips = ensemble.table
    fitted = Thresholds.of(clips, ensemble.scores, clips.rows("train", "holdout"), rate)
    require(None not in fitted.by_id.values(), f"{clips.machine}: {held_out.caveat()}")
    say(
        f"{clips.machine}: too few held-out clips, so its decisions rest on training clips "
        "and may flag too many."
    )
    return fitted


def _notes(ensembles: list[Ensemble], to: Path, written: set[Path]) -> list[str]:
    """What keeps the folder from being a whole submission."""
    notes = []
    if (to / "result.csv") in written:
        notes.append("result.csv is in-sample: the members were chosen on those clips.")
    tables = {e.table.machine: e.table for e in ensembles if e.table.clips[0].edition == "2020"}
    if tables.keys() & DCASE_2020.keys() and not ensembles[0].table.synthetic:
        gaps = []
        for machine, official in DCASE_2020.items():
            clips = tables[machine].clips if machine in tables else ()
            trained, tested = (
                {c.id for c in clips if (c.split == "test") == t} for t in (False, True)
            )
            if not clips:
                gaps.append(f"{machine}: not in the data.")
            elif lacking := sorted(set(evaluation_ids(machine)) - trained):
                gaps.append(f"{machine}: no additional training set (ID {', '.join(lacking)}).")
            elif lacking := sorted({*official.development_ids, *evaluation_ids(machine)} - tested):
                gaps.append(f"{machine}: no test clips of ID {', '.join(lacking)}.")
        mend = "Not a whole DCASE 2020 submission; data=dcase2020 data.evaluation=true has all."
        notes += (
            [mend, *(f"  {gap}" for gap in gaps)]
            if gaps
            else ["Every DCASE 2020 machine and ID is there."]
        )
    elif not any(clip.anomalous is None for each in ensembles for clip in each.table.clips):
        notes.append("No evaluation clips: add them and the additional training set to data.root.")
    if stale := sorted(set(to.glob("*_*_*.csv")) - written):
        notes.append(
            f"{count(len(stale), 'older file')} there, like {stale[0].name}, don't belong."
        )
    return notes
