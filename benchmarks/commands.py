"""Time each command as users call it, on a small input and on one ten times larger.

The sounds are noise and the networks barely train: this measures everything but the step.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from training import peak_memory

RATE, SECONDS, IDS = 16_000, 11, 4
BRIEF = ("epochs=1", "model.windows_per_clip=10")


def write_data(root: Path, clips: int) -> None:
    """So many training clips, and a fifth as many test clips."""
    rng = np.random.default_rng(0)
    parts = {"train/normal": clips, "test/normal": clips // 10, "test/anomaly": clips // 10}
    for part, count in parts.items():
        (root / "fan" / part).parent.mkdir(parents=True, exist_ok=True)
        for number in range(count):
            samples = rng.integers(-999, 999, RATE * SECONDS, dtype="i2")
            soundfile.write(
                root / f"fan/{part}_id_{number % IDS:02}_{number:08}.wav", samples, RATE
            )


def timed(*words: object, fails: bool = False) -> str:
    began = time.perf_counter()
    command = [sys.executable, "-m", "asdsweep", *map(str, words)]
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL if fails else None
    )
    peak = peak_memory(process)
    if bool(process.returncode) != fails:
        sys.exit(f"failed: {command}")
    return f"{time.perf_counter() - began:6.1f} s {peak:4.1f} GB"


def commands(base: Path, clips: int) -> dict[str, str]:
    root, out = base / "data", base / "out"
    write_data(root, clips)
    samples = np.random.default_rng(0).integers(-999, 999, 36 * RATE, dtype="i2")
    soundfile.write(base / "long.wav", np.tile(samples, clips // 10), RATE)
    run = "run", "-m", "data=folder", f"data.root={root}", f"out={out}"
    grid = *run, *BRIEF, "alpha=0.5,0.9", "C=0,5"
    unit = "predict", out / "ensemble", "--id", "00"
    return {
        "--help": timed("--help"),
        "a mistyped key": timed("run", "alhpa=1", fails=True),
        "4 trials, mostly scoring": timed(*grid),
        "the same, all reused": timed(*grid),
        "leaderboard": timed("leaderboard", "--out", out),
        "ensemble": timed("ensemble", "--out", out),
        "report": timed("report", "--out", out),
        "predict, one clip": timed(*unit[:2], next(root.glob("fan/test/*"))),
        "predict, 3.6 s per clip": timed(*unit[:2], base / "long.wav", *unit[2:]),
        "fit, features cached": timed("fit", root, "--out", out),
        "classifier, 1 epoch": timed(*run, "model=classifier", "epochs=1"),
        "baseline, 1 epoch": timed(*run, "model=baseline", "epochs=1"),
        "wavenet, 1 epoch": timed(*run, "model=wavenet", "epochs=1"),
    }


def features(base: Path) -> str:
    """128 and 256 mels of the clips that `commands` wrote, warm, against librosa's usual loop."""
    import librosa

    from asdsweep.data.source import Folder
    from asdsweep.features.fill import fill_caches
    from asdsweep.features.log_mel import LogMel
    from asdsweep.workspace.out import Workspace

    def theirs(path: Path) -> None:
        samples, _ = librosa.load(path, sr=None)
        for mels in (128, 256):
            power = librosa.feature.melspectrogram(
                y=samples, sr=RATE, n_fft=1024, hop_length=512, n_mels=mels
            )
            np.log10(power + np.finfo(float).eps)

    paths = list(base.glob("data/fan/*/*"))
    theirs(paths[0])
    LogMel().constants()
    began = time.perf_counter()
    (loaded,) = Folder(root=str(base / "data")).load((), Workspace(base / "fresh"), RATE)
    fill_caches(Workspace(base / "fresh"), loaded.table, [LogMel(mels=128), LogMel(mels=256)], {})
    middle = time.perf_counter()
    for path in paths:
        theirs(path)
    ours, librosas = middle - began, time.perf_counter() - middle
    return f"{ours:6.1f} s {librosas / ours:4.1f} x "


def many_runs(base: Path) -> str:
    """`ensemble` over 288 tiny runs of one machine with 2,500 test clips."""
    rng, root = np.random.default_rng(0), base / "data"
    for part, count in {"train/normal": 200, "test/normal": 1250, "test/anomaly": 1250}.items():
        (root / "fan" / part).parent.mkdir(parents=True, exist_ok=True)
        for number in range(count):
            np.save(root / f"fan/{part}_id_{number % IDS:02}_{number:08}.npy", rng.random((4, 8)))
    recipe = {"sample_rate": RATE, "n_fft": 1024, "hop": 512, "mels": 8}
    (root / "features.json").write_text(json.dumps(recipe))
    tiny = "mels=8", "model.frames=2", "model.encoder=[4]", "model.decoder=[4]", "C=range(288)"
    timed("run", "-m", "data=folder", f"data.root={root}", f"out={base}/out", *BRIEF, *tiny)
    return timed("ensemble", "--out", base / "out")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, nargs="+", default=[100, 1000], help="to train on")
    parser.add_argument("--many-runs", action="store_true", help=many_runs.__doc__)
    options, columns = parser.parse_args(), {}
    if options.many_runs:
        with tempfile.TemporaryDirectory() as scratch:
            return print(many_runs(Path(scratch)))
    for clips in options.clips:
        with tempfile.TemporaryDirectory() as scratch:
            columns[clips] = commands(Path(scratch), clips)
            columns[clips]["features, against librosa"] = features(Path(scratch))
    print(f"{'':26}", *(f"{clips:>12,} clips" for clips in columns))
    for row in columns[clips]:
        print(f"{row:26}", *(f"{column[row]:>18}" for column in columns.values()))


if __name__ == "__main__":
    main()
