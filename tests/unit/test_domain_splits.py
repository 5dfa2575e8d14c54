from collections import Counter
from dataclasses import replace

import pytest

from asdsweep.data.clips import Clip
from asdsweep.data.splits import draw_splits


def normals(count, domain, split="train"):
    return [
        Clip(
            path=f"{domain}-{n}", machine="m", id="00", split=split, anomalous=False, domain=domain
        )
        for n in range(count)
    ]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("count", "held_out"), [(1, 0), (2, 1), (10, 1)])
def test_a_few_target_clips_lie_on_both_sides(count, held_out, seed):
    drawn = draw_splits(normals(90, "source") + normals(count, "target"), 0.2, 0.1, seed)
    splits = Counter(clip.split for clip in drawn if clip.in_target)
    assert splits == Counter(train=count - held_out, holdout=held_out)


def test_target_clips_move_no_source_clip():
    source = normals(40, "source", None)
    drawn = draw_splits(source + normals(5, "target", None), 0.2, 0.1, 0)
    assert [clip for clip in drawn if not clip.in_target] == draw_splits(source, 0.2, 0.1, 0)


def test_a_recording_with_both_domains_stays_whole():
    clips = normals(12, "source") + normals(12, "target")
    clips = [replace(clip, recording=str(n % 6)) for n, clip in enumerate(clips)]
    assert len({(clip.recording, clip.split) for clip in draw_splits(clips, 0.2, 0.3, 0)}) == 6
