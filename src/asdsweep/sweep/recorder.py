"""Score a job's models, and write their records."""

import math
import time
from dataclasses import replace
from functools import cached_property
from statistics import median_low

import numpy as np

from asdsweep.data.cache import FeatureCache
from asdsweep.data.logmel import Recipe
from asdsweep.data.spectrograms import Spectrograms
from asdsweep.data.stand_ins import make_stand_ins, source_rows
from asdsweep.models.family import Model, Scores
from asdsweep.models.spec import family_from
from asdsweep.models.weights import load_model, save_model
from asdsweep.runs.guide import guiding, guiding_figure
from asdsweep.runs.run import Run, Scored, versions, write_scored
from asdsweep.runs.rungs import Rung, write_rung
from asdsweep.runs.sweeps import read_table
from asdsweep.scoring.metrics import evaluate
from asdsweep.sweep.job import Order
from asdsweep.training.hardware import Execution
from asdsweep.training.state import Fitted
from asdsweep.workspace.files import clear_scratch, staged
from asdsweep.workspace.out import RunFolder, Workspace
from asdsweep.workspace.records import read_arrays, write_arrays, write_record


class Recorder:
    def __init__(self, out: Workspace, table: str, recipe: Recipe, execution: Execution) -> None:
        self.out, self.recipe, self.execution = out, recipe, execution
        self.table = read_table(out, table)
        self.clips = FeatureCache(out, recipe).open(self.table).to(execution.device)
        self.train = self.clips.take(self.table.rows("train"))

    @cached_property
    def stand_ins(self) -> Spectrograms:
        return make_stand_ins(self.clips.take(source_rows(self.table)))

    @property
    def clip_seconds(self) -> float:
        recipe, rows = self.recipe, self.table.rows("train")
        from_frames = (self.train.lengths * recipe.hop / recipe.sample_rate).tolist()
        return median_low(
            self.table.clips[r].seconds or s for r, s in zip(rows, from_frames, strict=True)
        )

    def rung(self, order: Order, fitted: Fitted, epoch: int) -> None:
        table = self.table
        fitted.model.calibrate(self.train)
        guides = table.labelled[guiding(table)]
        rows = guides if len(guides) else np.unique(source_rows(table))
        figure = guiding_figure(self._scored(fitted.model, rows, not len(guides)), table)
        rung = Rung(
            epoch=epoch,
            figure=figure if math.isfinite(figure) else None,
            params=order.params,
            losses=fitted.state.losses,
            windows=fitted.state.windows,
        )
        write_rung(self.out, order.spec.key, table.key, rung)

    def _scored(self, model: Model, rows: np.ndarray, with_stand_ins: bool = True) -> Scored:
        """Clips other than `rows` score 0."""
        stand_ins = _arrays(model.score(self.stand_ins)) if with_stand_ins else {}
        new = _arrays(model.score(self.clips.take(rows))) if len(rows) else {}
        scores = {name: np.zeros(len(self.table.clips), np.float32) for name in new or stand_ins}
        for name, values in new.items():
            scores[name][rows] = values
        return Scored(
            scores=scores, metrics={}, stand_ins=stand_ins, stand_in_rows=source_rows(self.table)
        )

    def publish(self, order: Order, fitted: Fitted) -> None:
        scores = _arrays(fitted.model.calibrate(self.train))
        run = Run(
            spec=order.spec,
            params=order.params,
            aggregations=family_from(order.spec.model).aggregations,
            losses=fitted.state.losses,
            validation_losses=fitted.state.validation_losses,
            clip_seconds=self.clip_seconds,
            windows=fitted.state.windows,
            seconds=fitted.state.seconds,
            execution=self.execution
            if fitted.state.epochs
            else replace(self.execution, precision="float32"),
            versions=versions(),
            finished=time.time(),
            config=order.config,
        )
        clear_scratch(path := self.out.run(order.spec.key).path)
        with staged(path) as scratch:
            folder = RunFolder(scratch)
            write_record(folder.record, run)
            write_arrays(folder.training_scores, scores)
            save_model(fitted.model, folder.weights)

    def score(self, order: Order) -> None:
        """Always from the saved weights, so that the scores are those that a detector will give."""
        folder, table = self.out.run(order.spec.key), self.table
        model = load_model(order.spec.model, self.clips.mels, len(table.ids), folder.weights)
        scored = self._scored(model.to(self.execution.device), table.rows("holdout", "test"))
        scores = scored.scores
        for name, trained in read_arrays(folder.training_scores)[0].items():
            scores[name][table.rows("train")] = trained
        labelled = [table.clips[row] for row in table.labelled]
        for name in scores if table.measurable and not scored.diverged else ():
            if metrics := evaluate(scores[name][table.labelled], labelled):
                scored.metrics[name] = metrics
        write_scored(folder, table.key, scored)


def _arrays(scores: Scores) -> dict[str, np.ndarray]:
    return {name: values.cpu().numpy() for name, values in scores.items()}
