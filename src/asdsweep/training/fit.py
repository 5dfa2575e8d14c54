"""Train a cohort and hand back one model per member."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import LambdaCallback
from pytorch_lightning.plugins.environments import LightningEnvironment

from asdsweep.features.frames import Frames
from asdsweep.frontends.network import Network
from asdsweep.frontends.weights import new_model
from asdsweep.training.cohort import Cohort
from asdsweep.training.execution import Execution
from asdsweep.training.sampler import Draws
from asdsweep.training.settle import settle
from asdsweep.training.state import Fitted, MemberState

for _library in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_library).setLevel(logging.WARNING)


def fit(
    members: Sequence[Network],
    clips: Frames,
    seed: int,
    execution: Execution,
    *,
    states: Sequence[MemberState] | None = None,
    on_windows: Callable[[int], object] = lambda windows: None,
    on_epoch: Callable[[list[MemberState]], object] = lambda states: None,
) -> list[Fitted]:
    """Train settings that share a `cohort_key`, from the start or from `states` of one epoch.

    `on_windows` hears of each stretch of windows that every member has read.
    """
    states = states or [MemberState()] * len(members)
    cohort = Cohort(members, clips.to(execution.device), seed, execution, states)
    if not cohort.finished:
        _train(cohort, on_windows, on_epoch)
    fitted = []
    for settings, state in zip(members, cohort.states, strict=True):
        weights = state.kept or state.weights
        if settings.settle:
            weights = settle(settings, weights, cohort)
        model = new_model(settings, clips.width, clips.id_count, seed)
        model.get_submodule("scaler").load_state_dict(cohort.objective.scaler.state_dict())
        model.get_submodule("network").load_state_dict(weights)
        if not (settings.patience or math.isfinite(state.losses[-1])):
            model.get_buffer("scaler.mean").fill_(math.nan)  # diverged, whatever its weights
        fitted.append(Fitted(model=model.to(execution.device), state=state))
    return fitted


def _train(
    cohort: Cohort,
    on_windows: Callable[[int], object],
    on_epoch: Callable[[list[MemberState]], object],
) -> None:
    def after_steps(_trainer: object, _module: object, _loss: object, steps: Draws, _: int) -> None:
        on_windows(steps.starts.numel())

    def before_epoch(*_: object) -> None:  # callbacks hear of an epoch's end before the module does
        if cohort.epoch > first:
            on_epoch(cohort.states)

    first = cohort.epoch
    # A compiler that fails costs speed, not the sweep. A process compiles many cohorts' shapes.
    compiling = torch._dynamo.config.patch(
        suppress_errors=True, recompile_limit=256, trace_autograd_ops=True
    )
    with warnings.catch_warnings(), compiling, _interruptible():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        pl.Trainer(
            accelerator=cohort.execution.device,
            devices=[torch.cuda.current_device()] if cohort.windows.is_cuda else 1,
            plugins=LightningEnvironment(),  # a job is one process, also under Slurm or MPI
            max_epochs=cohort.settings.epochs - first,
            callbacks=LambdaCallback(
                on_train_batch_end=after_steps, on_train_epoch_start=before_epoch
            ),
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        ).fit(cohort)
    on_epoch(cohort.states)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Lightning answers Ctrl-C and SIGTERM with a silent exit, the latter with status 0."""
    try:
        yield
    except SystemExit as exit:
        raise KeyboardInterrupt from exit
