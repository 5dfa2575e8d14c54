"""Learn what the user deleted or restored, by comparing MLflow with how it was last seen."""

from collections.abc import Sequence
from functools import cached_property

from mlflow.entities import Experiment, Run

from asdsweep.runs.deleted import SeenExperiment, SeenRun, read_deletions, write_deletions
from asdsweep.tracking.embedded import require_whole
from asdsweep.tracking.store import RUN_KEY, Store, if_present


class Ledger:
    """Keeps the record of deletions through one sync. The caller holds the store's lock."""

    def __init__(self, store: Store) -> None:
        self.store, self.record = store, read_deletions(store.out)
        self.deleted = set(self.record.runs)
        self._batch_tag = ".".join(["asdsweep.batch", *store.tags.values()])
        for id in store.earlier:
            self._compare(list(store.runs(id)), store.client.get_experiment(id))
        store.revive()
        self.runs = list(store.runs(store.experiment))
        self._experiment = store.client.get_experiment(store.experiment)
        self.seen = self._compare(self.runs, self._experiment)
        if store.name not in self.seen.names:
            self.seen.names.append(store.name)
        self.save()
        store.earlier = []  # once in a command is enough

    def save(self) -> None:
        self.record.runs = sorted(self.deleted)
        write_deletions(self.store.out, self.record)

    def show(self) -> None:
        """Make the experiment agree with the record, so that the user can change either state."""
        client = self.store.client
        for key, run in self.seen.runs.items():
            if run.deleted != (key in self.deleted):
                (client.restore_run if run.deleted else client.delete_run)(run.id)
                run.deleted = not run.deleted

    def create(self, key: str, began: int, tags: dict[str, str], name: str) -> Run:
        batch, store = self._new_batch, self.store
        run = store.client.create_run(
            store.experiment, began, {RUN_KEY: key} | tags | store.tags, name
        )
        self.seen.runs[key] = SeenRun(id=run.info.run_id, batch=batch)
        return run

    @cached_property
    def _new_batch(self) -> int:
        batch = self._batch(self._experiment) + 1
        self.store.client.set_experiment_tag(self.store.experiment, self._batch_tag, batch)
        return batch

    def _batch(self, experiment: Experiment) -> int:
        text = experiment.tags.get(self._batch_tag, "")
        return int(text) if text.isdecimal() else 0

    def _compare(self, runs: Sequence[Run], experiment: Experiment) -> SeenExperiment:
        """Fetch `experiment` after `runs`, so that its deletion can't pass for theirs."""
        seen, batch = self._seen(experiment), self._batch(experiment)
        if experiment.lifecycle_stage == "deleted":
            return seen
        now = {run.data.tags[RUN_KEY]: run for run in runs if RUN_KEY in run.data.tags}
        unlisted = {key: seen.runs.pop(key) for key in seen.runs.keys() - now.keys()}
        if unlisted and self.store.embedded:
            require_whole(self.store.out.mlflow_database)
        for key, last in unlisted.items():
            found = if_present(self.store.client.get_run, last.id)
            collected = not found and last.batch <= batch  # by `mlflow gc`
            if not last.deleted and (collected or (found and _is_deleted(found))):
                self.deleted.add(key)
        # Restoring an experiment restores all its runs, and leaves no other trace than this time.
        untouched = seen.updated == experiment.last_update_time
        for key, run in now.items():
            last = seen.runs.setdefault(key, SeenRun(id=run.info.run_id, batch=batch))
            if _is_deleted(run) and not last.deleted:
                self.deleted.add(key)
            elif last.deleted and not _is_deleted(run) and untouched:
                self.deleted.discard(key)
            last.id, last.deleted = run.info.run_id, _is_deleted(run)
        seen.updated = experiment.last_update_time
        return seen

    def _seen(self, experiment: Experiment) -> SeenExperiment:
        id, created = experiment.experiment_id, experiment.creation_time
        for seen in self.record.experiments:
            if (seen.id, seen.created) == (id, created):
                return seen
        seen = SeenExperiment(id=id, created=created, updated=experiment.last_update_time)
        self.record.experiments.append(seen)
        return seen


def _is_deleted(run: Run) -> bool:
    return run.info.lifecycle_stage == "deleted"
