"""The recordings that a path stands for: a file, a folder's files, or a table's rows."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asdsweep.data.scan import natural, scan
from asdsweep.data.table_file import TABLES, read_table_file
from asdsweep.detector.identify import identify
from asdsweep.detector.manifest import Machine
from asdsweep.detector.pieces import Cutter, Piece
from asdsweep.errors import require
from asdsweep.words import short


@dataclass(frozen=True, kw_only=True)
class Input:
    """A sound file or a vector, with what is known of its unit."""

    name: str  # for people
    path: Path | None = None
    vector: np.ndarray | None = None
    machine: str | None = None
    id: str | None = None

    def unit(
        self, machines: Mapping[str, Machine], machine: str | None, id: str | None
    ) -> tuple[str, str]:
        """`machine` and `id` are what the user stated for all inputs."""
        return identify(machines, self.path, machine or self.machine, self.id if id is None else id)

    def pieces(self, cutter: Cutter, note: Callable[[str], object]) -> Iterator[Piece]:
        """`note` hears if a file disagrees with its header."""
        if self.path:
            return cutter.file(self.path, lambda oddity: note(f"{self.name} {oddity}"))
        return cutter.vector(np.asarray(self.vector))


def inputs(path: Path, machines: Mapping[str, Machine]) -> list[Input]:
    """A table's rows in their order, or else the one file."""
    if path.suffix.lower() not in TABLES:
        return [Input(name=short(path), path=path)]
    kinds = {machine.columns for machine in machines.values()}
    require(len(kinds) == 1, "this detector's machines have different columns. Fit them apart.")
    table = read_table_file(path, kinds.pop())
    return [
        Input(
            name=short(row.path) if row.path else row.where,
            path=row.path,
            vector=vector,
            machine=row.machine,
            id=row.id,
        )
        for row, vector in zip(table.rows, table.vectors, strict=True)
    ]


def sound_files(
    paths: Sequence[Path], fail: Callable[[str], object], note: Callable[[str], object]
) -> Iterator[Path]:
    """The files that were named, and those in the folders that were."""
    for path in _in_order(paths):
        if not os.path.isdir(path):
            yield path
            continue
        found = scan(path)
        for problem in found.unreadable:
            fail(problem)
        if not found.files:
            fail(f"no sound files in {short(path)}.")
        if found.note:
            note(found.note)
        yield from sorted(found.files, key=natural)


def _in_order(paths: Sequence[Path]) -> Sequence[Path]:
    """Keep the order given, unless it is a shell's, which expands * with _10 before _2."""
    texts = [str(path) for path in paths]
    letters = ["".join(filter(str.isalnum, text.casefold())) for text in texts]
    return (
        sorted(paths, key=natural)
        if texts == sorted(texts) or letters == sorted(letters)
        else paths
    )
