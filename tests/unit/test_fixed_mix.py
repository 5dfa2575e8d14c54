import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asdsweep.selection.search import Choice, Evidence, choose_near

PRIOR = Choice(members=np.array([0, 1]), weights=np.array([0.75, 0.25]))


def evidence(faults, seed=0, gain=0.0, events=None):
    """Five candidates of noise, of which the last hears the faults by `gain`."""
    anomalous = np.arange(faults + 100) < faults
    scores = np.random.default_rng(seed).normal(size=(5, len(anomalous)))
    scores[4] += gain * anomalous
    ids = np.zeros(len(anomalous), int)
    return Evidence(scores=scores, runs=np.arange(5), anomalous=anomalous, ids=ids, events=events)


def weights(choice):
    return np.bincount(choice.members, choice.weights, 5)


@given(st.integers(5, 200), st.integers(0, 99))
def test_labels_move_no_more_than_their_share(faults, seed):
    found = weights(choose_near(evidence(faults, seed), PRIOR))
    assert found.sum() == pytest.approx(1)
    assert found.min() >= 0
    assert np.abs(found - weights(PRIOR)).sum() / 2 <= faults / (faults + 50) + 1e-9


def test_more_faults_give_more_weight_to_what_hears_them():
    found = [weights(choose_near(evidence(faults, gain=4), PRIOR))[4] for faults in (10, 50)]
    assert found == pytest.approx([10 / 60, 50 / 100])


def test_the_clips_of_one_recording_count_as_one_fault():
    events = np.r_[np.arange(50) // 5, 100 + np.arange(100)]
    found = weights(choose_near(evidence(50, gain=4, events=events), PRIOR))
    assert found[4] == pytest.approx(10 / 60)


def test_a_mix_that_makes_no_mistake_stays():
    faultless = evidence(200)
    faultless.scores[:2] += 20 * faultless.anomalous
    assert weights(choose_near(faultless, PRIOR)).tolist() == [0.75, 0.25, 0, 0, 0]
