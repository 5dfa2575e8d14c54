"""Lets a network that doesn't stack stand in for a cohort of one."""

from torch import Tensor, nn

from asdsweep.errors import UserError


class Single(nn.Module):
    def __init__(self, module: nn.Module, takes_ids: bool) -> None:
        super().__init__()
        self.module, self.takes_ids = module, takes_ids

    def forward(self, windows: Tensor, ids: Tensor) -> Tensor:
        windows = windows.contiguous()
        output = self.module(windows, ids[0]) if self.takes_ids else self.module(windows)
        if not isinstance(output, Tensor) or output.shape != windows.shape:
            found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise UserError(
                f"{type(self.module).__name__}.forward must return a tensor shaped like its input, "
                f"(batch, frames, mels) = {tuple(windows.shape)}, but gave {found}."
            )
        return output[None]
