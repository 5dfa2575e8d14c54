"""Save ensembles as a detector."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import save

from asdsweep.challenge.files import write_official
from asdsweep.data.logmel import filter_bank
from asdsweep.detector.manifest import MANIFEST, Machine, Manifest, Member
from asdsweep.ensemble.select import Ensemble
from asdsweep.errors import require
from asdsweep.runs.score_file import write_scores
from asdsweep.storage import staged, write_record
from asdsweep.terminal import short
from asdsweep.tracking.serving import write_mlmodel

_OWN = re.compile(r"\..*|detector\.json|MLmodel|official|(run|mel)-.*\.safetensors|scores-.*\.csv")


def require_replaceable(folder: Path) -> None:
    for each in (folder, previous(folder)):
        for path in each.iterdir() if each.exists() else ():
            require(
                (each / MANIFEST).exists() and _OWN.fullmatch(path.name),
                f"{short(path)} is no part of a detector and would be lost. Move it, or use --to.",
            )


def save_detector(folder: Path, ensembles: Sequence[Ensemble]) -> None:
    """The detector that was there is kept beside it, until the next one replaces it."""
    with staged(folder) as scratch:
        scratch.mkdir()
        machines = {each.table.machine: _save_machine(scratch, each) for each in ensembles}
        table = ensembles[0].table
        manifest = Manifest(data=table.data, synthetic=table.synthetic, machines=machines)
        write_record(scratch / MANIFEST, manifest)
        write_challenge_files(scratch / "official", ensembles)
        write_mlmodel(scratch)
        if (folder / MANIFEST).exists():
            shutil.rmtree(previous(folder), ignore_errors=True)
            folder.rename(previous(folder))
        elif folder.exists():
            folder.rmdir()


def write_challenge_files(folder: Path, ensembles: Sequence[Ensemble]) -> list[Path]:
    return write_official(folder, [(e.table, e.scores, e.figures.in_sample) for e in ensembles])


def previous(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.previous")


def _save_machine(folder: Path, ensemble: Ensemble) -> Machine:
    members = []
    for candidate, weight in zip(ensemble.members, ensemble.weights, strict=True):
        spec = candidate.result.run.spec
        member = Member(
            run=candidate.result.entry.run,
            label=candidate.label,
            model=spec.model,
            code=spec.code,
            recipe=spec.recipe,
            aggregation=candidate.aggregation,
            scale=candidate.scale,
            weight=float(weight),
        )
        shutil.copyfile(candidate.result.folder.weights, folder / member.weights_file)
        (folder / member.bank_file).write_bytes(save({"bank": filter_bank(spec.recipe)}))
        members.append(member)
    table = ensemble.table
    write_scores(folder / f"scores-{table.machine}.csv", table, {"score": ensemble.scores})
    thresholds = ensemble.thresholds()
    usual = ensemble.members[0].result.run.clip_seconds
    lengths = [table.clips[row].seconds or usual for row in table.rows("train", "holdout")]
    return Machine(
        # Less noise averages out of a shorter clip, so it would be flagged for its length alone.
        shortest_seconds=0.8 * float(np.quantile(lengths, 0.1)),
        ids=tuple(table.ids),
        members=tuple(members),
        clip_seconds=usual,
        longest_seconds=max(clip.seconds or 0 for clip in table.clips),
        normals={id: sorted(scores) for id, scores in thresholds.normals.items()},
        thresholds=thresholds.by_id,
    )
