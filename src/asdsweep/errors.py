"""Errors that a user can mend."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any

GOES_ON = "Finished work is kept; the same command goes on."
SWEEP_AGAIN = "Run its sweep again, which makes that file anew and keeps all else."
UNFINISHED = "no run of that sweep has finished. Run it again to finish it."
_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_NO_MEMORY = re.compile("allocate memory|out of memory|not enough memory|size calculation overflow")


class UserError(Exception):
    """Names a cause and its mend. The command line prints it without a traceback."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        require(value is None or value > 0, f"{name}={value} must be above 0.")


def number(value: object, name: str) -> float:
    """For what a Python caller passes."""
    if not isinstance(value, Real):
        raise UserError(f"{name}={value!r} must be a number.")
    return float(value)


@contextmanager
def in_plain_words() -> Iterator[None]:
    """Turn the failures of the disk and of memory into errors with a mend."""
    try:
        yield
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        mend = f"\nFree some space. {GOES_ON}" if error.errno in _FULL else ""
        raise UserError(f"{error.strerror or error}{place}{mend}") from error
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not _NO_MEMORY.search(str(error)):
            raise
        raise UserError(
            "memory ran out. Lower model.batch_size, compute.cohort_size or the model's sizes. "
            + GOES_ON
        ) from error


def as_path(path: Any, what: str) -> Path:
    require(
        isinstance(path, str | bytes | os.PathLike),
        f"a {type(path).__name__} is not the path of {what}. Save it, and give its path.",
    )
    require("\0" not in (text := os.fsdecode(path)), f"{text!r} is not the path of {what}.")
    return Path(os.path.abspath(os.path.expanduser(text)))
