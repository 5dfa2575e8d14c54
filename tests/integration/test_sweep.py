import os
import shutil
import struct
from contextlib import suppress

import numpy as np
import pytest
import soundfile
import yaml
from helpers import (
    QUICK,
    REAL,
    SMALL_DEMO,
    cli,
    cli_error,
    mlflow_client,
    mlflow_runs,
    needs_real_data,
    read_csv,
    results,
    small_dcase,
    sound,
    sweep,
)
from sklearn.metrics import roc_auc_score

from asdsweep.sweep import driver


@pytest.fixture
def planned(monkeypatch):
    """The trials that a command would run."""

    def trials(*words):
        found = []

        def stop(setup, trials, halving):
            found.extend(trials)
            raise StopIteration

        monkeypatch.setattr(driver, "run_grid", stop)
        with suppress(StopIteration):
            cli("run", *words)
        return found

    return trials


def test_the_default_is_the_papers_model(planned):
    (trial,) = planned("data=folder", "data.root=x")
    expected = {"alpha": 0.75, "C": 5, "loss": "mae", "frames": 10, "epochs": 100, "decay": 0.95}
    expected |= {"decay_every": 5, "windows_per_clip": 300, "batch_size": 512, "standardise": True}
    assert trial.model.params().items() >= expected.items()
    assert sum(p.numel() for p in trial.model.build(128, 7).parameters()) == 393_968


def test_the_baseline_is_the_official_one(planned):
    (trial,) = planned("data=folder", "data.root=x", "model=baseline")
    assert (trial.model.loss, trial.model.epochs, trial.model.standardise) == ("mse", 100, False)
    assert sum(p.numel() for p in trial.model.build(128, 7).parameters()) == 267_928


def test_the_papers_grid_has_48_points_and_yields_to_the_command_line(planned):
    trials = planned("-m", "sweep=paper_grid")
    assert len({(t.model.alpha, t.model.C, t.model.loss, t.recipe.mels) for t in trials}) == 48
    assert {trial.data.holdout for trial in trials} == {0}
    assert [t.recipe.mels for t in planned("mels=64", "-m", "sweep=paper_grid")] == [64] * 24


def test_any_key_can_be_swept(planned):
    swept = "model=idcae,baseline", "model.encoder=[8,4],[4]", "data.holdout=0,0.5", "seed=range(2)"
    trials = planned("-m", *swept)
    found = {(t.model.name, t.model.encoder, t.data.holdout, t.choices.seed) for t in trials}
    assert len(found) == len(trials) == 16
    assert ("baseline", (4,), 0.5, 1) in found


def test_a_range_steps_in_decimals(planned):
    assert [t.model.alpha for t in planned("-m", "alpha=range(0.7,1.0,0.1)")] == [0.7, 0.8, 0.9]
    assert [t.model.C for t in planned("-m", "C=range(3,0,-1)")] == [3, 2, 1]


def test_an_added_key_is_welcome_where_another_reads_it(planned):
    assert [t.model.C for t in planned("-m", "+level=1,2", "C=${level}")] == [1, 2]


def test_a_sweep_file_in_the_working_folder_is_found(planned, tmp_path):
    (tmp_path / "sweeps").mkdir()
    text = "hydra:\r\n  sweeper:\r\n    params:\r\n      C: 1,2\r\n      alpha: [0.5, 0.6, 1]\r\n"
    (tmp_path / "sweeps/mine.yaml").write_text(text, encoding="utf-8-sig")
    found = [(trial.model.C, trial.model.alpha) for trial in planned("sweep=mine")]
    assert found == [(c, alpha) for c in (1, 2) for alpha in (0.5, 0.6, 1)]
    for text in ("epoch: 2", "model.frames: 5", "model: baseline"):
        (tmp_path / "sweeps/typo.yaml").write_text(text)
        assert f"can't have '{text.split(':')[0]}' at its top" in cli_error("run", "sweep=typo")
        assert len(planned("sweep=mine")) == 6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("alhpa=1", "no setting 'alhpa'. Did you mean 'alpha'?"),
        ("-m c=1,2", "no setting 'c'. Did you mean 'C'?"),
        ("-m alpha=0.5,0.9 epoch=3", "Did you mean 'epochs'?"),
        ("-m alpha=0.5,0.9 sweep=papergrid", "no sweep 'papergrid'"),
        ("-m model=idcae,wavenet model.layers=3", "model.layers is not in this model's config"),
        ("model.frame=3", "Did you mean 'model.frames'?"),
        ("model=idcea", "no model 'idcea'. Known: baseline,"),
        ("alpha=1.5", "alpha=1.5 must be above 0 and at most 1."),
        ("alpha=high", "alpha=high is not valid"),
        ("loss=huber", "Input should be 'mae' or 'mse'"),
        ("epochs=0", "epochs=0 must be above 0."),
        ("alpha=0.5,0.9", "Add -m to sweep them."),
        ("-m seed=range(1000000000)", "over 10,000 trials"),
        ("-m C=tag(log,interval(0,10))", "a log interval must start above 0"),
        ("-m alpha=interval(0.5,2)", "alpha=2 must be above 0 and at most 1"),
        ("-m C=interval(0,1) halving=true", "halving works on a grid"),
        ("+n_mels=64", "no setting 'n_mels'. Did you mean 'mels'?"),
        ("+experiment=x", "no setting 'experiment'"),
        ("++trainer.max_epochs=3", "no setting 'trainer'"),
        ("-m hydra.sweeper.n_trials=5", "trials=24"),
        ("-m +hydra.sweeper.n_trials=5", "trials=24"),
        ("-m hydra/sweeper=optuna", "trials=24"),
        ("hydra/launcher=submitit_local", "the only launcher is hydra/launcher=slurm"),
        ("aggregation=nearst", "has no aggregation 'nearst'. It has: mae,"),
        ("backend.neighbours=3", "mae is a direct score, which has no settings"),
        ("aggregation=nearest backend.neighbors=3", "Did you mean 'backend.neighbours'?"),
        (
            "backend._target_=sklearn.svm.OneClassSVM backend.mu=1",
            "unexpected keyword argument 'mu'",
        ),
        ("backend._target_=math.pi", "is no class with a fit method"),
        ("model=columns", "needs a table of vectors"),
        ("data=null", "would leave no data"),
        ("model=null", "would leave no model"),
        ("~data", "no data is chosen"),
        ("-m C=range(0,1,0)", "a step other than 0"),
        ("model.batch_size=1000000000000", "must be from 2 to 65,536"),
        ("machine=fan model.encoder=[100000000000]", "memory ran out"),
        ("machine=fan model.frames=70", "every clip is shorter than a window: 63 frames of 70"),
        ("data=folder", "data.root=PATH"),
        ("data.root=x", "data.root needs data=folder"),
        ("data=folder data.root=nowhere", "nowhere is not a folder"),
        ("machine=Fans", "no machine 'Fans' in demo. Found: fan, pump."),
        ("n_fft=512 mels=256", "mel filters empty"),
    ],
)
def test_a_mistake_is_named(words, message):
    assert message in cli_error("run", *words.split())


def test_all_bad_files_are_named_at_once(tmp_path):
    root = small_dcase(tmp_path / "data")
    fan, pump = root / "fan/train", root / "pump/test"
    (fan / "normal_id_00_empty.wav").touch()
    (fan / "normal_id_00_empty2.wav").touch()
    (fan / "normal_id_00_text.wav").write_text("not audio")
    os.mkfifo(fan / "normal_id_00_pipe.wav")
    sound(fan / "normal_id_00_header.wav", seconds=0)
    cut = sound(pump / "normal_id_00_cut.wav")
    cut.write_bytes(cut.read_bytes()[:20000])
    nan = struct.unpack("f", b"\0\0\xc0\x7f")
    soundfile.write(pump / "anomaly_id_00_nan.wav", np.array(nan * 9000), 16000, "FLOAT")
    message = cli_error("run", "data=folder", f"data.root={root}")
    for part in (
        "mend or remove 7 files",
        "empty.wav is not readable",
        "empty2.wav is not readable",
        "text.wav is not readable",
        "pipe.wav is not a regular file",
        "header.wav holds no samples",
        "cut.wav is cut off",
        "nan.wav holds NaN",
    ):
        assert part in message
    assert not (tmp_path / "outputs/runs").exists()


def test_a_run_is_tracked_whole_and_survives_a_move(tmp_path):
    first = tmp_path / "a b,ü?%20"
    printed = cli("run", *QUICK, *SMALL_DEMO, "machine=fan", "epochs=2", f"out={first}")
    assert "synthetic" in printed
    assert [path.name for path in tmp_path.iterdir()] == [first.name]
    out = shutil.move(first, tmp_path / "moved")
    (run,), (client, _) = mlflow_runs(out), mlflow_client(out)
    expected = {"machine": "fan", "model": "idcae", "seed": "0", "alpha": "0.75", "C": "5"}
    assert run.data.params.items() >= (expected | {"mels": "128", "loss": "mae"}).items()
    assert {"sweep", "code", "data.fingerprint", "version.torch"} <= set(run.data.tags)
    assert run.info.status == "FINISHED"
    assert run.data.metrics["windows_trained"] == 2 * 1024  # 12 clips x 50, in whole batches
    assert [point.step for point in client.get_metric_history(run.info.run_id, "train_loss")] == [
        1,
        2,
    ]

    files = tmp_path / "artifacts"
    client.download_artifacts(run.info.run_id, "", str(files.mkdir() or files))
    assert yaml.safe_load((files / "config.yaml").read_text())["model"]["C"] == 5
    assert (files / "model.safetensors").read_bytes() == results(out)[0].folder.weights.read_bytes()
    rows = [row for row in read_csv(files / "scores.csv") if row["split"] == "test"]
    for aggregation, metric in (("mae", "auc"), ("e2", "auc/e2")):
        each = [
            roc_auc_score(
                *zip(
                    *[(r["anomalous"], float(r[aggregation])) for r in rows if r["id"] == id],
                    strict=True,
                )
            )
            for id in ("00", "01")
        ]
        assert run.data.metrics[metric] == pytest.approx(np.mean(each))
        assert aggregation != "mae" or run.data.metrics["auc/id_01"] == pytest.approx(each[1])


def test_the_leaderboard_gives_means_and_spreads_over_seeds(tmp_path):
    out = tmp_path / "out"
    printed = sweep(small_dcase(tmp_path / "data"), out, "seed=0,1", "C=0,5")
    cli("leaderboard", "--out", out, "--csv", "board.csv")
    figures = np.zeros((2, 2))
    for run in mlflow_runs(out, "params.C = '5'"):
        params = run.data.params
        figures[int(params["machine"] == "pump"), int(params["seed"])] = run.data.metrics["mauc"]
    rows = {row["machine"]: row for row in read_csv("board.csv") if row["C"] == "5"}
    for machine, seeds in (("fan", figures[0]), ("Average over machines", figures.mean(axis=0))):
        mean, spread = seeds.mean(), seeds.std(ddof=1)
        assert (float(rows[machine]["mauc"]), float(rows[machine]["mauc_std"])) == pytest.approx(
            (mean, spread)
        )
        assert f"{100 * mean:.2f} ± {100 * spread:.2f}" in printed
    assert "Next: asdsweep ensemble --out out" in printed


def test_with_one_id_the_grid_trains_once(tmp_path):
    root = tmp_path / "Presse Süd, (alt)"
    for n in range(12):
        sound(root / f"normal/{n}.wav", n, seconds=1 + n / 10, rate=(16000, 44100)[n % 2])
        sound(root / f"anomaly/{n}.flac", 20 + n, tone=900)
    printed = sweep(root, tmp_path / "out", "alpha=0.5,0.9", "C=0,5")
    assert "Sweeping alpha and C has no effect on Presse Süd, (alt), which has one ID" in printed
    (run,) = mlflow_runs(tmp_path / "out")
    assert "alpha" not in run.data.params
    assert run.data.metrics["auc/e1"] == 1
    assert results(tmp_path / "out")[0].run.front.settings["conditioned"] is False


def test_without_non_matching_labels_c_has_no_effect():
    printed = cli("run", "-m", *QUICK, *SMALL_DEMO, "machine=fan", "alpha=1", "C=0,5")
    assert "Sweeping C has no effect on alpha=1" in printed
    assert "1 run: 1 to train" in printed


def test_a_run_that_diverges_fails_alone(tmp_path):
    words = *QUICK, *SMALL_DEMO, "machine=fan", "loss=mse", "C=5,3e38"
    assert "1 run diverged: fan idcae C=3e+38" in cli_error("run", "-m", *words)
    statuses = {run.data.params["C"]: run.info.status for run in mlflow_runs(tmp_path / "outputs")}
    assert statuses == {"5": "FINISHED", "3e+38": "FAILED"}
    assert "from 1 run on" in cli("ensemble")


@needs_real_data
def test_conditioning_helps_on_toycar(tmp_path):
    sweep(
        REAL / "toycar", tmp_path / "out", "alpha=1,0.75", "model.windows_per_clip=300", "epochs=2"
    )
    plain, conditioned = (result.metrics for result in results(tmp_path / "out"))
    assert conditioned.auc > 0.8
    assert conditioned.pauc > plain.pauc + 0.02
