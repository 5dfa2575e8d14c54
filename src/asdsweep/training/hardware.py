"""How a cohort is run on the hardware at hand."""

import ctypes
import os
import platform
import shutil
from dataclasses import dataclass
from functools import cache
from typing import Literal

import torch

Device = Literal["cpu", "cuda"]
Precision = Literal["float32", "bfloat16"]

_MADV_HUGEPAGE = 14


@dataclass(frozen=True, kw_only=True)
class Execution:
    device: Device = "cpu"
    precision: Precision = "float32"
    compile: bool = False
    threads: int = 1


def best_device() -> Device:
    return "cuda" if torch.cuda.is_available() else "cpu"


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
