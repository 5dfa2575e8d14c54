import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from asdsweep.data.clips import Clip
from asdsweep.selection.metrics import evaluate
from asdsweep.selection.ranking import mean_mauc


def clips(ids, labels):
    return [
        Clip(path="", machine="m", id=str(id), split="test", anomalous=bool(label))
        for id, label in zip(ids, labels, strict=True)
    ]


@given(
    seed=st.integers(0, 10**6),
    size=st.integers(4, 300),
    levels=st.sampled_from([1, 2, 7, 10**6]),
    offset=st.sampled_from([-50, 0, 20, 3e6]),
)
def test_both_implementations_equal_scikit_learn(seed, size, levels, offset):
    rng = np.random.default_rng(seed)
    ids = np.r_[0, 0, 1, 1, rng.integers(2, size=size - 4)]
    labels = np.r_[0, 1, 0, 1, rng.random(size - 4) < rng.random()].astype(bool)
    scores = offset + rng.integers(levels, size=size) + labels * (levels // 3.0)
    auc, pauc = (
        np.mean([roc_auc_score(labels[ids == i], scores[ids == i], max_fpr=fpr) for i in (0, 1)])
        for fpr in (None, 0.1)
    )
    metrics = evaluate(scores, clips(ids, labels))
    assert (metrics.auc, metrics.pauc) == pytest.approx((auc, pauc), abs=1e-6)
    assert mean_mauc(np.stack([-scores, scores]), labels, ids)[1] == pytest.approx(
        metrics.mauc, abs=1e-6
    )


def test_an_id_with_one_label_is_left_out():
    scores, ids, labels = (
        np.array([20.0, 23, 99, 0]),
        np.array([0, 0, 1, 1]),
        np.array([0, 1, 0, 0]),
    )
    assert evaluate(scores, clips(ids, labels)).by_id == {"0": pytest.approx((1, 1))}
    assert mean_mauc(scores[None], labels.astype(bool), ids) == pytest.approx([1])
    assert evaluate(scores[2:], clips(ids[2:], labels[2:])) is None


def test_a_nan_score_gives_no_figure():
    with pytest.raises(ValueError, match="finite"):
        evaluate(np.array([np.nan, 1.0]), clips([0, 0], [0, 1]))
