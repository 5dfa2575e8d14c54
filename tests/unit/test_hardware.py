from types import SimpleNamespace

import pytest
import torch

from asdsweep.training.hardware import best_device, gpu_problem

RECENT = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120"


@pytest.fixture
def install(monkeypatch):
    """Pretend that torch was built for `built`, and sees NVIDIA capabilities or AMD names."""

    def install(built, *cards):
        amd = any(isinstance(card, str) for card in cards)
        monkeypatch.setattr(torch.version, "hip", "7.0" if amd else None)
        for name, answer in {
            "is_available": lambda: bool(cards),
            "device_count": lambda: len(cards),
            "get_arch_list": built.split,
            "get_device_name": lambda n: f"Card {'AB'[n]}",
            "get_device_capability": lambda n: (9, 0) if amd else cards[n],
            "get_device_properties": lambda n: SimpleNamespace(gcnArchName=cards[n]),
        }.items():
            monkeypatch.setattr(torch.cuda, name, answer)

    return install


@pytest.mark.parametrize(
    ("built", "card", "device"),
    [
        (RECENT, (6, 1), "cpu"),
        (RECENT, (7, 0), "cpu"),
        (RECENT, (7, 5), "cuda"),
        (RECENT, (8, 9), "cuda"),
        (RECENT, (10, 3), "cuda"),
        (RECENT, (11, 0), "cpu"),
        (RECENT, (13, 0), "cuda"),
        ("sm_80 sm_90", (12, 0), "cpu"),
        ("sm_80 compute_90", (9, 0), "cuda"),
        ("sm_80 compute_90", (12, 0), "cuda"),
        ("sm_90a", (9, 0), "cuda"),
        ("sm_100a", (10, 3), "cpu"),
        ("compute_90a", (10, 0), "cpu"),
        ("sm_100f", (10, 3), "cuda"),
        ("compute_100f", (12, 0), "cpu"),
        ("gfx90a gfx1100", "gfx90a:sramecc+:xnack-", "cuda"),
        ("gfx90a:xnack-", "gfx90a:sramecc+:xnack-", "cuda"),
        ("gfx1030 gfx1100", "gfx1031", "cpu"),
        ("gfx10-3-generic", "gfx1031", "cuda"),
        ("gfx10-3-generic", "gfx1010", "cpu"),
        ("", (6, 1), "cuda"),
        ("sm_next", (6, 1), "cuda"),
    ],
)
def test_a_card_is_taken_only_if_torch_has_code_for_it(install, built, card, device):
    install(built, card)
    assert best_device() == device
    assert (gpu_problem() is None) == (device == "cuda")


def test_the_problem_names_the_card_and_the_mend(install):
    install("sm_75 sm_80", (6, 1))
    assert gpu_problem() == (
        "this torch has no code for GPU 0 (Card A, sm_61), only for sm_75, sm_80. "
        "Install a build of torch that has."
    )


def test_one_old_card_among_new_ones_is_named(install):
    install(RECENT, (9, 0), (5, 2))
    assert best_device() == "cpu"
    assert "for GPU 1 (Card B, sm_52), only" in gpu_problem()
    assert "CUDA_VISIBLE_DEVICES" in gpu_problem()


def test_no_card(install):
    install(RECENT)
    assert (best_device(), gpu_problem()) == ("cpu", "torch finds no CUDA device here.")


def test_a_card_that_does_not_start(install, monkeypatch):
    def fail(card):
        raise RuntimeError("The driver is too old.\nDetails")

    install(RECENT, (9, 0))
    monkeypatch.setattr(torch.cuda, "get_device_capability", fail)
    assert best_device() == "cpu"
    assert gpu_problem().endswith("can't start it: The driver is too old.")
