"""What `detector.json` holds. The files that it names lie beside it."""

from dataclasses import dataclass
from typing import Any

from asdsweep.data.logmel import Recipe
from asdsweep.scoring.calibration import Scale

MANIFEST = "detector.json"


@dataclass(frozen=True, kw_only=True)
class Member:
    run: str
    label: str
    model: dict[str, Any]
    code: str
    recipe: Recipe
    aggregation: str
    scale: Scale
    weight: float

    @property
    def weights_file(self) -> str:
        return f"run-{self.run}.safetensors"

    @property
    def bank_file(self) -> str:
        return f"mel-{self.recipe.sample_rate}-{self.recipe.n_fft}-{self.recipe.mels}.safetensors"


@dataclass(frozen=True, kw_only=True)
class Machine:
    ids: tuple[str, ...]
    members: tuple[Member, ...]
    clip_seconds: float  # the median training clip's
    longest_seconds: float
    normals: dict[str, list[float]]  # each ID's held-out scores: the thresholds for any rate
    thresholds: dict[str, float | None]  # those for the default rate, for the reader
    shortest_seconds: float = 0  # that gets a verdict


@dataclass(frozen=True, kw_only=True)
class Manifest:
    data: str
    synthetic: bool
    machines: dict[str, Machine]
