"""How a run stood when halving paused it."""

from dataclasses import dataclass

from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, write_record


@dataclass(frozen=True, kw_only=True)
class Rung:
    epoch: int
    figure: float | None  # the guiding figure; None if it diverged
    losses: tuple[float, ...]
    windows: int


def write_rung(out: Workspace, run: str, table: str, rung: Rung) -> None:
    write_record(out.rung(run, table, rung.epoch), rung)


def read_rungs(out: Workspace, run: str, table: str) -> list[Rung]:
    """The earliest first. A damaged one is left out, so halving measures it again if it must."""
    pattern = out.rung(run, table, "*")
    rungs = (read_if_whole(path, Rung) for path in pattern.parent.glob(pattern.name))
    return sorted(filter(None, rungs), key=lambda rung: rung.epoch)
