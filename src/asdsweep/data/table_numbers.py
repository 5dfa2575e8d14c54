"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from asdsweep.errors import UserError

if TYPE_CHECKING:
    import pyarrow as pa

_NUMBER = r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+−]?\d+)?"
_GROUPED = r"[-+−]?\d{1,3}([.,'\x{2019}\pZ]\d{3})+([.,]\d+)?"
# Also what can't be read, such as 1,234.5 or 12%, so that its column doesn't pass for text.
_MEANT_AS_NUMBER = rf"(?i)^[-−('\p{{Sc}}\pZ]*({_NUMBER}|{_GROUPED}|nan|inf)[-%)\p{{Sc}}\pZ]*$"
_THOUSANDS = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
_MEND = "Save the numbers with decimal points, no thousands separators, and commas between cells."


def number(cell: str) -> float | None:
    """With a decimal point or a decimal comma. None if the cell is no number."""
    return float(cell.replace("−", "-").replace(",", ".")) if re.fullmatch(_NUMBER, cell) else None


def is_number_type(kind: "pa.DataType") -> bool:
    from pyarrow import types

    return types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)


def is_numeric(cells: "pa.Array") -> bool:
    """Whether at least half of the filled cells are meant as numbers."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if cells.type != pa.large_string():
        return is_number_type(cells.type) and cells.null_count < len(cells)
    filled = pc.not_equal(cells, "").true_count
    # The first half settles it for a column of nothing but numbers.
    return filled > 0 and any(
        2 * pc.match_substring_regex(part, _MEANT_AS_NUMBER).true_count >= filled
        for part in (cells[: len(cells) // 2 + 1], cells)
    )


class Numbers:
    """Reads the numeric columns of one table, which must agree on their decimal mark."""

    def __init__(self, where: Callable[[int], str], delimiter: str | None) -> None:
        self._where = where
        self._first: dict[str, str] = {}  # for each mark, the first cell that has it
        self._doubted = {",", "."} if delimiter == ";" else {","}  # might mark thousands

    def read(self, name: str, cells: "pa.Array") -> np.ndarray:
        import pyarrow as pa

        text = cells.type == pa.large_string()
        values = np.full(len(cells), np.nan)
        if text or is_number_type(cells.type):
            floats = _parse(cells) if text else cells.cast(pa.float64(), safe=False)
            values = floats.to_numpy(zero_copy_only=False)
        if not (fits := np.abs(values) <= np.finfo(np.float32).max).all():
            row = int(fits.argmin())
            cause = "is too large" if np.isfinite(values[row]) else "is not a plain, finite number"
            if cells[row].as_py() in (None, ""):
                cause = "is empty"
            raise UserError(
                f"{self._cell(name, cells, row)} {cause}. Mend it, or remove its row or column."
            )
        if text:
            self._note_marks(name, cells)
        return values.astype(np.float32)

    def check_marks(self) -> None:
        """Call this after the last column, since a single 0,5 shows what 1,234 means."""
        if len(self._first) > 1:
            earlier, later = self._first.values()
            raise UserError(f"{later} mixes decimal points and commas with {earlier}. {_MEND}")
        for mark, cell in self._first.items():
            if mark in self._doubted:
                raise UserError(f"{cell} has a '{mark}' for decimals or for thousands. {_MEND}")

    def _note_marks(self, name: str, cells: "pa.Array") -> None:
        import pyarrow.compute as pc

        for mark in ".,":
            if mark in self._first and mark not in self._doubted:
                continue
            if (marked := pc.match_substring(cells, mark)).true_count:
                self._first.setdefault(mark, self._cell(name, cells, marked.index(True).as_py()))
                if pc.match_substring_regex(cells.filter(marked), _THOUSANDS).false_count:
                    self._doubted.discard(mark)

    def _cell(self, name: str, cells: "pa.Array", row: int) -> str:
        value = cells[row].as_py()
        shown = "the cell" if value in (None, "") else f"'{value}'"
        return f"{self._where(row)}: {shown} in column '{name}'"


def _parse(cells: "pa.Array") -> "pa.Array":
    """`number` for a whole column, with null for None."""
    import pyarrow as pa
    import pyarrow.compute as pc

    for written, plain in ((",", "."), ("−", "-")):
        cells = pc.replace_substring(cells, written, plain)
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        readable = pc.match_substring_regex(cells, f"^{_NUMBER}$")
        return pc.if_else(readable, cells, None).cast(pa.float64())
