"""A run's scores for normal clips and for the stand-in anomalies made from them."""

from dataclasses import dataclass

import numpy as np

from asdsweep.data.clips import MIN_FAULTS, ClipTable
from asdsweep.runs.scored import Scored
from asdsweep.selection.ranking import mean_mauc

CAVEAT = (
    f"Without {MIN_FAULTS} faults and normal test clips, altered normal clips stand in. "
    "Their figure ranks runs; it is no accuracy on real faults."
)


@dataclass(frozen=True, kw_only=True)
class StandInScores:
    scores: np.ndarray
    altered: np.ndarray
    ids: np.ndarray

    @classmethod
    def of(cls, scored: Scored, aggregation: str, table: ClipTable) -> "StandInScores":
        normals, sources = np.unique(scored.stand_in_rows), scored.stand_in_rows
        return cls(
            scores=np.r_[scored.scores[aggregation][normals], scored.stand_ins[aggregation]],
            altered=np.arange(len(normals) + len(sources)) >= len(normals),
            ids=table.id_index[np.r_[normals, sources]],
        )

    @property
    def figure(self) -> float:
        """The mAUC of stand-ins against normal clips."""
        return float(mean_mauc(self.scores[None], self.altered, self.ids)[0])
