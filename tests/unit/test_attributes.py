from dataclasses import replace

import pytest
import torch
from helpers import classifier, random_clips, table_of

from asdsweep.data.dcase_names import attributes_of
from asdsweep.training.execution import Execution
from asdsweep.training.fit import fit


def named(ids, endings):
    table = table_of(ids, ["train"] * len(ids), [0] * len(ids))
    clips = (
        replace(clip, path=f"section_0{clip.id}_source_train_normal_{n:04}{ending}.wav")
        for n, (clip, ending) in enumerate(zip(table.clips, endings, strict=True))
    )
    return replace(table, clips=tuple(clips))


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("section_00_source_train_normal_0001_vel_6_loc_A.wav", "vel_6_loc_A"),
        ("section_02_target_normal_0001_f-n_3.5.flac", "f-n_3.5"),
        ("section_00_source_train_normal_0001.wav", ""),
        ("section_03_0000.wav", ""),
        ("normal_id_01_00000000.wav", ""),
    ],
)
def test_attributes_follow_the_clips_number(name, attributes):
    assert attributes_of(replace(named([0], [""]).clips[0], path=name)) == attributes


def test_each_id_has_a_class_for_each_of_its_attributes():
    table = named([0, 0, 0, 1], ["_vel_7", "_vel_6", "_vel_7", "_vel_6"])
    settings = classifier(attributes=True).for_table(table)
    assert (settings.classes(table), settings.class_ids) == ([1, 0, 1, 2], (0, 0, 1))


@pytest.mark.parametrize(("attributes", "endings"), [(False, ["_a", "_b"]), (True, ["_a", "_a"])])
def test_attributes_without_an_effect_change_no_key(attributes, endings):
    table = named([0, 0], endings)
    settings = classifier(attributes=attributes).for_table(table)
    assert settings.spec.key == classifier().spec.key
    assert settings.classes(table) is None


def test_it_is_confident_of_every_class_of_a_clips_own_id():
    settings = classifier(augment=False, epochs=3, least_steps=30, class_ids=(0, 0, 1))
    (fitted,) = fit([settings], random_clips(30), 0, Execution())
    new = random_clips(seed=1)
    own, other = (
        fitted.model.describe_all(replace(new, ids=ids, id_count=2))[0]["confidence"]
        for ids in (new.ids // 2, 1 - new.ids // 2)
    )
    assert own.mean() < 0.5 < 3 < other.mean()
    assert torch.isfinite(other).all()
