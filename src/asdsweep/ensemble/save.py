"""Save ensembles as a detector."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from asdsweep.challenge.files import write_official
from asdsweep.detector.detector import Detector
from asdsweep.detector.manifest import MANIFEST, Machine, Manifest, Member
from asdsweep.detector.mlmodel import write_mlmodel
from asdsweep.ensemble.select import Candidate, Ensemble
from asdsweep.errors import SWEEP_AGAIN
from asdsweep.features.base import Features
from asdsweep.frontends.weights import as_arrays
from asdsweep.runs.run import retrain
from asdsweep.runs.score_file import write_scores
from asdsweep.workspace.exports import file_name
from asdsweep.workspace.files import file_digest
from asdsweep.workspace.records import Arrays, read_arrays, write_arrays, write_record


@contextmanager
def assembled(ensembles: Sequence[Ensemble]) -> Iterator[Detector]:
    """The detector in a scratch folder, loaded from there, and so checked."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, table = Path(scratch), ensembles[0].table
        machines = {each.table.machine: _save_machine(folder, each) for each in ensembles}
        write_challenge_files(folder / "official", ensembles)
        members = (member for machine in machines.values() for member in machine.members)
        write_mlmodel(folder, {member.front.kind for member in members if member.weight})
        written = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): file_digest(path) for path in written}
        manifest = Manifest(
            data=table.data, synthetic=table.synthetic, machines=machines, files=files
        )
        write_record(folder / MANIFEST, manifest)
        yield Detector.load(folder)


def write_challenge_files(folder: Path, ensembles: Sequence[Ensemble]) -> list[Path]:
    return write_official(folder, [(e.table, e.scores, e.figures.in_sample) for e in ensembles])


def _save_member(folder: Path, candidate: Candidate, weight: float) -> Member:
    run, stored = candidate.result.run, candidate.result.folder
    backend = candidate.result.backends.get(candidate.aggregation)
    constants = as_arrays(run.features.stage(Features).constants())
    parts: dict[str, tuple[Arrays, dict[str, Any]]] = {
        "weights": read_arrays(stored.weights, retrain(stored)),
        "constants": (constants, {}),
    }
    if candidate.result.training.keeps_vectors or stored.references.exists():
        parts["references"] = read_arrays(stored.references, SWEEP_AGAIN)
    if backend:
        parts["backend"] = read_arrays(stored.backend(backend.key), SWEEP_AGAIN)
    return Member(
        run=run.key,
        label=candidate.label,
        features=run.features,
        front=run.front,
        seed=run.seed,
        aggregation=candidate.aggregation,
        backend=backend,
        scale=candidate.scale,
        weight=weight,
        files={role: _save_arrays(folder, role, *content) for role, content in parts.items()},
    )


def _save_arrays(folder: Path, role: str, arrays: Arrays, fields: dict[str, Any]) -> str:
    """Named by its contents, so that a new detector's files can lie beside those in use."""
    write_arrays(path := folder / role, arrays, fields)
    return path.replace(folder / f"{role}-{file_digest(path)[:16]}.safetensors").name


def _save_machine(folder: Path, ensemble: Ensemble) -> Machine:
    weighed = zip(ensemble.members, ensemble.weights.tolist(), strict=True)
    members = [_save_member(folder, *each) for each in weighed]
    table = ensemble.table
    write_scores(
        folder / file_name(f"scores-{table.machine}.csv"), table, {"score": ensemble.scores}
    )
    thresholds = ensemble.thresholds()
    usual = ensemble.members[0].result.training.clip_seconds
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
        columns=table.columns,
    )
