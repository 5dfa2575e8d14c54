"""The stacks that a researcher would otherwise use. Each returns windows per second.

They train one ID-conditioned auto-encoder at a time, so that is also their rate in a sweep.
"""

import logging
import random
import time
from collections.abc import Callable
from itertools import pairwise

import pytorch_lightning as pl
import torch
from torch import Tensor, nn
from torch.nn import functional

BATCH, FRAMES, IDS = 512, 10, 7
CLIPS, LENGTH = 1000, 313
ALPHA, C = 0.75, 5.0
HIDDEN = (128, 64, 32, 16, 128, 128, 128, 128)
WARM_UP = 20


def random_clips(mels: int, clips: int = CLIPS) -> tuple[Tensor, Tensor]:
    generator = torch.Generator().manual_seed(0)
    return torch.randn(clips, LENGTH, mels, generator=generator), torch.arange(clips) % IDS


class Plain(nn.Module):
    def __init__(self, mels: int) -> None:
        super().__init__()
        blocks = [
            nn.Sequential(nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU())
            for inputs, width in pairwise((FRAMES * mels, *HIDDEN))
        ]
        self.encoder = nn.Sequential(*blocks[:4])
        self.decoder = nn.Sequential(*blocks[4:], nn.Linear(HIDDEN[-1], FRAMES * mels))
        self.film = nn.ModuleList(
            nn.Sequential(nn.Linear(IDS, 16), nn.Sigmoid(), nn.Linear(16, 16)) for _ in range(2)
        )

    def forward(self, windows: Tensor, one_hot: Tensor) -> Tensor:
        gamma, beta = (part(one_hot) for part in self.film)
        return self.decoder(self.encoder(windows) * gamma + beta)


class _Windows(torch.utils.data.Dataset):
    def __init__(self, mels: int, size: int) -> None:
        self.clips, self.size = random_clips(mels)[0].numpy(), size
        self.one_hot = torch.eye(IDS).numpy()
        self.constant = torch.full((FRAMES * mels,), C).numpy()

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> tuple:
        clip, first = index % CLIPS, random.randrange(LENGTH - FRAMES + 1)
        window = self.clips[clip, first : first + FRAMES].ravel()
        shift = 0 if random.random() < ALPHA else random.randrange(1, IDS)
        return window, self.one_hot[(clip + shift) % IDS], self.constant if shift else window


class _Timed(pl.LightningModule):
    def __init__(self, mels: int) -> None:
        super().__init__()
        self.plain, self.times = Plain(mels), []

    def training_step(self, batch: list[Tensor]) -> Tensor:
        self.times.append(time.perf_counter())
        windows, one_hot, target = batch
        loss = functional.l1_loss(self.plain(windows, one_hot), target)
        self.log("loss", loss)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.plain.parameters())


def lightning(mels: int, steps: int, device: str) -> float:
    """Lightning and a DataLoader in float32, as project templates set them up."""
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    module, windows = _Timed(mels), _Windows(mels, (WARM_UP + steps + 1) * BATCH)
    pl.Trainer(
        accelerator=device,
        devices=1,
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    ).fit(
        module,
        torch.utils.data.DataLoader(windows, BATCH, True, num_workers=8 * (device == "cuda")),
    )
    return steps * BATCH / (module.times[-1] - module.times[WARM_UP])


def compiled(mels: int, steps: int, device: str, dtype: torch.dtype = torch.bfloat16) -> float:
    """A hand-tuned loop: windows gathered in memory, torch.compile, fused Adam."""
    clips, ids = (tensor.to(device) for tensor in random_clips(mels))
    windows = clips.to(dtype).flatten().unfold(0, FRAMES * mels, mels)
    plain, one_hot = Plain(mels).to(device), torch.eye(IDS, device=device)
    adam = torch.optim.Adam(plain.parameters(), fused=True)

    @torch.compile(mode="reduce-overhead" if device == "cuda" else "default")
    def objective(batch: Tensor, own: Tensor, shift: Tensor, chance: Tensor) -> Tensor:
        match = chance < ALPHA
        with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
            output = plain(batch, one_hot[(own + shift * ~match) % IDS])
        return functional.l1_loss(output.float(), batch.float().where(match[:, None], C))

    for step in range(WARM_UP + steps):
        if step == WARM_UP:
            began = _now(device)
        clip = torch.randint(CLIPS, (BATCH,), device=device)
        rows = torch.randint_like(clip, LENGTH - FRAMES + 1).add_(clip, alpha=LENGTH)
        shift, chance = torch.randint_like(clip, 1, IDS), torch.rand(BATCH, device=device)
        adam.zero_grad()
        objective(windows.index_select(0, rows), ids[clip], shift, chance).backward()
        adam.step()
    return steps * BATCH / (_now(device) - began)


def compiled_float32(mels: int, steps: int, device: str) -> float:
    """The same loop for hardware that only emulates bfloat16."""
    return compiled(mels, steps, device, torch.float32)


def limit(mels: int, steps: int, device: str) -> float:
    """The rate if a step were only its matrix products, at the best rate of a large one."""
    size, fastest = 8192 if device == "cuda" else 1536, float("inf")
    for dtype in (torch.bfloat16, torch.float32):
        square = torch.randn(size, size, dtype=dtype, device=device)
        for _ in range(12):
            began = _now(device)
            torch.mm(square, square)
            took = _now(device) - began
            fastest = min(fastest, took)
            if took > 2:  # emulated, and not going to win
                break
    first, *rest = (a * b for a, b in pairwise((FRAMES * mels, *HIDDEN, FRAMES * mels)))
    products = 2 * first + 3 * sum(rest)  # the input needs no gradient
    return size**3 / fastest / products


def _now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


PEERS: dict[str, Callable[[int, int, str], float]] = {
    peer.__name__: peer for peer in (lightning, compiled, compiled_float32, limit)
}
