"""A table as a data set: a list of sound files in any layout, or the user's own vectors."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from asdsweep.data.clips import Clip
from asdsweep.data.folder_names import as_text
from asdsweep.data.source import Listing, Source
from asdsweep.data.table_file import Row, read_table_file
from asdsweep.errors import as_path, require
from asdsweep.words import count, short
from asdsweep.workspace.out import Workspace

_NAMED = 8  # columns in a note


@dataclass(frozen=True, kw_only=True)
class Table(Source):
    to_mark_faults: ClassVar[str] = "Mark any faults in a column named label."
    to_add_normals: ClassVar[str] = "rows with the label 0 or normal"

    root: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.root, "data=table needs your CSV or Parquet file: data.root=PATH")
        require(
            not (self.normal or self.anomaly),
            "data.normal and data.anomaly are for folders. A table has a column named label.",
        )

    @property
    def _path(self) -> Path:
        return as_path(self.root, "a table")

    @property
    def name(self) -> str:
        return as_text(self._path.name)

    def listing(self, machines: Sequence[str], out: Workspace) -> Listing:
        table, vectors, clips = read_table_file(self._path), {}, []
        for number, (row, vector) in enumerate(zip(table.rows, table.vectors, strict=True), 1):
            clip = self._clip(row, row.path or self._path / f"row {number:07}", table.labelled)
            if table.columns:
                clip = replace(clip, digest=hashlib.sha256(vector.tobytes()).hexdigest()[:24])
                vectors[clip.digest] = vector
            clips.append(clip)
        notes = []
        if table.columns:
            columns = f"{count(len(table.columns), 'column')}: {_some(table.columns)}"
            notes.append(f"The vectors of {short(self._path)} have {columns}.")
            if table.ignored:
                notes.append(f"These columns are no part of them: {_some(table.ignored)}.")
        return Listing(clips=clips, notes=notes, columns=table.columns, vectors=vectors)

    def _clip(self, row: Row, path: Path, labelled: bool) -> Clip:
        """A row that has no label, where others have one, is scored and never learned from."""
        unknown = labelled and row.anomalous is None and row.split != "train"
        split = "test" if row.anomalous or unknown else row.split
        machine = row.machine or as_text(self._path.stem)
        return Clip(
            path=str(path),
            machine=machine,
            id=row.id or machine,
            split=split,
            anomalous=row.anomalous if split == "test" else False,
            domain=row.domain,
            recording=row.recording,
        )


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
