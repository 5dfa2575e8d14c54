"""An ensemble in words and figures, for the terminal and the report."""

import shlex
from collections.abc import Iterable, Sequence

from asdsweep.cli.terminal import SYNTHETIC, command, say, table
from asdsweep.data.clips import MIN_FAULTS, Clip
from asdsweep.ensemble.select import Ensemble
from asdsweep.runs.leaderboard import AVERAGE, STAND_IN
from asdsweep.runs.stand_in import CAVEAT
from asdsweep.selection.bootstrap import interval
from asdsweep.selection.metrics import Metrics, summary
from asdsweep.selection.search import FOLDS
from asdsweep.selection.thresholds import DEFAULT_RATE, Thresholds, caught
from asdsweep.words import count, percent, short
from asdsweep.workflows.building import Built
from asdsweep.workspace.out import Workspace

PROTOCOLS = (
    f"Cross-validated: {FOLDS} folds of test clips, each scored by the others' choice.\n"
    "In-sample: chosen and measured on the same clips, as in the paper."
)

Table = tuple[list[str], list[list[str]]]  # header and rows


def print_built(built: Built, out: Workspace) -> None:
    _print_ensembles(built.found.ensembles)
    before = f", and kept the one before in {short(built.previous)}" if built.previous else ""
    say(f"\nSaved the detector in {short(built.folder)}{before}")
    given = "TABLE" if built.found.ensembles[0].table.columns else "FILE_OR_FOLDER"
    predict = f"asdsweep predict {shlex.quote(short(built.folder))} {given}"
    say(f"Next: {predict}   (or: {command('report', out.root)})")


def _print_ensembles(ensembles: Sequence[Ensemble]) -> None:
    data = ensembles[0].table.title
    for ensemble in ensembles:
        title = f"{ensemble.table.machine}, from {count(ensemble.runs, 'run')} on {data}"
        table(title, *members_table(ensemble), text=2)
        for note in notes(ensemble):
            say(f"  {note}")
    measured = [ensemble for ensemble in ensembles if ensemble.basis == "faults"]
    if len(measured) > 1:
        table(f"{AVERAGE} on {data}", *totals_table(measured))
    if measured:
        say(f"\n{PROTOCOLS}")
    if ensembles[0].table.synthetic:
        say(SYNTHETIC)


def members_table(ensemble: Ensemble) -> Table:
    rows = [
        [member.label, member.aggregation, f"{weight:.2f}"]
        for member, weight in zip(ensemble.members, ensemble.weights, strict=True)
    ]
    header = ["member", "aggregation", "weight"]
    if ensemble.basis == "stand-ins":
        header.append(STAND_IN)
        rows = [
            [*row, percent(m.stand_ins.figure)]
            for row, m in zip(rows, ensemble.members, strict=True)
        ]
    elif ensemble.basis == "faults":
        (_, *figures), totals = totals_table([ensemble])
        header += figures
        rows = [
            [*row, *_cells([m.metrics], figures)]
            for row, m in zip(rows, ensemble.members, strict=True)
        ]
        rows += [[name, "", "", *cells] for name, *cells in totals]
    return header, rows


def totals_table(ensembles: Sequence[Ensemble]) -> Table:
    rows = {
        "Ensemble, cross-validated": [e.figures.cross_validated for e in ensembles],
        "Best single run, cross-validated": [e.best_single.cross_validated for e in ensembles],
        "Ensemble, in-sample": [e.figures.in_sample for e in ensembles],
        "Best single run, in-sample": [e.best_single.in_sample for e in ensembles],
    }
    header = summary([e.figures.in_sample for e in ensembles if e.figures.in_sample])
    return ["", *header], [[name, *_cells(machines, header)] for name, machines in rows.items()]


def notes(ensemble: Ensemble) -> list[str]:
    thresholds, lines = ensemble.thresholds(), []
    if ensemble.basis == "stand-ins":
        lines.append(CAVEAT)
    if ensemble.basis == "fixed mix":
        lines.append(
            f"With under {MIN_FAULTS} recorded faults, this is the fixed mix that needs none."
        )
    if ensemble.figures.cross_validated:
        lines.append(_noise(ensemble))
    if ensemble.basis == "faults" and ensemble.guided:
        lines.append(
            "Cross-validated figures leave out the third of the clips that guided the sweep."
        )
    if ensemble.basis == "other machines":
        lines.append("It has no labels, so these are the best settings on the machines that do.")
    if faults := caught(ensemble.table, ensemble.scores, thresholds):
        line = f"Set for {DEFAULT_RATE:.0%} false alarms, it {faults} recorded faults."
        if ensemble.basis == "faults":
            line += " Expect fewer of new ones, since these helped to choose it."
        lines.append(line)
    if caveat := thresholds.caveat():
        lines.append(caveat[0].upper() + caveat[1:])
    if outlier := _outlier(ensemble, thresholds):
        lines.append(
            f"Is {outlier.place} really normal? It scores far above the others, "
            "so it was kept from setting the threshold."
        )
    return lines


def _noise(ensemble: Ensemble) -> str:
    own, single = ensemble.resampled
    (low, high), (least, most) = interval(own), interval(own - single)
    if low == high:
        return "The test clips are too few or too easy for an interval."
    line = f"95% interval of the cross-validated mAUC: {percent(low)} to {percent(high)}."
    if least == most:
        return line
    line += f" Against the best single run: {100 * least:+.2f} to {100 * most:+.2f}"
    return f"{line}, so it may be noise." if least <= 0 <= most else f"{line}."


def _outlier(ensemble: Ensemble, thresholds: Thresholds) -> Clip | None:
    """The normal clip whose score the thresholds didn't believe."""
    table = ensemble.table
    for row in ensemble.unseen:
        if ensemble.scores[row] > max(thresholds.normals[table.clips[row].id]):
            return table.clips[row]
    return None


def _cells(machines: Sequence[Metrics | None], names: Iterable[str]) -> list[str]:
    """A row may lack a figure, as when its clips lack a domain."""
    figures = summary([m for m in machines if m])
    return [percent(figures[name]) if name in figures else "-" for name in names]
