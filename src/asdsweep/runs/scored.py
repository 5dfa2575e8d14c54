"""A run's scores on one table of clips. Each back end's lie in a file of their own."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from asdsweep.errors import SWEEP_AGAIN
from asdsweep.selection.metrics import Metrics
from asdsweep.settings import adapter
from asdsweep.workspace.records import read_arrays, write_arrays


@dataclass(frozen=True, kw_only=True)
class Scored:
    """All by aggregation."""

    scores: dict[str, np.ndarray]  # for each clip of the table
    metrics: dict[str, Metrics]  # empty without enough faults
    stand_ins: dict[str, np.ndarray]
    stand_in_rows: np.ndarray  # the clip that each was made from

    @property
    def diverged(self) -> bool:
        return not all(np.isfinite(scores).all() for scores in self.scores.values())

    def only(self, names: Collection[str]) -> Self:
        return replace(
            self,
            scores={name: each for name, each in self.scores.items() if name in names},
            metrics={name: each for name, each in self.metrics.items() if name in names},
            stand_ins={name: each for name, each in self.stand_ins.items() if name in names},
        )

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        first, *_ = every = list(parts)
        return cls(
            scores={name: each for part in every for name, each in part.scores.items()},
            metrics={name: each for part in every for name, each in part.metrics.items()},
            stand_ins={name: each for part in every for name, each in part.stand_ins.items()},
            stand_in_rows=first.stand_in_rows,
        )


def write_scored(path: Path, scored: Scored) -> None:
    metrics = adapter(dict[str, Metrics]).dump_python(scored.metrics, mode="json")
    arrays = {f"clips/{name}": scores for name, scores in scored.scores.items()}
    arrays |= {f"stand-ins/{name}": scores for name, scores in scored.stand_ins.items()}
    write_arrays(path, arrays | {"stand-in rows": scored.stand_in_rows}, {"metrics": metrics})


def read_scored(path: Path) -> Scored:
    arrays, fields = read_arrays(path, SWEEP_AGAIN)
    names = [key.removeprefix("clips/") for key in arrays if key.startswith("clips/")]
    return Scored(
        scores={name: arrays[f"clips/{name}"] for name in names},
        stand_ins={name: arrays[f"stand-ins/{name}"] for name in names},
        stand_in_rows=arrays["stand-in rows"],
        metrics=adapter(dict[str, Metrics]).validate_python(fields["metrics"]),
    )
