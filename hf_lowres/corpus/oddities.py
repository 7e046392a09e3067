"""Statistical tests for pairs that do not belong, learned from the corpus itself."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer

from hf_lowres.languages.sentences import WORD

_FEWEST_ROWS = 50
_SHIFTS, _SHIFT_EVIDENCE = (-3, -2, -1, 1, 2, 3), 14.0


def _spread(values: np.ndarray) -> float:
    return max(1.48 * float(np.median(np.abs(values - np.median(values)))), 1e-6)


def _length_gaps(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Gale and Church's statistic: a true pair's difference in length grows with the root of the length."""
    scaled = source * target.mean() / source.mean()
    return (target - scaled) / np.sqrt(target + scaled + 10)


def odd_lengths(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    gaps, ratios = _length_gaps(source, target), np.log((target + 3) / (source + 3))
    return (np.abs(gaps) > 6 * _spread(gaps)) & (np.abs(ratios - np.median(ratios)) > np.log(2.5))


class Side:
    """The words of one side's texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        numbers: dict[str, int] = {}
        rows = [[numbers.setdefault(word, len(numbers)) for word in WORD.findall(text.casefold())] for text in texts]
        ends, columns = np.cumsum([0, *map(len, rows)]), np.fromiter(chain.from_iterable(rows), np.int32)
        self.words = list(numbers)
        self.counts = csr_array((np.ones(len(columns), np.float32), columns, ends), (len(rows), len(numbers)))
        self.counts.sum_duplicates()
        self.lengths = np.array([len(text) for text in texts], float)
        self.sizes = np.diff(ends)

    def stems(self) -> csr_array:
        """Which beginnings of words each text has, in a space that both sides share: names, numbers and cognates."""
        hashed = HashingVectorizer(analyzer=lambda word: [word[:4]], alternate_sign=False, norm=None).transform(
            self.words
        )
        return csr_array(self.counts @ hashed > 0).astype(np.float32)


def _runs(gains: np.ndarray) -> np.ndarray:
    """The stretches whose summed gains are strong evidence."""
    totals = np.concatenate([[0], np.cumsum(gains)])
    rising, falling = totals - np.minimum.accumulate(totals), np.maximum.accumulate(totals[::-1])[::-1] - totals
    # A row is in a stretch if the best one through it is strong, and better than any that stops short of it.
    through = rising[:-1] + gains + falling[1:]
    return (through > _SHIFT_EVIDENCE) & (through >= np.maximum(rising[:-1], falling[1:]))


def misaligned(source: Side, target: Side) -> np.ndarray:
    """Runs of rows whose sources suit a neighbour's target better than their own, by length and shared words."""
    size = len(source.lengths)
    if size < _FEWEST_ROWS or not source.words or not target.words:
        return np.zeros(size, bool)
    left, right = source.stems(), target.stems()
    rarity = np.log(size / np.maximum(left.sum(0) + right.sum(0), 1)).clip(0)
    partners = {shift: (np.arange(size) + shift) % size for shift in (0, *_SHIFTS)}
    gaps = {shift: _length_gaps(source.lengths, target.lengths[rows]) for shift, rows in partners.items()}
    blocks = np.array_split(np.arange(size), min(size // 25, 400))
    usual = (
        float(np.median([min(np.sqrt(np.median(gap[rows] ** 2)) for gap in gaps.values()) for rows in blocks])) * 1.6
        + 0.05
    )
    fit = {
        shift: -2.5 * np.log1p((gaps[shift] / usual) ** 2 / 4) + 0.2 * (left.multiply(right[rows]) @ rarity)
        for shift, rows in partners.items()
    }
    return np.any([_runs(np.clip(fit[shift] - fit[0], -6, 4) - 0.3) for shift in _SHIFTS], axis=0)


def foreign(side: Side) -> np.ndarray:
    """Texts that lack the language's usual words and its usual runs of letters."""
    size = len(side.lengths)
    has_long_words = side.lengths.sum() > 2.5 * side.sizes.sum() > 0  # as Chinese, taken by characters, has not
    if size < 4 * _FEWEST_ROWS or not has_long_words:
        return np.zeros(size, bool)
    grams = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), alternate_sign=False, norm=None).transform(
        word if word.isalpha() else "" for word in side.words
    )
    present = csr_array(side.counts @ grams > 0).astype(np.float32)
    lengths, trusted = np.maximum(present.sum(1), 1), np.ones(size, np.float32)

    def mean_log_frequency(members: np.ndarray) -> np.ndarray:
        """Of each row's runs of letters among the members. A row does not vouch for itself."""
        frequency = present.T @ members
        logs = (np.log(((frequency - own).clip(0) + 0.3) / frequency.sum().clip(1)) for own in (1, 0))
        return np.where(members > 0, *(present @ log for log in logs)) / lengths

    for _ in range(3):  # foreign rows vouch for each other, so the worst rows lose their say
        scores = mean_log_frequency(trusted)
        gaps = (scores - np.median(scores)) * np.sqrt(lengths / (lengths + 60))
        trusted = (gaps > np.quantile(gaps, 0.12)).astype(np.float32)
    gaps = np.where(lengths >= 12, gaps / _spread(gaps), 0)
    found = gaps < -4.2
    # Then rows are judged by whether they are more like those found, which also clears lone lists of names.
    for _ in range(2 if found.sum() >= 10 else 0):
        found = (gaps < -2.5) & (mean_log_frequency(found.astype(np.float32)) > scores + 0.5) | (gaps < -7)
    return found


def boilerplate(texts: Sequence[str], others: Side, sizes: np.ndarray) -> np.ndarray:
    """Rows with a long text that recurs beside texts that have little in common with each other."""
    counts, rows = Counter(texts), {}  # type: ignore[var-annotated]
    for at, text in enumerate(texts):
        if counts[text] >= 5 and sizes[at] >= 3:
            rows.setdefault(text, []).append(at)
    found = np.zeros(len(texts), bool)
    for own in rows.values():
        shared = (others.counts[own] > 0).sum(0)
        found[own] = shared[shared > len(own) / 2].sum() < 0.2 * shared.sum()
    return found
