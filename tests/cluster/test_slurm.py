import pytest
from helpers import SMALL_DEMO, cli, cli_error, mlflow_runs, results, start, wait_until

TINY = *SMALL_DEMO, "mels=32", "model.encoder=[16]", "model.decoder=[16]", "machine=fan"
SLURM = "hydra/launcher=slurm", "hydra.launcher.array_parallelism=2"


def epoch(out):
    return max((int(path.stem) for path in out.glob("checkpoints/*/*.safetensors")), default=0)


def test_slurm_gives_the_runs_of_a_local_sweep(slurm, tmp_path):
    words = "run", "-m", *SMALL_DEMO, "model=idcae,gaussian", "C=0,5", "epochs=3"
    assert "on cpu nodes" in cli(*words, *SLURM, "out=on a cluster")
    cli(*words, "out=local", "compute.cohort_size=1")
    remote, local = (results(tmp_path / out) for out in ("on a cluster", "local"))
    assert [(r.run.key, r.backends) for r in remote] == [(r.run.key, r.backends) for r in local]
    for first, second in zip(remote, local, strict=True):
        assert first.scored.scores[first.entry.aggregation] == pytest.approx(
            second.scored.scores[first.entry.aggregation], rel=0.02
        )
    assert len(mlflow_runs(tmp_path / "on a cluster")) == 6


@pytest.mark.parametrize("why", ["pre-empted", "out of time"])
def test_a_requeued_job_goes_on_from_its_last_epoch(slurm, tmp_path, why):
    words, out = ("run", *TINY, "epochs=500", "compute.compile=false"), tmp_path / "outputs"
    with start(*words, *SLURM) as process:
        wait_until(lambda: epoch(out) > 20)
        if why == "pre-empted":
            slurm("sbatch", "-p", "urgent", "-c", "2", "-o", "/dev/null", "--wrap", "sleep 1")
        else:  # the signal that Slurm sends ahead of the time limit
            slurm("scancel", "--me", "--signal", "USR2")
        wait_until(lambda: slurm("squeue", "-h", "-p", "usual", "-t", "PENDING"))
        reached = epoch(out)
        assert 20 < reached < 500
        wait_until(lambda: epoch(out) != reached)
        assert epoch(out) > reached
        assert (process.communicate(timeout=300)[1].count("Traceback"), process.returncode) == (
            0,
            0,
        )
    cli(*words, "out=whole")
    (resumed,), (whole,) = results(out), results(tmp_path / "whole")
    assert resumed.folder.weights.read_bytes() == whole.folder.weights.read_bytes()


def test_an_interrupted_sweep_cancels_its_jobs(slurm, tmp_path):
    with start("run", *TINY, "epochs=100000", "compute.compile=false", *SLURM) as process:
        wait_until(lambda: epoch(tmp_path / "outputs"))
        process.terminate()
        assert "Interrupted" in process.communicate(timeout=60)[1]
    wait_until(lambda: not slurm("squeue", "-h"))


def test_a_refused_job_is_an_error(slurm):
    assert "Invalid partition" in cli_error("run", *TINY, *SLURM, "hydra.launcher.partition=none")
