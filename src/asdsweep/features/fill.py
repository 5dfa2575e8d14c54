"""Compute the features that the caches lack, in one pass over each file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from asdsweep.data.audio import open_audio
from asdsweep.data.clips import Clip, ClipTable
from asdsweep.data.scan import PRECOMPUTED
from asdsweep.data.survey import CHANGED, clips_of
from asdsweep.data.threads import side_by_side
from asdsweep.errors import require
from asdsweep.features.base import Constants, Features, Sound, SoundFeatures
from asdsweep.features.cache import FeatureCache, probe_digest
from asdsweep.features.log_mel import LogMel
from asdsweep.features.precomputed import as_log_mel, read_precomputed, require_recipe
from asdsweep.workspace.files import file_digest
from asdsweep.workspace.out import Workspace

Wanted = dict[Clip, list[FeatureCache]]


def fill_caches(
    out: Workspace, table: ClipTable, kinds: Sequence[Features], vectors: Mapping[str, np.ndarray]
) -> dict[str, str]:
    """`vectors` are a table's rows, by digest. Returns what is wrong with each bad file."""
    for folder in {
        Path(c.path).parent for c in table.clips if c.path.lower().endswith(PRECOMPUTED)
    }:
        for recipe in (kind for kind in kinds if isinstance(kind, LogMel)):
            require_recipe(folder, recipe)
    with out.lock("features"), ExitStack() as stack:
        stores = [FeatureCache(out, kind) for kind in kinds]
        todo: dict[str, Wanted] = defaultdict(lambda: defaultdict(list))
        for store in stores:
            stack.callback(store.commit)
            lacking = store.lacking(clip.digest for clip in table.clips)
            if lacking:
                _constants(store.features)  # here, since making them is not for several threads
            for clip in (clip for clip in table.clips if clip.digest in lacking):
                store.index.pop(clip.digest, None)
                if clip.digest in vectors:
                    store.index[clip.digest] = store.append(vectors[clip.digest][None])
                else:
                    todo[clip.path][clip].append(store)
        problems = {
            path: problem
            for path, problem in side_by_side(lambda path: _fill(path, todo[path]), todo)
            if problem
        }
        for store in () if problems else stores:
            _add_probe(store, store.probe_length(table))
        return problems


@cache
def _constants(features: Features) -> Constants:
    return features.constants()


def _add_probe(store: FeatureCache, length: int) -> None:
    if store.lacking([digest := probe_digest(length)]):
        frames = store.features.probe(length, _constants(store.features))
        store.index[digest] = store.append(frames.numpy())


def _fill(path: str, wanted: Wanted) -> None:
    places = [(store, clip, store.append(frames)) for clip, store, frames in _read(path, wanted)]
    require(file_digest(path) == next(iter(wanted)).file_digest, CHANGED)
    for store, clip, place in places:
        store.index[clip.digest] = place


def _read(path: str, wanted: Wanted) -> Iterator[tuple[Clip, FeatureCache, np.ndarray]]:
    first, by_start = next(iter(wanted)), {clip.start: clip for clip in wanted}
    if path.lower().endswith(PRECOMPUTED):
        for store in wanted[first]:
            yield first, store, read_precomputed(Path(path), as_log_mel(store.features))
        return
    for features in (cast(SoundFeatures, store.features) for store in wanted[first]):
        features.require_short((first.seconds or 0) / features.seconds(1))
    with open_audio(Path(path)) as recording:
        cut = None if first.start is None else first.seconds
        for stretch in clips_of(recording.blocks(), recording.rate, cut):
            if clip := by_start.get(stretch.start):
                sound = Sound(stretch.samples, recording.rate, clip.offset)
                for store in wanted[clip]:
                    features = cast(SoundFeatures, store.features)
                    yield clip, store, features.of(sound, _constants(features)).numpy()
