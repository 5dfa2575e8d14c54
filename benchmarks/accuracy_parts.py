"""What each part of the fixed mix adds, and what further views would."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from accuracy_fit import Fitted
from accuracy_sets import Task, figure
from torch import Tensor, nn

from asdsweep.ensemble.mix import FOR_SOUND, FOR_VECTORS, Mix, fixed_mix
from asdsweep.selection.scales import standard_scale


class Linear(nn.Module):
    """The mean spectrum in dB, in bands of equal width."""

    def forward(self, samples: Tensor) -> Tensor:
        power = samples.stft(1024, 512, window=torch.hann_window(1024), return_complex=True).abs()
        return (power.square().mean(dim=2) + 1e-12).log10()


class Envelope(Linear):
    """How the sound above 2 kHz swells and fades, up to 500 times a second."""

    def forward(self, samples: Tensor) -> Tensor:
        spectrum, count = torch.fft.fft(samples), samples.shape[1]
        spectrum[:, : count // 8] = spectrum[:, count // 2 :] = 0
        envelope = nn.functional.avg_pool1d(torch.fft.ifft(spectrum).abs(), 16)
        return super().forward(envelope / envelope.mean(dim=1, keepdim=True) - 1)


def parts(task: Task) -> Iterator[tuple[str, float]]:
    fitted, whole = Fitted(task), FOR_VECTORS if task.kind == "vectors" else FOR_SOUND
    ((_, results),) = fitted.machines.items()
    table = results[0].table

    def measured(mix: Mix, evenly: bool = False) -> float:
        named = [(result, name) for result in results for name in result.aggregations]
        named = [each for each in named if each[1] != "subspace" or len(table.ids) > 1]
        raw = [result.scored.scores[name] for result, name in named]
        choice = fixed_mix(named, mix)
        assert choice
        weights = [1] * len(choice.members) if evenly else choice.weights
        scores = sum(
            weight * standard_scale(raw[row], table, True)(raw[row], table.id_index)
            for row, weight in zip(choice.members, weights, strict=True)
        )
        return figure(task.test, fitted.for_test_clips([(table, scores)]))

    yield "fit", (base := measured(whole))
    for name in whole.backends:
        others = {other: weight for other, weight in whole.backends.items() if other != name}
        yield f"-{name}", measured(replace(whole, backends=others)) - base
    if task.kind == "vectors":
        return
    for view in whole.views:
        others = {other: weight for other, weight in whole.views.items() if other != view}
        yield f"-{view[1]}", measured(replace(whole, views=others)) - base
    yield "-weights", measured(whole, evenly=True) - base
    yield "+density", measured(replace(whole, backends=whole.backends | {"density": 1})) - base
    fitted.sweep("model=gaussian")
    mean = {("gaussian", "mean", None): 2.0}
    yield "+mean", measured(replace(whole, views=whole.views | mean)) - base
    for encoder in ("Linear", "Envelope") if task.kind == "audio" else ():
        fitted.sweep("model=encoder", f"model._target_={__name__}.{encoder}", "model.reads=samples")
        views = whole.views | {("frozen_encoder", None, None): 2.0}
        yield f"+{encoder.lower()}", measured(replace(whole, views=views)) - base
        results.pop()
