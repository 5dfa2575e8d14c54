"""Seeded synthetic machine sounds, written as wavs in the DCASE 2020 layout."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import soundfile

from asdsweep.data.source import Listing, Source
from asdsweep.errors import require, require_positive
from asdsweep.workspace.files import file_digest, fingerprint, remove, staged
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, write_record

RATE, SECONDS = 16_000, 2
_TIME = np.arange(RATE * SECONDS) / RATE
_HERTZ = np.fft.rfftfreq(len(_TIME), 1 / RATE)


@dataclass(frozen=True, kw_only=True)
class Demo(Source):
    synthetic: ClassVar[bool] = True

    ids: int
    additional_ids: int = 0
    train_clips: int  # of each ID
    test_clips: int  # of each ID and label

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "ids", "train_clips", "test_clips")
        require(self.additional_ids >= 0, "data.additional_ids must be 0 or more.")

    @property
    def name(self) -> str:
        return "demo"

    def listing(self, machines: Sequence[str], out: Workspace) -> Listing:
        sizes = self.ids, self.additional_ids, self.train_clips, self.test_clips
        root, listing = out.demo(fingerprint(sizes)[:6])
        with out.lock("demo"):
            if read_if_whole(listing, dict[str, str]) != _digests(root):
                remove(root)
                with staged(root) as scratch:
                    self.write(scratch)
                write_record(listing, _digests(root))
        return self.in_folders([root], out)

    def write(self, root: Path) -> None:
        parts = [
            ("train", "normal", self.train_clips),
            ("test", "normal", self.test_clips),
            ("test", "anomaly", self.test_clips),
        ]
        for kind, (machine, sound) in enumerate(_MACHINES.items()):
            for part, (split, label, clips) in enumerate(parts):
                folder = root / machine / split
                folder.mkdir(parents=True, exist_ok=True)
                for id, number in np.ndindex(self.ids + self.additional_ids, clips):
                    rng = np.random.default_rng([kind, part, id, number])
                    fault = rng.uniform(0.3, 1) if label == "anomaly" else 0.0
                    samples = 0.03 * (sound(id, fault, rng) + _hall(rng))
                    name = f"{label}_id_{id:02}_{number:08}"
                    if id >= self.ids and split == "test":
                        name = f"id_{id:02}_{2 * number + part - 1:08}"
                    wav = io.BytesIO()  # libsndfile wouldn't say that the disk is full
                    soundfile.write(wav, samples, RATE, format="WAV")
                    (folder / f"{name}.wav").write_bytes(wav.getvalue())


def _digests(root: Path) -> dict[str, str]:
    return {path.relative_to(root).as_posix(): file_digest(path) for path in root.rglob("*.wav")}


def _fan(id: int, fault: float, rng: np.random.Generator) -> np.ndarray:
    """Blade tones and rushing air. A fault drags the speed or makes a bearing hiss."""
    drags = rng.random() < 0.5
    speed = (110 + 14 * id) * rng.normal(1, 0.004) * (1 - 0.025 * fault * drags)
    strengths = np.random.default_rng(id).uniform(0.2, 1, 10)
    tones = sum(
        0.5 * strength * np.sin(2 * np.pi * (harmonic * speed * _TIME + rng.random()))
        for harmonic, strength in enumerate(strengths, start=1)
    )
    hiss = 0.17 * fault * (not drags) * _band(rng.uniform(2500, 6000), 400, rng)
    return tones + 0.6 * _band(1500 + 300 * id, 500, rng) + hiss


def _pump(id: int, fault: float, rng: np.random.Generator) -> np.ndarray:
    """Strokes that excite a resonance. A fault shifts the resonance or adds a rattle."""
    rattles = rng.random() < 0.5
    phase = ((5 + id) * _TIME + rng.random()) % 1
    resonance = (900 + 250 * id) * rng.normal(1, 0.01) * (1 + 0.3 * fault * (not rattles))
    strokes = 2.5 * np.exp(-4 * phase) * _band(resonance, 150, rng)
    rattle = 0.9 * fault * rattles * np.exp(-6 * ((3 * phase) % 1)) * _band(3800, 700, rng)
    return strokes + rattle + 0.6 * np.sin(2 * np.pi * (150 + 20 * id) * _TIME)


def _hall(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0.9, 1.1) * _noise((1 + _HERTZ / 400) ** -0.6, rng)


def _band(centre: float, width: float, rng: np.random.Generator) -> np.ndarray:
    return _noise(np.exp(-0.5 * ((_HERTZ - centre) / width) ** 2), rng)


def _noise(spectrum: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(_TIME))) * spectrum)
    return noise / noise.std()


_MACHINES: dict[str, Callable[[int, float, np.random.Generator], np.ndarray]] = {
    "fan": _fan,
    "pump": _pump,
}
