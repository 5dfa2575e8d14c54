"""What users stored with a release must open in every later one. Add folders; change none.

Each came from the demo data with the overrides in its runs' `config.yaml`, less what is filled
from the records, and with the clips' paths made relative.
"""

import json
import shutil

import pytest
from helpers import REPO, cli, cli_error, mlflow_runs, read_csv

from asdsweep import Detector

STORED = sorted(path for path in (REPO / "tests/stored").iterdir() if path.is_dir())
OPTIONS = {"format-1": ("--selection", "top"), "format-1-distances": ()}  # of its ensemble


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_the_detector_gives_its_recorded_score(stored):
    (clip,) = stored.glob("*.flac")
    rows = read_csv(stored / "out/ensemble/scores-pump.csv")
    (expected,) = (float(row["score"]) for row in rows if f"test/{clip.stem}" in row["file"])
    (found,) = Detector.load(stored / "out/ensemble").score(clip)
    manifest = json.loads((stored / "out/ensemble/detector.json").read_text())
    assert found.score == pytest.approx(expected, rel=1e-4)
    assert found.threshold == manifest["machines"]["pump"]["thresholds"][found.id]


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_the_runs_are_tracked_and_give_the_same_ensemble(stored, tmp_path):
    out = shutil.copytree(stored / "out", tmp_path / "outputs")
    records = [json.loads(path.read_text()) for path in out.glob("runs/*/run.json")]
    assert f"pump, from {len(records)} runs" in cli("ensemble", *OPTIONS[stored.name])
    assert sorted(run.data.params["model"] for run in mlflow_runs(out)) == sorted(
        record["params"]["model"] for record in records
    )
    new, old = (
        [float(row["score"]) for row in read_csv(folder / "ensemble/scores-pump.csv")]
        for folder in (out, stored / "out")
    )
    assert new == pytest.approx(old)


def test_a_newer_format_is_refused_by_name(tmp_path):
    folder = shutil.copytree(STORED[0] / "out/ensemble", tmp_path / "detector")
    (folder / "detector.json").write_text('{"format": 99}')
    assert "format 99, which needs a newer asdsweep" in cli_error("predict", folder, ".")
