"""Intervals and paired tests, by resampling sentences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

RESAMPLES = 1000


def _interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


@dataclass(frozen=True)
class Difference:
    """One system's score less another's, with its 95% interval and two-sided p-value."""

    gain: float
    interval: tuple[float, float]
    p_value: float

    def __str__(self) -> str:
        return f"{self.gain:+.1f} (p = {self.p_value:.3f})"


@dataclass
class Measure:
    """One metric on one test set."""

    of_totals: Callable[[np.ndarray], float]
    statistics: np.ndarray  # (sentences, counts)
    signature: str
    seed: int = 0

    @cached_property
    def value(self) -> float:
        return self.of_totals(self.statistics.sum(axis=0))

    @cached_property
    def resampled(self) -> np.ndarray:
        """The score on resampled test sets; the same seed and size give the same sets."""
        random, size = np.random.default_rng(self.seed), len(self.statistics)
        draws = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
        statistics = self.statistics.astype(float)
        return np.array([self.of_totals(draw @ statistics) for draw in draws])

    @property
    def interval(self) -> tuple[float, float]:
        return _interval(self.resampled)

    def compare(self, baseline: Measure) -> Difference:
        gain, gains = self.value - baseline.value, self.resampled - baseline.resampled
        as_extreme = int((np.abs(gains - gains.mean()) >= abs(gain)).sum())
        return Difference(gain, _interval(gains), (as_extreme + 1) / (RESAMPLES + 1))

    def __str__(self) -> str:
        return "{:.1f} ({:.1f} to {:.1f})".format(self.value, *self.interval)


def mean_measure(values: np.ndarray, signature: str, seed: int = 0) -> Measure:
    """The mean of a score that each sentence has, from 0 to 1, on a scale of 0 to 100."""
    statistics = np.stack([values, np.ones(len(values))], axis=1)
    return Measure(lambda totals: 100 * float(totals[0] / totals[1]), statistics, signature, seed)
