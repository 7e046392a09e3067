"""Language identification that learns from the user's own text, since ready-made identifiers lack these languages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from random import Random

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB

from hf_lowres.errors import InputError
from hf_lowres.languages.codes import canonical_code, match_code
from hf_lowres.languages.sentences import WORD

_MOST_TEXTS, _FEWEST_TEXTS = 5000, 25
_FALSE_ALARMS, _LEAST_RECALL = 0.01, 0.9
_FOREIGN_RATIO = 30  # how many times as frequent a word must be in another language


def _words(text: str) -> list[str]:
    return [word for word in WORD.findall(text.casefold()) if not word.isdigit()]


class LanguageIdentifier:
    """Naive Bayes over the character n-grams of words. A fifth of the texts is kept back to calibrate it."""

    def __init__(self, texts: Mapping[str, Sequence[str]]) -> None:
        merged: dict[str, dict[str, None]] = {}
        for code, given in texts.items():
            sample = given[:: max(1, len(given) // _MOST_TEXTS)]
            merged.setdefault(canonical_code(code), {}).update(dict.fromkeys(sample))
        samples = {code: Random(0).sample(list(own), len(own)) for code, own in merged.items()}
        self.languages = [
            code for code in samples if len(samples[code]) >= _FEWEST_TEXTS and any(map(_words, samples[code]))
        ]
        self.counts = [
            Counter(chain(*map(_words, samples[code][len(samples[code]) // 5 :]))) for code in self.languages
        ]
        self._vectorizer = HashingVectorizer(
            analyzer="char_wb", ngram_range=(1, 5), n_features=1 << 18, alternate_sign=False, norm=None
        )
        # For each language: the margin beyond which a text is not in it, and the languages that this catches.
        self._limits: dict[str, tuple[float, list[int]]] = {}
        if len(self.languages) < 2:
            return
        self._classifier = MultinomialNB(alpha=0.1, fit_prior=False).fit(
            self._vectorizer.transform(chain(*self.counts)),
            np.repeat(range(len(self.counts)), [len(counts) for counts in self.counts]),
            np.sqrt([count for counts in self.counts for count in counts.values()]),
        )
        kept_back = [self._scores(samples[code][: len(samples[code]) // 5]) for code in self.languages]
        for own, code in enumerate(self.languages):
            others = [other for other in range(len(self.languages)) if other != own]
            limit = max(0.0, float(np.quantile(_margins(kept_back[own], own, others), 1 - _FALSE_ALARMS)))
            caught = [o for o in others if (_margins(kept_back[o], own, [o]) > limit).mean() >= _LEAST_RECALL]
            self._limits[code] = limit, caught

    def _scores(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, languages): log likelihoods over the root of the length, so that short texts seem less certain."""
        numbers: dict[str, int] = {}
        rows = [[numbers.setdefault(word, len(numbers)) for word in _words(text)] for text in texts]
        if not numbers:
            return np.zeros((len(texts), len(self.languages)))
        ends, columns = np.cumsum([0, *map(len, rows)]), list(chain(*rows))
        by_word = self._classifier.predict_joint_log_proba(self._vectorizer.transform(numbers))
        by_word = np.maximum(by_word - by_word.max(1, keepdims=True), -20)  # no single name outweighs a sentence
        totals = csr_array((np.ones(len(columns)), columns, ends), (len(rows), len(numbers))) @ by_word
        return totals / np.sqrt(np.maximum(np.diff(ends), 1))[:, None]

    def identify(self, texts: Sequence[str]) -> list[str]:
        """The likeliest language of each text."""
        if len(self.languages) < 2:
            raise InputError(
                f"Telling languages apart takes two, with {_FEWEST_TEXTS} different texts or more in each."
            )
        return [self.languages[index] for index in self._scores(texts).argmax(1)]

    def leaning(self, texts: Sequence[str], first: str, second: str) -> np.ndarray:
        """How much likelier each text is in the first language than in the second."""
        return _margins(self._scores(texts), self.languages.index(second), [self.languages.index(first)])

    def _rivals(self, lang: str) -> tuple[int, float, list[int]] | None:
        code = match_code(lang, self._limits)
        return (self.languages.index(code), *self._limits[code]) if code and self._limits[code][1] else None

    def off_target(self, texts: Sequence[str], lang: str) -> np.ndarray | None:
        """Which texts are in another language. None, if no other language can be told from this one reliably."""
        if (rivals := self._rivals(lang)) is None:
            return None
        own, limit, others = rivals
        return _margins(self._scores(texts), own, others) > limit

    def code_mixed(self, texts: Sequence[str], lang: str, sources: Sequence[str]) -> np.ndarray | None:
        """Which texts are in the language, but hold a word of another that their source does not."""
        if (rivals := self._rivals(lang)) is None or (wrong := self.off_target(texts, lang)) is None:
            return None
        own, totals = rivals[0], [counts.total() for counts in self.counts]

        def is_foreign(word: str) -> bool:
            here = (self.counts[own][word] + 0.2) / totals[own]
            return any(self.counts[other][word] / totals[other] > _FOREIGN_RATIO * here for other in rivals[2])

        new_words = (set(_words(text)) - set(_words(source)) for text, source in zip(texts, sources, strict=True))
        return np.array([any(map(is_foreign, words)) for words in new_words], bool) & ~wrong


def _margins(scores: np.ndarray, own: int, others: list[int]) -> np.ndarray:
    return scores[:, others].max(1) - scores[:, own]
