import re
import shlex
import sysconfig
import venv
from pathlib import Path

import pytest
from helpers import REPO, SMALL_DEMO, mlflow_runs, shell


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


def test_the_docs_example_of_an_own_model_runs_from_the_wheel(installed, tmp_path):
    page = (REPO / "docs/own-model.md").read_text()
    (tmp_path / "my_model.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    words = shlex.split(re.search(r"^asdsweep (run .*)", page, re.M)[1])
    words += [*SMALL_DEMO, "epochs=1", "machine=fan", "compute.processes=2"]
    shell(*words, cwd=tmp_path, python=installed)
    runs = mlflow_runs(tmp_path / "outputs")
    assert sorted(run.data.params["model.width"] for run in runs) == ["32", "8"]
    assert all(0 < run.data.metrics["auc/e2"] <= 1 for run in runs)
    assert "MyNet model.width=8" in shell("ensemble", cwd=tmp_path, python=installed)
    clip = next(tmp_path.glob("outputs/cache/demo-*/fan/test/*.wav"))
    assert "1 piece" in shell("predict", "outputs/ensemble", clip, cwd=tmp_path, python=installed)
