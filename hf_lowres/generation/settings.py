"""The generation settings that are saved with a model."""

from typing import Any

from transformers import GenerationConfig, PreTrainedModel

from hf_lowres.collators.codec import Codec
from hf_lowres.languages.framing import Framing


def language_options(framing: Framing) -> dict[str, int | None]:
    """The `generate` arguments that select the target language."""
    first = framing.target_prefix[0] if framing.target_prefix else None
    return {"decoder_start_token_id": framing.decoder_start, "forced_bos_token_id": first}


def configure_generation(
    model: PreTrainedModel, codec: Codec, source_lang: str | None, target_lang: str | None, **options: Any
) -> None:
    """Make a plain `model.generate(**tokenizer(text))` translate in this direction.

    The parent's settings go, since they suit another task: BART's summarisers, for one, write 56 tokens at least.
    """
    config, family, tokenizer = model.config, codec.family, codec.tokenizer
    settings = {
        "bos_token_id": getattr(config, "bos_token_id", None),
        "eos_token_id": config.eos_token_id,
        "pad_token_id": config.pad_token_id,
        "suppress_tokens": [config.pad_token_id],
        "use_cache": True,
        **language_options(codec.framing(source_lang, target_lang)),
    }
    model.generation_config = GenerationConfig(**settings | options)
    config.use_cache = True
    if family.has_language_codes:
        source, target = (str(family.language_token(tokenizer, code)) for code in (source_lang, target_lang))
        family.select_languages(tokenizer, source, target)
