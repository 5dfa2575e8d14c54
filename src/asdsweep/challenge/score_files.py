"""Read anybody's score files, under the challenge's names or its baseline's."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from asdsweep.challenge.files import SCORES
from asdsweep.challenge.rows import Row, clip_rows, file_name, read_rows
from asdsweep.data.clips import Edition
from asdsweep.data.dcase_names import parse_name
from asdsweep.data.table_numbers import number
from asdsweep.errors import UserError, require
from asdsweep.words import short

_NAME = re.compile(
    rf"{SCORES}_(?:DCASE(?P<year>\d{{4}})T2)?(?P<machine>.+?)_"
    r"(?:id_(?P<id>.+?)|section_(?P<section>\d+)(?:_(?P<domain>source|target))?)"
    r"(?:(?:_test)?_seed(?P<seed>\d+).*|(?(section)(?:_test)?))\.csv",
    re.IGNORECASE,
)
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, kw_only=True)
class ScoreFile:
    path: Path
    machine: str
    id: str  # from 2021, the section
    domain: str | None  # in 2021, each domain has a file of its own
    edition: Edition
    seed: str | None  # the baseline puts its seed in the name


def find_score_files(folder: Path) -> list[ScoreFile]:
    paths = sorted(folder.glob(f"{SCORES}_*.[cC][sS][vV]"))
    require(paths, f"no {SCORES}_*.csv in {short(folder)}.")
    return [_parse(path) for path in paths]


def _parse(path: Path) -> ScoreFile:
    if not (name := _NAME.fullmatch(path.name)):
        raise UserError(
            f"{short(path)} must be named {SCORES}_<machine>_id_<ID>.csv, "
            "or end in _section_<NN>_test.csv."
        )
    # The baseline names the files of every year by section, with no domain.
    edition: Edition = "2022"
    if name["id"] or name["year"] == "2020":
        edition = "2020"
    elif name["domain"] or name["year"] == "2021":
        edition = "2021"
    return ScoreFile(
        path=path,
        machine=name["machine"],
        id=name["id"] or name["section"],
        domain=name["domain"] and name["domain"].lower(),
        edition=edition,
        seed=name["seed"],
    )


def read_scores(path: Path) -> dict[str, tuple[str, float]]:
    """Where each clip's row stands, and its score. Empty if no clip has a challenge's name."""
    rows = list(read_rows(path))
    if _other_clips(rows):
        return {}
    clips, scores = clip_rows(rows), {}
    marks = set()
    for name, (where, cells) in clips.items():
        require(cells, f"{where}: no score for {name}. Write name,score.")
        require(
            len(cells) == 1,
            f"{where}: expected a name and a score, but found {len(cells) + 1} cells.",
        )
        (text,) = cells
        score = number(text)
        if score is None or not math.isfinite(score):
            raise UserError(f"{where}: the score '{text}' is not a finite number.")
        marks |= set(text) & {".", ","}
        require(
            len(marks) < 2,
            f"{where}: '{text}' mixes decimal points and commas with the rows above.",
        )
        scores[name] = where, score
    require(scores, f"{short(path)} has no rows of name,score.")
    _refuse_thousands([(where, text) for where, (text,) in clips.values()])
    return scores


def _refuse_thousands(cells: list[tuple[str, str]]) -> None:
    """Beside 987, the score 1,234 may be the higher or the lower."""
    commas = [(where, text) for where, text in cells if "," in text]
    if 0 < len(commas) < len(cells) and all(_THOUSANDS.fullmatch(text) for _, text in commas):
        where, text = commas[0]
        raise UserError(
            f"{where}: the comma in '{text}' may mark decimals or thousands. "
            "Save the scores with decimal points, and no thousands separators."
        )


def _other_clips(rows: list[Row]) -> bool:
    """`submit` also scores people's own recordings, whose names say nothing."""
    return bool(rows) and all(
        len(cells) == 2
        and number(cells[1]) is not None
        and number(cells[0]) is None
        and not parse_name(file_name(cells[0]))
        for _, cells in rows
    )
