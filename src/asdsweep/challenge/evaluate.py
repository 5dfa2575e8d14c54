"""The `evaluate` command: measure anybody's score files."""

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from asdsweep.challenge.files import SCORE_FILE, SCORES, write_result
from asdsweep.challenge.labels import LIST, Label, read_labels
from asdsweep.challenge.rows import read_rows
from asdsweep.data.clips import Clip, Edition
from asdsweep.data.dcase_names import parse_name
from asdsweep.data.official import DCASE_2020
from asdsweep.errors import UserError, require
from asdsweep.scoring.metrics import Metrics, evaluate, harmonic_score
from asdsweep.terminal import count, say, short, table

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")

Labels = dict[str, dict[str, Label]]


def evaluate_folder(folder: Path, labels_file: Path | None, csv: Path | None) -> None:
    paths = sorted(folder.glob(f"{SCORES}_*.[cC][sS][vV]"))
    require(paths, f"no {SCORES}_*.csv in {short(folder)}.")
    nearby = (path for path in (folder / LIST, folder.parent / LIST) if path.exists())
    labels_file = labels_file or next(nearby, None)
    labels = read_labels(labels_file) if labels_file else {}
    machines: dict[str, dict[Clip, float]] = defaultdict(dict)
    for path in paths:
        for clip, score in _read_file(path, labels).items():
            require(
                clip not in machines[clip.machine],
                f"{short(path)} repeats another file's {clip.name}.",
            )
            machines[clip.machine][clip] = score
    measured = {}
    for machine, scores in machines.items():
        metrics = evaluate(np.array(list(scores.values())), list(scores))
        lacking = {clip.id for clip in scores} - set(metrics.by_id if metrics else ())
        if metrics is None or lacking:
            raise UserError(
                f"{machine} ID {min(lacking)} lacks normal or anomalous clips, so has no AUC."
            )
        measured[machine] = metrics
    _print(measured)
    for note in _incomplete(machines, labels):
        say(note)
    if csv:
        write_result(csv, measured)


def _read_file(path: Path, labels: Labels) -> dict[Clip, float]:
    if not (file := SCORE_FILE.fullmatch(path.name)):
        raise UserError(
            f"{short(path)} must be named {SCORES}_<machine>_id_<ID>.csv, "
            "or end in _section_<NN>_test.csv."
        )
    machine, id, domain = file["machine"], file["id"] or file["section"], file["domain"]
    edition: Edition = "2020" if file["id"] else "2021" if domain else "2022"
    listed, scores, clips = labels.get(machine, {}), _read_scores(path), {}
    for key, (where, score) in scores.items():
        name = listed[key].name if key in listed else parse_name(key)
        assert name
        require(name.id == id, f"{where}: {key} is not a clip of ID {id}.")
        require(
            name.anomalous is not None,
            f"{where}: {key} has no label in its name"
            + (f" or in {LIST}." if labels else f". Add --labels {LIST}"),
        )
        clip = Clip(
            path=key,
            machine=machine,
            id=id,
            split="test",
            anomalous=name.anomalous,
            domain=name.domain or domain,
            edition=edition,
        )
        clips[clip] = score
    missing = [
        f"{key} ({label.where})"
        for key, label in listed.items()
        if label.name.id == id and domain in (None, label.name.domain) and key not in scores
    ]
    if missing:
        raise UserError(
            f"{short(path)} lacks {count(len(missing), 'row')}, the first for {missing[0]}."
        )
    return clips


def _read_scores(path: Path) -> dict[str, tuple[str, float]]:
    """Where each clip's row stands, and its score. Lines above the first clip are a header."""
    scores: dict[str, tuple[str, float]] = {}
    marks = set()
    for where, (first, *rest) in read_rows(path):
        name = re.split(r"[/\\]", first)[-1]
        if not parse_name(name):
            header = not scores and not any(
                _NUMBER.fullmatch(cell) and cell != "1" for cell in rest
            )
            require(header, f"{where}: '{first}' is not the name of one of the challenge's clips.")
            continue
        if name in scores:
            raise UserError(f"{where}: {name} is repeated from {scores[name][0]}.")
        require(rest, f"{where}: no score for {name}. Write name,score.")
        require(
            len(rest) == 1,
            f"{where}: expected a name and a score, but found {len(rest) + 1} cells.",
        )
        score = float(rest[0].replace(",", ".")) if _NUMBER.fullmatch(rest[0]) else math.nan
        require(math.isfinite(score), f"{where}: the score '{rest[0]}' is not a finite number.")
        marks |= set(rest[0]) & {".", ","}
        require(
            len(marks) < 2,
            f"{where}: '{rest[0]}' mixes decimal points and commas with the rows above.",
        )
        scores[name] = where, score
    require(scores, f"{short(path)} has no rows of name,score.")
    return scores


def _incomplete(machines: dict[str, dict[Clip, float]], labels: Labels) -> list[str]:
    """Names that carry their labels don't say which rows are missing, but the totals may."""
    notes = []
    for machine, scores in machines.items():
        official = DCASE_2020.get(machine)
        ids = official.development_ids if official else ()
        found = sum(clip.edition == "2020" and clip.id in ids for clip in scores)
        if official and 0 < found != official.test:
            notes.append(
                f"{machine}: {found:,} of DCASE 2020's {official.test:,} development clips."
            )
    scored = {(clip.machine, clip.id) for scores in machines.values() for clip in scores}
    listed = {(machine, label.name.id) for machine in labels for label in labels[machine].values()}
    if scored & listed and (absent := sorted(listed - scored)):
        notes.append(f"Left out, for want of a score file: {', '.join(map(' '.join, absent))}.")
    return notes


def _print(machines: dict[str, Metrics]) -> None:
    rows = []
    for machine, metrics in machines.items():
        rows += [(machine, id, *figures) for id, figures in metrics.by_id.items()]
        rows += [(machine, "Average", metrics.auc, metrics.pauc)]
    auc, pauc = np.mean([(metrics.auc, metrics.pauc) for metrics in machines.values()], axis=0)
    rows.append(("all", "Average", auc, pauc))
    cells = [(machine, id, f"{auc:.6f}", f"{pauc:.6f}") for machine, id, auc, pauc in rows]
    table(
        f"Scores of {count(len(machines), 'machine')}",
        ["machine", "ID", "AUC", "pAUC"],
        cells,
        text=2,
    )
    if (official := harmonic_score(machines.values())) is not None:
        say(f"Official score (harmonic mean): {official:.6f}")
