"""Ways to turn a clip's residuals into its score: (..., frames, mels) -> (...).

`frames` runs over every frame of every window; overlapping windows are not averaged first.
"""

from collections.abc import Callable

from torch import Tensor
from torch.linalg import vector_norm


def mse(residual: Tensor) -> Tensor:
    return _frame_errors(residual).mean(dim=-1)


def mae(residual: Tensor) -> Tensor:
    return residual.abs().mean(dim=(-2, -1))


def median(residual: Tensor) -> Tensor:
    """The median frame's squared error, so that a short bang doesn't count."""
    errors = _frame_errors(residual)
    return (errors.median(dim=-1).values - (-errors).median(dim=-1).values) / 2  # both middles


def e1(residual: Tensor) -> Tensor:
    """Square each band's time-mean, so that zero-mean noise cancels."""
    return residual.mean(dim=-2).square().mean(dim=-1)


def e2(residual: Tensor) -> Tensor:
    """As `e1`, with the absolute value, so that one odd band weighs less."""
    return residual.mean(dim=-2).abs().mean(dim=-1)


def _frame_errors(residual: Tensor) -> Tensor:
    return vector_norm(residual, dim=-1).square() / residual.shape[-1]  # with no large temporary


AGGREGATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    aggregation.__name__: aggregation for aggregation in (mse, mae, median, e1, e2)
}
