"""Readying a model for the corpus that it is about to be trained on."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.collators.codec import Codec
from hf_lowres.corpus.columns import column, directions, is_generation
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.errors import InputError
from hf_lowres.families.base import Family
from hf_lowres.families.loading import load_pretrained
from hf_lowres.families.notes import ModelNotes
from hf_lowres.generation.settings import configure_generation
from hf_lowres.languages.codes import canonical_code, match_code
from hf_lowres.languages.text import show_characters
from hf_lowres.trainers import defaults
from hf_lowres.trainers.arguments import LowResArguments
from hf_lowres.vocabulary.extend import extend_vocabulary
from hf_lowres.vocabulary.language import needs_signal, with_languages
from hf_lowres.vocabulary.report import lost_characters

logger = logging.getLogger(__name__)


def model_and_tokenizer(
    model: PreTrainedModel | str | os.PathLike[str], tokenizer: PreTrainedTokenizerBase | None, corpus: Dataset | None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A model given by name is fitted to the corpus. One given as an object is trained as it is, in place."""
    if isinstance(model, str | os.PathLike):
        model, own_tokenizer = load_pretrained(model)
        if tokenizer is None and corpus is not None:
            return with_languages(*extend_vocabulary(model, own_tokenizer, corpus), directions(corpus))
        tokenizer = tokenizer or own_tokenizer
    if tokenizer is None:
        raise InputError("Give the model's tokenizer as processing_class.")
    if corpus is not None:
        sample = sample_corpus(corpus, 20_000)
        lost = lost_characters(tokenizer, column(sample, "source"))
        if lost := lost | lost_characters(tokenizer, column(sample, "target"), target=True):
            logger.warning(
                "The tokenizer loses these characters: %s. extend_vocabulary adds them.", show_characters(lost)
            )
    return model, tokenizer


def set_dropout(model: PreTrainedModel, family: Family, rate: float) -> None:
    for module in model.modules():
        if isinstance(module, PreTrainedModel):  # T5's stacks hold copies of the config
            setattr(module.config, family.dropout_setting, rate)


@contextmanager
def dropout_at(model: PreTrainedModel, family: Family, rate: float) -> Iterator[None]:
    before = getattr(model.config, family.dropout_setting)
    set_dropout(model, family, rate)
    try:
        yield
    finally:
        set_dropout(model, family, before)


def set_directions(
    model: PreTrainedModel,
    codec: Codec,
    corpus: Dataset,
    longest_target: int,
    args: LowResArguments,
    translates: bool,
) -> None:
    """Record the directions, and make the first one that of a plain `generate`. A pretrained model claims none."""
    pairs, tagged = directions(corpus), bool(codec.family.language_tokens(codec.tokenizer))
    targets = dict.fromkeys(canonical_code(target) for _, target in pairs)
    if needs_signal(pairs) and not tagged:
        raise InputError(
            f"The corpus has several target languages ({', '.join(targets)}), and this model cannot be told which to "
            "write. Call add_language for each of them first."
        )
    for direction in pairs:
        codec.framing(*direction)  # an unknown language fails now, not in the middle of an epoch
    notes = ModelNotes.of(model.config)
    earlier = (
        [tuple(pair) for pair in notes.directions]
        if (tagged or not pairs) and notes.generates == is_generation(corpus)
        else []
    )
    earlier = [pair for pair in earlier if not tagged or match_code(pair[1], codec.framer.languages)]
    known = list(dict.fromkeys([*pairs, *earlier]))
    notes.directions = [list(pair) for pair in known] if translates else []
    notes.generates = is_generation(corpus)
    notes.lowercase = notes.ascii_fold = False  # that was about other text
    notes.store(model.config)
    if args.generation_config is None:
        length = args.generation_max_length or max(64, round(1.25 * longest_target))
        source, target = known[0] if known else (None, None)
        options = defaults.generation(args.generation_num_beams)
        options |= {} if args.length_penalty is None else {"length_penalty": args.length_penalty}
        configure_generation(model, codec, source, target, max_length=min(length, codec.max_length), **options)
