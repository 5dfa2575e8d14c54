"""Where in time and frequency a recording is odd."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from torch import Tensor

from asdsweep.detector.detector import Prediction
from asdsweep.detector.pieces import Piece
from asdsweep.detector.scorer import Loaded, Scorer
from asdsweep.errors import UserError
from asdsweep.features.log_mel import LogMel
from asdsweep.words import printable
from asdsweep.workspace.exports import exported

NORMAL, ANOMALOUS, OTHER = "#2b6cb0", "#d1495b", "#8d99ae"
matplotlib.rcParams.update({"text.parse_math": False, "font.size": 9})  # names stay text


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def draw_log_mel(
    axes: Axes, frames: Tensor, member: Loaded, start: float = 0, **colours: Any
) -> AxesImage:
    recipe, bank = cast(LogMel, member.features), member.constants["bank"]
    seconds = recipe.seconds(len(frames))
    extent = (start, start + seconds, -0.5, recipe.mels - 0.5)
    image = axes.imshow(frames.numpy().T, origin="lower", aspect="auto", extent=extent, **colours)
    bands = np.linspace(0, recipe.mels - 1, 5).round().astype(int)
    centres = bank.argmax(dim=0).numpy()[bands] * recipe.sample_rate / recipe.n_fft
    axes.set_yticks(bands, [f"{hertz / 1000:.1f}" for hertz in centres])
    return image


def levels(heard: Tensor) -> dict[str, Any]:
    low, high = np.percentile(heard.numpy(), [1, 99.9])
    return {"cmap": "magma", "vmin": low, "vmax": high}


def plot_recording(
    path: Path,
    name: str,
    scorer: Scorer,
    predictions: Sequence[Prediction],
    oddest: Prediction,
    piece: Piece,
) -> None:
    """The oddest piece against what was expected of it, and a long recording's scores over time."""
    if not (member := scorer.shown):
        raise UserError("can't be plotted, since no member of this detector reads a log-mel.")
    heard = (piece.features or {})[member.features]
    gap = heard - scorer.expected(member, heard, oddest.id)
    mosaic = [["heard", "."], ["gap", "bands"]]
    if len(predictions) > 1:
        mosaic.append(["scores", "scores"])
    figure = Figure((10, 2.6 * len(mosaic)), layout="constrained")
    axes = figure.subplot_mosaic(mosaic, width_ratios=[6, 1])  # type: ignore[arg-type]
    limit = "" if oddest.threshold is None else f", threshold {oddest.threshold:.1f}"
    figure.suptitle(printable(f"{name}: {oddest.verdict}, score {oddest.score:.1f}{limit}"))
    panels = (
        ("heard", "Heard", heard, levels(heard)),
        (
            "gap",
            "Louder (red) or quieter (blue) than expected",
            _smooth(gap),
            {"cmap": "RdBu_r", "vmin": -8, "vmax": 8},
        ),
    )
    for key, title, frames, colours in panels:
        image = draw_log_mel(axes[key], frames, member, oddest.start, **colours)
        axes[key].set(title=title, xlabel="seconds", ylabel="kHz")
        figure.colorbar(image, ax=axes[key], label="dB", pad=0.01)
    means = gap.mean(dim=0).numpy()
    axes["bands"].barh(range(len(means)), means, 1, color=np.where(means > 0, ANOMALOUS, NORMAL))
    axes["bands"].set(title="Mean over time", xlabel="dB", ylim=(-0.5, len(means) - 0.5), yticks=[])
    if len(predictions) > 1:
        _draw_scores(axes["scores"], predictions, oddest)
    with exported(path) as scratch:
        scratch.write_bytes(png(figure))


def _smooth(gap: Tensor) -> Tensor:
    """Over three frames, so that the noise of single frames doesn't hide a pattern."""
    return (gap + gap.roll(1, 0) + gap.roll(-1, 0)) / 3


def _draw_scores(axes: Axes, predictions: Sequence[Prediction], oddest: Prediction) -> None:
    minutes = np.array([each.start for each in predictions]) / 60
    scores = np.array([each.score for each in predictions], dtype=float)
    axes.plot(minutes, scores, ".-", color=NORMAL, linewidth=0.8, label="score")
    axes.plot(oddest.start / 60, oddest.score or 0, "o", color=ANOMALOUS, label="shown above")
    if oddest.threshold is not None:
        axes.axhline(oddest.threshold, color="black", linestyle="--", label="threshold")
    if any(alarms := [each.alarm for each in predictions]):
        across = axes.get_xaxis_transform()
        axes.fill_between(
            minutes, 0, 1, alarms, color=ANOMALOUS, alpha=0.15, transform=across, label="alarm"
        )
    axes.set(xlabel="minutes", ylabel="score")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False)
