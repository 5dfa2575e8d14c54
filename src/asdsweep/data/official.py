"""What the DCASE 2020 Task 2 data set holds."""

from collections import Counter
from dataclasses import dataclass

from asdsweep.data.clips import ClipTable

_TOLERANCE = 0.01  # files that repeat another are left out of a table


@dataclass(frozen=True)
class Official:
    development_ids: tuple[str, ...]
    train: int
    test: int
    additional_train: int


_EVEN = ("00", "02", "04", "06")
DCASE_2020 = {
    "ToyCar": Official(("01", "02", "03", "04"), 4000, 2459, 3000),
    "ToyConveyor": Official(("01", "02", "03"), 3000, 3509, 3000),
    "fan": Official(_EVEN, 3675, 1875, 2846),
    "pump": Official(_EVEN, 3349, 856, 2417),
    "slider": Official(_EVEN, 2804, 1290, 2370),
    "valve": Official(_EVEN, 3291, 879, 2531),
}


def evaluation_ids(machine: str) -> tuple[str, ...]:
    return {"ToyCar": ("05", "06", "07"), "ToyConveyor": ("04", "05", "06")}.get(
        machine, ("01", "03", "05")
    )


def is_official(table: ClipTable) -> bool:
    """Whether a table has the development set's counts, and all the additional set or none."""
    official = DCASE_2020.get(table.machine)
    if official is None or any(clip.edition != "2020" for clip in table.clips):
        return False
    counts = Counter((c.id in official.development_ids, c.split == "test") for c in table.clips)
    found = (
        counts[True, False],
        counts[True, True],
        counts[False, False] or official.additional_train,
    )
    expected = official.train, official.test, official.additional_train
    return all(0 <= e - f <= _TOLERANCE * e for f, e in zip(found, expected, strict=True))
