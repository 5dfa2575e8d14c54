"""What we store is checked, and what is the user's is never replaced."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers import REPO, cli, cli_error, read_csv, results, sound
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asdsweep import Detector

DAMAGE = {
    "deleted": None,
    "emptied": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "tail zeroed": lambda data: data[: len(data) * 3 // 4].ljust(len(data), b"\0"),
}
SWEEP = "run", "-m", "sweep=mixed", "ensemble=true", "halving=true", "machine=fan", "mels=8"
SWEEP += "data.ids=2", "data.train_clips=4", "data.test_clips=3", "compute.processes=1"
MIXED = """hydra: {sweeper: {steps: {
  closed: {model: gaussian},
  nets: {C: [0, 2, 5, 9], epochs: 2, model.windows_per_clip: 9, model.encoder: '[4]'}}}}"""
CLIP = "normal_id_00_00000000.wav"


def outcome(command, clip):
    """The scores that a command leads to, or its error."""
    try:
        if command == "predict":
            cli("predict", "outputs/ensemble", clip, "--csv", "found.csv")
            return [row["score"] for row in read_csv("found.csv")]
        cli(*SWEEP) if command == "sweep" else cli(command)
    except SystemExit as stop:
        return str(stop.code)
    return [row["score"] for row in read_csv("outputs/ensemble/scores-fan.csv")]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    base = tmp_path_factory.mktemp("finished")
    (base / "sweeps").mkdir()
    (base / "sweeps/mixed.yaml").write_text(MIXED)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(base)
        cli(*SWEEP)
        clip = shutil.copy(next(base.glob(f"outputs/cache/demo-*/fan/test/{CLIP}")), base)
        expected = {each: outcome(each, clip) for each in ("predict", "ensemble", "sweep")}
    assert all(isinstance(scores, list) for scores in expected.values())
    shutil.copytree(base / "outputs", base / "whole")
    return base, expected


def kinds_of_files(out):
    """All files, grouped by what they are, so that 40 sounds weigh no more than one database."""
    kinds = {}
    for path in sorted(path.relative_to(out) for path in out.rglob("*") if path.is_file()):
        stem = path.stem.split("-")[0] if path.parts[0] in ("runs", "ensemble", "cache") else ""
        stem = stem if path.suffix != ".wav" else ""
        kinds.setdefault(
            (path.parts[0], stem, path.suffix if path.parts[0] != "artifacts" else ""), []
        ).append(path)
    return list(kinds.values())


def check(finished, path, damage, command):
    base, expected = finished
    os.chdir(base)
    shutil.rmtree("outputs")
    shutil.copytree("whole", "outputs")
    file = "outputs" / path
    file.write_bytes(DAMAGE[damage](file.read_bytes())) if DAMAGE[damage] else file.unlink()
    found = outcome(command, base / CLIP)
    if isinstance(found, str):
        assert found.startswith("error: "), (path, damage, command)
        assert path.name in found, (path, damage, command, found)
        assert any(mend in found for mend in ("again", "`asdsweep ensemble`")), found
    else:
        assert found == expected[command], (path, damage, command)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_damaged_file_gives_the_same_scores_or_is_named_with_its_mend(finished, data):
    path = data.draw(
        st.sampled_from(kinds_of_files(finished[0] / "whole")).flatmap(st.sampled_from)
    )
    commands = ["sweep", "ensemble", *["predict"] * (path.parts[0] == "ensemble")]
    check(
        finished, path, data.draw(st.sampled_from([*DAMAGE])), data.draw(st.sampled_from(commands))
    )


@pytest.mark.skipif(not os.environ.get("EVERY_DAMAGE"), reason="takes minutes: set EVERY_DAMAGE=1")
@pytest.mark.parametrize("damage", DAMAGE)
def test_every_kind_of_file_under_every_damage(finished, damage):
    for path, *_ in kinds_of_files(finished[0] / "whole"):
        for command in ["sweep", "ensemble", *["predict"] * (path.parts[0] == "ensemble")]:
            check(finished, path, damage, command)


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished[0] / "whole", tmp_path / "outputs")


def test_weights_with_a_zeroed_tail_make_no_detector(out):
    before = (out / "ensemble/detector.json").read_bytes()
    for path in (*out.glob("runs/*/model.safetensors"), *out.glob("ensemble/weights-*")):
        path.write_bytes(path.read_bytes()[:-64] + bytes(64))
    assert "model.safetensors is damaged. Delete outputs/runs/" in cli_error("ensemble")
    assert (out / "ensemble/detector.json").read_bytes() == before
    assert "is damaged. Copy the detector again" in cli_error("predict", out / "ensemble", ".")


def test_a_deleted_cache_is_never_trained_on(tmp_path):
    for n in range(9):
        sound(tmp_path / f"press/{n}.wav", n)
    words = "run", "data=folder", "data.root=press", "model=gaussian", "mels=16"
    cli(*words)
    next(tmp_path.glob("outputs/cache/*.f32")).unlink()
    sound(tmp_path / "press/new.wav", 9)
    cli(*words)
    cli(*words, "out=fresh")
    found, expected = (results(tmp_path / name)[0].scored.scores for name in ("outputs", "fresh"))
    assert found["mahalanobis"].tolist() == expected["mahalanobis"].tolist()


def test_the_users_files_beside_a_detector_stay_and_go_nowhere(out, tmp_path):
    theirs = [".git/HEAD", ".env", "notes.txt", "scores-mine.csv", "official/mine.csv"]
    for name in theirs:
        (path := tmp_path / "real" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("s3cret")
    (tmp_path / "deploy").symlink_to("real")
    for model in ("idcae", "gaussian", "idcae"):
        cli("ensemble", "--to", "deploy", "--model", model)
        members = Detector.load("real").manifest.machines["fan"].members
        assert {member.front.settings["name"] for member in members} == {model}
        assert {p.name for p in Path("real").glob("*.safetensors")} == Detector.load(
            "real"
        ).manifest.needed
    assert (tmp_path / "deploy").is_symlink()
    assert Detector.load("deploy.previous").manifest.machines["fan"].members[0].label != "idcae"
    files = [p for p in tmp_path.rglob("*") if p.is_file() and p.read_bytes() == b"s3cret"]
    assert sorted(files) == sorted(tmp_path / "real" / name for name in theirs)


@pytest.mark.parametrize("name", ["detector.json", "MLmodel", "scores-fan.csv"])
def test_a_users_file_with_one_of_our_names_is_refused(out, tmp_path, name):
    (tmp_path / "deploy").mkdir()
    (tmp_path / "deploy" / name).write_text("{}")
    assert f"deploy/{name} is not listed in a readable" in cli_error("ensemble", "--to", "deploy")
    assert [(p.name, p.read_text()) for p in Path("deploy").iterdir()] == [(name, "{}")]


def test_a_file_of_ours_that_the_user_edited_is_hers(out):
    (path := out / "ensemble/serving/requirements.txt").write_text("mine")
    assert "requirements.txt was changed since we wrote it" in cli_error("ensemble")
    assert path.read_text() == "mine"


def test_a_whole_detector_is_in_place_at_every_moment(out, monkeypatch):
    loaded = []

    def and_load(real):
        def call(*args, **options):
            real(*args, **options)
            loaded.append(Detector.load(out / "ensemble").manifest.machines["fan"].members)

        return call

    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, and_load(getattr(os, name)))
        cli("ensemble", "--model", "gaussian", "--top", "1")
    assert len(loaded) > 10
    assert len({repr(members) for members in loaded}) == 2


def test_a_released_detector_is_replaced_and_kept(out):
    shutil.copytree(REPO / "tests/stored/format-1/out/ensemble", "deploy")
    cli("ensemble", "--to", "deploy")
    assert [[*Detector.load(f).machines] for f in ("deploy", "deploy.previous")] == [
        ["fan"],
        ["pump"],
    ]
    assert not list(Path("deploy").rglob("*pump*"))


def test_csv_is_written_through_a_link_and_a_pipe(out, finished):
    words = "predict", out / "ensemble", finished[0] / CLIP, "--csv"
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    cli(*words, "link.csv")
    assert (Path("link.csv").is_symlink(), len(read_csv("real.csv"))) == (True, 1)
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600
    os.mkfifo("pipe.csv")
    heard = []
    (
        reader := threading.Thread(target=lambda: heard.extend(read_csv("pipe.csv")), daemon=True)
    ).start()
    cli(*words, "pipe.csv")
    reader.join(10)
    assert (Path("pipe.csv").is_fifo(), heard) == (True, read_csv("real.csv"))
    assert "--csv / is a folder" in cli_error(*words, "/")
    assert "must name a .csv file" in cli_error("leaderboard", "--csv", out / "mlflow.db")


def test_the_detector_is_saved_when_nobody_reads_the_output(out):
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run(
        [sys.executable, "-m", "asdsweep", "ensemble", "--to", "new"], stdout=writer, check=True
    )
    os.close(writer)
    assert [*Detector.load("new").machines] == ["fan"]
