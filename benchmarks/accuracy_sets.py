"""The labelled sets of the accuracy benchmark, each as tasks: clips to fit on, and to test on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, harmonic_mean

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from asdsweep.data.layouts import find_clips

_FEW = 12  # normal clips of an ID, with which six are drawn to train on, several times
_DRAWS = 4


@dataclass(frozen=True)
class Task:
    """Each table has `id` and `label`, and either `path` or the columns of a vector."""

    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def kind(self) -> str:
        if "path" not in self.train:
            return "vectors"
        return "log-mels" if self.train["path"].iloc[0].endswith(".npy") else "audio"

    def each_id_alone(self) -> "Task":
        return Task(*(part.assign(machine=part["id"]) for part in (self.train, self.test)))


def find_sets(folder: Path) -> Iterator[tuple[str, list[Task]]]:
    """The .npz files of vectors in `folder`, or else each machine of its clips that has faults."""
    if archives := sorted(folder.glob("*.npz")):
        yield from ((f"{folder.name} {path.stem}", [_vectors(path)]) for path in archives)
        return
    clips = find_clips([folder.absolute()])[0]
    table = pd.DataFrame(
        (clip.machine, clip.id, clip.path, clip.split, clip.anomalous, clip.domain)
        for clip in clips
        if clip.anomalous is not None
    ).set_axis(["machine", "id", "path", "split", "label", "domain"], axis=1)
    for machine, own in table.groupby("machine"):
        if own["label"].any():
            name = (
                folder.name if str(machine).lower() == folder.name else f"{folder.name} {machine}"
            )
            yield name, list(_tasks(own.drop(columns="machine")))


def _vectors(path: Path) -> Task:
    arrays = np.load(path)

    def part(name: str, labels: object) -> pd.DataFrame:
        vectors = arrays[name].reshape(len(arrays[name]), -1).astype(np.float32)
        table = pd.DataFrame(vectors).add_prefix("v")
        return table.assign(id=arrays[f"{name}_id"].astype(str), label=labels)

    return Task(part("train", False), part("test", arrays["test_anomalous"]))


def _tasks(clips: pd.DataFrame) -> Iterator[Task]:
    """The layout's own split. Without one, six normal clips of each ID train, or else 60%."""
    splits, clips = clips["split"], clips.drop(columns="split")
    if (splits == "train").any():
        yield Task(clips[splits == "train"], clips[splits == "test"])
        return
    normals = clips[~clips["label"]].groupby("id")
    few = 6 < normals.size().min() <= _FEW
    for seed in range(_DRAWS if few else 1):
        train = (
            normals.sample(6, random_state=seed)
            if few
            else normals.sample(frac=0.6, random_state=0)
        )
        yield Task(train.sort_index(), clips.drop(train.index))


def as_domains(task: Task) -> Iterator[Task]:
    """Each ID in turn as a challenge's source, with ten clips of the next as its target."""
    ids = sorted(set(task.train["id"]))
    for source, target in zip(ids, [*ids[1:], ids[0]], strict=True):

        def part(
            table: pd.DataFrame, most: int | None, source: str = source, target: str = target
        ) -> pd.DataFrame:
            own, other = (table[table["id"] == each] for each in (source, target))
            both = [own.assign(domain="source"), other[:most].assign(domain="target")]
            return pd.concat(both).assign(id="00")

        yield replace(task, train=part(task.train, 10), test=part(task.test, None))


def figure(test: pd.DataFrame, scores: np.ndarray, official: bool = False) -> float:
    """The mAUC in percent, or the challenge's score since 2022, by scikit-learn."""
    test = test.assign(score=scores, label=test["label"].astype(bool))

    def area(clips: pd.DataFrame, max_fpr: float | None = None) -> float:
        return 100 * roc_auc_score(clips["label"], clips["score"], max_fpr=max_fpr)

    if official:
        domains = (test[test["label"] | (test["domain"] == name)] for name in ("source", "target"))
        return harmonic_mean([*map(area, domains), area(test, 0.1)])
    ids = [clips for _, clips in test.groupby("id") if clips["label"].nunique() == 2]
    return fmean((area(clips) + area(clips, 0.1)) / 2 for clips in ids)
