"""BLEU, chrF and chrF++ from sacreBLEU, with bootstrap intervals and paired tests."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rapidfuzz.distance import LCSseq
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from hf_lowres.errors import InputError, require_choice
from hf_lowres.evaluation.bootstrap import Difference, Measure, mean_measure
from hf_lowres.languages.scripts import unspaced_script
from hf_lowres.languages.sentences import WORD
from hf_lowres.languages.text import restyle

METRICS = {"bleu": "BLEU", "chrf": "chrF", "chrf_pp": "chrF++"}
ALL_METRICS = METRICS | {"rouge_l": "ROUGE-L"}
_TIBETAN_SYLLABLES = str.maketrans({"་": " ", "༌": " ", "།": " ། ", "༎": " ༎ ", "༑": " ༑ ", "༔": " ༔ "})


def _rouge_l(hypothesis: str, reference: str) -> float:
    said, wanted = (WORD.findall(text.casefold()) for text in (hypothesis, reference))
    return 2 * LCSseq.similarity(said, wanted) / max(1, len(said) + len(wanted))


@dataclass
class Scores:
    """Corpus-level scores from 0 to 100. Each metric is computed when first asked for."""

    hypotheses: list[str] = field(repr=False)
    references: list[str] = field(repr=False)
    tokenize: str
    seed: int = 0
    _measures: dict[str, Measure] = field(default_factory=dict, repr=False, compare=False)

    def _measure(self, name: str) -> Measure:
        if require_choice("The metric", name, ALL_METRICS) == "rouge_l" and name not in self._measures:
            values = np.array(list(map(_rouge_l, self.hypotheses, self.references, strict=True)))
            self._measures[name] = mean_measure(values, "f1|case:folded|stem:no|tok:any-script", self.seed)
        if name not in self._measures:
            sides = [self.hypotheses, self.references]
            by_syllable = name == "bleu" and self.tokenize == "tibetan-syllable"
            if by_syllable:
                sides = [[text.translate(_TIBETAN_SYLLABLES) for text in side] for side in sides]
            metric: Metric = CHRF(word_order=2 if name == "chrf_pp" else 0)
            if name == "bleu":
                metric = BLEU(tokenize="13a" if by_syllable else self.tokenize, force=True)
            statistics = np.array(metric._extract_corpus_statistics(sides[0], [sides[1]]))
            signature = str(metric.get_signature())
            if by_syllable:
                signature = signature.replace("tok:13a", f"tok:{self.tokenize}")
            self._measures[name] = Measure(
                lambda totals: float(metric._compute_score_from_stats(totals.tolist()).score),
                statistics,
                signature,
                self.seed,
            )
        return self._measures[name]

    def value(self, metric: str) -> float:
        return self._measure(metric).value

    @property
    def bleu(self) -> float:
        return self.value("bleu")

    @property
    def chrf(self) -> float:
        return self.value("chrf")

    @property
    def chrf_pp(self) -> float:
        return self.value("chrf_pp")

    @property
    def rouge_l(self) -> float:
        return self.value("rouge_l")

    def interval(self, metric: str = "chrf") -> tuple[float, float]:
        """The 95% bootstrap interval over sentences."""
        return self._measure(metric).interval

    def signature(self, metric: str = "chrf") -> str:
        return self._measure(metric).signature

    def compare(self, baseline: Scores, metric: str = "chrf") -> Difference:
        """A paired bootstrap test against another system on the same references."""
        if (self.references, self.seed) != (baseline.references, baseline.seed):
            raise InputError("A paired test needs two systems scored on the same references with the same seed.")
        return self._measure(metric).compare(baseline._measure(metric))

    def describe(self, metric: str = "chrf") -> str:
        return str(self._measure(metric))

    def to_dict(self, metrics: Collection[str] = tuple(METRICS)) -> dict[str, Any]:
        return {
            "examples": len(self.references),
            **{name: round(self.value(name), 2) for name in metrics},
            "intervals": {name: [round(end, 2) for end in self.interval(name)] for name in metrics},
            "signatures": {name: self.signature(name) for name in metrics},
        }

    def __repr__(self) -> str:
        return ", ".join(f"{label} {self.describe(name)}" for name, label in METRICS.items())


def score(
    hypotheses: Sequence[str],
    references: Sequence[str],
    *,
    tokenize: str | None = None,
    ascii_fold: bool = False,
    seed: int = 0,
) -> Scores:
    """Score translations against raw references.

    BLEU counts what suits the references' script: characters for Chinese, Japanese, Thai, Lao, Khmer and Burmese,
    syllables for Tibetan, and words otherwise. `tokenize` names a sacreBLEU tokenizer instead.
    `ascii_fold` takes the diacritics off both sides first, as some papers do.
    """
    if isinstance(hypotheses, str) or isinstance(references, str):
        raise InputError("score takes two lists of sentences, not strings.")
    sides = [[restyle(text, False, ascii_fold) for text in side] for side in (hypotheses, references)]
    if len(sides[0]) != len(sides[1]) or not sides[1]:
        raise InputError(f"Cannot score {len(sides[0]):,} translations against {len(sides[1]):,} references.")
    by_script = {None: "13a", "tibetan": "tibetan-syllable"}
    return Scores(sides[0], sides[1], tokenize or by_script.get(unspaced_script(sides[1]), "char"), seed)
