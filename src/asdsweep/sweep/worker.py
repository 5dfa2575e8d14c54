"""Do one job. A worker reads and writes files only: it needs no database."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import median_low

import numpy as np
import safetensors.numpy
import torch
from filelock import FileLock

from asdsweep.data.cache import FeatureCache
from asdsweep.data.spectrograms import Spectrograms
from asdsweep.data.stand_ins import make_stand_ins, source_rows
from asdsweep.models.family import Model, Scores
from asdsweep.models.network import Network
from asdsweep.models.spec import family_from
from asdsweep.models.weights import load_model, save_model
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.guide import guiding, guiding_figure
from asdsweep.runs.run import Run, RunFolder, Scored, versions
from asdsweep.runs.rungs import Rung, write_rung
from asdsweep.runs.sweeps import read_table
from asdsweep.scoring.metrics import evaluate
from asdsweep.storage import clear_scratch, staged, write_record
from asdsweep.sweep.job import Job, Order, read_job, write_progress
from asdsweep.sweep.plan import SCORING_COST
from asdsweep.sweep.process import claim_gpu, end_with_parent
from asdsweep.training.hardware import best_precision, has_compiler, tune_memory
from asdsweep.training.state import Fitted


def run_job(out: Path, key: str) -> None:
    end_with_parent()
    tune_memory()
    job = read_job(out, key)
    torch.set_num_threads(job.execution.threads)
    with ExitStack() as locks:
        for run in sorted(order.spec.key for order in job.orders):  # another sweep may want them
            locks.enter_context(FileLock(out / "jobs" / f"{run}.lock"))
        if job.execution.device == "cuda":
            torch.cuda.set_device(claim_gpu(out, torch.cuda.device_count()))
        _Worker(out, job).work()
    write_progress(out, key, job.work)


class _Worker:
    def __init__(self, out: Path, job: Job) -> None:
        self.out, self.job, self.done = out, job, 0
        self.table = read_table(out, job.table)
        # A cluster's node may differ from the computer that planned the job.
        planned, auto = job.execution, job.orders[0].spec.precision == "auto"
        self.execution = replace(
            planned,
            precision=best_precision(planned.device) if auto else planned.precision,
            compile=planned.compile and has_compiler(),
        )
        cached = FeatureCache(out, job.orders[0].spec.recipe).open(self.table)
        self.clips = cached.to(job.execution.device)
        self.train = self.clips.take(self.table.rows("train"))

    @cached_property
    def stand_ins(self) -> Spectrograms:
        return make_stand_ins(self.clips.take(source_rows(self.table)))

    @property
    def clip_seconds(self) -> float:
        recipe, rows = self.job.orders[0].spec.recipe, self.table.rows("train")
        from_frames = (self.train.lengths * recipe.hop / recipe.sample_rate).tolist()
        return median_low(
            self.table.clips[r].seconds or s for r, s in zip(rows, from_frames, strict=True)
        )

    def work(self) -> None:
        orders = self.job.unfinished(self.out)
        if self.job.pause:
            for order, fitted_so_far in zip(orders, self._fit(orders), strict=True):
                self._record_rung(order, fitted_so_far, self.job.pause)
            return
        untrained = [order for order in orders if not self._folder(order).path.exists()]
        fitted = dict(zip((o.spec.key for o in untrained), self._fit(untrained), strict=True))
        for order in orders:
            if order.spec.key in fitted:
                self._publish(order, fitted[order.spec.key])
            self._score(order)
            self._advance(round(SCORING_COST * int(self.clips.lengths.sum())))
        Checkpoints(self.out, [order.spec.key for order in self.job.orders]).remove()

    def _folder(self, order: Order) -> RunFolder:
        return RunFolder.of(self.out, order.spec.key)

    def _advance(self, work: int) -> None:
        self.done += work
        write_progress(self.out, self.job.key, self.done)

    def _fit(self, orders: Sequence[Order]) -> list[Fitted]:
        if not orders:
            return []
        members = [family_from(order.spec.model) for order in orders]
        networks = [member for member in members if isinstance(member, Network)]
        if not networks:  # calibrating is all their fitting
            sizes, device = (self.clips.mels, self.clips.id_count), self.execution.device
            return [Fitted(model=member.build(*sizes).to(device)) for member in members]
        from asdsweep.training.fit import fit  # Lightning takes seconds to import

        checkpoints = Checkpoints(self.out, [order.spec.key for order in orders])
        states = checkpoints.read()
        effort = networks[0].effort
        for state in states or ():
            self._advance(effort * (state.windows - state.windows * self.job.epoch // state.epochs))
        return fit(
            [each.briefly(self.job.pause) if self.job.pause else each for each in networks],
            self.train,
            orders[0].spec.seed,
            self.execution,
            states=states,
            on_windows=lambda windows: self._advance(effort * windows * len(orders)),
            on_epoch=checkpoints.write,
        )

    def _record_rung(self, order: Order, fitted: Fitted, epoch: int) -> None:
        table = self.table
        fitted.model.calibrate(self.train)
        rows = table.labelled[guiding(table)] if table.measurable else np.unique(source_rows(table))
        figure = guiding_figure(self._scored(fitted.model, rows, not table.measurable), table)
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

    def _publish(self, order: Order, fitted: Fitted) -> None:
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
        )
        clear_scratch(self._folder(order).path)
        with staged(self._folder(order).path) as scratch:
            folder = RunFolder(scratch)
            write_record(folder.record, run)
            folder.config.write_text(order.config)
            folder.training_scores.write_bytes(safetensors.numpy.save(scores))
            save_model(fitted.model, folder.weights)

    def _score(self, order: Order) -> None:
        """Always from the saved weights, so that the scores are those that a detector will give."""
        folder, table = self._folder(order), self.table
        model = load_model(order.spec.model, self.clips.mels, len(table.ids), folder.weights)
        scored = self._scored(model.to(self.job.execution.device), table.rows("holdout", "test"))
        scores = scored.scores
        for name, trained in safetensors.numpy.load_file(folder.training_scores).items():
            scores[name][table.rows("train")] = trained
        labelled = [table.clips[row] for row in table.labelled]
        for name in scores if table.measurable and not scored.diverged else ():
            if metrics := evaluate(scores[name][table.labelled], labelled):
                scored.metrics[name] = metrics
        folder.write_scored(table.key, scored)


def _arrays(scores: Scores) -> dict[str, np.ndarray]:
    return {name: values.cpu().numpy() for name, values in scores.items()}
