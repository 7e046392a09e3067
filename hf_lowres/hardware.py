"""What this machine is good at."""

import ctypes
import os
import platform
from functools import cache

import torch
from accelerate import PartialState

from hf_lowres.cores import is_kept_to_cpu, own_cores


@cache
def has_fast_bf16(device_type: str) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is ten times slower than fp32 or worse."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device_type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def best_device() -> torch.device:
    """The accelerator if there is one, else the CPU."""
    found = None if is_kept_to_cpu() else torch.accelerator.current_accelerator(check_available=True)
    return found or torch.device("cpu")


def processes() -> PartialState:
    """The processes of this launch. Unless told that they are on the CPU, each takes itself for the only one."""
    return PartialState(cpu=best_device().type == "cpu")


def use_all_cores() -> None:
    """Undo the single thread that `accelerate launch` and torchrun impose, sharing the cores among processes."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        torch.set_num_threads(own_cores())


def reuse_memory() -> None:
    """Have each step on a CPU work in the memory of the last, where it would ask the kernel for fresh pages."""
    # Batches rarely repeat a shape. A thousand cached kernels, each between two freed tensors, double the heap.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
    if platform.libc_ver()[0] == "glibc":
        mmap_threshold, trim_threshold = -3, -1
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)


def describe_hardware(device: torch.device) -> str:
    """A phrase for results and cards, such as "AMD EPYC, 2 threads"."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "cpu":
        return f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} thread" + "s" * (
            torch.get_num_threads() > 1
        )
    return device.type
