"""Collators that corrupt the source in training, and never in evaluation."""

import traceback
from collections.abc import Sequence
from random import Random
from typing import Any

import torch
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.collators.sampling import SubwordSampler
from hf_lowres.collators.text_pair import Row, TextPairCollator
from hf_lowres.corpus.columns import as_parallel, column
from hf_lowres.errors import InputError
from hf_lowres.noise.base import TextNoise
from hf_lowres.noise.characters import CharSpanNoise


def _is_stock_evaluation() -> bool:
    """A stock trainer has one collator for training and evaluation, and only the call stack tells them apart."""
    if torch.utils.data.get_worker_info() is not None:
        raise InputError(
            "In a worker process, this collator cannot tell a stock trainer's evaluation from its training. "
            "Set dataloader_num_workers=0, or use NoisyCollatorTrainer."
        )
    return any(frame.f_code.co_name == "evaluation_loop" for frame, _ in traceback.walk_stack(None))


class NoisyCollator(TextPairCollator):
    """Applies each of `noise` to the source in turn, and then subword sampling at the given rate.

    Each source language's alphabet comes from `corpus`, or else from the language's first batch.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        model: PreTrainedModel,
        noise: Sequence[TextNoise] | TextNoise = (),
        *,
        subword_sampling: float = 0.0,
        corpus: Dataset | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(tokenizer, model, **options)
        self.noise = [noise] if isinstance(noise, TextNoise) else list(noise)
        self.sampler = SubwordSampler(tokenizer, model, subword_sampling) if subword_sampling else None
        self.seed, self.chance = seed, Random(seed)
        self._by_language: dict[str | None, list[TextNoise]] = {}
        if corpus is not None:
            self.fit(corpus)

    def fit(self, corpus: Dataset) -> None:
        corpus = as_parallel(corpus, self.source_lang, self.target_lang)
        named = "source_lang" in corpus.column_names
        self._fit(column(corpus, "source"), column(corpus, "source_lang") if named else [None] * len(corpus))

    def _fit(self, texts: list[str], languages: list[Any]) -> None:
        present = {*languages, *self._by_language}
        for language in set(languages) - self._by_language.keys():
            own = [text for text, other in zip(texts, languages, strict=True) if other == language]
            self._by_language[language] = [noise.fitted(own) for noise in self.noise if noise.suits(language, present)]

    def encode(self, rows: Sequence[Row]) -> tuple[list[list[int]], list[list[int]]]:
        if "row_seed" not in rows[0] and _is_stock_evaluation():
            return super().encode(rows)
        chances = self.chances(rows, self.seed, self.chance)
        texts, languages = [row["source"] for row in rows], [row["source_lang"] for row in rows]
        self._fit(texts, languages)
        for at, (language, chance) in enumerate(zip(languages, chances, strict=True)):
            for noise in self._by_language[language]:
                texts[at] = noise(texts[at], chance)
        sources = self.sampler(texts, chances) if self.sampler else self.codec.encode(texts)
        return sources, self.codec.encode([row["target"] for row in rows], target=True)


class CharSpanCollator(NoisyCollator):
    """`NoisyCollator` with `CharSpanNoise`. With a stock `Seq2SeqTrainer`, set `remove_unused_columns=False`."""

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel, *, alphabet: str | None = None, **options: Any
    ) -> None:
        super().__init__(tokenizer, model, CharSpanNoise(alphabet), **options)
