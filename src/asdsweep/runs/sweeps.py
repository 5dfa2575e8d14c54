"""The records of sweeps, and of the clip tables that they ran on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from asdsweep.data.clips import ClipTable
from asdsweep.errors import SWEEP_AGAIN, require
from asdsweep.runs.run import Entry
from asdsweep.words import short
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, read_record, write_record

Kind = Literal["grid", "halving", "search"]


@dataclass(frozen=True, kw_only=True)
class Sweep:
    name: str
    preset: str | None
    kind: Kind
    invoked: float
    entries: tuple[Entry, ...]
    pruned: tuple[str, ...] = ()  # the runs that halving stopped
    ended: bool = False  # whether every other run was scored
    present: tuple[str, ...] | None = None  # the data set's machines, swept or not

    @property
    def tables(self) -> dict[str, str]:
        """Each machine's clip table: its last, if the sweep went over several."""
        return {entry.machine: entry.table for entry in self.entries}


def write_sweep(out: Workspace, sweep: Sweep) -> None:
    with out.lock("sweeps"):
        write_record(out.sweep(sweep.name), sweep)
        write_record(out.sweep_list, {"names": _names(out)})


def _names(out: Workspace) -> list[str]:
    """The list is kept so that a lost record is noticed."""
    listed = read_if_whole(out.sweep_list, dict[str, list[str]]) or {"names": []}
    return sorted({*listed["names"], *out.sweep_names})


def saved_sweep(out: Workspace, name: str) -> Sweep | None:
    return read_if_whole(out.sweep(name), Sweep)


def read_sweeps(out: Workspace) -> list[Sweep]:
    """The last invoked comes last."""
    mend = f"{SWEEP_AGAIN} To go on without it, delete that file and {short(out.sweep_list)}."
    sweeps = [read_record(out.sweep(name), Sweep, mend) for name in _names(out)]
    require(
        sweeps,
        f"no runs in {short(out.root)}. Run a sweep first, or name its folder with --out:\n"
        "  asdsweep run -m alpha=0.5,0.75,0.9 C=0,2.5,5,10",
    )
    return sorted(sweeps, key=lambda sweep: sweep.invoked)


def choose_entries(out: Workspace, name: str | None) -> tuple[Sweep, list[Entry]]:
    """The named sweep and its entries or, with no name, the last sweep and all on its data set."""
    sweeps = read_sweeps(out)
    if name is None:
        last, every = sweeps[-1], [entry for sweep in sweeps for entry in sweep.entries]
        # Machines that the last sweep passed over stay, as they were last swept.
        others = {
            e.machine: e
            for e in every
            if e.machine not in last.tables
            and e.data == last.entries[-1].data
            and (last.present is None or e.machine in last.present)
        }
        whole = replace(last, entries=(*others.values(), *last.entries))
        tables = {entry.table for entry in whole.entries}
        _require_scores(out, sweeps, tables)
        return whole, [entry for entry in every if entry.table in tables]
    named = [sweep for sweep in sweeps if name in (sweep.name, sweep.preset)]
    require(named, f"no sweep '{name}'. Found: {', '.join(sweep.name for sweep in sweeps)}.")
    _require_scores(out, named[-1:], {entry.table for entry in named[-1].entries})
    return named[-1], list(named[-1].entries)


def _require_scores(out: Workspace, sweeps: Sequence[Sweep], tables: set[str]) -> None:
    """Without this, a run whose scores were lost would pass for an unfinished one."""
    for sweep in (sweep for sweep in sweeps if sweep.ended):
        for entry in sweep.entries:
            trained = out.run(entry.run.key).path.exists()
            if trained and entry.table in tables and entry.run.key not in sweep.pruned:
                for path in entry.score_files(out):
                    require(path.exists(), f"{short(path)} is missing. {SWEEP_AGAIN}")


def guided_tables(out: Workspace, entries: Sequence[Entry]) -> set[str]:
    """The tables on which labels had a say in which of these entries' runs exist."""
    runs, guided = {entry.run.key for entry in entries}, set()
    for sweep in read_sweeps(out):
        used = {entry.table for entry in sweep.entries if entry.run.key in runs}
        stopped = {e.table for e in sweep.entries if not out.run(e.run.key).path.exists()}
        guided |= {"grid": set(), "halving": used & stopped, "search": used}[sweep.kind]
    return guided


def write_table(out: Workspace, table: ClipTable) -> None:
    write_record(out.table(table.key), table)


def read_table(out: Workspace, key: str) -> ClipTable:
    return read_record(out.table(key), ClipTable, SWEEP_AGAIN)
