"""The architectures of transformers that can be used, each from samples to a layer's tokens."""

import json
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self
from weakref import WeakValueDictionary

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from asdsweep.errors import UserError, require
from asdsweep.frontends import pretrained_files

SHORTEST = 400  # the samples in one frame, in each architecture
_HOP = 160  # between the frames of AST's spectrogram


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A model's files. Its configs are read without importing transformers."""

    folder: Path
    revision: str
    config: dict[str, Any]
    preprocessor: dict[str, Any]

    @classmethod
    def find(cls, source: str, revision: str) -> Self:
        folder = pretrained_files.find(source, revision)
        config = _read_json(folder / pretrained_files.CONFIG)
        require(
            (kind := str(config.get("model_type"))) in _ARCHITECTURES,
            f"{source} is a model of type {kind}. These can be used: {', '.join(_ARCHITECTURES)}.",
        )
        require("quantization_config" not in config, f"{source} is quantised. Use its original.")
        preprocessor = _read_json(folder / pretrained_files.PREPROCESSOR)
        return cls(folder=folder, revision=revision, config=config, preprocessor=preprocessor)

    @property
    def sample_rate(self) -> int:
        return self.preprocessor.get("sampling_rate", 16_000)

    @property
    def layers(self) -> int:
        key = _ARCHITECTURES[self.config["model_type"]][0].depth
        require(key in self.config, f"the config.json in {self.folder} has no {key}.")
        return self.config[key]

    def network(self, layer: int, device: torch.device) -> "AudioNetwork":
        """Models that use the same one share it, as a detector's machines do."""
        key = self.revision, layer, device
        if not (network := _LOADED.get(key)):
            kind, name = _ARCHITECTURES[self.config["model_type"]]
            network = _LOADED[key] = kind(self, name, layer, device)
        return network


class AudioNetwork(ABC):
    extractor_class: ClassVar[str]
    depth: ClassVar[str] = "num_hidden_layers"  # the config's key for its number of layers
    unused: ClassVar[tuple[str, ...]] = ()  # the beginnings of weights' names
    attention: ClassVar[str] = "sdpa"

    def __init__(self, checkpoint: Checkpoint, name: str, layer: int, device: torch.device) -> None:
        import transformers

        self.layer, self.device, self._last = layer, device, layer == checkpoint.layers
        with _quietly():
            extractor = getattr(transformers, self.extractor_class)
            self.extractor = extractor.from_dict(dict(checkpoint.preprocessor))
            self.model = self.encoder(self._load(getattr(transformers, name), checkpoint))
        self.model.eval().requires_grad_(False).to(device)

    def _load(self, kind: Any, checkpoint: Checkpoint) -> Any:
        """transformers gets no path, so no file can lead it to code, a pickle or a download."""
        needed = {self.depth: min(self.layer + 1, checkpoint.layers)}
        model, report = kind.from_pretrained(
            None,
            config=kind.config_class.from_dict(checkpoint.config | needed),
            state_dict=_read_weights(checkpoint.folder),
            dtype=torch.float32,
            attn_implementation=self.attention,  # a config may name a kernel on the hub
            use_kernels=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
        drawn = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
        if lacking := sorted(name for name in drawn if not name.startswith(self.unused)):
            raise UserError(
                f"the weights in {checkpoint.folder} don't fit its config.json: "
                f"{lacking[0]} is missing or has another shape."
            )
        return model

    def encoder(self, model: Any) -> Any:
        return model

    @property
    @abstractmethod
    def longest(self) -> int:
        """The most samples in a window."""

    def heard(self, tokens: Tensor, samples: int) -> Tensor:
        """Those of a window's tokens that stand for its sound, and not for padding."""
        return tokens

    def encode(self, samples: Tensor) -> Tensor:
        """(samples,) -> (tokens, size). A long clip is cut into windows of equal length."""
        windows = samples.cpu().tensor_split(math.ceil(len(samples) / self.longest))
        return torch.cat([self.heard(self._tokens(window), len(window)) for window in windows])

    def _tokens(self, window: Tensor) -> Tensor:
        rate = self.extractor.sampling_rate
        inputs = self.extractor(window.numpy(), sampling_rate=rate, return_tensors="pt")
        given = inputs[self.model.main_input_name].to(self.device)
        output = self.model(given, output_hidden_states=not self._last, return_dict=True)
        return (output.last_hidden_state if self._last else output.hidden_states[self.layer])[0]


class _Spectrogram(AudioNetwork):
    """AST. Two tokens for its classifier come first, and then patches, band by band."""

    extractor_class = "ASTFeatureExtractor"

    @property
    def longest(self) -> int:
        return SHORTEST + (self.model.config.max_length - 1) * _HOP

    def heard(self, tokens: Tensor, samples: int) -> Tensor:
        config = self.model.config

        def patches(frames: int) -> int:
            return max(0, frames - config.patch_size) // config.time_stride + 1

        grid = tokens[2:].unflatten(0, (-1, patches(config.max_length)))  # (bands, time, size)
        return grid[:, : patches((samples - SHORTEST) // _HOP + 1)].flatten(0, 1)


class _Whisper(AudioNetwork):
    extractor_class = "WhisperFeatureExtractor"
    depth = "encoder_layers"
    unused = ("decoder.",)

    def encoder(self, model: Any) -> Any:
        return model.encoder

    @property
    def longest(self) -> int:
        return self.extractor.n_samples

    def heard(self, tokens: Tensor, samples: int) -> Tensor:
        return tokens[: math.ceil(len(tokens) * samples / self.longest)]


class _Waveform(AudioNetwork):
    """wav2vec 2.0 and its kin take any length, but their memory grows with its square."""

    extractor_class = "Wav2Vec2FeatureExtractor"
    unused = ("masked_spec_embed",)
    attention = "eager"  # the only kind that all of them have

    @property
    def longest(self) -> int:
        return 15 * self.extractor.sampling_rate


_ARCHITECTURES: dict[str, tuple[type[AudioNetwork], str]] = {
    "audio-spectrogram-transformer": (_Spectrogram, "ASTModel"),
    "whisper": (_Whisper, "WhisperModel"),
    "wav2vec2": (_Waveform, "Wav2Vec2Model"),
    "hubert": (_Waveform, "HubertModel"),
    "wavlm": (_Waveform, "WavLMModel"),
}
_LOADED = WeakValueDictionary[tuple[str, int, torch.device], AudioNetwork]()


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        content = None
    require(isinstance(content, dict), f"{path} is damaged. Fetch it again.")
    return content


def _read_weights(folder: Path) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    for path in pretrained_files.weights(folder):
        try:
            weights |= load_file(path)
        except SafetensorError as error:
            raise UserError(f"{path} is damaged. Fetch it again.") from error
    return weights


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers would draw a bar, and list each weight of the layers that are left out."""
    from transformers.utils import logging

    level, hook = logging.get_verbosity(), logging.set_tqdm_hook(_without_bar)
    logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)


def _without_bar(make: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return make(*arguments, **options | {"disable": True})
