import re
import shlex
import sysconfig
import venv
from pathlib import Path

import pytest
from helpers import REPO, SMALL_DEMO, mlflow_runs, read_csv, shell


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A Python that has our wheel, borrows the dependencies, and can't see the checkout."""
    base = tmp_path_factory.mktemp("wheel")
    shell("-m", "build", "--no-isolation", "--outdir", base, REPO, cwd=base)  # through the sdist
    venv.create(base / "env")
    paths = sysconfig.get_paths("venv", {"base": base / "env", "platbase": base / "env"})
    python = Path(paths["scripts"], "python")
    shell("-m", "pip", "--python", python, "install", "--no-deps", *base.glob("*.whl"), cwd=base)
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(base) in shell("-c", "import asdsweep; print(asdsweep)", cwd=base, python=python)
    return python.with_name("asdsweep")


def test_the_wheel_sweeps_in_two_processes_and_ensembles_in_an_empty_folder(installed, tmp_path):
    words = "sweep=paper_grid", "mels=128", "loss=mae", "epochs=1", "model.windows_per_clip=50"
    shell("run", "-m", *words, *SMALL_DEMO, "compute.processes=2", cwd=tmp_path, python=installed)
    shell("ensemble", cwd=tmp_path, python=installed)
    shell("report", cwd=tmp_path, python=installed)
    assert [path.name for path in tmp_path.iterdir()] == ["outputs"]
    assert len(mlflow_runs(tmp_path / "outputs")) == 24
    assert (tmp_path / "outputs/ensemble/detector.json").exists()


def test_the_checkouts_entry_point(tmp_path):
    assert "paper_grid" in shell("-m", "src.run", "--help", cwd=REPO)


def test_the_docs_examples_of_own_parts_run_from_the_wheel_through_to_predict(installed, tmp_path):
    page = (REPO / "docs/own-model.md").read_text()
    for name, code in re.findall(r"as `(\w+\.py)`:\n\n```python\n(.*?)```", page, re.S):
        (tmp_path / name).write_text(code)
    small = [*SMALL_DEMO, "epochs=1", "machine=fan", "mels=32"]
    sweeps = [
        [*shlex.split(line), *small] for line in re.findall(r"^asdsweep (run .*)", page, re.M)
    ]
    sweeps[0].append("compute.processes=2")
    choices = {
        "encoder": ["--model", "Filters"],
        "vae": ["--aggregation", "score"],
        "autoencoder": ["--model", "MyNet"],
        "pyod": ["--aggregation", "KNN"],
        "mixed": ["--top", "9", "--selection", "top"],
    }
    ensembles = [["ensemble", "--to", to, *words] for to, words in choices.items()]

    def in_one_process(commands):
        code = f"from asdsweep.cli.main import main\nfor words in {commands}: main(words)"
        return shell("-c", code, cwd=tmp_path, python=installed.with_name("python"))

    assert "1 run: 1 to train" in in_one_process(sweeps + ensembles)
    runs = {run.info.run_name: run.data for run in mlflow_runs(tmp_path / "outputs")}
    assert len(runs) == 7
    assert runs["fan Filters model.width=64"].metrics["stand_in"] > 0.6
    assert runs["fan VAE model.beta=0.1"].metrics["train_loss"] > 0
    assert (
        sum(key.startswith("auc/pyod.KNN n_neighbors") for key in runs["fan gaussian"].metrics) == 2
    )

    (clips,) = tmp_path.glob("outputs/cache/demo-*/fan/test")
    in_one_process([["predict", to, str(clips), "--csv", f"{to}.csv"] for to in choices])
    for to in choices:
        found = {Path(row["file"]).name: float(row["score"]) for row in read_csv(f"{to}.csv")}
        rows = [row for row in read_csv(f"{to}/scores-fan.csv") if row["split"] == "test"]
        assert found == pytest.approx({Path(r["file"]).name: float(r["score"]) for r in rows}, 1e-4)
