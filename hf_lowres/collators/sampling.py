"""Subword sampling for any family's tokenizer."""

from functools import reduce
from random import Random

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.errors import InputError
from hf_lowres.languages.text import normalize_text
from hf_lowres.noise.subwords import bpe_dropout, unigram_sample, wordpiece_dropout
from hf_lowres.vocabulary.draft import Unit
from hf_lowres.vocabulary.surgery import open_draft

_VARIANTS = 64  # of each word; each is made once
_MOST_REMEMBERED = 500_000


class SubwordSampler:
    """Segments source text at random, without touching the tokenizer.

    `rate` is the dropout of BPE and WordPiece. For Unigram, whose smoothing exponent works the other way round, 0.1
    stands for an exponent of 0.5, and twice the rate for half the exponent.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel, rate: float) -> None:
        if not 0 < rate <= 1:
            raise InputError(f"subword_sampling is {rate}, but must be from 0 to 1.")
        self.draft, self.rate, self.unknown = (
            open_draft(model, tokenizer, for_editing=False),
            rate,
            tokenizer.unk_token_id,
        )
        self._variants: dict[tuple[str, int], list[int]] = {}

    def _resegmented(self, unit: Unit, chance: Random) -> Unit:
        draft = self.draft
        if not unit or any(piece in draft.reserved or piece not in draft.ids for piece in unit):
            return unit
        text = reduce(draft.join, unit)
        if draft.kind == "BPE":
            pieces: Unit | None = bpe_dropout(list(text), draft.merge_rank, self.rate, chance)
        elif draft.kind == "Unigram":
            pieces = unigram_sample(text, draft.scores, 0.05 / self.rate, chance)
        else:
            pieces = wordpiece_dropout(text, draft.ids, self.rate, chance)
        return pieces if pieces and all(p in draft.ids and p not in draft.reserved for p in pieces) else unit

    def __call__(self, texts: list[str], chances: list[Random]) -> list[list[int]]:
        rows = [
            [(word, chance.randrange(_VARIANTS)) for word in self.draft.words(normalize_text(text))]
            for text, chance in zip(texts, chances, strict=True)
        ]
        if len(self._variants) > _MOST_REMEMBERED:
            self._variants.clear()
        new = list({key for row in rows for key in row} - self._variants.keys())
        for key, units in zip(new, self.draft.segment([word for word, _ in new], target=False), strict=True):
            chance = Random(str(key))
            pieces = (piece for unit in units for piece in self._resegmented(unit, chance))
            self._variants[key] = [self.draft.ids.get(piece, self.unknown) for piece in pieces]
        return [[token for key in row for token in self._variants[key]] for row in rows]
