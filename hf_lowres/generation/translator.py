"""`Translator`: sentences in, translations out."""

import logging
import os
from collections.abc import Sequence
from typing import Any

from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.collators.codec import Codec
from hf_lowres.corpus.clean import restyle
from hf_lowres.corpus.columns import as_parallel, column, directions
from hf_lowres.errors import InputError
from hf_lowres.families.loading import load_pretrained
from hf_lowres.families.notes import ModelNotes
from hf_lowres.generation.engine import TransformersEngine
from hf_lowres.hardware import best_device
from hf_lowres.languages.codes import match_code
from hf_lowres.vocabulary.report import lost_characters, show_characters

logger = logging.getLogger(__name__)


class Translator:
    """Translates with a model's saved generation settings, in batches by length, keeping the order."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, quiet: bool = False) -> None:
        self.model, self.tokenizer, self.quiet = model, tokenizer, quiet
        self.codec = Codec(tokenizer, model)
        self.engine = TransformersEngine(model)
        self.notes = ModelNotes.of(model.config)
        self.directions = [(source, target) for source, target in self.notes.directions]

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], *, device: str | None = None) -> "Translator":
        """Load a folder or a Hub id, on the accelerator if there is one."""
        model, tokenizer = load_pretrained(name)
        return cls(model.to(device or best_device()), tokenizer)

    def direction(self, source_lang: str | None, target_lang: str | None) -> tuple[str | None, str | None]:
        """Fill in the languages from the first direction that the model was trained on and that fits."""
        if not self.directions:
            return source_lang, target_lang
        fitting = [pair for pair in self.directions if not target_lang or match_code(target_lang, pair[1:])]
        # Another source language is allowed: reading a related language is what zero-shot translation is.
        exact = [pair for pair in fitting if source_lang and match_code(source_lang, pair[:1])]
        if not fitting and not self.codec.family.language_tokens(self.tokenizer):
            trained = ", ".join(f"{source} to {target}" for source, target in self.directions)
            raise InputError(f"This model does not write {target_lang}. It translates {trained}.")
        source, target = (exact or fitting or self.directions)[0]
        return source_lang or source, target_lang or target

    def translate(
        self, texts: Sequence[str], source_lang: str | None = None, target_lang: str | None = None, **options: Any
    ) -> list[str]:
        """One translation for each text; a blank text stays blank. `options` override generation settings."""
        if isinstance(texts, str):
            raise InputError("translate takes a list of texts, as in translate([text]).")
        framing = self.codec.framing(*self.direction(source_lang, target_lang))
        texts = [restyle(text, self.notes.lowercase, self.notes.ascii_fold) for text in texts]
        distinct = list(dict.fromkeys(filter(None, texts)))
        encoded = self.codec.encode(distinct)
        self._report_unspellable(distinct)
        room = self.codec.max_length - len(framing.source_prefix) - len(framing.source_suffix)
        owners, sources = [], []
        for text, ids in zip(distinct, encoded, strict=True):
            if len(ids) > room:
                logger.warning("A text of %d tokens is translated in parts: %.40s…", len(ids), text)
            for start in range(0, len(ids), room):
                owners.append(text)
                sources.append([*framing.source_prefix, *ids[start : start + room], *framing.source_suffix])
        outputs = self.engine.generate(sources, framing, self.codec.max_length, **options)
        parts: dict[str, list[str]] = {}
        for text, translation in zip(owners, self.codec.decode(outputs), strict=True):
            parts.setdefault(text, []).append(translation)
        return [" ".join(parts.get(text, ())).strip() for text in texts]

    def translate_corpus(self, corpus: Dataset, *, shared: bool = False, **options: Any) -> list[str]:
        """Translate each row's source in the row's own direction.

        With `shared`, every process of an accelerate launch must call this; they divide the rows among them.
        """
        corpus = as_parallel(corpus)
        sources = column(corpus, "source")
        pairs: list[Any] = [(None, None)] * len(sources)
        if directions(corpus):
            pairs = list(zip(column(corpus, "source_lang"), column(corpus, "target_lang"), strict=True))
        mine = range(len(sources))
        if shared:
            mine = mine[PartialState().process_index :: PartialState().num_processes]
        done: list[tuple[int, str]] = []
        for pair in dict.fromkeys(pairs):
            rows = [index for index in mine if pairs[index] == pair]
            done += zip(rows, self.translate([sources[index] for index in rows], *pair, **options), strict=True)
        return [translation for _, translation in sorted(gather_object(done) if shared else done)]

    def _report_unspellable(self, texts: list[str]) -> None:
        if not self.quiet and (lost := lost_characters(self.tokenizer, texts)):
            affected = [text for text in texts if not lost.keys().isdisjoint(text)]
            logger.warning(
                "The model cannot spell %d of the texts, for it lacks these characters: %s (first in: %.60s)",
                len(affected),
                show_characters(lost),
                affected[0],
            )
