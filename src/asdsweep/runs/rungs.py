"""How a run stood when halving paused it."""

from dataclasses import dataclass
from pathlib import Path

from asdsweep.storage import read_record, write_record


@dataclass(frozen=True, kw_only=True)
class Rung:
    epoch: int
    figure: float | None  # the guiding figure; None if it diverged
    params: dict[str, str]
    losses: tuple[float, ...]
    windows: int


def rung_path(out: Path, run: str, table: str, epoch: int | str) -> Path:
    return out / "rungs" / run / f"{table}-{epoch}.json"


def write_rung(out: Path, run: str, table: str, rung: Rung) -> None:
    write_record(rung_path(out, run, table, rung.epoch), rung)


def read_rungs(out: Path, run: str, table: str) -> list[Rung]:
    pattern = rung_path(out, run, table, "*")
    rungs = [read_record(path, Rung) for path in pattern.parent.glob(pattern.name)]
    return sorted(rungs, key=lambda rung: rung.epoch)
