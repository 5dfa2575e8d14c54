"""Do one job. A worker reads and writes files only: it needs no database."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import torch

from asdsweep.features.base import Features
from asdsweep.frontends.base import FrontEnd
from asdsweep.frontends.network import Network
from asdsweep.frontends.weights import new_model
from asdsweep.jobs.job import Job, Task, read_job, write_progress
from asdsweep.jobs.plan import SCORING_COST
from asdsweep.jobs.process import claim_gpu, end_with_parent
from asdsweep.jobs.recorder import Recorder
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.run import Run
from asdsweep.settings import importing_from_here
from asdsweep.training.hardware import best_precision, has_compiler, tune_memory
from asdsweep.training.state import Fitted
from asdsweep.workspace.out import Workspace


def run_job(out: Workspace, key: str) -> None:
    end_with_parent()
    tune_memory()
    job = read_job(out, key)
    torch.set_num_threads(job.execution.threads)
    with ExitStack() as locks, importing_from_here():  # a user's model may import late
        for run in sorted(task.run.key for task in job.tasks):  # another sweep may want them
            locks.enter_context(out.lock(f"run-{run}"))
        if job.execution.device == "cuda":
            torch.cuda.set_device(claim_gpu(out, torch.cuda.device_count()))
        _Worker(out, job).work()
    write_progress(out, key, job.work)


class _Worker:
    def __init__(self, out: Workspace, job: Job) -> None:
        first, planned = job.tasks[0], job.execution
        self.out, self.job, self.pause, self.done = out, job, first.pause, 0
        # A cluster's node may differ from the computer that planned the job.
        auto = first.run.precision == "auto"
        self.execution = replace(
            planned,
            precision=best_precision(planned.device) if auto else planned.precision,
            compile=planned.compile and has_compiler(),
        )
        features = first.run.features.stage(Features)
        self.recorder = Recorder(out, first.entry.table, features, self.execution)

    def work(self) -> None:
        tasks, recorder = self.job.unfinished(self.out), self.recorder
        fitted = {
            run.key: each
            for cohort in self._cohorts(tasks)
            for run, each in zip(cohort, self._fit(cohort), strict=True)
        }
        for task in tasks:
            if self.pause:
                recorder.rung(task, fitted[task.run.key])
                continue
            if task.run.key in fitted:
                recorder.publish(task.run, fitted.pop(task.run.key))
            frames = int(recorder.clips.lengths.sum()) if task.reads_clips(self.out) else 0
            recorder.score(task.entry)
            self._checkpoints([task.run]).remove()
            self._advance(round(SCORING_COST * frames))

    def _checkpoints(self, runs: Sequence[Run]) -> Checkpoints:
        return Checkpoints(self.out, [run.key for run in runs])

    def _cohorts(self, tasks: Sequence[Task]) -> list[list[Run]]:
        """One, unless another sweep has taken some members further since the job was planned."""
        untrained = [
            t.run for t in tasks if self.pause or not self.out.run(t.run.key).path.exists()
        ]
        by_epoch = defaultdict(list)
        for run in untrained:
            by_epoch[self._checkpoints([run]).epoch].append(run)
        apart = len(by_epoch) < 2 or (max(by_epoch) > 1 and not self._checkpoints(untrained).epoch)
        return list(by_epoch.values()) if apart else [untrained]

    def _advance(self, work: int) -> None:
        self.done += work
        write_progress(self.out, self.job.key, self.done)

    def _fit(self, runs: Sequence[Run]) -> list[Fitted]:
        train, seed = self.recorder.train, runs[0].seed
        if runs[0].closed_form:
            fronts = [run.front.stage(FrontEnd) for run in runs]
            models = [new_model(front, train.width, train.id_count, seed) for front in fronts]
            return [Fitted(model=model.to(self.execution.device)) for model in models]
        from asdsweep.training.fit import fit  # Lightning takes seconds to import

        networks, checkpoints = [run.front.stage(Network) for run in runs], self._checkpoints(runs)
        if classes := networks[0].classes(self.recorder.table):
            train = replace(train, ids=torch.tensor(classes), id_count=max(classes) + 1)
        states, effort = checkpoints.read(), networks[0].effort
        for state in states or ():
            self._advance(effort * (state.windows - state.windows * self.job.epoch // state.epochs))
        return fit(
            [each.briefly(self.pause) if self.pause else each for each in networks],
            train,
            seed,
            self.execution,
            states=states,
            on_windows=lambda windows: self._advance(effort * windows * len(runs)),
            on_epoch=checkpoints.write,
        )
