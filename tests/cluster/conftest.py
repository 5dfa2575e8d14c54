"""A real one-node Slurm and a real `mlflow server`, on loopback, for as long as the tests run."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from helpers import wait_until

CONF = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={home}/munge.socket,cred_expire=10
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=3
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(log, *command, **options):
    with open(log, "ab") as file:
        process = psutil.Popen(command, stdout=file, stderr=subprocess.STDOUT, **options)
    try:
        yield process
    finally:
        for each in (*process.children(recursive=True), process):
            each.kill()
        process.wait()


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="session")
def slurm():
    daemons = [shutil.which(n, path="/usr/sbin") for n in ("munged", "slurmctld", "slurmd")]
    assert all(daemons), "as root: apt-get install slurmctld slurmd slurm-client munge"
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, for sockets
        (home / "key").touch(0o600)
        (home / "key").write_bytes(secrets.token_bytes(64))
        host, ports = socket.gethostname().split(".")[0], (free_port(), free_port())
        (home / "slurm.conf").write_text(
            CONF.format(home=home, host=host, user=getpass.getuser(), ports=ports)
        )
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", f"{home}/slurm.conf")
        files = [f"--{n}-file={home}/{n}" for n in ("key", "pid", "seed")]
        munge = daemons[0], "--foreground", "--force", f"--socket={home}/munge.socket", *files
        stack.enter_context(running(home / "log", *munge))
        wait_until((home / "munge.socket").exists)
        for daemon in daemons[1:]:
            stack.enter_context(running(home / "log", daemon, "-D"))
        stack.callback(wait_until, lambda: not output("squeue", "-h"))
        stack.callback(output, "scancel", "--me")
        wait_until(lambda: "idle" in output("sinfo", "-h"), (home / "log").read_text)
        yield output


@pytest.fixture
def server(tmp_path):
    """The port, and a context manager within which the server is up."""
    port, home = free_port(), tmp_path / "server"
    home.mkdir()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    @contextmanager
    def up(*more, **variables):
        options = "--host", "127.0.0.1", "--port", str(port), "--workers", "1"
        command = sys.executable, "-m", "mlflow", "server", *options, *more
        quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
        store = "--backend-store-uri", f"sqlite:///{home}/team.db"
        with running(home / "log", *command, *store, cwd=home, env=os.environ | quiet | variables):
            wait_until(listening, (home / "log").read_text)
            yield

    return port, up
