"""PyOD on a task of the accuracy benchmark, with a detector for each ID."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from accuracy_sets import Task
from pyod.models.embedding import EmbeddingOD
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from pyod.utils.encoders.audio import AudioFeatureEncoder
from sklearn.preprocessing import StandardScaler

from asdsweep.seeding import seeded

# Every preset has the same features, which take longer than all the rest.
_features = cache(partial(AudioFeatureEncoder._features_one, AudioFeatureEncoder()))
AudioFeatureEncoder._features_one = lambda _, path: _features(path)


def _vectors(clips: pd.DataFrame, kind: str) -> np.ndarray:
    """PyOD's own features of audio, and each band's mean and spread of a log-mel."""
    if kind == "vectors":
        return clips.filter(regex=r"^v\d+$").to_numpy(float)
    if kind == "audio":
        return AudioFeatureEncoder().encode(clips["path"].tolist())
    log_mels = (np.load(path).astype(float) for path in clips["path"])
    return np.array([np.r_[each.mean(axis=0), each.std(axis=0)] for each in log_mels])


def peers(task: Task) -> Iterator[tuple[str, np.ndarray]]:
    def by_id(make: Callable[[], Any], train: np.ndarray, test: np.ndarray) -> np.ndarray:
        scores = np.empty(len(test))
        for id in set(task.test["id"]):
            known, new = ((part["id"] == id).to_numpy() for part in (task.train, task.test))
            given = [each if each.ndim > 1 else each.tolist() for each in (train[known], test[new])]
            with seeded(0):
                scores[new] = make().fit(given[0]).decision_function(given[1])
        return scores

    train, test = (_vectors(part, task.kind) for part in (task.train, task.test))
    scaler = StandardScaler().fit(train)
    for detector in (LOF, KNN):
        yield detector.__name__, by_id(detector, scaler.transform(train), scaler.transform(test))
    for preset in ("fast", "balanced", "best") if task.kind == "audio" else ():
        paths = (part["path"].to_numpy(object) for part in (task.train, task.test))
        try:
            yield preset, by_id(partial(EmbeddingOD.for_audio, preset), *paths)
        except (ValueError, IndexError):  # too few clips for it
            continue
