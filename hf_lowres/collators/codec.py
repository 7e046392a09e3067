"""Text to ids, framed as the model expects."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.families import family_of
from hf_lowres.languages.framing import Framing
from hf_lowres.vocabulary.encoding import token_ids


class Codec:
    """A tokenizer with its family's framing. Unlike `tokenizer.src_lang`, languages are chosen row by row."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel) -> None:
        self.tokenizer = tokenizer
        self.config = model.config
        self.family = family_of(model, tokenizer)
        self.max_length = self.family.max_length(model.config)
        self.framer = self.family.framer(model.config, tokenizer)
        self._framings: dict[tuple[str | None, str | None], Framing] = {}

    def framing(self, source_lang: str | None, target_lang: str | None) -> Framing:
        if (source_lang, target_lang) not in self._framings:
            self._framings[source_lang, target_lang] = self.framer(source_lang, target_lang)
        return self._framings[source_lang, target_lang]

    def encode(self, texts: Sequence[str], target: bool = False) -> list[list[int]]:
        return token_ids(self.tokenizer, texts, target)


def pad(rows: Sequence[Sequence[int]], value: int) -> torch.Tensor:
    """(rows, longest row)"""
    padded = np.full((len(rows), max(map(len, rows))), value, np.int64)
    for padded_row, row in zip(padded, rows, strict=True):
        padded_row[: len(row)] = row
    return torch.from_numpy(padded)


def pad_sources(rows: Sequence[Sequence[int]], pad_id: int) -> dict[str, torch.Tensor]:
    ids = pad(rows, -1)
    return {"input_ids": ids.masked_fill(ids < 0, pad_id), "attention_mask": (ids >= 0).long()}
