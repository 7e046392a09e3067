"""Other ways to cut a word into the same vocabulary's pieces.

The tokenizers' own sampling ignores seeds and is saved with them, so it is done here.
"""

import math
from collections.abc import Callable, Container, Mapping
from itertools import pairwise
from random import Random

_LONGEST_PIECE = 32


def bpe_dropout(symbols: list[str], rank: Callable[[str, str], float | None], rate: float, chance: Random) -> list[str]:
    """BPE in which, at each step, each possible merge is skipped with the chance `rate` (Provilkov et al. 2020)."""
    symbols = list(symbols)
    while True:
        ranks = ((rank(*pair), at) for at, pair in enumerate(pairwise(symbols)))
        merges = [(found, at) for found, at in ranks if found is not None and chance.random() >= rate]
        if not merges:
            return symbols
        at = min(merges)[1]
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]


def unigram_sample(text: str, scores: Mapping[str, float], alpha: float, chance: Random) -> list[str] | None:
    """A segmentation drawn in proportion to its probability raised to `alpha` (Kudo 2018), if there is any."""
    totals, ways = {0: 0.0}, {}  # by position: the log of the summed weights, and the last pieces' starts
    for end in range(1, len(text) + 1):
        starts = [at for at in range(max(0, end - _LONGEST_PIECE), end) if at in totals and text[at:end] in scores]
        if logs := [totals[at] + alpha * scores[text[at:end]] for at in starts]:
            weights = [math.exp(log - max(logs)) for log in logs]
            totals[end], ways[end] = max(logs) + math.log(sum(weights)), (starts, weights)
    if len(text) not in totals:
        return None
    pieces, end = [], len(text)
    while end:
        [start] = chance.choices(*ways[end])
        pieces.append(text[start:end])
        end = start
    return pieces[::-1]


def wordpiece_dropout(word: str, known: Container[str], rate: float, chance: Random) -> list[str] | None:
    """WordPiece in which each match longer than a character is skipped with the chance `rate`."""
    pieces, start = [], 0
    while start < len(word):
        for end in range(min(len(word), start + _LONGEST_PIECE), start, -1):
            piece = "##" * bool(start) + word[start:end]
            if piece in known and (end == start + 1 or chance.random() >= rate):
                break
        else:
            return None
        pieces.append(piece)
        start = end
    return pieces
