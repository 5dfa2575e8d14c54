"""Run one command again and again, each time to a chosen disaster. Prints how each try ended.

usage: crashes.py DISASTERS_AS_JSON WORD...

A disaster is a limit on the size of files, or [pattern, n]: SIGKILL at the n-th event that fits.
Events are renames and calls to MLflow, just before them. The tries are forks, to import only once.
"""

import json
import os
import re
import resource
import signal
import sys
import traceback

import asdsweep.cli.sweep
import asdsweep.jobs.worker
import asdsweep.tracking.sync
import asdsweep.training.fit  # noqa: F401
from asdsweep.cli.main import main

CALLS = ("create_experiment", "create_run", "log_batch", "log_artifacts", "set_terminated")


def arm(pattern, left):
    from alembic import command
    from mlflow import MlflowClient
    from optuna.storages.journal import JournalFileBackend

    def event(name):
        nonlocal left
        if re.search(pattern, name) and not (left := left - 1):
            if name == "append_logs":
                with open("outputs/optuna.journal", "a") as journal:
                    journal.write('{"op_code": 4, "wor')
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(method):
        return lambda *args, **options: event(method.__name__) or method(*args, **options)

    sys.addaudithook(lambda name, args: name == "os.rename" and event(str(args[1])))
    for owner, names in (
        (MlflowClient, CALLS),
        (JournalFileBackend, ["append_logs"]),
        (command, ["upgrade"]),
    ):
        for name in names:
            setattr(owner, name, watched(getattr(owner, name)))


def attempt(disaster):
    if isinstance(disaster, int):
        resource.setrlimit(resource.RLIMIT_FSIZE, (disaster, disaster))
    elif disaster:
        arm(*disaster)
    try:
        main(sys.argv[2:])
    except SystemExit as stop:
        return str(stop.code)
    except BaseException:
        return traceback.format_exc()
    return "finished"


def runs():
    found = list(os.scandir("outputs/runs")) if os.path.isdir("outputs/runs") else []
    return {entry.name: entry.stat().st_ino for entry in found if not entry.name.startswith(".")}


endings = []
for disaster in [*json.loads(sys.argv[1]), None]:
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.write(writer, attempt(disaster).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        endings.append((pipe.read() or "killed", runs()))
    os.waitpid(child, 0)
print(json.dumps(endings))
