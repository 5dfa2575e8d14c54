"""Each clip's log-mel, computed once per recipe and read through a memory map."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
import torch

from asdsweep.data.audio import read_audio
from asdsweep.data.clips import Clip, ClipTable
from asdsweep.data.logmel import Recipe, filter_bank, log_mel, power_spectrum
from asdsweep.data.precomputed import read_precomputed, require_recipe
from asdsweep.data.scan import PRECOMPUTED
from asdsweep.data.spectrograms import Spectrograms
from asdsweep.errors import UserError
from asdsweep.workspace.files import fingerprint, staged
from asdsweep.workspace.out import Workspace

_BATCH = 64  # clips in memory at once


class FeatureCache:
    """A file of float32 frames that only grows, and an index from a clip's digest to its rows.

    The index is replaced after the rows are written, so a killed writer leaves nothing to trust.
    """

    def __init__(self, out: Workspace, recipe: Recipe) -> None:
        self.recipe = recipe
        self.path, self._index_path = out.features(fingerprint(asdict(recipe)))
        self.index: dict[str, tuple[int, int]] = (
            json.loads(self._index_path.read_bytes()) if self._index_path.exists() else {}
        )
        self._rows = sum(length for _, length in self.index.values())

    def append(self, digest: str, frames: np.ndarray) -> None:
        self.path.touch()
        with self.path.open("r+b") as file:
            file.seek(self._rows * self.recipe.mels * 4)
            file.write(frames.data)
        self.index[digest] = self._rows, len(frames)
        self._rows += len(frames)

    def commit(self) -> None:
        with staged(self._index_path) as scratch:
            scratch.write_text(json.dumps(self.index))

    def open(self, table: ClipTable) -> Spectrograms:
        frames = np.memmap(self.path, np.float32, "c", shape=(self._rows, self.recipe.mels))
        starts, lengths = torch.tensor([self.index[clip.digest] for clip in table.clips]).T
        return Spectrograms(
            frames=torch.from_numpy(frames),
            starts=starts,
            lengths=lengths,
            ids=torch.from_numpy(table.id_index),
            id_count=len(table.ids),
        )


def fill_caches(out: Workspace, clips: Sequence[Clip], recipes: Sequence[Recipe]) -> dict[str, str]:
    """Compute what the caches lack. Returns what is wrong with each bad file, by its path."""
    for folder in {Path(c.path).parent for c in clips if c.path.lower().endswith(PRECOMPUTED)}:
        for recipe in recipes:
            require_recipe(folder, recipe)
    problems = {}
    with out.lock("features"), ExitStack() as stack:
        caches = [FeatureCache(out, recipe) for recipe in recipes]
        lacking = [c for c in caches if any(clip.digest not in c.index for clip in clips)]
        banks = {c.recipe: filter_bank(c.recipe) for c in lacking}
        todo = list(
            {c.digest: c for c in clips if any(c.digest not in x.index for x in lacking)}.values()
        )
        for store in lacking:
            stack.callback(store.commit)
        threads = torch.get_num_threads()
        stack.callback(torch.set_num_threads, threads)
        pool = stack.enter_context(ThreadPoolExecutor(threads, "", torch.set_num_threads, (1,)))
        for first in range(0, len(todo), _BATCH):
            batch = todo[first : first + _BATCH]
            for clip, future in [(clip, pool.submit(_features, clip, banks)) for clip in batch]:
                try:
                    for store, frames in zip(lacking, future.result(), strict=True):
                        if clip.digest not in store.index:
                            store.append(clip.digest, frames)
                except UserError as error:
                    problems[clip.digest] = str(error)
    return {clip.path: problems[clip.digest] for clip in clips if clip.digest in problems}


def _features(clip: Clip, banks: dict[Recipe, torch.Tensor]) -> list[np.ndarray]:
    """One log-mel per recipe. Recipes that differ only in `mels` share the reading and the FFT."""
    path = Path(clip.path)
    if path.suffix.lower() == PRECOMPUTED:
        return [read_precomputed(path, recipe) for recipe in banks]

    for recipe in banks:
        recipe.require_short((clip.seconds or 0) * recipe.sample_rate / recipe.hop)
    stretch = (0.0, None) if clip.start is None else (clip.start, clip.seconds)

    @cache
    def power(rate: int, channel: int, n_fft: int, hop: int) -> torch.Tensor:
        return power_spectrum(read_audio(path, rate, channel, *stretch), n_fft, hop)

    return [
        log_mel(power(r.sample_rate, r.channel, r.n_fft, r.hop), bank).numpy()
        for r, bank in banks.items()
    ]
