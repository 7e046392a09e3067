"""Masking spans of tokens, as in mBART's and T5's pretraining."""

import math
from collections.abc import Sequence
from itertools import pairwise
from random import Random

Span = tuple[int, int]


def _poisson(mean: float, chance: Random) -> int:
    count, product, limit = 0, chance.random(), math.exp(-mean)
    while product > limit:
        count, product = count + 1, product * chance.random()
    return count


def _budget(size: int, rate: float, chance: Random) -> int:
    """Rounding at random keeps the rate right on average, however short the texts are."""
    return min(int(size * rate + chance.random()), size)


def _placed(lengths: list[int], size: int, chance: Random) -> list[Span]:
    """Spans of these lengths at random places, with a token between any two."""
    kept = size - sum(lengths)
    while len(lengths) > kept + 1:
        lengths = [*lengths[:-2], sum(lengths[-2:])]
    spans, masked = [], 0
    for before, length in zip(sorted(chance.sample(range(kept + 1), len(lengths))), lengths, strict=True):
        spans.append((before + masked, before + masked + length))
        masked += length
    return spans


def poisson_spans(size: int, rate: float, mean_span: float, chance: Random) -> list[Span]:
    """mBART's spans. One of length zero inserts a mask."""
    budget, lengths = _budget(size, rate, chance), []
    while budget:
        lengths.append(min(_poisson(mean_span, chance), budget))
        budget -= lengths[-1]
    chance.shuffle(lengths)
    return _placed(lengths, size, chance)


def even_spans(size: int, rate: float, mean_span: float, most: int, chance: Random) -> list[Span]:
    """T5's spans: the masked tokens, cut at random into as many spans as the mean length implies."""
    budget = _budget(size, rate, chance)
    if not budget:
        return []
    count = min(max(1, round(budget / mean_span)), budget, most)
    cuts = [0, *sorted(chance.sample(range(1, budget), count - 1)), budget]
    return _placed([end - start for start, end in pairwise(cuts)], size, chance)


def masked(ids: list[int], spans: Sequence[Span], masks: Sequence[int]) -> list[int]:
    """The ids with each span replaced by its one mask."""
    result, done = [], 0
    for (start, end), mask in zip(spans, masks, strict=False):
        result += [*ids[done:start], mask]
        done = end
    return result + ids[done:]


def span_targets(ids: list[int], spans: Sequence[Span], sentinels: Sequence[int]) -> list[int]:
    """What T5 writes: each sentinel followed by what it hides, and a last one."""
    hidden = [token for (start, end), mark in zip(spans, sentinels, strict=False) for token in (mark, *ids[start:end])]
    return [*hidden, sentinels[len(spans)]]
