"""How many processor cores are this process's. Importing this is quick."""

import os

import psutil


def own_cores() -> int:
    """`OMP_NUM_THREADS`, unless it is the single thread that `accelerate launch` and torchrun impose."""
    launched = "ACCELERATE_MIXED_PRECISION" in os.environ or "LOCAL_WORLD_SIZE" in os.environ
    given = os.environ.get("OMP_NUM_THREADS", "")
    if given.isdigit() and int(given) > launched:
        return int(given)
    cores = psutil.cpu_count(logical=False) or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    return max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def is_kept_to_cpu() -> bool:
    """Whether this process was started with `accelerate launch --cpu`."""
    return os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("true", "1")
