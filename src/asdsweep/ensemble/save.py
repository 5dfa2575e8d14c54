"""Save ensembles as a detector."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from asdsweep.challenge.files import write_official
from asdsweep.data.logmel import filter_bank
from asdsweep.detector.detector import Detector
from asdsweep.detector.manifest import MANIFEST, Machine, Manifest, Member
from asdsweep.ensemble.select import Ensemble
from asdsweep.runs.run import retrain
from asdsweep.runs.score_file import write_scores
from asdsweep.tracking.mlmodel import write_mlmodel
from asdsweep.workspace.files import file_digest
from asdsweep.workspace.records import Arrays, read_arrays, write_arrays, write_record


@contextmanager
def assembled(ensembles: Sequence[Ensemble]) -> Iterator[Detector]:
    """The detector in a scratch folder, loaded from there, and so checked."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, table = Path(scratch), ensembles[0].table
        machines = {each.table.machine: _save_machine(folder, each) for each in ensembles}
        write_challenge_files(folder / "official", ensembles)
        write_mlmodel(folder)
        files = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
        manifest = Manifest(
            data=table.data, synthetic=table.synthetic, machines=machines, files=tuple(files)
        )
        write_record(folder / MANIFEST, manifest)
        yield Detector.load(folder)


def write_challenge_files(folder: Path, ensembles: Sequence[Ensemble]) -> list[Path]:
    return write_official(folder, [(e.table, e.scores, e.figures.in_sample) for e in ensembles])


def _save_arrays(folder: Path, kind: str, arrays: Arrays) -> str:
    """Named by its contents, so that a new detector's files can lie beside those in use."""
    write_arrays(path := folder / kind, arrays)
    return path.replace(folder / f"{kind}-{file_digest(path)[:16]}.safetensors").name


def _save_machine(folder: Path, ensemble: Ensemble) -> Machine:
    members = []
    for candidate, weight in zip(ensemble.members, ensemble.weights, strict=True):
        spec, stored = candidate.result.run.spec, candidate.result.folder
        member = Member(
            run=candidate.result.entry.run,
            label=candidate.label,
            model=spec.model,
            code=spec.code,
            recipe=spec.recipe,
            aggregation=candidate.aggregation,
            scale=candidate.scale,
            weight=float(weight),
            weights=_save_arrays(folder, "run", read_arrays(stored.weights, retrain(stored))[0]),
            bank=_save_arrays(folder, "mel", {"bank": filter_bank(spec.recipe).numpy()}),
        )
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
        typical=table.typical,
    )
