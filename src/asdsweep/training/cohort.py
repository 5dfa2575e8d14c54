"""The LightningModule that trains a cohort."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_swa_multi_avg_fn

from asdsweep.features.frames import Frames
from asdsweep.frontends.network import Network
from asdsweep.training.execution import Execution
from asdsweep.training.graph import Graphed
from asdsweep.training.sampler import Draws, Sampler, epoch_seed, split_validation
from asdsweep.training.state import MemberState, stack, unstack
from asdsweep.training.step import Step

_LONGEST_TAIL = 400
# Lightning's own work in a step is as long as a GPU's, so each of its steps holds many of ours.
_STEPS_AT_ONCE = {"cpu": 16, "cuda": 512}


class Cohort(pl.LightningModule):
    total: Tensor  # (members,) the sum of this epoch's losses

    def __init__(
        self,
        members: Sequence[Network],
        clips: Frames,
        seed: int,
        execution: Execution,
        states: Sequence[MemberState],
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.settings, self.seed, self.execution = members[0], seed, execution
        self.states, self.id_count = list(states), clips.id_count
        train, validation = split_validation(clips, self.settings.validation)
        self.sampler = Sampler(train, self.settings, seed)
        self.validation = Sampler(validation, self.settings, seed) if len(validation) else None
        rows, mels = clips.frames.shape
        shape = (rows - self.settings.frames + 1, self.settings.frames, mels)
        self.windows = clips.frames.as_strided(shape, (mels, mels, 1))  # a view, not a copy

        torch.manual_seed(seed)
        self.objective = self.settings.objective(members, mels, clips.id_count)
        if self.settings.standardise:
            self.objective.scaler.fit(train)
        if self.epoch:
            self.objective.network.load_state_dict(stack([state.weights for state in states]))
        self.register_buffer("total", torch.zeros(len(members), dtype=torch.float64))

    @property
    def epoch(self) -> int:
        return self.states[0].epochs

    @property
    def finished(self) -> bool:
        stalled = self.states[0].epochs_since_best >= (self.settings.patience or math.inf)
        diverged = all(s.losses and not math.isfinite(s.losses[-1]) for s in self.states)
        return self.epoch >= self.settings.epochs or stalled or diverged

    def train_dataloader(self) -> "_Epochs":
        return _Epochs(self)

    def configure_optimizers(self) -> None:
        """Adam is part of the step, so that both compile as one."""

    def on_train_start(self) -> None:
        moments = stack([state.moments for state in self.states])
        taken = self.epoch * self.sampler.steps
        self.step = Step(self.objective, self.windows, self.execution, moments, taken)
        self._cold = True
        self._take_step = (
            Graphed(self._step) if self.on_gpu and self.settings.static else self._step
        )

    def on_train_end(self) -> None:
        del self.step, self._take_step  # they refer back to this, and hold a GPU's memory

    def on_train_epoch_start(self) -> None:
        self._began = time.perf_counter()
        torch.manual_seed(epoch_seed(self.seed, self.epoch))  # for a network that draws its own
        decays = self.epoch // self.settings.decay_every
        self.step.rate.fill_(self.settings.learning_rate * self.settings.decay**decays)
        self.total.zero_()
        self._left = self.sampler.steps
        network, mean = self.objective.network, get_swa_multi_avg_fn()
        self._average = AveragedModel(network, multi_avg_fn=mean) if self._tail else None

    @property
    def _tail(self) -> int:
        """Over how many of this epoch's last steps the weights are averaged."""
        settings, steps = self.settings, self.sampler.steps
        last = settings.settle and not settings.patience and self.epoch == settings.epochs - 1
        return min(_LONGEST_TAIL, steps, steps * settings.epochs // 10) if last else 0

    def training_step(self, steps: Draws) -> None:
        for draws in zip(*steps, strict=True):
            self._take_step(Draws(*draws))
            if self._cold:  # compiling is no part of the training time
                self._cold, self._began = False, time.perf_counter()
            self._left -= 1
            if self._average and self._left < self._tail:
                self._average.update_parameters(self.objective.network)

    def _step(self, draws: Draws) -> None:
        self.total += self.step(draws)

    def on_train_epoch_end(self) -> None:
        members, network = len(self.states), self.objective.network
        losses, validation = (self.total / self.sampler.steps).tolist(), self._validate()
        weights, adam = unstack(network.state_dict(), members), unstack(self.step.moments, members)
        averaged = unstack(self._average.module.state_dict(), members) if self._average else None
        seconds = (time.perf_counter() - self._began) / members
        for member, state in enumerate(self.states):
            state = replace(
                state,
                weights=weights[member],
                moments=adam[member],
                kept=averaged[member] if averaged else state.kept if self.settings.patience else {},
                losses=(*state.losses, losses[member]),
                validation_losses=(*state.validation_losses, *validation[member : member + 1]),
                windows=state.windows + self.sampler.windows,
                seconds=state.seconds + seconds,
            )
            improved = self.settings.patience and self.validation and not state.epochs_since_best
            self.states[member] = replace(state, kept=state.weights) if improved else state
        self.trainer.should_stop = self.finished

    @torch.no_grad()
    def _validate(self) -> list[float]:
        """Each member's loss on the same windows in every epoch, with matching labels."""
        if not self.validation:
            return []
        self.objective.eval()
        draws = (tensor.to(self.device) for tensor in self.validation.draw(0))
        losses = [
            self.objective(self.windows[starts], ids, torch.zeros_like(chance))
            for starts, ids, chance in zip(*draws, strict=True)
        ]
        self.objective.train()
        return torch.stack(losses).mean(dim=0).tolist()


class _Epochs:
    """Each pass gives the draws of the cohort's next epoch, several steps at a time."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._size = cohort, _STEPS_AT_ONCE[cohort.execution.device]

    def __len__(self) -> int:
        return math.ceil(self._cohort.sampler.steps / self._size)

    def __iter__(self) -> Iterator[Draws]:
        draws = self._cohort.sampler.draw(self._cohort.epoch)
        for parts in zip(
            *(t.to(self._cohort.device).split(self._size) for t in draws), strict=True
        ):
            yield Draws(*parts)
