"""Do one job. A worker reads and writes files only: it needs no database."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import torch

from asdsweep.models.network import Network
from asdsweep.models.spec import family_from
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.sweep.job import Job, Order, read_job, write_progress
from asdsweep.sweep.plan import SCORING_COST
from asdsweep.sweep.process import claim_gpu, end_with_parent
from asdsweep.sweep.recorder import Recorder
from asdsweep.training.hardware import best_precision, has_compiler, tune_memory
from asdsweep.training.state import Fitted
from asdsweep.workspace.out import Workspace


def run_job(out: Workspace, key: str) -> None:
    end_with_parent()
    tune_memory()
    job = read_job(out, key)
    torch.set_num_threads(job.execution.threads)
    with ExitStack() as locks:
        for run in sorted(order.spec.key for order in job.orders):  # another sweep may want them
            locks.enter_context(out.lock(f"run-{run}"))
        if job.execution.device == "cuda":
            torch.cuda.set_device(claim_gpu(out, torch.cuda.device_count()))
        _Worker(out, job).work()
    write_progress(out, key, job.work)


class _Worker:
    def __init__(self, out: Workspace, job: Job) -> None:
        self.out, self.job, self.done = out, job, 0
        # A cluster's node may differ from the computer that planned the job.
        planned, auto = job.execution, job.orders[0].spec.precision == "auto"
        self.execution = replace(
            planned,
            precision=best_precision(planned.device) if auto else planned.precision,
            compile=planned.compile and has_compiler(),
        )
        self.recorder = Recorder(out, job.table, job.orders[0].spec.recipe, self.execution)

    def work(self) -> None:
        orders, recorder = self.job.unfinished(self.out), self.recorder
        fitted = {
            order.spec.key: each
            for cohort in self._cohorts(orders)
            for order, each in zip(cohort, self._fit(cohort), strict=True)
        }
        for order in orders:
            if self.job.pause:
                recorder.rung(order, fitted[order.spec.key], self.job.pause)
                continue
            if order.spec.key in fitted:
                recorder.publish(order, fitted[order.spec.key])
            recorder.score(order)
            self._checkpoints([order]).remove()
            self._advance(round(SCORING_COST * int(recorder.clips.lengths.sum())))

    def _checkpoints(self, orders: Sequence[Order]) -> Checkpoints:
        return Checkpoints(self.out, [order.spec.key for order in orders])

    def _cohorts(self, orders: Sequence[Order]) -> list[list[Order]]:
        """One, unless another sweep has taken some members further since the job was planned."""
        untrained = [
            o for o in orders if self.job.pause or not self.out.run(o.spec.key).path.exists()
        ]
        by_epoch = defaultdict(list)
        for order in untrained:
            by_epoch[self._checkpoints([order]).epoch].append(order)
        apart = len(by_epoch) < 2 or (max(by_epoch) > 1 and not self._checkpoints(untrained).epoch)
        return list(by_epoch.values()) if apart else [untrained]

    def _advance(self, work: int) -> None:
        self.done += work
        write_progress(self.out, self.job.key, self.done)

    def _fit(self, orders: Sequence[Order]) -> list[Fitted]:
        train = self.recorder.train
        members = [family_from(order.spec.model) for order in orders]
        networks = [member for member in members if isinstance(member, Network)]
        if not networks:  # calibrating is all their fitting
            sizes, device = (train.mels, train.id_count), self.execution.device
            return [Fitted(model=member.build(*sizes).to(device)) for member in members]
        from asdsweep.training.fit import fit  # Lightning takes seconds to import

        checkpoints = self._checkpoints(orders)
        states = checkpoints.read()
        effort = networks[0].effort
        for state in states or ():
            self._advance(effort * (state.windows - state.windows * self.job.epoch // state.epochs))
        return fit(
            [each.briefly(self.job.pause) if self.job.pause else each for each in networks],
            train,
            orders[0].spec.seed,
            self.execution,
            states=states,
            on_windows=lambda windows: self._advance(effort * windows * len(orders)),
            on_epoch=checkpoints.write,
        )
