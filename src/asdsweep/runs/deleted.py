"""The record of the runs that the user deleted in MLflow, which may itself forget them."""

from dataclasses import dataclass, field

from asdsweep.words import short
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import Damaged, read_if_whole, write_record


@dataclass(kw_only=True)
class SeenRun:
    id: str  # MLflow's own
    batch: int  # a store that knows of no batch this late is a backup from before the run
    deleted: bool = False


@dataclass(kw_only=True)
class SeenExperiment:
    """An MLflow experiment, as it was at the last sync."""

    id: str
    created: int | None  # with the ID, tells it from the experiments of any other store
    updated: int | None
    names: list[str] = field(default_factory=list)  # by which it was asked for
    runs: dict[str, SeenRun] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)  # runs at which a sync stopped


@dataclass(kw_only=True)
class Deletions:
    runs: list[str] = field(default_factory=list)
    experiments: list[SeenExperiment] = field(default_factory=list)


def read_deletions(out: Workspace) -> Deletions:
    """The record is kept twice, since nothing could make it again after `mlflow gc`."""
    for path in out.deletions:
        if record := read_if_whole(path, Deletions):
            return record
    if damaged := [path for path in out.deletions if path.exists()]:
        raise Damaged(f"{short(damaged[0])} is damaged, and has no whole copy.", start_afresh(out))
    return Deletions()


def write_deletions(out: Workspace, record: Deletions) -> None:
    """The caller holds MLflow's lock."""
    for path in out.deletions:
        if read_if_whole(path, Deletions) != record:
            write_record(path, record)


def start_afresh(out: Workspace) -> str:
    return (
        f"Delete {short(out.deletions[0].parent)} to get back every deleted run "
        "that MLflow no longer lists as deleted."
    )
