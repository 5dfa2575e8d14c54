"""A small convolutional network that learns which ID it hears, and how the sound was altered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from asdsweep.data.clips import ClipTable
from asdsweep.data.dcase_names import attributes_of
from asdsweep.errors import require, require_positive
from asdsweep.frontends.base import DISTANCES, Model, Profiled, Scores
from asdsweep.frontends.network import Network, Objective, Scaler

_KERNEL, _PROJECTION = 3, 128
_KINDS = 6  # of augmentation; the first leaves the sound as it is
_DISTANCES = tuple(dict.fromkeys(["nearest", *DISTANCES]))


@dataclass(frozen=True, kw_only=True)
class Classifier(Network):
    version: ClassVar[int] = 1
    effort: ClassVar[int] = 12

    layers: int
    channels: int
    centres: int  # of each class, so that it may have several states
    margin: float  # in radians
    scale: float
    augment: bool  # whether each augmentation of each ID is a class of its own
    attributes: bool | None = None  # whether each ID has a class for each of its attributes
    class_ids: tuple[int, ...] | None = None  # the ID of each such class; the clips decide it

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "layers", "channels", "centres", "scale")
        require(0 <= self.margin < 1, f"model.margin={self.margin} must be from 0 to below 1.")
        require(self.span > 1, f"model.frames={self.frames} is too few for {self.layers} layers.")

    @property
    def span(self) -> int:
        """The frames that the convolutions leave of a window."""
        span = self.frames
        for stride in self.strides:
            span = (span - _KERNEL) // stride + 1
        return span

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(2 if layer in (1, 2) else 1 for layer in range(self.layers))

    @property
    def aggregations(self) -> tuple[str, ...]:
        return (*_DISTANCES, "confidence")

    def for_ids(self, id_count: int) -> Self:
        return replace(self, augment=self.augment or id_count == 1)

    def for_table(self, table: ClipTable) -> Self:
        """Attributes have no effect where they part no ID's clips."""
        classes = sorted(set(_attributes(table))) if self.attributes else []
        if len(classes) <= len(table.ids):
            return replace(self, attributes=None, class_ids=None).for_ids(len(table.ids))
        return replace(self, class_ids=tuple(id for id, _ in classes))

    def classes(self, table: ClipTable) -> list[int] | None:
        if not self.class_ids:
            return None
        found = _attributes(table)
        numbers = {each: number for number, each in enumerate(sorted(set(found)))}
        return [numbers[each] for each in found]

    def params(self) -> dict[str, Any]:
        return {key: value for key, value in super().params().items() if key != "class_ids"}

    def objective(self, cohort: Sequence[Self], mels: int, id_count: int) -> Objective:
        return Classification(self, mels, id_count)

    def build(self, mels: int, id_count: int) -> Model:
        return Embedder(self, mels, self.class_ids[-1] + 1 if self.class_ids else id_count)


def _attributes(table: ClipTable) -> list[tuple[int, str]]:
    """Each training clip's ID and attributes."""
    return [(int(table.id_index[r]), attributes_of(table.clips[r])) for r in table.rows("train")]


class ClassNetwork(nn.Module):
    """Convolutions over time, with mel bands as channels.

    Class `n * kinds` is the unaltered sound of ID n or, with attributes, of their n-th class.
    """

    def __init__(self, settings: Classifier, mels: int, id_count: int) -> None:
        super().__init__()
        self.settings, self.kinds = settings, _KINDS if settings.augment else 1
        self.class_ids = settings.class_ids or tuple(range(id_count))
        self.classes, width = len(self.class_ids) * self.kinds, settings.channels
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Linear(_KERNEL * inputs, width, bias=False), nn.BatchNorm1d(width), nn.ReLU()
            )
            for inputs in (mels, *[width] * (settings.layers - 1))
        )
        self.project = nn.Linear(2 * width, _PROJECTION)
        self.centres = nn.Parameter(torch.randn(self.classes, settings.centres, _PROJECTION))

    def forward(self, x: Tensor) -> Tensor:
        """(batch, frames, mels) -> (batch, fewer frames, channels)."""
        for block, stride in zip(self.blocks, self.settings.strides, strict=True):
            starts = x.shape[1] - _KERNEL + 1
            taps = torch.cat([x[:, t : t + starts : stride] for t in range(_KERNEL)], dim=2)
            x = block(taps.flatten(0, 1)).unflatten(0, taps.shape[:2])
        return x.float()

    def logits(self, embeddings: Tensor, shares: Tensor | None = None) -> Tensor:
        """(..., classes). A class's angle is widened by its share of the margin."""
        with torch.autocast(embeddings.device.type, enabled=False):
            points = functional.normalize(self.project(embeddings), dim=-1)
            cosines = torch.einsum(
                "...p,kcp->...kc", points, functional.normalize(self.centres, dim=-1)
            )
        if shares is not None:
            angles = cosines.clamp(-0.999, 0.999).acos() + self.settings.margin * shares[..., None]
            cosines = angles.clamp(max=math.pi).cos()
        return (self.settings.scale * cosines).logsumexp(dim=-1)


def embed(features: Tensor) -> Tensor:
    """Each channel's mean and spread over time: (..., frames, channels) -> (..., 2 * channels)."""
    mean = features.mean(dim=-2, keepdim=True)
    spread = ((features - mean).square().mean(dim=-2) + 1e-5).sqrt()
    return torch.cat([mean[..., 0, :], spread], dim=-1)


class Classification(Objective):
    network: ClassNetwork

    def __init__(self, settings: Classifier, mels: int, id_count: int) -> None:
        super().__init__()
        self.scaler, self.network = Scaler(mels), ClassNetwork(settings, mels, id_count)

    def read(self, windows: Tensor) -> Tensor:
        return windows  # augmentations work in dB

    def losses(self, batch: Tensor, ids: Tensor, chance: Tensor) -> Tensor:
        kinds = (chance[0] * self.network.kinds).long()
        windows = self.scaler(augment(batch, kinds))
        labels = functional.one_hot(ids * self.network.kinds + kinds, self.network.classes).float()
        other = (
            2 * chance[1, :, None] - 1
        ).relu()  # mixup of half the windows, with the one before
        windows = windows.lerp(windows.roll(1, 0), other[..., None])
        labels = labels.lerp(labels.roll(1, 0), other)
        logits = self.network.logits(embed(self.network(windows)), labels)
        return functional.cross_entropy(logits, labels)[None]


def augment(windows: Tensor, kinds: Tensor) -> Tensor:
    """Kinds 1 to 5: lower, higher, a peak, a notch, and bursts. Windows are in dB."""
    batch, frames, mels = windows.shape
    kind, bands = kinds[:, None, None], torch.arange(mels, device=windows.device)
    source = (bands + (kind == 1).long() - (kind == 2).long()).clamp(0, mels - 1)
    shifted = windows.lerp(windows.gather(2, source.expand_as(windows)), 0.7)
    away = bands / mels - torch.rand(batch, 1, 1, device=windows.device)
    narrow, wide = (torch.exp(-0.5 * (away / width) ** 2) for width in (0.04, 0.3))
    bursts = (kind == 5) & (torch.rand(batch, frames, 1, device=windows.device) < 0.1)
    return shifted + 5 * narrow * ((kind == 3).float() - (kind == 4).float()) + 8 * wide * bursts


class Embedder(Profiled):
    def __init__(self, settings: Classifier, mels: int, id_count: int) -> None:
        super().__init__(mels, id_count)
        self.scaler, self.network = Scaler(mels), ClassNetwork(settings, mels, id_count)

    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        features, span = self.network(self.scaler(clips)), self.network.settings.span
        windows = embed(features.unfold(1, span, span // 2).mT)
        logits = self.network.logits(windows).double()  # a sure network's doubt is tiny
        # A new clip's attributes are unknown, so any class of its ID will do.
        own = ids.new_tensor(self.network.class_ids) == ids[:, None, None]  # (clips, 1, classes)
        unaltered = logits.log_softmax(dim=2)[..., :: self.network.kinds]
        doubt = -unaltered.where(own, -math.inf).logsumexp(dim=2).mean(dim=1)
        return {"confidence": doubt.float()}, embed(features)
