"""`TextPairCollator`: rows of raw text to a batch for any supported model."""

import warnings
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

import torch
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.collators.codec import Codec, pad, pad_sources
from hf_lowres.corpus.columns import translation_pair
from hf_lowres.errors import InputError
from hf_lowres.families.notes import ModelNotes

Row = Mapping[str, Any]
IGNORED_LABEL = -100


class TextPairCollator:
    """Tokenizes `source` and `target`, and gives each row the language signal that its model expects.

    With a stock `Seq2SeqTrainer`, set `remove_unused_columns=False`. `source_lang` and `target_lang` stand in for
    rows that name no languages.
    """

    translates = True  # whether a trainer can validate by translating

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        model: PreTrainedModel,
        *,
        max_length: int | None = None,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.codec = Codec(tokenizer, model)
        self.max_length = min(max_length or self.codec.max_length, self.codec.max_length)
        trained_source, trained_target = next(iter(ModelNotes.of(model.config).directions), (None, None))
        self.source_lang, self.target_lang = source_lang or trained_source, target_lang or trained_target

    def __call__(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        rows = [self.complete(row) for row in rows]
        return self.assemble(rows, *self.encode(rows))

    def fit(self, corpus: Dataset) -> None:
        """Learn whatever depends on the training corpus."""

    @staticmethod
    def chances(rows: Sequence[Row], seed: int, stream: Random) -> list[Random]:
        """The library's own trainers give each row a seed for its epoch. Other rows draw from the one stream."""
        return [Random(row["row_seed"] * 1_000_003 + seed) if "row_seed" in row else stream for row in rows]

    def complete(self, row: Row) -> Row:
        """The row with all four of its columns."""
        row = {"source_lang": self.source_lang, "target_lang": self.target_lang, **row}
        if "translation" in row and "source" not in row:
            source, target = translation_pair(row["translation"], row["source_lang"], row["target_lang"])
            texts = {"source": row["translation"][source], "target": row["translation"][target]}
            row |= {**texts, "source_lang": source, "target_lang": target}
        if not isinstance(row.get("source"), str) or not isinstance(row.get("target"), str):
            raise InputError(
                f"{type(self).__name__} needs raw text in the columns `source` and `target`. Do not tokenize the "
                "corpus beforehand, and give a stock trainer remove_unused_columns=False."
            )
        return row

    def encode(self, rows: Sequence[Row]) -> tuple[list[list[int]], list[list[int]]]:
        """Source and target ids without special tokens."""
        sources = self.codec.encode([row["source"] for row in rows])
        return sources, self.codec.encode([row["target"] for row in rows], target=True)

    def _framed(self, prefix: Sequence[int], ids: list[int], suffix: Sequence[int]) -> list[int]:
        room = self.max_length - len(prefix) - len(suffix)
        if len(ids) > room:
            warnings.warn(f"Texts longer than {self.max_length} tokens are cut to that length.", stacklevel=1)
        return [*prefix, *ids[:room], *suffix]

    def assemble(
        self, rows: Sequence[Row], sources: list[list[int]], targets: list[list[int]]
    ) -> dict[str, torch.Tensor]:
        inputs, labels, decoder_inputs = [], [], []
        for row, source, target in zip(rows, sources, targets, strict=True):
            framing = self.codec.framing(row["source_lang"], row["target_lang"])
            inputs.append(self._framed(framing.source_prefix, source, framing.source_suffix))
            labels.append(self._framed(framing.target_prefix, target, framing.target_suffix))
            decoder_inputs.append([framing.decoder_start, *labels[-1][:-1]])
        pad_id = self.codec.config.pad_token_id
        return {
            **pad_sources(inputs, pad_id),
            "decoder_input_ids": pad(decoder_inputs, pad_id),
            "labels": pad(labels, IGNORED_LABEL),
        }
