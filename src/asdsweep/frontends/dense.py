"""The dense auto-encoders: Kapka's ID-conditioned one, and the DCASE baseline."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import torch
from torch import Tensor, nn

from asdsweep.errors import require
from asdsweep.frontends.autoencoder import AutoEncoder, Reconstruction
from asdsweep.frontends.network import Objective
from asdsweep.frontends.stacked import Dense, dense_blocks

_CONDITION_WIDTH = 16


@dataclass(frozen=True, kw_only=True)
class DenseAutoEncoder(AutoEncoder):
    version: ClassVar[int] = 1
    static: ClassVar[bool] = True

    encoder: tuple[int, ...]  # widths; the last is the code's
    decoder: tuple[int, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, widths in {"encoder": self.encoder, "decoder": self.decoder}.items():
            require(widths and min(widths) > 0, f"model.{key} must list widths above 0.")

    @property
    def cohort_key(self) -> Hashable | None:
        return None if self.patience else replace(self, alpha=None, C=None, loss="mae")

    def objective(self, cohort: Sequence[Self], mels: int, id_count: int) -> Objective:
        return _ByColumns(self.network(mels, id_count, len(cohort)), cohort, mels, id_count)

    def network(self, mels: int, id_count: int, members: int) -> nn.Module:
        return DenseNetwork(self, mels, id_count, members)


class _ByColumns(Reconstruction):
    def read(self, windows: Tensor) -> Tensor:
        """The batch comes last in memory, and in the precision of the stacked layers."""
        device = windows.device.type
        low = torch.is_autocast_enabled(device)
        rows = self.scaler(windows).to(torch.get_autocast_dtype(device) if low else windows.dtype)
        return rows.flatten(1).T.contiguous().T.view_as(windows)


class DenseNetwork(nn.Module):
    def __init__(self, settings: DenseAutoEncoder, mels: int, id_count: int, members: int) -> None:
        super().__init__()
        size, code = settings.frames * mels, settings.encoder[-1]
        self.encoder = dense_blocks(members, size, *settings.encoder)
        self.decoder = dense_blocks(members, code, *settings.decoder)
        self.decoder.append(Dense(members, settings.decoder[-1], size))
        self.condition = Condition(members, id_count, code) if settings.conditioned else None

    def forward(self, windows: Tensor, ids: Tensor) -> Tensor:
        code = self.encoder(windows.flatten(1).T)  # (members, code, batch)
        if self.condition:
            code = self.condition(code, ids)
        *blocks, last = self.decoder
        for block in blocks:
            code = block(code)
        output = last(code).mT if self.training else cast(Dense, last).by_rows(code)
        return output.unflatten(2, windows.shape[1:])


class Condition(nn.Module):
    """gamma(label) * code + beta(label)."""

    def __init__(self, members: int, id_count: int, code: int) -> None:
        super().__init__()
        self.id_count = id_count
        self.gamma, self.beta = (
            nn.Sequential(
                Dense(members, id_count, _CONDITION_WIDTH),
                nn.Sigmoid(),
                Dense(members, _CONDITION_WIDTH, code),
            )
            for _ in range(2)
        )

    def forward(self, code: Tensor, ids: Tensor) -> Tensor:
        known = torch.arange(self.id_count, device=ids.device)
        label = (ids[:, None] == known[:, None]).to(code.dtype)  # (members, IDs, batch), one-hot
        return self.gamma(label) * code + self.beta(label)
