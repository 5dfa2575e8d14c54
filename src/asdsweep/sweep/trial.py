"""A trial's config as typed settings that have checked themselves."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import yaml

from asdsweep.backends import choose
from asdsweep.backends.base import BackEnd
from asdsweep.data.clips import ClipTable
from asdsweep.data.folder_names import as_text
from asdsweep.data.source import Source
from asdsweep.errors import require
from asdsweep.features.base import Features
from asdsweep.features.columns import Columns
from asdsweep.features.denoised import Denoised
from asdsweep.features.log_mel import LogMel
from asdsweep.features.samples import Samples
from asdsweep.frontends.base import FrontEnd
from asdsweep.frontends.choose import front_end
from asdsweep.runs.run import Entry, Run
from asdsweep.settings import adapter, locate, validate
from asdsweep.training import VERSION
from asdsweep.words import typed
from asdsweep.workspace.files import fingerprint

_ONLY_IF_SET = ("few_clips", "keep_odd", "normal", "anomaly")
_RECIPE = "sample_rate", "n_fft", "hop", "mels"


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The top-level keys that belong to no group."""

    machine: str | int | tuple[str | int, ...] | None
    seed: int
    aggregation: str | None
    backend: dict[str, Any]
    precision: Literal["auto", "float32", "bfloat16"]

    def __post_init__(self) -> None:
        require(0 <= self.seed < 2**32, f"seed={self.seed} must be from 0 to 2^32 - 1.")

    @property
    def machines(self) -> tuple[str, ...]:
        names = self.machine if isinstance(self.machine, tuple) else (self.machine,)
        return tuple(dict.fromkeys(as_text(str(name)) for name in names if name is not None))


@dataclass(frozen=True, kw_only=True)
class Trial:
    step: str
    data: Source
    recipe: LogMel
    model: FrontEnd
    backend: BackEnd | None  # None if it ranks by a direct score
    choices: Choices
    config: dict[str, Any]  # resolved, for the record only

    @classmethod
    def from_config(cls, step: str, config: dict[str, Any]) -> "Trial":
        def pick(*keys: str) -> dict[str, Any]:
            return {key: config.get(key) for key in keys}

        data = dict(config["data"])
        source: Source = validate(locate(data.pop("_target_")), data, "data.")
        recipe = validate(LogMel, pick(*_RECIPE) | {"channel": source.channel or 0})
        choices = validate(Choices, pick(*Choices.__annotations__))
        model = front_end(config["model"], recipe.sample_rate)
        return cls(
            step=step,
            data=source,
            recipe=recipe,
            model=model,
            backend=_backend(choices, model),
            choices=choices,
            config=config,
        )

    def entry(self, table: ClipTable) -> Entry:
        """Settings that have no effect on this table are left out, so that entries share runs."""
        model, features = self.model.for_table(table), self._features(table)
        clips, classes = table.training_key, model.classes(table)
        seed = self.choices.seed if model.random else 0
        run = Run(
            key="",
            features=features.spec,
            front=model.spec,
            trainer=VERSION if model.planned_epochs else 0,
            machine=table.machine,
            seed=seed,
            precision=self.choices.precision if model.planned_epochs else "auto",
            training_clips=fingerprint(clips, classes) if classes else clips,
            start=model.start_key(features.width, len(table.ids), seed),
            epochs=model.planned_epochs,
            params={"machine": table.machine} | self._params(model, features) | {"seed": seed},
            aggregations=model.aggregations,
            config=yaml.safe_dump(self.config | {"machine": table.machine}, sort_keys=False),
        )
        usual = [choose.built_in(name) for name in model.aggregations if name in choose.BUILT_IN]
        return Entry(
            run=replace(run, key=run.fingerprint),
            table=table.key,
            trial=fingerprint(texts(self._settings(self.model, features))),
            settings=self._settings(model, features),
            backends={each.name: each.spec for each in filter(None, [*usual, self.backend])},
        )

    def _features(self, table: ClipTable) -> Features:
        reads, name, far = self.model.features, self.model.name, self.data.far_channel
        require(
            far is None or reads == "log_mel",
            f"data.far_channel cleans log-mels, and model={name} reads none. Leave it out.",
        )
        if reads == "columns":
            require(table.columns, f"model={name} needs a table of vectors, as data=table gives.")
            return Columns(columns=table.columns)
        require(
            not table.columns,
            f"model={name} reads sound, and {table.data} holds vectors. Use model=columns, "
            "or for your own encoder add model.reads=columns.",
        )
        if reads == "samples":
            return Samples(sample_rate=self.recipe.sample_rate, channel=self.recipe.channel)
        return self.recipe if far is None else Denoised(**asdict(self.recipe), far_channel=far)

    def _params(self, model: FrontEnd, features: Features) -> dict[str, Any]:
        """What decides the weights, with the paper's settings first."""
        own = model.params()
        first = {"model": own.pop("name")} | {k: own.pop(k) for k in ("alpha", "C") if k in own}
        heard = {key: value for key, value in asdict(features).items() if key != "columns"}
        precision = {"precision": self.choices.precision} if model.planned_epochs else {}
        return first | heard | own | precision

    def _settings(self, model: FrontEnd, features: Features) -> dict[str, Any]:
        """All by which one trial can differ from another, but for machine and seed."""
        data = {
            f"data.{key}": value
            for key, value in asdict(self.data).items()
            if key not in ("channel", "far_channel") and (value or key not in _ONLY_IF_SET)
        }
        direct = self.choices.aggregation or model.aggregations[0]
        ranked_by = {"aggregation": self.backend.name if self.backend else direct}
        step = {"step": self.step} if self.step else {}
        settings = self._params(model, features) | ranked_by | data | step
        return adapter(dict[str, Any]).dump_python(settings, mode="json")  # tuples become lists


def texts(settings: dict[str, Any]) -> dict[str, str]:
    return {key: typed(value) for key, value in settings.items()}


def _backend(choices: Choices, model: FrontEnd) -> BackEnd | None:
    settings = dict(choices.backend)
    if target := settings.pop("_target_", None):
        require(not choices.aggregation, "give either aggregation or backend._target_, not both.")
        return choose.by_target(target, settings)
    name = choices.aggregation or model.aggregations[0]
    if name in choose.BUILT_IN:
        return choose.built_in(name, settings)
    known = ", ".join(dict.fromkeys([*model.aggregations, *choose.BUILT_IN]))
    require(
        name in model.aggregations,
        f"model={model.name} has no aggregation '{name}'. It has: {known}. "
        "A library's detector is named by backend._target_=",
    )
    require(
        not settings,
        f"{name} is a direct score, which has no settings. Choose a back end with aggregation= "
        f"({', '.join(choose.BUILT_IN)}) or backend._target_=",
    )
    return None
