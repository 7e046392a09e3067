"""The settings that follow the corpus and the model, unless the user gives them."""

import math
from typing import Any

from hf_lowres.families.base import Family

USUAL_WEIGHT_DECAY = 0.01


def optimizer(family: Family, from_scratch: bool, lora: bool) -> str:
    return "stock" if lora else "muon" if from_scratch else family.optimizer


def learning_rate(optimizer: str, family: Family, from_scratch: bool, lora: bool) -> float:
    if from_scratch:
        return 3e-3 if optimizer == "muon" else 5e-4
    return max(5e-4, family.learning_rate) if lora else family.learning_rate


def strong_weight_decay(rate: float, steps_in_epoch: int) -> float:
    """Weights fade within about three epochs, so that a new model keeps only what many rows teach."""
    return 1 / (rate * max(3 * steps_in_epoch, 300))


def step_tokens(corpus_tokens: float, from_scratch: bool, on_cpu: bool) -> int:
    """Source and target tokens in an optimiser step. It grows with the square root of the corpus."""
    tokens = (4.0 if from_scratch else 3.0) * math.sqrt(corpus_tokens)
    return int(min(max(tokens, 1000 if from_scratch else 500), 6000 if on_cpu else 16000))


def epochs(steps_in_epoch: int, from_scratch: bool) -> float:
    """Enough for a few thousand steps at most, within what a small corpus can bear."""
    steps, most = (2000, 30) if from_scratch else (800, 10)
    return min(max(steps / steps_in_epoch, 3), most)


def most_useful_epochs(steps_in_epoch: int, from_scratch: bool) -> float:
    """Where a time budget stops adding steps. A parent overfits sooner, and a large corpus bears more."""
    usual = epochs(steps_in_epoch, from_scratch)
    return max(2 * usual, min(steps_in_epoch / 25, 30)) if from_scratch else max(usual, 6)


def dropout(own_rate: float, epochs: float, from_scratch: bool) -> float:
    """Dropout only slows learning until the rows come round again, so it sets in with the length of the run."""
    return min(own_rate, epochs / 80) if from_scratch else own_rate * min(max((epochs - 2) / 8, 0.0), 1.0)


def generation(beams: int | None) -> dict[str, Any]:
    beams = beams or 4
    return {"num_beams": beams} | ({"early_stopping": True} if beams > 1 else {})
