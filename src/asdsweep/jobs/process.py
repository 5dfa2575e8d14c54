"""What a worker's process does once: tie its life to its parent's, and take a GPU."""

import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from functools import cache
from itertools import count

import psutil
from filelock import BaseFileLock, Timeout

from asdsweep.workspace.out import Workspace

_held: list[BaseFileLock] = []


@cache
def end_with_parent() -> None:
    parent = multiprocessing.parent_process()

    def watch(pid: int) -> None:
        while os.getppid() == pid and psutil.pid_exists(pid):
            time.sleep(0.2)
        os._exit(1)

    # On Windows a virtual environment's launcher stands between the two processes.
    if parent and parent.pid and os.name == "posix":
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent ends its workers
        threading.Thread(target=watch, args=(parent.pid,), daemon=True).start()


@cache
def claim_gpu(out: Workspace, gpus: int) -> int:
    """Workers take numbered seats for as long as they live, and the seats go round the GPUs."""
    seats = count()
    while True:
        lock = out.lock(f"gpu-seat-{(seat := next(seats))}")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            _held.append(lock)
            return seat % gpus
