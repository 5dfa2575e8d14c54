"""What a sweep tells its caller while it runs. Notes go to the logger `asdsweep`."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from asdsweep.data.clips import ClipTable
from asdsweep.jobs.progress import Progress

_FIRST_LINE, _LAST_LINES = 10.0, 600.0  # seconds between lines in a log, which grow apart

_log = logging.getLogger(__name__)


class Listener:
    def clips(self, tables: Sequence[ClipTable]) -> None:
        """One data set has been read."""

    @contextmanager
    def training(self) -> Iterator[Callable[[Progress], None]]:
        """Lasts while jobs run. What it yields is called from another thread."""
        began = last_line = time.monotonic()

        def show(progress: Progress) -> None:
            nonlocal last_line
            now = time.monotonic()
            if now - last_line > min(max(_FIRST_LINE, (now - began) / 5), _LAST_LINES):
                _log.info(f"  {progress}")
                last_line = now

        yield show
