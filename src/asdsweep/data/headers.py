"""Compare what a sound file's header promises with the bytes that are there."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

Length = Literal["right", "unstated", "too short", "counts the header", "cut off", "joined"]

# Recorders that can't know the length state about the largest that fits.
_LARGEST = (0x7F000000, 2**31, 2**32, 2**63, 2**64)
_TAGS = (b"ID3", b"TAG", b"APET")  # that taggers append, outside any chunk
_SLACK = 256  # bytes after the sound that mean nothing
_MOST_CHUNKS = 1000
_OGG_PAGE, _OGG_LAST = 65_307, 4  # the longest page, and the flag of a stream's last


@dataclass(frozen=True, kw_only=True)
class _Chunks:
    """How one container lays out its chunks, each a name, a size and contents."""

    first: int
    sound: bytes = b"data"
    name: int = 4
    size: int = 4
    order: Literal["little", "big"] = "little"
    align: int = 2
    counts_itself: bool = False

    def read(self, file: BinaryIO, place: int) -> tuple[bytes, int, int]:
        """The name of the chunk at `place`, and where its contents start, and their size."""
        file.seek(place)
        head = file.read(self.name + self.size)
        size = int.from_bytes(head[self.name :], self.order)
        if self.counts_itself:
            size = max(0, size - len(head))
        return head[:4], place + self.name + self.size, size

    def after(self, start: int, size: int) -> int:
        return start + size + -size % self.align


_CONTAINERS = {
    b"RIFF": _Chunks(first=12),
    b"RF64": _Chunks(first=12),
    b"BW64": _Chunks(first=12),
    b"RIFX": _Chunks(first=12, order="big"),
    b"FORM": _Chunks(first=12, order="big", sound=b"SSND"),
    b"riff": _Chunks(first=40, name=16, size=8, align=8, counts_itself=True),  # W64
    b"caff": _Chunks(first=8, size=8, order="big", align=1),
}


def stated_length(path: Path) -> Length | None:
    """None for a container whose bytes don't tell, so that only decoding can."""
    with path.open("rb") as file:
        magic, second, end = file.read(4), file.read(4), file.seek(0, os.SEEK_END)
        if second == b"ftyp":
            return _in_boxes(file, end)
        if magic == b"OggS":
            return "right" if _ends_its_stream(file, end) else "cut off"
        return _in_chunks(file, end, _CONTAINERS[magic]) if magic in _CONTAINERS else None


def _in_chunks(file: BinaryIO, end: int, chunks: _Chunks) -> Length | None:
    place, wide = chunks.first, None
    for _ in range(_MOST_CHUNKS):
        if place >= end:
            break
        name, start, size = chunks.read(file, place)
        if name == b"ds64":  # RF64 keeps the sound's size here
            wide = int.from_bytes(file.read(16)[8:], "little")
        if name == chunks.sound:
            return _compare(file, end, chunks, start, size if wide is None else wide)
        place = chunks.after(start, size)
    return None


def _compare(file: BinaryIO, end: int, chunks: _Chunks, start: int, size: int) -> Length:
    if start + size <= end and (length := _by_the_rest(file, start + size, end, chunks)):
        return length
    if not size or any(abs(size - largest) <= 1 << 16 for largest in _LARGEST):
        return "unstated"
    if start + size < end:
        return "too short"
    return "counts the header" if size <= end else "cut off"


def _by_the_rest(file: BinaryIO, place: int, end: int, chunks: _Chunks) -> Length | None:
    """None unless what follows the sound is other chunks, tags, zeros or another file."""
    for start in (chunks.after(0, place), place):  # some writers don't pad
        for _ in range(_MOST_CHUNKS):
            if end - start <= _SLACK:
                return "right"
            name, contents, size = chunks.read(file, start)
            if name.startswith(_TAGS):
                return "right"
            if name in _CONTAINERS:
                return "joined"
            if not (name.isascii() and name.decode().isprintable()) or contents + size > end:
                break
            start = chunks.after(contents, size)
    file.seek(place)
    blocks = iter(lambda: file.read(1 << 16), b"")
    return None if any(block.strip(b"\0") for block in blocks) else "right"


def _in_boxes(file: BinaryIO, end: int) -> Length | None:
    """An MP4 is boxes, each a size and a name. The first is named ftyp."""
    place = 0
    while end - place > _SLACK:
        file.seek(place)
        size, name = int.from_bytes(file.read(4)), file.read(4)
        size = int.from_bytes(file.read(8)) if size == 1 else size
        if name == b"ftyp" and place:
            return "joined"
        if size < 8 or not name.isalnum():
            break
        if (place := place + size) > end:
            return "cut off"
    return None


def _ends_its_stream(file: BinaryIO, end: int) -> bool:
    file.seek(max(0, end - _OGG_PAGE))
    page = file.read().rpartition(b"OggS\0")[2]
    if len(page) < 22:
        return False
    flags, segments = page[0], page[22 : 22 + page[21]]
    return bool(flags & _OGG_LAST) and len(page) >= 22 + page[21] + sum(segments)
