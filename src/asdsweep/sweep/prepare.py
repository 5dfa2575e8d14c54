"""From trials to entries, with their clips checked and their features cached."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from asdsweep.data.scan import refuse_files
from asdsweep.data.source import Loaded, Source
from asdsweep.errors import require
from asdsweep.features.base import Features
from asdsweep.features.cache import FeatureCache
from asdsweep.features.fill import fill_caches
from asdsweep.jobs.job import Task
from asdsweep.runs.run import Entry
from asdsweep.runs.sweeps import saved_sweep
from asdsweep.sweep.trial import Trial
from asdsweep.workspace.out import Workspace


class Preparer:
    """Loads each data set once."""

    def __init__(self, out: Workspace) -> None:
        self.out = out
        self.loaded: dict[tuple[Source, tuple[str, ...], int], list[Loaded]] = {}
        sweeps = filter(None, (saved_sweep(out, name) for name in out.sweep_names))
        self._keys = {e.run.fingerprint: e.run.key for sweep in sweeps for e in sweep.entries}

    @property
    def tables(self) -> dict[str, Loaded]:
        return {each.table.key: each for machines in self.loaded.values() for each in machines}

    def entries(self, trial: Trial) -> list[Entry]:
        """One for each machine. A run that is already known keeps its key."""
        data = trial.data, trial.choices.machines, trial.recipe.sample_rate
        if data not in self.loaded:
            self.loaded[data] = trial.data.load(data[1], self.out, data[2])
        return [
            replace(entry, run=replace(entry.run, key=self._keys.get(entry.run.key, entry.run.key)))
            for entry in (trial.entry(each.table) for each in self.loaded[data])
        ]

    def cache_features(self, tasks: Sequence[Task]) -> None:
        """Read the files that these tasks need, and name all the bad ones at once."""
        windows: dict[str, dict[Features, int]] = defaultdict(dict)  # the longest, by table
        for task in (task for task in tasks if not task.done(self.out)):
            if task.reads_clips(self.out):
                needs, features = windows[task.entry.table], task.run.features.stage(Features)
                needs[features] = max(needs.get(features, 0), task.run.front.settings["frames"])
        problems: dict[str, str] = {}
        for key, needs in windows.items():
            loaded = self.tables[key]
            problems |= fill_caches(self.out, loaded.table, list(needs), loaded.vectors)
            for features, needed in needs.items():
                index = FeatureCache(self.out, features).index
                longest = max(index.get(clip.digest, (0, needed))[1] for clip in loaded.table.clips)
                require(
                    longest >= needed,
                    f"every clip is shorter than a window: {longest} frames of {needed}. "
                    "Lower model.frames, or record longer clips.",
                )
                for clip in loaded.table.clips:
                    if clip.path not in problems and (has := index[clip.digest][1]) < needed:
                        problems[clip.path] = f"is shorter than a window: {has} frames of {needed}."
        refuse_files(problems)
