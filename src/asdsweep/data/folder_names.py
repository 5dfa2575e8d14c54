"""What a folder's or a file's name says: a label, a split, a date or a unit's number."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from asdsweep.data.clips import Split
from asdsweep.errors import require

_NORMAL = re.compile(r"normals?|normalsound(ind|cnt)?|good|healthy|ok|io")
_FAULTY = re.compile(
    r"anomal(y|ies|ous)|anomaloussound(ind|cnt)?|abnormal|fault[sy]?|defect(s|ive)?|bad"
    r"|ng|nok|notok|nio"
)
_SUSPECT = re.compile(
    r"(?<![a-z])(anomal|abnormal|fault|defect|defekt|broken|damaged|fail|crack|leak|reject"
    r"|(bad|nok|ng|nio)(?![a-z]))",
    re.IGNORECASE,
)
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["test", "testing", "val", "valid", "validation"], "test"),
}
_UNLABELLED = {"new", "unknown", "unlabelled", "unlabeled"}
_YEAR = r"(19|20)\d\d"
_DATE = re.compile(
    rf"({_YEAR}[-_.]?[01]\d[-_.]?[0-3]\d([-_T ][\d:._-]+Z?)?|{_YEAR}[-_.][01]\d"
    rf"|[0-3]?\d[-_.][0-3]?\d[-_.]{_YEAR})"
)
_TIME_OF_WEEK = re.compile(
    r"(mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july|august"
    r"|september|october|november|december|(day|week|batch|session|take)[-_ ]?\d+"
)
NUMBERED_ID = re.compile(r"id_(\d+)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Patterns:
    """The user's own names for normal and for faulty clips, which outrank the common ones."""

    normal: Sequence[str] = ()
    anomaly: Sequence[str] = ()

    def label(self, name: str) -> bool | None:
        """Whether `name` stands for a fault. None where no pattern fits it."""
        normal, faulty = (
            any(fits(name, pattern) for pattern in own) for own in (self.normal, self.anomaly)
        )
        require(
            not (normal and faulty),
            f"'{name}' fits both data.normal and data.anomaly. Narrow one of them.",
        )
        exact = any(pattern.strip("/").casefold() == name.casefold() for pattern in self.normal)
        require(
            exact or not (normal and (common_label(name) or sounds_like_a_fault(name))),
            f"data.normal also fits '{name}', which is named like a fault. Narrow the pattern.",
        )
        return faulty if normal or faulty else None


def fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name.casefold(), pattern.strip("/").casefold())


def common_label(folder: str) -> bool | None:
    word = re.sub(r"[-_. ]", "", folder.lower())
    return True if _FAULTY.fullmatch(word) else False if _NORMAL.fullmatch(word) else None


def sounds_like_a_fault(name: str) -> bool:
    return bool(_SUSPECT.search(name))


def sounds_normal(name: str) -> bool:
    return any(_NORMAL.fullmatch(word) for word in re.findall("[a-z]+", name.lower()))


def split_of(folder: str) -> Split | None:
    return _SPLITS.get(folder.lower())


def says_unlabelled(folder: str) -> bool:
    return folder.lower() in _UNLABELLED


def without_dates(folders: Sequence[str]) -> list[str]:
    """Leave out names such as monday, 2026-03-02 and 2026/03/02, with any hours after them."""
    kept, dated = [], False
    for folder, following in zip(folders, [*folders[1:], ""], strict=False):
        year = re.fullmatch(_YEAR, folder) and re.fullmatch(r"0?[1-9]|1[0-2]", following)
        dated = bool(year or _DATE.fullmatch(folder) or (dated and re.fullmatch(r"\d\d?", folder)))
        if not (dated or _TIME_OF_WEEK.fullmatch(folder.lower())):
            kept.append(folder)
    return kept


def as_text(name: str) -> str:
    """Bytes that aren't UTF-8 are spelled out, as in S\\xfcd, so that any store takes the name."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")
