"""Measure anybody's score files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from asdsweep.challenge.evaluator import evaluator_files, is_evaluator, read_evaluator
from asdsweep.challenge.files import write_result
from asdsweep.challenge.join import Joined, join
from asdsweep.challenge.labels import LIST, Labels, read_list
from asdsweep.challenge.score_files import find_score_files
from asdsweep.data.official import DCASE_2020
from asdsweep.errors import UserError, require
from asdsweep.selection.metrics import Metrics, evaluate
from asdsweep.words import short


def evaluate_folder(
    folder: Path, labels_path: Path | None, csv: Path | None
) -> tuple[dict[str, Metrics], list[str]]:
    """Each machine's metrics, and notes on what they leave out."""
    files = find_score_files(folder)
    nearby = [path for path in (folder / LIST, folder.parent / LIST) if path.exists()]
    source = labels_path or next(iter(nearby), None)
    if csv and csv.exists():
        _refuse_to_replace(csv, [*(file.path for file in files), *nearby], source)
    labels = _read_labels(source)
    joined = join(files, labels)
    require(joined.scores, _no_labels(folder, source, labels))
    measured = {
        machine: metrics
        for machine, scores in joined.scores.items()
        if (metrics := evaluate(np.array(list(scores.values())), list(scores)))
    }
    notes = _left_out(joined, measured, labels)
    require(measured, "\n".join(["no ID has both normal and anomalous clips.", *notes]))
    if lacking := _without_domains(joined, measured):
        notes.append(
            f"No official score, for want of clips of both domains: {_names(lacking)}. "
            "From 2022, the evaluator's ground_truth_domain folder tells the domains."
        )
    if csv:
        write_result(csv, measured)
    return measured, notes + _short_of_official(joined)


def _refuse_to_replace(csv: Path, inputs: list[Path], labels: Path | None) -> None:
    if labels:
        inputs = inputs + (evaluator_files(labels) if is_evaluator(labels) else [labels])
    for path in inputs:
        if path.exists() and csv.samefile(path):
            raise UserError(
                f"--csv {short(csv)} would overwrite {short(path)}, "
                "which belongs to the scores or the labels. Choose another file."
            )


def _read_labels(path: Path | None) -> Labels:
    if path is None:
        return {}
    return read_evaluator(path) if is_evaluator(path) else read_list(path)


def _no_labels(folder: Path, source: Path | None, labels: Labels) -> str:
    problem = f"no clip in {short(folder)} has a label in its name"
    if source:
        problem += f" or in {short(source)}, which covers {', '.join(labels)}"
    return f"{problem}. Give --labels their year's official evaluator folder, or its {LIST}."


def _left_out(joined: Joined, measured: dict[str, Metrics], labels: Labels) -> list[str]:
    labelled = {(machine, clip.id) for machine, clips in joined.scores.items() for clip in clips}
    done = {(machine, id) for machine, metrics in measured.items() for id in metrics.by_id}
    listed = {(machine, label.name.id) for machine in labels for label in labels[machine].values()}
    reasons = {
        "labels (see --labels)": joined.unlabelled,
        "normal or anomalous clips": labelled - done,
        "a score file": listed - labelled if listed & labelled else set(),
    }
    return [f"Left out, for want of {what}: {_names(ids)}." for what, ids in reasons.items() if ids]


def _without_domains(joined: Joined, measured: dict[str, Metrics]) -> list[tuple[str, str]]:
    """The sections that lack a term of the official score, which would be another number then."""
    lacking = []
    for machine, metrics in measured.items():
        scores = joined.scores[machine]
        for id in () if metrics.official_terms else metrics.by_id:
            clips = [clip for clip in scores if clip.id == id]
            alone = evaluate(np.array([scores[clip] for clip in clips]), clips)
            if clips[0].edition != "2020" and alone and not alone.official_terms:
                lacking.append((machine, id))
    return lacking


def _short_of_official(joined: Joined) -> list[str]:
    """Names that carry their labels don't say which rows are missing, but the totals may."""
    notes = []
    for machine, scores in joined.scores.items():
        official = DCASE_2020.get(machine)
        ids = official.development_ids if official else ()
        found = sum(clip.edition == "2020" and clip.id in ids for clip in scores)
        if official and 0 < found != official.test:
            notes.append(
                f"{machine}: {found:,} of DCASE 2020's {official.test:,} development clips."
            )
    return notes


def _names(ids: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{machine} {id}" for machine, id in sorted(ids))
