import math
from dataclasses import replace

import pytest
import torch
from helpers import classifier, random_clips
from torch.nn import functional

from asdsweep.frontends.classifier import augment, embed
from asdsweep.training.execution import Execution
from asdsweep.training.fit import fit

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def test_the_blocks_are_convolutions():
    network, x = classifier().build(16, 3).network.eval(), torch.randn(2, 40, 16)
    expected = x.mT
    for (linear, norm, _), stride in zip(network.blocks, (1, 2), strict=True):
        kernel = linear.weight.unflatten(1, (3, -1)).mT
        expected = norm(functional.conv1d(expected, kernel, stride=stride)).relu()
    torch.testing.assert_close(network(x), expected.mT)


def test_with_one_centre_and_no_mixup_the_loss_is_arcfaces():
    objective = classifier(centres=1, augment=False).objective([], 16, 3).eval()
    windows, ids, network = torch.randn(6, 12, 16), torch.arange(6) % 3, objective.network
    points = network.project(embed(network(windows)))
    cosines = functional.cosine_similarity(points[:, None], network.centres[None, :, 0], dim=2)
    own = cosines[range(6), ids]
    cosines[range(6), ids] = own * math.cos(0.2) - (1 - own**2).sqrt() * math.sin(0.2)
    expected = functional.cross_entropy(16 * cosines, ids)
    torch.testing.assert_close(objective(windows, ids, torch.zeros(2, 6))[0], expected)


def test_only_the_first_augmentation_leaves_the_sound_alone():
    torch.manual_seed(0)
    windows = torch.randn(1, 64, 32).expand(6, -1, -1)
    altered = augment(windows, torch.arange(6))
    assert torch.equal(altered[0], windows[0])
    assert torch.pdist(altered.flatten(1)).min() > 5


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=gpu)])
def test_it_is_confident_of_a_clips_own_id_only(device):
    settings = classifier(augment=False, epochs=3, least_steps=30)
    (fitted,) = fit([settings], random_clips(30), 0, Execution(device=device))
    new = random_clips(seed=1).to(device)
    own, other = (
        fitted.model.describe_all(replace(new, ids=(new.ids + shift) % 3))[0]["confidence"]
        for shift in (0, 1)
    )
    assert own.mean() < 0.5 < 3 < other.mean()


def test_with_one_id_it_learns_the_augmentations():
    settings = classifier(augment=False, epochs=4, least_steps=40).for_ids(1)
    (fitted,) = fit([settings], random_clips(ids=1), 0, Execution())
    assert fitted.model.network.classes == 6
    assert fitted.state.losses[-1] < 0.8 * fitted.state.losses[0]
