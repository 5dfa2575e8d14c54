"""One command's use of MLflow and of Optuna's journal. A failure is kept, and stops no work."""

from collections.abc import Callable, Mapping
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from asdsweep.ensemble.gather import Gathered
from asdsweep.ensemble.select import Ensemble
from asdsweep.errors import UserError
from asdsweep.runs.sweeps import read_sweeps
from asdsweep.tracking.failures import explain
from asdsweep.words import short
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
        self._journal_failure: str | None = None
        self._next_try = 0.0
        self._unlogged: list[str] = []  # why the last sync passed over runs

    @property
    def failure(self) -> str | None:
        """The cause and the mend of what could not be logged."""
        if mlflow := self._outage or next(iter(self._unlogged), None):
            return f"{mlflow}\nNo run is lost: the next command logs what is missing."
        return self._journal_failure

    def sync(self) -> None:
        """Copy deletions into the records, and log the runs that MLflow lacks."""
        self.attempt(self._sync)

    def _sync(self, store: "Store") -> None:
        from asdsweep.tracking.sync import sync

        self._unlogged = sync(store, read_sweeps(self.out))

    def log_detector(self, found: Gathered, folder: Path) -> None:
        def log(store: "Store") -> None:
            from asdsweep.tracking.track import track

            track(store, found, folder)

        self.attempt(log)

    def log_figures(
        self, found: Gathered, ensemble: Ensemble, figures: Mapping[str, bytes]
    ) -> None:
        def log(store: "Store") -> None:
            from asdsweep.tracking.track import track_figures

            track_figures(store, found, ensemble, figures)

        self.attempt(log)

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

    def fill_journal(self, fill: Callable[[], None]) -> None:
        self._journal_failure = None
        try:
            fill()
        except UserError as error:
            self._journal_failure = str(error)
        except Exception as error:
            self._journal_failure = (
                f"Optuna could not fill {short(self.out.optuna_journal)}: {error}. "
                "Make it writable, or delete it; it is filled again from the records."
            )
