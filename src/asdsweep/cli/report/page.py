"""The `report` command: one HTML page that needs no network."""

import base64
from dataclasses import dataclass
from importlib.resources import files

import jinja2
import numpy as np

from asdsweep.cli.leaderboard import as_table
from asdsweep.cli.plot import png
from asdsweep.cli.report.clip_figures import cached_features, distributions, reconstructions
from asdsweep.cli.report.figures import heat_maps, roc_curves, weight_triangle
from asdsweep.cli.summary import PROTOCOLS, Table, members_table, notes, totals_table
from asdsweep.cli.terminal import say
from asdsweep.detector.detector import Detector
from asdsweep.ensemble.gather import Gathered
from asdsweep.ensemble.save import assembled
from asdsweep.ensemble.select import Ensemble
from asdsweep.runs.leaderboard import AVERAGE, Row, boards
from asdsweep.tracking.tracker import Tracker
from asdsweep.words import printable, short
from asdsweep.workspace.exports import exported
from asdsweep.workspace.out import Workspace

_WORST = 5
_CAPTIONS = {
    "distributions": (
        "Scores",
        "Each ID's clips. A fault should lie to the right of the threshold.",
    ),
    "roc": ("ROC curves", "Cross-validated. The pAUC is the area within the shaded band."),
    "weights": ("Weights", "Every mix of the three members. The red dot is the one chosen."),
    "reconstructions": ("Reconstructions", "What a member heard, and what it expected."),
    "heat-maps": ("alpha × C", "The best trial with those values, as in the leaderboard."),
}


@dataclass(frozen=True, kw_only=True)
class Section:
    ensemble: Ensemble
    members: Table
    notes: list[str]
    leaderboard: Table
    figures: dict[str, bytes]
    worst: dict[str, Table]


def write_report(found: Gathered, tracker: Tracker) -> None:
    out, ranked = tracker.out, boards(found.results)
    with assembled(found.ensembles) as detector:
        sections = [_section(out, e, detector, ranked[e.table.machine]) for e in found.ensembles]
    measured = [ensemble for ensemble in found.ensembles if ensemble.basis == "faults"]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.from_string((files(__package__) / "page.html").read_text("utf-8")).render(
        table=found.ensembles[0].table,
        sections=sections,
        captions=_CAPTIONS,
        protocols=PROTOCOLS.splitlines() if measured else [],
        totals=totals_table(measured) if len(measured) > 1 else None,
        average=as_table(ranked[AVERAGE]) if AVERAGE in ranked else None,
    )
    with exported(out.report) as target:
        target.write_text(printable(page), encoding="utf-8")
    say(f"Wrote {short(out.report)}")
    for section in sections:
        tracker.log_figures(found, section.ensemble, section.figures)


def _section(out: Workspace, ensemble: Ensemble, detector: Detector, rows: list[Row]) -> Section:
    scorer = detector.scorer(ensemble.table.machine)
    features = cached_features(out, ensemble.table, scorer)
    figures = {
        "distributions": distributions(ensemble, scorer, features),
        "roc": roc_curves(ensemble),
        "weights": weight_triangle(ensemble),
        "reconstructions": reconstructions(ensemble, scorer, features),
        "heat-maps": heat_maps(rows),
    }
    uncached = ["Run the sweep again to restore the deleted cache, and with it the spectrograms."]
    return Section(
        ensemble=ensemble,
        members=members_table(ensemble),
        notes=notes(ensemble) + uncached * (features is None),
        leaderboard=as_table(rows),
        figures={name: png(figure) for name, figure in figures.items() if figure},
        worst=_worst(ensemble),
    )


def _worst(ensemble: Ensemble) -> dict[str, Table]:
    """The clips furthest on the wrong side of their threshold, or with none, of the others."""
    table, thresholds = ensemble.table, ensemble.thresholds().by_id
    limits = np.array(list(thresholds.values()), dtype=float)[table.id_index]
    margins, judged = ensemble.scores - np.nan_to_num(limits), bool(np.isfinite(limits).all())
    # The thresholds are set on the held-out clips, so only test clips can show false alarms.
    tested = judged and any(table.clips[row].anomalous is False for row in table.labelled)
    kinds = {
        True: ("Worst misses", True) if judged else ("Faults with the lowest scores", False),
        False: ("Worst false alarms", True) if tested else ("Oddest normal clips", False),
        None: ("Oddest unlabelled clips", False),
    }
    worst = {}
    for label, (title, only_wrong) in kinds.items():
        rows = [row for row in table.rows("holdout", "test") if table.clips[row].anomalous is label]
        shown = [row for row in rows if not only_wrong or (margins[row] > 0) != label]
        cells = [
            [
                table.clips[row].place,
                table.clips[row].id,
                f"{ensemble.scores[row]:.1f}",
                f"{limits[row]:.1f}" if judged else "-",
            ]
            for row in sorted(shown, key=lambda row: margins[row] * (1 if label else -1))[:_WORST]
        ]
        if rows:
            worst[title] = ["clip", "ID", "score", "threshold"], cells
    return worst
