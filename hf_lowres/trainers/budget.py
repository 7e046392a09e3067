"""Turning a time budget into a number of steps."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path

import torch

BUDGET_FILE = "budget.json"
CLOSING_SECONDS = 4  # for saving and scoring
_MARGIN = 0.96


def seconds(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.monotonic() - start


def seconds_each(work: Callable[[], object], allowance: float) -> float:
    """The mean time of `work` over about `allowance` seconds, not counting its slow first run."""
    work()
    times = [seconds(work), seconds(work)]
    while sum(times) < allowance and len(times) < 50:
        times.append(seconds(work))
    return sum(times) / len(times)


def steps_that_fit(available: float, step: float, validation: float, interval: float) -> int:
    """`interval` is the steps between validations or, below one, a share of the run. 0 means no validation."""
    available *= _MARGIN
    if interval >= 1:
        return int((available - validation) / (step + validation / interval))
    return int((available - (math.ceil(1 / interval) * validation if interval else 0)) / step)


def saved_steps(folder: Path, minutes: float) -> int | None:
    """The steps that an earlier run with the same budget settled on."""
    file = folder / BUDGET_FILE
    saved = json.loads(file.read_text()) if file.is_file() else {}
    return saved["steps"] if saved.get("minutes") == minutes else None


def save_steps(folder: Path, minutes: float, steps: int) -> None:
    (folder / BUDGET_FILE).write_text(json.dumps({"format": 1, "minutes": minutes, "steps": steps}) + "\n")
