"""Call a function in a process of its own.

Training sets threads, seeds, signal handlers and environment variables, which must not be the
caller's. A fresh process also reads a user's model as it is on disk now, and not as a notebook
imported it an hour ago.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from asdsweep.errors import GOES_ON, UserError, in_plain_words

T = TypeVar("T")


def isolated(function: Callable[..., T], *arguments: object) -> T:
    """What it logs is logged here, and a UserError that it raises is raised here."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
    # Threads that spin for long starve each other as soon as another program takes a core.
    environment = {"GOMP_SPINCOUNT": "5000", **os.environ, "PYTHONPATH": path}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as child:  # type: ignore[call-overload]
        try:
            pickle.dump((function, arguments), child.stdin)
            child.stdin.flush()
            return _listen(child.stdout)
        except KeyboardInterrupt:
            child.terminate()
            child.wait()
            raise


def _listen(messages: IO[bytes]) -> Any:
    while True:
        try:
            kind, *content = pickle.load(messages)
        except EOFError:
            raise UserError(f"the process was killed, perhaps for memory. {GOES_ON}") from None
        if kind == "result":
            return content[0]
        if kind == "error":
            raise content[0]
        logging.getLogger("asdsweep").log(*content)


class _Forward(logging.Handler):
    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__()
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", record.levelno, record.getMessage().strip())

    def send(self, *message: object) -> None:
        with cast(threading.RLock, self.lock), suppress(BrokenPipeError):
            pickle.dump(message, self._pipe)
            self._pipe.flush()


def serve() -> None:
    """The other process. Its standard output carries our messages, so prints go to stderr."""
    forward, requests = _Forward(os.fdopen(os.dup(1), "wb")), os.dup(0)
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    logger = logging.getLogger("asdsweep")
    logger.setLevel(logging.INFO)
    logger.addHandler(forward)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    working = threading.Event()
    try:
        with os.fdopen(os.dup(requests), "rb") as pipe:
            function, arguments = pickle.load(pipe)
        working.set()
        threading.Thread(target=_end_with_caller, args=(requests, working), daemon=True).start()
        with in_plain_words():
            ending = "result", function(*arguments)
    except UserError as error:
        ending = "error", UserError(str(error))
    except KeyboardInterrupt:
        ending = "error", KeyboardInterrupt()
    except Exception:  # most likely in the user's own model, so the traceback is what helps
        ending = "error", RuntimeError(traceback.format_exc())
    working.clear()
    forward.send(*ending)


def _end_with_caller(requests: int, working: threading.Event) -> None:
    os.read(requests, 1)  # returns when the caller's end is closed
    if working.is_set():
        os.kill(os.getpid(), signal.SIGTERM)
