"""Each clip's log-mel, computed once per recipe and read through a memory map."""

import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.audio import open_audio
from asdsweep.data.clips import Clip, ClipTable
from asdsweep.data.logmel import Recipe, filter_bank, log_mel, power_spectrum
from asdsweep.data.precomputed import read_precomputed, require_recipe
from asdsweep.data.samples import at_rate, one_channel
from asdsweep.data.scan import PRECOMPUTED
from asdsweep.data.spectrograms import Spectrograms
from asdsweep.data.survey import CHANGED, clips_of
from asdsweep.data.threads import side_by_side
from asdsweep.errors import GOES_ON, UserError, require
from asdsweep.terminal import short
from asdsweep.workspace.files import file_digest, fingerprint, flush
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, write_record

Place = tuple[int, int, int]  # a clip's first row, its number of rows, and their checksum


class FeatureCache:
    """A file of float32 frames that only grows, and an index from a clip's digest to its rows.

    The index is replaced after the rows are written, so a killed writer leaves nothing to trust.
    """

    def __init__(self, out: Workspace, recipe: Recipe) -> None:
        self.recipe, self._row_bytes, self._appending = recipe, 4 * recipe.mels, Lock()
        self.path, self._index_path = out.features(fingerprint(asdict(recipe)))
        self.index = read_if_whole(self._index_path, dict[str, Place]) or {}

    def lacking(self, clips: Sequence[Clip]) -> list[Clip]:
        """The clips whose rows are absent or damaged."""
        if not self.path.exists():
            return list(clips)
        with self.path.open("rb") as file:

            def whole(first: int, rows: int, checksum: int) -> bool:
                file.seek(first * self._row_bytes)
                return zlib.crc32(file.read(rows * self._row_bytes)) == checksum

            return [
                c for c in clips if c.digest not in self.index or not whole(*self.index[c.digest])
            ]

    def append(self, frames: np.ndarray) -> Place:
        with self._appending, self.path.open("ab") as file:
            first = file.tell() // self._row_bytes
            file.truncate(first * self._row_bytes)  # a killed writer may have left half a row
            file.write(frames.data)
        return first, len(frames), zlib.crc32(frames.data)

    def commit(self) -> None:
        if self.path.exists():
            flush(self.path)
            write_record(self._index_path, self.index)

    def open(self, table: ClipTable) -> Spectrograms:
        """Read-only, since a map that may be written to must fit in memory."""
        try:
            starts, lengths, _ = torch.tensor([self.index[c.digest] for c in table.clips]).T
            shape = int((starts + lengths).max()), self.recipe.mels
            with warnings.catch_warnings(action="ignore"):  # torch has no read-only tensors
                frames = torch.from_numpy(np.memmap(self.path, np.float32, "r", shape=shape))
        except (KeyError, ValueError, FileNotFoundError) as error:
            raise UserError(f"{short(self.path)} was removed while in use. {GOES_ON}") from error
        return Spectrograms(
            frames=frames,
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
    with out.lock("features"), ExitStack() as stack:
        todo: dict[str, dict[Clip, list[FeatureCache]]] = defaultdict(lambda: defaultdict(list))
        banks = {}
        for store in (FeatureCache(out, recipe) for recipe in recipes):
            if lacking := store.lacking(clips):
                banks[store.recipe] = filter_bank(store.recipe)
                store.path.parent.mkdir(exist_ok=True)
                stack.callback(store.commit)
            for clip in lacking:
                store.index.pop(clip.digest, None)
                todo[clip.path][clip].append(store)

        def fill(path: str) -> None:
            places = [
                (store, clip.digest, store.append(frames))
                for clip, store, frames in _features(Path(path), todo[path], banks)
            ]
            require(file_digest(path) == next(iter(todo[path])).file_digest, CHANGED)
            for store, digest, place in places:
                store.index[digest] = place

        return {path: problem for path, problem in side_by_side(fill, todo) if problem}


def _features(
    path: Path, wanted: dict[Clip, list[FeatureCache]], banks: dict[Recipe, Tensor]
) -> Iterator[tuple[Clip, FeatureCache, np.ndarray]]:
    """One pass over a file. Recipes that differ only in `mels` share the FFT."""
    first, by_start = next(iter(wanted)), {clip.start: clip for clip in wanted}
    if path.suffix.lower() == PRECOMPUTED:
        yield from ((first, each, read_precomputed(path, each.recipe)) for each in wanted[first])
        return
    for recipe in banks:
        recipe.require_short((first.seconds or 0) * recipe.sample_rate / recipe.hop)
    with open_audio(path) as recording:
        cut = None if first.start is None else first.seconds
        for stretch in clips_of(recording.blocks(), recording.rate, cut):
            if clip := by_start.get(stretch.start):
                power = _spectra(stretch.samples, recording.rate, clip.offset)
                for store in wanted[clip]:
                    r = store.recipe
                    spectrum = power(r.sample_rate, r.channel, r.n_fft, r.hop)
                    yield clip, store, log_mel(spectrum, banks[r]).numpy()


def _spectra(samples: np.ndarray, rate: int, offset: float) -> Callable[..., Tensor]:
    @cache
    def power(sample_rate: int, channel: int, n_fft: int, hop: int) -> Tensor:
        heard = one_channel(samples, channel) - offset
        return power_spectrum(at_rate(heard, rate, sample_rate), n_fft, hop)

    return power
