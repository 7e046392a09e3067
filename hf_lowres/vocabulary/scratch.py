"""A new tokenizer and a small model, sized to the corpus."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from datasets import Dataset
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import M2M100Config, M2M100ForConditionalGeneration, PreTrainedModel, TokenizersBackend

from hf_lowres.errors import InputError
from hf_lowres.families.notes import ModelNotes
from hf_lowres.vocabulary.head_start import give_head_start

_SPECIAL_TOKENS = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
# Digits and punctuation stand alone. Apostrophes are often letters, and the Tibetan dot ends every syllable.
_ALONE = r"▁?(?:\p{N}|(?!['’་])\p{P})"


def train_tokenizer(texts: Sequence[str], pieces: int | None, characters: int) -> TokenizersBackend:
    """A BPE tokenizer that holds every character of the texts."""
    pieces = pieces or len(set().union(*texts)) + min(max(round(1.8 * math.sqrt(characters)), 200), 16000)
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
    )
    splitting = [pre_tokenizers.Metaspace(), pre_tokenizers.Split(Regex(_ALONE), "isolated")]
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence(splitting), decoders.Metaspace()
    specials = list(_SPECIAL_TOKENS.values())
    trainer = trainers.BpeTrainer(vocab_size=pieces, min_frequency=2, special_tokens=specials, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 2)])
    return TokenizersBackend(
        tokenizer_object=tokenizer,
        model_input_names=["input_ids", "attention_mask"],
        model_max_length=1024,
        **_SPECIAL_TOKENS,
    )


def build_from_scratch(
    texts: Sequence[str],
    *,
    pairs: Dataset | None = None,
    pieces: int | None = None,
    characters: int | None = None,
    seed: int = 0,
    **architecture: Any,
) -> tuple[PreTrainedModel, TokenizersBackend]:
    """A pre-norm Transformer (M2M100's architecture) and its tokenizer. `architecture` sets `M2M100Config` fields.

    Both are sized for a corpus of so many `characters`, if the texts are only a sample of it. With `pairs`, the
    first weights follow that corpus, and are not random.
    """
    if unknown := sorted(architecture.keys() - M2M100Config().to_dict().keys()):
        raise InputError(f"The architecture has no setting {', '.join(unknown)}. It takes M2M100Config's fields.")
    characters = characters or sum(map(len, texts))
    tokenizer = train_tokenizer(texts, pieces, characters)
    width, layers = (256, 3) if characters < 50_000_000 else (512, 6)
    width = architecture.get("d_model", width)
    settings: dict[str, Any] = {"d_model": width, "dropout": 0.2 if characters < 5_000_000 else 0.1}
    for stack in ("encoder", "decoder"):
        shape = {"layers": layers, "attention_heads": max(1, width // 64), "ffn_dim": 4 * width, "layerdrop": 0.0}
        settings |= {f"{stack}_{name}": value for name, value in shape.items()}
    config = M2M100Config(vocab_size=len(tokenizer), **{"attention_dropout": 0.0, **settings, **architecture})
    ModelNotes(from_scratch=True).store(config)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = M2M100ForConditionalGeneration(config)
        # Scaled by the square root of the width, tokens then weigh as much as their positions.
        torch.nn.init.normal_(model.get_input_embeddings().weight, std=0.7 * width**-0.5)
    if pairs is not None:
        give_head_start(model, tokenizer, pairs, seed)
    return model, tokenizer
