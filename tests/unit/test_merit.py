import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from asdsweep.data.clips import Clip, ClipTable
from asdsweep.runs.guide import guiding, guiding_figure
from asdsweep.runs.scored import Scored
from asdsweep.selection.metrics import evaluate, summary
from asdsweep.selection.ranking import mean_mauc, merit

ROWS = np.arange(96)
ANOMALOUS, IDS, TARGETS = ROWS % 2 == 1, ROWS // 48, ROWS % 8 < 2
SCORES = (np.random.default_rng(0).normal(size=(3, 96)) + ANOMALOUS + TARGETS).round(1)


def clips_of(edition, targets=TARGETS):
    return [
        Clip(
            path=str(n),
            digest=str(n),
            machine="m",
            id=str(IDS[n]),
            split="test",
            anomalous=bool(ANOMALOUS[n]),
            domain="target" if targets[n] else "source",
            edition=edition,
        )
        for n in ROWS
    ]


@pytest.mark.parametrize("edition", ["2021", "2022"])
def test_merit_is_the_official_score(edition):
    scores = np.vstack([SCORES, -1.0 * ANOMALOUS, 0 * ROWS])
    expected = [summary([evaluate(row, clips_of(edition))])["official"] for row in scores]
    assert merit(scores, ANOMALOUS, IDS, TARGETS, edition) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("edition", "targets"),
    [(None, TARGETS), ("2020", TARGETS), ("2021", TARGETS & ~ANOMALOUS), ("2022", ROWS < 8)],
)
def test_without_an_official_score_merit_is_the_mauc(edition, targets):
    found = merit(SCORES, ANOMALOUS, IDS, targets, edition)
    assert np.array_equal(found, mean_mauc(SCORES, ANOMALOUS, IDS))
    assert evaluate(SCORES[0], clips_of(edition, targets)).merit == pytest.approx(found[0])


@pytest.mark.parametrize("edition", [None, "2021", "2022"])
def test_each_domain_has_an_auc(edition):
    among = TARGETS if edition == "2021" else TARGETS | ANOMALOUS
    each = [
        roc_auc_score(ANOMALOUS[r], SCORES[0, r]) for r in (among & (id == IDS) for id in (0, 1))
    ]
    figures = summary([evaluate(SCORES[0], clips_of(edition))])
    assert figures["target AUC"] == pytest.approx(np.mean(each))
    assert "source AUC" not in summary([evaluate(SCORES[0], clips_of(edition, ROWS < 0))])


def test_the_guide_hears_both_domains_and_gives_the_official_score():
    table = ClipTable(data="d", synthetic=True, machine="m", clips=tuple(clips_of("2021")))
    rows = np.flatnonzero(guiding(table))
    scored = Scored(scores={"a": SCORES[0]}, metrics={}, stand_ins={}, stand_in_rows=rows)
    metrics = evaluate(SCORES[0, rows], [table.clips[row] for row in rows])
    assert guiding_figure(scored, table) == pytest.approx(summary([metrics])["official"])
