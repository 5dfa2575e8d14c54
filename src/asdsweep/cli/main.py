"""The command line, and how it ends on an error."""

import io
import logging
import os
import signal
import sys

from asdsweep.cli import verbs
from asdsweep.cli.options import parse
from asdsweep.cli.terminal import Notes
from asdsweep.errors import GOES_ON, UserError, in_plain_words
from asdsweep.words import printable


def main(words: list[str] | None = None) -> None:
    words = sys.argv[1:] if words is None else words
    # Threads that spin for long starve each other as soon as another program takes a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that a console can't show
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logger, notes = logging.getLogger("asdsweep"), Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(notes)
    try:
        with in_plain_words():
            if words[:1] == ["run"]:
                verbs.run(words[1:])
            else:
                options = parse(words or ["--help"])
                options.verb(options)
    except UserError as error:
        sys.exit(printable(f"error: {error}"))
    except KeyboardInterrupt:
        print(f"\nInterrupted. {GOES_ON}", file=sys.stderr)
        sys.exit(130)
    finally:
        logger.removeHandler(notes)


def run() -> None:
    main(["run", *sys.argv[1:]])
