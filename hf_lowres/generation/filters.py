"""Which machine translations are not worth training on."""

import logging
from collections.abc import Sequence

import fastchrf
import numpy as np
from datasets import Dataset

from hf_lowres.corpus.columns import column, texts_by_language
from hf_lowres.corpus.seen import Sentences
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.generation.translator import Translation
from hf_lowres.languages.identification import LanguageIdentifier

logger = logging.getLogger(__name__)

_FLAGS = {"empty": "translated as nothing", "loop": "translated as a loop", "truncated": "translated only in part"}
_COPY_CHRF, _USUAL_COPIES = 90, 0.02


def are_copies(sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    left, right = ([[text.casefold()] for text in side] for side in (sources, targets))
    return np.array(fastchrf.pairwise_chrf(left, right, beta=1.0)).reshape(-1) >= _COPY_CHRF


class SyntheticFilter:
    """The tests for copies and for the wrong language stand down where real pairs would fail them."""

    def __init__(self, real: Dataset | None, monolingual: Dataset, held_out: Sentences) -> None:
        self.held_out, self.drops_copies = held_out, True
        if real is not None:
            real = sample_corpus(real, 10_000)
            if (share := are_copies(column(real, "source"), column(real, "target")).mean()) > _USUAL_COPIES:
                self.drops_copies = False
                logger.info("Copies are kept, since %.0f%% of the real pairs are near copies too.", 100 * share)
        self.identifier = LanguageIdentifier(
            texts_by_language(sample_corpus(monolingual, 10_000) if real is None else real)
        )

    def announce(self, lang: str) -> None:
        if self.identifier.off_target([], lang) is None:
            logger.info("Output in the wrong language is kept, since no language at hand can be told from %s.", lang)

    def faults(self, translations: Sequence[Translation], lang: str) -> list[str | None]:
        sources, texts = [entry.source for entry in translations], [entry.text for entry in translations]
        tests = {"whose translation is in a held-out set": self.held_out.holds(texts)}
        tests |= {fault: np.array([flag in entry.flags for entry in translations]) for flag, fault in _FLAGS.items()}
        if self.drops_copies:
            tests["translated as a copy"] = are_copies(sources, texts)
        if (wrong := self.identifier.off_target(texts, lang)) is not None:
            tests["translated into the wrong language"] = wrong
        return [next((fault for fault, failed in tests.items() if failed[at]), None) for at in range(len(texts))]
