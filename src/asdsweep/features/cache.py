"""Each clip's features, computed once and read through a memory map."""

import warnings
import zlib
from collections.abc import Iterable, Sequence
from statistics import median_low
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.clips import ClipTable
from asdsweep.errors import GOES_ON, UserError
from asdsweep.features.base import Features
from asdsweep.features.frames import Frames
from asdsweep.words import short
from asdsweep.workspace.files import flush
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, write_record

Place = tuple[int, int, int]  # a clip's first row, its number of rows, and their checksum


class FeatureCache:
    """A file of float32 frames that only grows, and an index from a clip's digest to its rows.

    The index is replaced after the rows are written, so a killed writer leaves nothing to trust.
    """

    def __init__(self, out: Workspace, features: Features) -> None:
        self.features, self._row_bytes, self._appending = features, 4 * features.width, Lock()
        self.path, self._index_path = out.features(features.spec.key)
        self.index = read_if_whole(self._index_path, dict[str, Place]) or {}

    def lacking(self, digests: Iterable[str]) -> set[str]:
        """Those whose rows are absent or damaged."""
        if not self.path.exists():
            return set(digests)
        with self.path.open("rb") as file:

            def whole(first: int, rows: int, checksum: int) -> bool:
                file.seek(first * self._row_bytes)
                return zlib.crc32(file.read(rows * self._row_bytes)) == checksum

            return {d for d in digests if d not in self.index or not whole(*self.index[d])}

    def append(self, frames: np.ndarray) -> Place:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._appending, self.path.open("ab") as file:
            first = file.tell() // self._row_bytes
            file.truncate(first * self._row_bytes)  # a killed writer may have left half a row
            file.write(frames.data)
        return first, len(frames), zlib.crc32(frames.data)

    def commit(self) -> None:
        if self.path.exists():
            flush(self.path)
            write_record(self._index_path, self.index)

    def open(self, table: ClipTable) -> Frames:
        frames, starts, lengths = self._map([clip.digest for clip in table.clips])
        ids = torch.from_numpy(table.id_index)
        return Frames(
            frames=frames, starts=starts, lengths=lengths, ids=ids, id_count=len(table.ids)
        )

    def probe_length(self, table: ClipTable) -> int:
        """As long as a typical training clip, since a user's model may take no other length."""
        return median_low(self.index[table.clips[row].digest][1] for row in table.rows("train"))

    def probe(self, length: int) -> Tensor:
        """It is cached like a clip, so that it shows what code made the clips' rows."""
        frames, (start,), _ = self._map([probe_digest(length)])
        return frames[start : start + length].clone()

    def _map(self, digests: Sequence[str]) -> tuple[Tensor, Tensor, Tensor]:
        """Read-only, since a map that may be written to must fit in memory."""
        try:
            starts, lengths, _ = torch.tensor([self.index[digest] for digest in digests]).T
            shape = int((starts + lengths).max()), self.features.width
            with warnings.catch_warnings(action="ignore"):  # torch has no read-only tensors
                frames = torch.from_numpy(np.memmap(self.path, np.float32, "r", shape=shape))
        except (KeyError, ValueError, FileNotFoundError) as error:
            raise UserError(f"{short(self.path)} was removed while in use. {GOES_ON}") from error
        return frames, starts, lengths


def probe_digest(length: int) -> str:
    return f"probe-{length}"
