"""Text to ids and back, the same way in training, evaluation and translation."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.corpus.columns import normalize_text
from hf_lowres.families import family_of
from hf_lowres.families.base import Framing, Ids
from hf_lowres.vocabulary.encoding import token_ids


class Codec:
    """A tokenizer with its family's framing. Unlike `tokenizer.src_lang`, languages are chosen row by row."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel) -> None:
        self.tokenizer = tokenizer
        self.config = model.config
        self.family = family_of(model, tokenizer)
        self.max_length = self.family.max_length(model.config)
        self._framings: dict[tuple[str | None, str | None], Framing] = {}

    def _signal(self, code: str | None) -> Ids:
        token = self.family.language_token(self.tokenizer, code)
        return (self.tokenizer.convert_tokens_to_ids(token),) if token else ()

    def framing(self, source_lang: str | None, target_lang: str | None) -> Framing:
        if (source_lang, target_lang) not in self._framings:
            source = self._signal(source_lang) if self.family.has_language_codes else ()
            self._framings[source_lang, target_lang] = self.family.framing(
                self.config, source, self._signal(target_lang)
            )
        return self._framings[source_lang, target_lang]

    def encode(self, texts: Sequence[str], target: bool = False) -> list[list[int]]:
        return token_ids(self.tokenizer, texts, target)

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        size = len(self.tokenizer)
        known = [[token for token in row if 0 <= token < size] for row in rows]  # some models have spare rows
        texts = [self.tokenizer.decode(r, skip_special_tokens=True, clean_up_tokenization_spaces=False) for r in known]
        return [normalize_text(text) for text in texts]


def pad(rows: Sequence[Sequence[int]], value: int) -> torch.Tensor:
    """(rows, longest row)"""
    padded = np.full((len(rows), max(map(len, rows))), value, np.int64)
    for padded_row, row in zip(padded, rows, strict=True):
        padded_row[: len(row)] = row
    return torch.from_numpy(padded)


def pad_sources(rows: Sequence[Sequence[int]], pad_id: int) -> dict[str, torch.Tensor]:
    ids = pad(rows, -1)
    return {"input_ids": ids.masked_fill(ids < 0, pad_id), "attention_mask": (ids >= 0).long()}
