import numpy as np
import pytest
from helpers import table_of
from hypothesis import given
from hypothesis import strategies as st

from asdsweep import Alarm, AlarmRule
from asdsweep.selection.thresholds import Thresholds


@given(st.integers(0, 300), st.integers(1, 99))
def test_the_threshold_is_the_lowest_that_keeps_the_rate(count, percent):
    threshold = Thresholds({"a": list(range(count, 0, -1))}, percent / 100).by_id["a"]
    # A new clip is equally likely to fall into each of the count + 1 gaps.
    keeping = [
        rank for rank in range(1, count + 1) if 100 * (count + 1 - rank) <= percent * (count + 1)
    ]
    assert threshold == min(keeping, default=None)


def test_ids_with_too_few_clips_are_pooled_and_then_told_how_many_are_needed():
    normals = {"a": list(range(19)), "b": [100, 101]}
    assert Thresholds(normals).by_id == {"a": 17, "b": 100}
    assert "ID b: too few" in Thresholds(normals).caveat()
    assert Thresholds(normals, 0.01).by_id == {"a": None, "b": None}
    assert "needs 99 held-out normal clips, and there are 21" in Thresholds(normals, 0.01).caveat()


@pytest.mark.parametrize(("k", "n"), [(1, 1), (2, 3), (3, 8)])
def test_the_false_alarms_to_expect_match_a_simulation(k, n):
    rule, days = AlarmRule(k, n), 30
    alarm = Alarm(rule)
    on = [alarm.hear(bool(flag)) for flag in np.random.default_rng(0).random(8640 * days) < 0.1]
    starts = (np.diff(np.array(on, dtype=int)) == 1).sum()
    assert rule.per_day(0.1, seconds=10) == pytest.approx(starts / days, rel=0.05)


def test_a_piece_without_a_verdict_neither_raises_nor_ends_an_alarm():
    alarm = Alarm(AlarmRule(2, 2))
    heard = [alarm.hear(flag) for flag in (True, None, True, None, False)]
    assert heard == [False, False, True, True, False]


def test_one_far_normal_score_counts_as_the_next_highest():
    table = table_of([0] * 16, ["holdout"] * 16, [0] * 16)
    for highest, expected in ((20.0, 20), (900.0, 14)):
        scores = np.r_[np.arange(15.0), highest]
        assert Thresholds.of(table, scores, np.arange(16)).by_id == {"0": expected}


def test_an_alarm_knows_when_it_could_not_have_sounded():
    for silent, deaf in ((5, False), (6, True)):
        alarm = Alarm()
        for flag in [False] * 8 + [None] * silent + [False] * 8:
            alarm.hear(flag)
        assert alarm.was_deaf == deaf
