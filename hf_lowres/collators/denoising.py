"""`DenoisingCollator`: the pretraining objectives of mBART, T5 and PARADISE."""

import re
from collections.abc import Sequence
from random import Random
from typing import Any

import torch
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.collators.text_pair import Row, TextPairCollator
from hf_lowres.corpus.columns import PAIR_COLUMNS, as_parallel, column
from hf_lowres.errors import InputError, require_choice
from hf_lowres.languages.codes import canonical_code
from hf_lowres.languages.sentences import split_sentences
from hf_lowres.noise.dictionary import DictionaryNoise
from hf_lowres.noise.tokens import even_spans, masked, poisson_spans, span_targets

BITEXT_TASKS = ("bitext", "concatenated", "translation")
TASKS = ("denoising", "dictionary", *BITEXT_TASKS)
# Each objective's share of masked tokens and mean span.
_OBJECTIVES = {"infilling": (0.3, 3.5), "span_corruption": (0.15, 3.0)}
_RANDOM_MASKS = 0.1


def _dictionaries(entries: Dataset, rate: float) -> dict[str, DictionaryNoise]:
    """Every entry serves both of its languages."""
    pairs: dict[str, list[tuple[str, str]]] = {}
    for source, target, source_lang, target_lang in zip(*(column(entries, n) for n in PAIR_COLUMNS), strict=True):
        pairs.setdefault(canonical_code(source_lang), []).append((source, target))
        pairs.setdefault(canonical_code(target_lang), []).append((target, source))
    return {code: DictionaryNoise(found, rate) for code, found in pairs.items()}


class DenoisingCollator(TextPairCollator):
    """Corrupts monolingual rows (`text`, `lang`) and parallel ones; see docs/pretraining.md.

    A row's `task` is one of `TASKS`. Without one, a pair gets `bitext_task`, and text gets `denoising`, or half the
    time `dictionary` if `dictionary` (a corpus of entries) has its language.
    """

    translates = False

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        model: PreTrainedModel,
        *,
        objective: str | None = None,
        mask_rate: float | None = None,
        mean_span: float | None = None,
        permute_sentences: bool | None = None,
        dictionary: Dataset | None = None,
        dictionary_rate: float = 0.4,
        bitext_task: str = "bitext",
        seed: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(tokenizer, model, **options)
        objective = require_choice("objective", objective or self.codec.family.objective, _OBJECTIVES)
        self.bitext_task = require_choice("bitext_task", bitext_task, BITEXT_TASKS)
        self.mask_rate = _OBJECTIVES[objective][0] if mask_rate is None else mask_rate
        self.mean_span = _OBJECTIVES[objective][1] if mean_span is None else mean_span
        if not 0 <= self.mask_rate <= 1 or self.mean_span < 1:
            raise InputError("mask_rate must be from 0 to 1, and mean_span 1 or more.")
        self.permutes = objective == "infilling" if permute_sentences is None else permute_sentences
        self.dictionaries = {} if dictionary is None else _dictionaries(as_parallel(dictionary), dictionary_rate)
        self.seed, self.chance = seed, Random(seed)

        vocabulary = tokenizer.get_vocab()
        numbered = {int(m[1]): vocabulary[m[0]] for t in vocabulary if (m := re.fullmatch(r"▁?<extra_id_(\d+)>", t))}
        self.sentinels = [numbered[number] for number in sorted(numbered)] if objective == "span_corruption" else []
        if objective == "span_corruption" and len(self.sentinels) < 2:
            raise InputError("Span corruption needs T5's sentinel tokens, which this tokenizer lacks. Use infilling.")
        # A tokenizer without a mask has a token for what cannot be read, which serves.
        self.mask = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        languages = self.codec.family.language_tokens(tokenizer).values()
        special = {*tokenizer.all_special_ids, *tokenizer.added_tokens_decoder, *numbered.values()}
        special |= set(tokenizer.convert_tokens_to_ids(list(languages)))
        self.ordinary = sorted(set(vocabulary.values()) - special)

    def complete(self, row: Row) -> Row:
        if row.get("text") is None:
            return super().complete(row)
        lang = row.get("lang") or row.get("source_lang") or self.target_lang
        return {**row, "source": row["text"], "target": row["text"], "source_lang": lang, "target_lang": lang}

    def _corrupted(self, row: Row, chance: Random) -> tuple[str, str]:
        """The row's task, and its source before masking."""
        text, lang = row["source"], row["source_lang"]
        dictionary = self.dictionaries.get(canonical_code(lang)) if lang else None
        task = row.get("task") or (None if row.get("text") is not None else self.bitext_task)
        task = require_choice(
            "task", task or ("dictionary" if dictionary and chance.random() < 0.5 else "denoising"), TASKS
        )
        if task == "dictionary" and not dictionary:
            raise InputError(f"Dictionary denoising needs a dictionary with entries in {lang}.")
        if self.permutes and task in ("denoising", "dictionary"):
            sentences = [sentence.strip() for sentence in split_sentences(text, lang)]
            chance.shuffle(sentences)
            text = (" " if " " in text else "").join(sentences)
        if task == "dictionary" and dictionary:
            text = dictionary(text, chance)
        return task, f"{text} {row['target']}" if task == "concatenated" else text

    def __call__(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        rows = [self.complete(row) for row in rows]
        chances = self.chances(rows, self.seed, self.chance)
        tasks, texts = zip(*map(self._corrupted, rows, chances, strict=True), strict=True)
        sources, targets = self.codec.encode(texts), self.codec.encode([row["target"] for row in rows], target=True)
        for at, (task, ids, chance) in enumerate(zip(tasks, sources, chances, strict=True)):
            if task == "translation":
                continue
            if self.sentinels:
                ids = ids[: self.max_length - 4]  # else the target would hold spans that were cut from the source
                spans = even_spans(len(ids), self.mask_rate, self.mean_span, len(self.sentinels) - 1, chance)
                sources[at] = masked(ids, spans, self.sentinels)
                if task == "denoising":
                    targets[at] = span_targets(ids, spans, self.sentinels)
            else:
                spans = poisson_spans(len(ids), self.mask_rate, self.mean_span, chance)
                masks = [chance.choice(self.ordinary) if chance.random() < _RANDOM_MASKS else self.mask for _ in spans]
                sources[at] = masked(ids, spans, masks)
        return self.assemble(rows, sources, targets)
