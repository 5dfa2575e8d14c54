"""Show a running sweep."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rich.progress

from asdsweep.cli.terminal import SYNTHETIC, say, table
from asdsweep.data.clips import ClipTable, Split
from asdsweep.jobs.progress import Progress
from asdsweep.sweep.listener import Listener

_KINDS: dict[str, tuple[Split, bool | None]] = {
    "train": ("train", False),
    "held out": ("holdout", False),
    "test normal": ("test", False),
    "test anomalous": ("test", True),
    "unlabelled": ("test", None),
}


class Announcer(Listener):
    def clips(self, tables: Sequence[ClipTable]) -> None:
        rows = []
        for each in tables:
            counts = Counter((clip.id, clip.split, clip.anomalous) for clip in each.clips)
            rows += [
                [each.machine, id, *(counts[id, *kind] for kind in _KINDS.values())]
                for id in each.ids
            ]
        table(f"Clips in {tables[0].data}", ["machine", "ID", *_KINDS], rows, text=2)
        if tables[0].synthetic:
            say(SYNTHETIC)

    @contextmanager
    def training(self) -> Iterator[Callable[[Progress], None]]:
        if not sys.stdout.isatty():
            with super().training() as show:
                yield show
            return
        columns = rich.progress.BarColumn(), rich.progress.TextColumn("{task.description}")
        with rich.progress.Progress(*columns, transient=True) as bar:
            task = bar.add_task("starting", total=1)
            yield lambda now: bar.update(task, completed=now.share, description=str(now))
