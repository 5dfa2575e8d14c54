"""What `detector.json` holds. The files that it names lie beside it."""

from dataclasses import dataclass, field
from typing import Any

from asdsweep.data.logmel import Recipe
from asdsweep.data.signal import Signal
from asdsweep.scoring.calibration import Scale

MANIFEST = "detector.json"
SAVE_AGAIN = "Copy the detector again, or save it again with `asdsweep ensemble`."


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
    weights: str = ""  # the names of files; format 1 derives them
    bank: str = ""

    @property
    def weights_file(self) -> str:
        return self.weights or f"run-{self.run}.safetensors"

    @property
    def bank_file(self) -> str:
        recipe = self.recipe
        return self.bank or f"mel-{recipe.sample_rate}-{recipe.n_fft}-{recipe.mels}.safetensors"


@dataclass(frozen=True, kw_only=True)
class Machine:
    ids: tuple[str, ...]
    members: tuple[Member, ...]
    clip_seconds: float  # the median training clip's
    longest_seconds: float
    normals: dict[str, list[float]]  # each ID's held-out scores: the thresholds for any rate
    thresholds: dict[str, float | None]  # those for the default rate, for the reader
    shortest_seconds: float = 0  # that gets a verdict
    typical: dict[str, Signal] = field(default_factory=dict)  # each ID's signal in training


@dataclass(frozen=True, kw_only=True)
class Manifest:
    data: str
    synthetic: bool
    machines: dict[str, Machine]
    files: tuple[str, ...] = ()  # all that we wrote beside this one

    @property
    def needed(self) -> set[str]:
        """The files that scoring reads."""
        members = [member for machine in self.machines.values() for member in machine.members]
        return {name for member in members for name in (member.weights_file, member.bank_file)}
