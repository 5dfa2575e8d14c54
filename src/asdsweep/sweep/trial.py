"""A trial's config as typed settings that have checked themselves."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from asdsweep.data.folder_names import as_text
from asdsweep.data.logmel import Recipe
from asdsweep.data.source import Source
from asdsweep.errors import require
from asdsweep.models.family import Family
from asdsweep.models.network import Network
from asdsweep.models.spec import family_from
from asdsweep.settings import locate, validate

_ONLY_IF_SET = ("keep_odd", "normal", "anomaly")


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The top-level keys that belong to no group."""

    machine: str | int | tuple[str | int, ...] | None
    seed: int
    aggregation: str | None
    precision: Literal["auto", "float32", "bfloat16"]

    def __post_init__(self) -> None:
        require(0 <= self.seed < 2**32, f"seed={self.seed} must be from 0 to 2^32 - 1.")

    @property
    def machines(self) -> tuple[str, ...]:
        names = self.machine if isinstance(self.machine, tuple) else (self.machine,)
        return tuple(dict.fromkeys(str(name) for name in names if name is not None))


@dataclass(frozen=True, kw_only=True)
class Trial:
    step: str
    data: Source
    recipe: Recipe
    model: Family
    choices: Choices
    config: dict[str, Any]  # resolved, for the record only

    @classmethod
    def from_config(cls, step: str, config: dict[str, Any]) -> "Trial":
        def pick(*keys: str) -> dict[str, Any]:
            return {key: config.get(key) for key in keys}

        data = dict(config["data"])
        source: Source = validate(locate(data.pop("_target_")), data, "data.")
        recipe = pick("sample_rate", "n_fft", "hop", "mels") | {"channel": source.channel or 0}
        choices = validate(Choices, pick("machine", "seed", "aggregation", "precision"))
        model = family_from(config["model"])
        require(
            choices.aggregation in (None, *model.aggregations),
            f"model={model.name} has no aggregation '{choices.aggregation}'. "
            f"It has: {', '.join(model.aggregations)}.",
        )
        return cls(
            step=step,
            data=source,
            recipe=validate(Recipe, recipe),
            model=model,
            choices=choices,
            config=config,
        )

    def params(self, model: Family) -> dict[str, str]:
        """What decides the weights of `model`, this trial's model as a machine's IDs allow it."""
        own = model.params()
        first = {"model": own.pop("name")} | {k: own.pop(k) for k in ("alpha", "C") if k in own}
        precision = {"precision": self.choices.precision} if isinstance(model, Network) else {}
        return _as_text(first | asdict(self.recipe) | own | precision)

    def settings(self, model: Family) -> dict[str, str]:
        """All by which one trial can differ from another, but for machine and seed."""
        data = {
            f"data.{key}": value
            for key, value in asdict(self.data).items()
            if key != "channel" and (value or key not in _ONLY_IF_SET)
        }
        aggregation = self.choices.aggregation or model.aggregations[0]
        step = {"step": self.step} if self.step else {}
        return self.params(model) | _as_text({"aggregation": aggregation, **data, **step})


def _as_text(values: dict[str, Any]) -> dict[str, str]:
    """As a user would type them, so that 5 and 5.0 are one value in MLflow."""

    def text(value: Any) -> str:
        if isinstance(value, tuple | list):
            return f"[{','.join(map(text, value))}]"
        return (
            str(value).lower().removesuffix(".0")
            if isinstance(value, bool | float)
            else as_text(str(value))
        )

    return {key: text(value) for key, value in values.items()}
