"""Time `predict` on long MP3s, and measure its memory on 8 channels at 192 kHz."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import soundfile

RATE = 16_000


def noise(seconds: float, rate: int = RATE, channels: int = 1, seed: int = 0) -> np.ndarray:
    size = round(seconds * rate), channels
    return np.random.default_rng(seed).integers(-999, 999, size, dtype="i2")


def write_mp3(path: Path, minutes: int) -> Path:
    """With no header that states its length, as a pipe leaves it."""
    with av.open(str(path), "w", options={"write_xing": "0", "id3v2_version": "0"}) as file:
        stream = file.add_stream("mp3", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(noise(60).T, "s16", "mono")
        frame.sample_rate = RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    path.write_bytes(minutes * path.read_bytes())
    return path


def run(*words: object) -> tuple[float, float]:
    began = time.perf_counter()
    command = [sys.executable, "-m", "asdsweep", *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def main(base: Path) -> None:
    (base / "press").mkdir()
    for number in range(16):
        soundfile.write(base / f"press/{number}.wav", noise(10, seed=number), RATE)
    seconds, peak = run("fit", base / "press", "--out", base / "out")
    print(f"fit, 16 short clips: {seconds:.1f} s, {peak:.2f} GB")
    predict = "predict", base / "out/ensemble"
    short, long = (run(*predict, write_mp3(base / "a.mp3", minutes))[0] for minutes in (24, 240))
    print(f"predict, MP3s of 24 minutes and 4 hours: {short:.1f} and {long:.1f} s")
    (base / "wide").mkdir()
    with soundfile.SoundFile(base / "wide/a.wav", "w", 192_000, 8, "PCM_24") as file:
        for part in range(36):
            file.write(noise(10, 192_000, 8, part))
    for words in ((*predict, base / "wide"), ("fit", base / "wide", "--out", base / "wide out")):
        seconds, peak = run(*words)
        print(f"{words[0]}, 6 minutes of 8 channels at 192 kHz: {seconds:.1f} s, {peak:.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
