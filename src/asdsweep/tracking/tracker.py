"""One command's use of MLflow. A failure is kept until the command's work is done."""

from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING

from asdsweep.errors import TrackingError
from asdsweep.runs.sweeps import read_sweeps
from asdsweep.tracking.failures import explain
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import Damaged

if TYPE_CHECKING:
    from asdsweep.tracking.store import Store

_PAUSE = 300.0  # seconds for which a store that failed is left alone, since each try may be a wait


class Tracker:
    def __init__(self, out: Workspace) -> None:
        self.out = out
        self.store: Store | None = None
        self._outage: str | None = None
        self._next_try = 0.0
        self._unlogged: list[str] = []  # why the last sync passed over runs

    @property
    def failure(self) -> str | None:
        return self._outage or next(iter(self._unlogged), None)

    def sync(self) -> None:
        """Copy deletions into the records, and log the runs that MLflow lacks."""
        self.attempt(self._sync)

    def _sync(self, store: "Store") -> None:
        from asdsweep.tracking.sync import sync

        self._unlogged = sync(store, read_sweeps(self.out))

    def attempt(self, work: Callable[["Store"], object]) -> None:
        if self._outage and monotonic() < self._next_try:
            return
        if self._outage:
            self._outage = self.store = None  # it may have been mended, so open it anew
        try:
            from asdsweep.tracking.store import Store  # MLflow takes seconds to import

            self.store = self.store or Store(self.out)
            work(self.store)
        except Damaged as error:
            self._unlogged = [str(error)]
        except Exception as error:  # artifact stores and plugins raise their own kinds
            self._outage, self._next_try = explain(error, self.out), monotonic() + _PAUSE

    def raise_failure(self) -> None:
        if self.failure:
            raise TrackingError(
                f"{self.failure}\nNo run is lost: the next command logs what is missing."
            )
