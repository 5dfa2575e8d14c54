"""What the hardware at hand can do."""

import ctypes
import os
import platform
import re
import shutil
from functools import cache

import torch

from asdsweep.training.execution import Device, Precision

_MADV_HUGEPAGE = 14
_NVIDIA_ARCH = re.compile(r"(sm|compute)_(\d+)(\d)([a-z]?)")


def best_device() -> Device:
    return "cpu" if gpu_problem() else "cuda"


def gpu_problem() -> str | None:
    """Why CUDA can't be used, or None if it can. Jobs go to every card, so all must work."""
    if not torch.cuda.is_available():
        return "torch finds no CUDA device here."
    built = torch.cuda.get_arch_list()
    cards = range(torch.cuda.device_count())
    try:
        unfit = [card for card in cards if built and not _has_kernels(card, built)]
    except RuntimeError as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        return f"torch finds a GPU, but can't start it: {reason}."
    if not unfit:
        return None
    names = [f"GPU {n} ({torch.cuda.get_device_name(n)}, {_architecture(n)})" for n in unfit]
    others = ", or list only the other cards in CUDA_VISIBLE_DEVICES"
    return (
        f"this torch has no code for {' or '.join(names)}, only for {', '.join(built)}. "
        f"Install a build of torch that has{others if len(unfit) < len(cards) else ''}."
    )


def _architecture(card: int) -> str:
    if torch.version.hip:  # such as gfx90a:sramecc+:xnack-
        return torch.cuda.get_device_properties(card).gcnArchName.partition(":")[0]
    major, minor = torch.cuda.get_device_capability(card)
    return f"sm_{major}{minor}"


def _has_kernels(card: int, built: list[str]) -> bool:
    if torch.version.hip:
        return any(_runs_on_amd(arch, _architecture(card)) for arch in built)
    return any(_runs_on_nvidia(arch, torch.cuda.get_device_capability(card)) for arch in built)


def _runs_on_amd(arch: str, card: str) -> bool:
    name = arch.partition(":")[0]
    if name.endswith("-generic"):  # gfx10-3-generic serves gfx1030, gfx1031 and so on
        return card.startswith(name.removesuffix("-generic").replace("-", ""))
    return name == card


def _runs_on_nvidia(arch: str, card: tuple[int, int]) -> bool:
    if not (found := _NVIDIA_ARCH.fullmatch(arch)):
        return True  # a name that we don't know is no reason to give up the GPU
    kind, major, minor, suffix = found.groups()
    target = int(major), int(minor)
    if suffix == "a":  # uses features of that one architecture
        return card == target
    if kind == "compute" and not suffix:  # PTX, which the driver compiles for any newer card
        return card >= target
    return card[0] == target[0] and card >= target


def best_precision(device: Device) -> Precision:
    if device == "cuda":
        native = torch.cuda.get_device_properties().major >= 8
    else:
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bfloat16" if native else "float32"


def has_compiler() -> bool:
    default = {"Windows": "cl", "Darwin": "clang++"}.get(platform.system(), "g++")
    return shutil.which(os.environ.get("CXX", default)) is not None


@cache
def tune_memory() -> None:
    """Keep a step's buffers in huge pages that glibc doesn't hand back between steps."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, size = -1, -4, 1 << 29
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2 * size)
        libc.valloc.restype = ctypes.c_void_p
        block = ctypes.c_void_p(libc.valloc(ctypes.c_size_t(size)))
        libc.madvise(block, ctypes.c_size_t(size), _MADV_HUGEPAGE)
        libc.free(block)  # the advice stays with the heap
