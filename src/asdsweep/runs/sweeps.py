"""The records of sweeps, and of the clip tables that they ran on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from asdsweep.data.clips import ClipTable
from asdsweep.errors import require
from asdsweep.runs.run import RunFolder
from asdsweep.storage import read_record, write_record
from asdsweep.terminal import short

Kind = Literal["grid", "halving", "search"]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One trial on one machine. Entries share a run where what parts them has no effect on it."""

    run: str
    table: str
    machine: str
    seed: int
    trial: str  # the same for all machines and seeds
    settings: dict[str, str]  # those in effect, but for machine and seed

    @property
    def data(self) -> dict[str, str]:
        return {key: value for key, value in self.settings.items() if key.startswith("data.")}


@dataclass(frozen=True, kw_only=True)
class Sweep:
    name: str
    preset: str | None
    kind: Kind
    invoked: float
    entries: tuple[Entry, ...]
    pruned: tuple[str, ...] = ()  # the runs that halving stopped

    @property
    def tables(self) -> dict[str, str]:
        """Each machine's clip table: its last, if the sweep went over several."""
        return {entry.machine: entry.table for entry in self.entries}


def write_sweep(out: Path, sweep: Sweep) -> None:
    write_record(out / "sweeps" / f"{sweep.name}.json", sweep)


def saved_entries(out: Path, name: str) -> tuple[Entry, ...]:
    path = out / "sweeps" / f"{name}.json"
    return read_record(path, Sweep).entries if path.exists() else ()


def read_sweeps(out: Path) -> list[Sweep]:
    """The last invoked comes last."""
    sweeps = [read_record(path, Sweep) for path in (out / "sweeps").glob("*.json")]
    require(
        sweeps,
        f"no runs in {short(out)}. Run a sweep first, or name its folder with --out:\n"
        "  asdsweep run -m alpha=0.5,0.75,0.9 C=0,2.5,5,10",
    )
    return sorted(sweeps, key=lambda sweep: sweep.invoked)


def choose_entries(out: Path, name: str | None) -> tuple[Sweep, list[Entry]]:
    """The named sweep and its entries or, with no name, the last sweep and all on its data set."""
    sweeps = read_sweeps(out)
    if name is None:
        last, every = sweeps[-1], [entry for sweep in sweeps for entry in sweep.entries]
        # Machines that the last sweep passed over stay, as they were last swept.
        others = {
            e.machine: e
            for e in every
            if e.machine not in last.tables and e.data == last.entries[-1].data
        }
        whole = replace(last, entries=(*others.values(), *last.entries))
        tables = {entry.table for entry in whole.entries}
        return whole, [entry for entry in every if entry.table in tables]
    named = [sweep for sweep in sweeps if name in (sweep.name, sweep.preset)]
    require(named, f"no sweep '{name}'. Found: {', '.join(sweep.name for sweep in sweeps)}.")
    return named[-1], list(named[-1].entries)


def guided_tables(out: Path, entries: Sequence[Entry]) -> set[str]:
    """The tables on which labels had a say in which of these entries' runs exist."""
    runs, guided = {entry.run for entry in entries}, set()
    for sweep in read_sweeps(out):
        used = {entry.table for entry in sweep.entries if entry.run in runs}
        stopped = {e.table for e in sweep.entries if not RunFolder.of(out, e.run).path.exists()}
        guided |= {"grid": set(), "halving": used & stopped, "search": used}[sweep.kind]
    return guided


def write_table(out: Path, table: ClipTable) -> None:
    write_record(out / "tables" / f"{table.key}.json", table)


def read_table(out: Path, key: str) -> ClipTable:
    return read_record(out / "tables" / f"{key}.json", ClipTable)
