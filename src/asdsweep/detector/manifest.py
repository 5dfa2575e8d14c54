"""What `detector.json` holds. The files that it names lie beside it."""

from dataclasses import dataclass, field

from asdsweep.data.signal import Signal
from asdsweep.selection.scales import Scale
from asdsweep.stages import Spec

MANIFEST = "detector.json"
SAVE_AGAIN = "Copy the detector again, or save it again with `asdsweep ensemble`."


@dataclass(frozen=True, kw_only=True)
class Member:
    run: str
    label: str
    features: Spec
    front: Spec
    seed: int
    aggregation: str
    backend: Spec | None  # None for a direct score
    scale: Scale
    weight: float
    files: dict[str, str]  # by what they hold: weights, constants, references, backend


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
    columns: tuple[str, ...] = ()  # of a table, if it was trained on vectors and not on sound


@dataclass(frozen=True, kw_only=True)
class Manifest:
    data: str
    synthetic: bool
    machines: dict[str, Machine]
    files: dict[str, str]  # the digest of each file that we wrote beside this one

    @property
    def needed(self) -> set[str]:
        """The files that scoring reads. Each is named by its contents."""
        members = [member for machine in self.machines.values() for member in machine.members]
        return {name for member in members for name in member.files.values()}
