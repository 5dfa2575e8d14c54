"""The report's figures that run the detector on clips: distributions and reconstructions."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter
from torch import Tensor

from asdsweep.cli.plot import ANOMALOUS, NORMAL, OTHER, draw_log_mel, levels
from asdsweep.cli.report.figures import MOST_PANELS, panels
from asdsweep.data.clips import ClipTable
from asdsweep.detector.scorer import Scorer
from asdsweep.ensemble.select import Ensemble
from asdsweep.features.base import Features
from asdsweep.features.cache import FeatureCache
from asdsweep.frontends.base import Profiled
from asdsweep.words import printable
from asdsweep.workspace.out import Workspace

_NON_MATCHING = 50  # clips for each ID

OfRow = Callable[[int], dict[Features, Tensor]]  # the features of a table's row


def cached_features(out: Workspace, table: ClipTable, scorer: Scorer) -> OfRow | None:
    """None once the cache has been deleted or damaged."""
    caches = [FeatureCache(out, kind) for kind in scorer.constants]
    if any(cache.lacking(clip.digest for clip in table.clips) for cache in caches):
        return None
    clips = {cache.features: cache.open(table).clips() for cache in caches}
    return lambda row: {kind: frames[row] for kind, frames in clips.items()}


def _normals(table: ClipTable) -> np.ndarray:
    """Clips that no member was fitted on or, where there are none, the training clips."""
    unseen = [row for row in table.rows("holdout", "test") if table.clips[row].anomalous is False]
    return np.array(unseen) if unseen else table.rows("train")


def distributions(ensemble: Ensemble, scorer: Scorer, features: OfRow | None) -> Figure:
    table, thresholds = ensemble.table, ensemble.thresholds().by_id
    normals, ids = _normals(table), table.id_index
    unlabelled = np.array([clip.anomalous is None for clip in table.clips])
    figure, axes = panels(min(len(table.ids), MOST_PANELS), (3.1, 2.4))
    for index, (id, panel) in enumerate(zip(table.ids, axes, strict=False)):
        others = normals[ids[normals] != index]
        others = others[:: len(others) // _NON_MATCHING + 1]
        groups = {
            ("normal", NORMAL): ensemble.scores[normals[ids[normals] == index]],
            ("anomalous", ANOMALOUS): ensemble.scores[table.anomalous & (ids == index)],
            ("unlabelled", "#e9a23b"): ensemble.scores[unlabelled & (ids == index)],
            ("another ID's normal", OTHER): np.array(
                [scorer.score(features(row), id) for row in others] if features else []
            ),
        }
        groups = {key: scores.clip(min=1) for key, scores in groups.items() if len(scores)}
        everything = np.concatenate([[50], *groups.values()])
        bins = np.geomspace(0.95 * everything.min(), 1.05 * everything.max(), 45)
        for (name, colour), scores in groups.items():
            shares = np.full(len(scores), 1 / len(scores))
            panel.hist(scores, list(bins), weights=shares, color=colour, alpha=0.65, label=name)
        if (threshold := thresholds[id]) is not None:
            panel.axvline(max(threshold, 1), color="black", linestyle="--", label="threshold")
        panel.set(title=printable(f"ID {id}"), xscale="log", xlabel="score", yticks=[])
        panel.xaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if bins[-1] < 60 * bins[0] else (1,))
        )
        panel.xaxis.set_major_formatter(ScalarFormatter())
        panel.xaxis.set_minor_formatter(NullFormatter())
    legend = {name: h for a in axes for h, name in zip(*a.get_legend_handles_labels(), strict=True)}
    figure.legend(
        legend.values(),
        legend,
        loc="outside lower center",
        ncols=min(5, 2 * len(axes)),
        frameon=False,
    )
    return figure


def reconstructions(ensemble: Ensemble, scorer: Scorer, features: OfRow | None) -> Figure | None:
    """The median normal clip and the median fault, as heard and as expected."""
    if features is None or not (member := scorer.shown):
        return None
    table = ensemble.table
    kinds = {"Normal": _normals(table), "Anomalous": np.flatnonzero(table.anomalous)}
    examples = {
        kind: rows[np.argsort(ensemble.scores[rows])[len(rows) // 2]]
        for kind, rows in kinds.items()
        if len(rows)
    }
    conditioned = bool(member.member.front.settings.get("conditioned"))
    how = "The mean spectrum of" if isinstance(member.model, Profiled) else "Reconstructed as"
    figure = Figure(
        (4.6 * len(examples) + 0.6, 1.7 * (2 + conditioned) + 0.4), layout="constrained"
    )
    axes = figure.subplots(2 + conditioned, len(examples), squeeze=False, sharex="col")
    for column, (kind, row) in zip(axes.T, examples.items(), strict=True):
        clip = table.clips[row]
        heard = features(row)[member.features]
        expected = scorer.expected(member, heard, clip.id)
        shown = {
            f"{kind}: {clip.place[-44:]}": heard,
            f"{how} ID {clip.id}, its own": expected,
        }
        if conditioned:
            other = table.ids[(table.id_index[row] + 1) % len(table.ids)]
            shown[f"Reconstructed as ID {other}, non-matching"] = scorer.expected(
                member, heard, other
            )
        for panel, (title, frames) in zip(column, shown.items(), strict=True):
            image = draw_log_mel(panel, frames, member, **levels(heard))
            panel.set(title=printable(title), ylabel="kHz")
        column[-1].set_xlabel("seconds")
        figure.colorbar(image, ax=list(column), label="dB", aspect=40)
    return figure
