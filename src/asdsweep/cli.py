"""The command line, and how it ends on an error."""

import errno
import io
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from asdsweep.errors import GOES_ON, UserError
from asdsweep.options import parse
from asdsweep.terminal import printable

_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_NO_MEMORY = re.compile("allocate memory|out of memory|not enough memory|size calculation overflow")


def main(words: list[str] | None = None) -> None:
    words = sys.argv[1:] if words is None else words
    # Threads that spin for long starve each other as soon as another program takes a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that a console can't show
    with _plain_errors():
        if words[:1] == ["run"]:
            from asdsweep.sweep.entry import run

            run(words[1:])
        else:
            options = parse(words or ["--help"])
            options.verb(options)


def run() -> None:
    main(["run", *sys.argv[1:]])


@contextmanager
def _plain_errors() -> Iterator[None]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except UserError as error:
        sys.exit(printable(f"error: {error}"))
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        mend = f"\nFree some space. {GOES_ON}" if error.errno in _FULL else ""
        sys.exit(printable(f"error: {error.strerror or error}{place}{mend}"))
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not _NO_MEMORY.search(str(error)):
            raise
        sys.exit(
            "error: memory ran out. Lower model.batch_size, compute.cohort_size or the model's "
            f"sizes. {GOES_ON}"
        )
    except KeyboardInterrupt:
        print(f"\nInterrupted. {GOES_ON}", file=sys.stderr)
        sys.exit(130)
