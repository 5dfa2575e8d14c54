"""Take a trained front end through the later stages, and store what each gives."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np
import torch
from torch import Tensor

from asdsweep.backends.base import BackEnd
from asdsweep.detector.fitted_backend import FittedBackEnd
from asdsweep.errors import UserError, require
from asdsweep.features.base import Features
from asdsweep.features.cache import FeatureCache
from asdsweep.features.frames import Frames
from asdsweep.features.stand_ins import make_stand_ins, source_rows
from asdsweep.frontends.base import FrontEnd, Model, Scores
from asdsweep.frontends.described import Described
from asdsweep.frontends.weights import as_arrays, as_tensors, new_model
from asdsweep.jobs.job import Task
from asdsweep.runs.guide import guiding, guiding_figure
from asdsweep.runs.run import Entry, Run, Training, versions
from asdsweep.runs.rungs import Rung, write_rung
from asdsweep.runs.scored import Scored, write_scored
from asdsweep.runs.sweeps import read_table
from asdsweep.selection.metrics import evaluate
from asdsweep.training.execution import Execution
from asdsweep.training.state import Fitted
from asdsweep.workspace.files import clear_scratch, staged
from asdsweep.workspace.out import RunFolder, Workspace
from asdsweep.workspace.records import Arrays, read_arrays, write_arrays, write_record


class Recorder:
    """For runs on one table that read the same features. It opens those only if it needs them."""

    def __init__(
        self, out: Workspace, table: str, features: Features, execution: Execution
    ) -> None:
        self.out, self.features, self.execution = out, features, execution
        self.table = read_table(out, table)

    @cached_property
    def _cache(self) -> FeatureCache:
        return FeatureCache(self.out, self.features)

    @cached_property
    def clips(self) -> Frames:
        return self._cache.open(self.table).to(self.execution.device)

    @cached_property
    def train(self) -> Frames:
        return self.clips.take(self.table.rows("train"))

    @cached_property
    def stand_ins(self) -> Frames:
        return make_stand_ins(self.clips.take(source_rows(self.table)), self.features)

    def publish(self, run: Run, fitted: Fitted) -> None:
        """Store the front end's weights."""
        fitted.model.learn(self.train)
        clips = zip(self.table.rows("train"), self.train.lengths.tolist(), strict=True)
        lengths = [self.table.clips[r].seconds or self.features.seconds(n) for r, n in clips]
        training = Training(
            run=run,
            losses=fitted.state.losses,
            validation_losses=fitted.state.validation_losses,
            clip_seconds=median_low(lengths),
            windows=fitted.state.windows,
            seconds=fitted.state.seconds,
            execution=self.execution
            if run.epochs
            else replace(self.execution, precision="float32"),
            versions=versions(),
            finished=time.time(),
        )
        clear_scratch(path := self.out.run(run.key).path)
        with staged(path) as scratch:
            write_record(RunFolder(scratch).record, training)
            write_arrays(RunFolder(scratch).weights, as_arrays(fitted.model.state_dict()))

    def score(self, entry: Entry) -> None:
        """Make whichever of its vectors, back ends and scores are not stored yet."""
        folder, table = self.out.run(entry.run.key), self.table
        model = cache(lambda: self._load(entry.run))
        references = _stored(folder.references, lambda: self._references(model()))
        vectors = _stored(folder.vectors(table.key), lambda: (self._vectors(model()), {}))
        train, probe = (Described.read(references, part) for part in ("references", "probe"))
        stand_ins = Described.read(vectors, "stand-ins")
        rest = Described.read(vectors, "rest") if len(table.rows("holdout", "test")) else None
        if not folder.scores(table.key).exists():
            scored = self._scored(train.scores, rest.scores if rest else {}, stand_ins.scores)
            write_scored(folder.scores(table.key), scored)
        refusals = []
        for name, spec in entry.backends.items():
            path, fitted = folder.scores(table.key, spec.key), folder.backend(spec.key)
            if path.exists() and fitted.exists():
                continue
            try:
                backend = FittedBackEnd.stored(fitted, spec.stage(BackEnd), train, probe)
                others = {name: backend.score(rest)} if rest else {}
                altered = {name: backend.score(stand_ins)}
            except UserError as error:  # the other back ends are finished first
                refusals.append(f"{error}".rstrip("."))
            else:
                write_scored(path, self._scored({name: backend.training_scores}, others, altered))
        require(not refusals, "; ".join(refusals) + ". Sweep again without that setting.")

    def _load(self, run: Run) -> Model:
        """From the stored weights, so that the scores are those that a detector will give."""
        front, ids = run.front.stage(FrontEnd), len(self.table.ids)
        model = new_model(front, self.features.width, ids, run.seed)
        model.load_state_dict(as_tensors(read_arrays(self.out.run(run.key).weights)[0]))
        return model

    def _references(self, model: Model) -> tuple[Arrays, dict[str, Any]]:
        """The probe is described on the CPU, as a detector will."""
        length = self._cache.probe_length(self.table)
        probe = Described.of_one(model.cpu(), self._cache.probe(length), 0, len(self.table.ids))
        train = self._training_clips(model.to(self.execution.device))
        return {**train.arrays("references"), **probe.arrays("probe")}, {"probe_frames": length}

    def _training_clips(self, model: Model) -> Described:
        targets = torch.from_numpy(self.table.targets[self.table.rows("train")])
        return replace(Described.of(model, self.train), targets=targets if targets.any() else None)

    def _vectors(self, model: Model) -> Arrays:
        model, rows = model.to(self.execution.device), self.table.rows("holdout", "test")
        rest = Described.of(model, self.clips.take(rows)).arrays("rest") if len(rows) else {}
        return {**Described.of(model, self.stand_ins).arrays("stand-ins"), **rest}

    def _scored(self, train: Scores, rest: Scores, stand_ins: Scores) -> Scored:
        table = self.table
        scores = {name: self._placed(values, table.rows("train")) for name, values in train.items()}
        for name, values in rest.items():
            scores[name][table.rows("holdout", "test")] = values.numpy()
        labelled = [table.clips[row] for row in table.labelled]
        usable = [name for name in scores if table.measurable and np.isfinite(scores[name]).all()]
        return Scored(
            scores=scores,
            metrics={n: m for n in usable if (m := evaluate(scores[n][table.labelled], labelled))},
            stand_ins={name: values.numpy() for name, values in stand_ins.items()},
            stand_in_rows=source_rows(table),
        )

    def _placed(self, values: Tensor, rows: np.ndarray) -> np.ndarray:
        """The other clips of the table score 0."""
        scores = np.zeros(len(self.table.clips), np.float32)
        scores[rows] = values.numpy()
        return scores

    def rung(self, task: Task, fitted: Fitted) -> None:
        """Rank a paused run, on the clips that guide or else on stand-ins."""
        table, model = self.table, fitted.model
        model.learn(self.train)
        guides = table.labelled[guiding(table)]
        rows = guides if len(guides) else np.unique(source_rows(table))
        train = self._training_clips(model)
        backends = {
            n: FittedBackEnd.on(spec.stage(BackEnd), train)
            for n, spec in task.entry.backends.items()
        }

        def scores(clips: Frames) -> Scores:
            described = Described.of(model, clips)
            return described.scores | {
                name: each.score(described) for name, each in backends.items()
            }

        stand_ins = {} if len(guides) else scores(self.stand_ins)
        scored = Scored(
            scores={
                n: self._placed(each, rows) for n, each in scores(self.clips.take(rows)).items()
            },
            metrics={},
            stand_ins={name: values.numpy() for name, values in stand_ins.items()},
            stand_in_rows=source_rows(table),
        )
        figure = guiding_figure(scored, table)
        rung = Rung(
            epoch=task.pause or 0,
            figure=figure if math.isfinite(figure) else None,
            losses=fitted.state.losses,
            windows=fitted.state.windows,
        )
        write_rung(self.out, task.run.key, table.key, rung)


def _stored(path: Path, make: Callable[[], tuple[Arrays, dict[str, Any]]]) -> Arrays:
    if not path.exists():
        write_arrays(path, *make())
    return read_arrays(path)[0]
