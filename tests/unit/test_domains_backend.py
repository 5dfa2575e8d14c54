from dataclasses import replace

import pytest
import torch
from helpers import table_of

from asdsweep.backends.base import cross_fit
from asdsweep.backends.choose import built_in
from asdsweep.workspace.files import fingerprint

DOMAINS, PER_ID = built_in("domains"), built_in("per_id")
IDS, TARGETS = torch.arange(200) // 100, torch.arange(200) >= 190
VECTORS = torch.randn(200, 4, generator=torch.Generator().manual_seed(0)) + 20 * TARGETS[:, None]


def test_without_target_clips_it_is_per_id():
    assert torch.equal(cross_fit(DOMAINS, VECTORS, IDS)[1], cross_fit(PER_ID, VECTORS, IDS)[1])


def test_it_is_the_smaller_distance_of_the_ids_own_domains():
    def distances(rows):
        state = PER_ID.fit(VECTORS[rows], 0 * IDS[rows])
        return PER_ID.score(state, VECTORS, 0 * IDS)

    state = DOMAINS.fit_domains(VECTORS, IDS, TARGETS)
    both = distances((IDS == 1) & ~TARGETS).minimum(distances(TARGETS))
    torch.testing.assert_close(DOMAINS.score(state, VECTORS, 0 * IDS + 1), both)
    torch.testing.assert_close(DOMAINS.score(state, VECTORS, 0 * IDS), distances(IDS == 0))


@pytest.mark.parametrize("count", [2, 3, 10])
def test_cross_fitting_leaves_target_clips_to_fit_on(count):
    kept = slice(190 + count)
    assert cross_fit(DOMAINS, VECTORS[kept], IDS[kept], TARGETS[kept])[1].max() < 50


def test_which_clips_are_target_is_in_the_key_only_where_some_are():
    table = table_of([0] * 3, ["train"] * 3, [0] * 3)

    def key(*domains):
        clips = (replace(clip, domain=d) for clip, d in zip(table.clips, domains, strict=True))
        return replace(table, clips=tuple(clips)).training_key

    assert key("source", "source", None) == fingerprint([(c.id, c.digest) for c in table.clips])
    assert len({table.training_key, key("target", None, None), key(None, "target", None)}) == 3
