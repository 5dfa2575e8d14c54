"""From trials to the runs that they need, with their clips checked and their features cached."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import yaml

from asdsweep.data.cache import FeatureCache, fill_caches
from asdsweep.data.clips import Clip, ClipTable
from asdsweep.data.logmel import Recipe
from asdsweep.data.scan import refuse_files
from asdsweep.data.source import Loaded, Source
from asdsweep.models.family import Family
from asdsweep.models.network import Network
from asdsweep.models.spec import code_key, spec_of
from asdsweep.runs.run import RunSpec
from asdsweep.runs.sweeps import Entry
from asdsweep.sweep.job import Order, is_done
from asdsweep.sweep.trial import Trial
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import Workspace


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """One trial on one machine."""

    trial: Trial
    loaded: Loaded
    model: Family
    spec: RunSpec
    pause: int | None = None  # the epoch at which halving wants to look at it

    def done(self, out: Workspace) -> bool:
        return is_done(out, self.spec.key, self.table.key, self.pause)

    @property
    def table(self) -> ClipTable:
        return self.loaded.table

    @property
    def entry(self) -> Entry:
        return Entry(
            run=self.spec.key,
            table=self.table.key,
            machine=self.table.machine,
            seed=self.spec.seed,
            trial=fingerprint(self.trial.settings(self.trial.model)),
            settings=self.trial.settings(self.model),
        )

    @property
    def order(self) -> Order:
        machine = {"machine": self.table.machine}
        return Order(
            spec=self.spec,
            params=machine | self.trial.params(self.model) | {"seed": str(self.spec.seed)},
            config=yaml.safe_dump(self.trial.config | machine, sort_keys=False),
        )


def wanted_runs(out: Workspace, trials: Sequence[Trial]) -> list[Wanted]:
    @cache
    def load(source: Source, machines: tuple[str, ...], sample_rate: int) -> list[Loaded]:
        return source.load(machines, out, sample_rate)

    wanted = []
    for trial in trials:
        code = code_key(trial.model)
        for loaded in load(trial.data, trial.choices.machines, trial.recipe.sample_rate):
            model = trial.model.for_ids(len(loaded.table.ids))
            trains = isinstance(model, Network)  # else no seed or precision has any effect
            spec = RunSpec(
                machine=loaded.table.machine,
                model=spec_of(model),
                code=code,
                recipe=trial.recipe,
                seed=trial.choices.seed if trains else 0,
                precision=trial.choices.precision if trains else "auto",
                training_clips=loaded.table.training_key,
            )
            wanted.append(Wanted(trial=trial, loaded=loaded, model=model, spec=spec))
    return wanted


def cache_features(out: Workspace, wanted: Sequence[Wanted]) -> None:
    """Read every file that is new, and name all the bad ones at once."""
    frames: dict[str, dict[Recipe, int]] = defaultdict(dict)
    clips: dict[str, tuple[Clip, ...]] = {}
    for each in wanted:
        needs = frames[each.table.key]
        needs[each.spec.recipe] = max(needs.get(each.spec.recipe, 0), each.model.frames)
        clips[each.table.key] = each.table.clips
    problems: dict[str, str] = {}
    for table, needs in frames.items():
        problems |= fill_caches(out, clips[table], list(needs))
        for recipe, needed in needs.items():
            index = FeatureCache(out, recipe).index
            for clip in clips[table]:
                if clip.path not in problems and (has := index[clip.digest][1]) < needed:
                    problems[clip.path] = f"is shorter than a window: {has} frames of {needed}."
    refuse_files(problems)
