"""M2M100, NLLB, and the models built from scratch, which all have M2M100's architecture."""

from typing import Any

from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from hf_lowres.families.bart_layers import BartLayers
from hf_lowres.families.packed import Packed
from hf_lowres.languages.codes import canonical_code, long_code
from hf_lowres.languages.framing import Framing, Ids


class _Sinusoidal(BartLayers):
    model_types = ("m2m_100",)
    translates = True
    normalizes_first = True

    def embed(self, stack: Any, tokens: Packed) -> Tensor:
        positions = stack.embed_positions(tokens.padded_ids).flatten(0, 1)[tokens.real]
        return stack.embed_tokens(tokens.ids) + positions


class Scratch(_Sinusoidal):
    """With a generic tokenizer there are no language codes, so the model reads any source language."""

    name = "scratch"
    optimizer = "muon"
    learning_rate = 1e-3


class Nllb(_Sinusoidal):
    name = "NLLB"
    tokenizer_classes = ("NllbTokenizer",)
    language_token_pattern = r"([a-z]{3}_[A-Z][a-z]{3}(?:_\w+)?)"
    has_language_codes = True

    def new_language_token(self, code: str) -> str:
        return long_code(code)

    def framing(self, config: PreTrainedConfig, source: Ids, target: Ids) -> Framing:
        end = (config.eos_token_id,)
        return Framing(config.decoder_start_token_id, source, end, target, end)

    def select_languages(self, tokenizer: PreTrainedTokenizerBase, source: str, target: str) -> None:
        tokenizer.src_lang, tokenizer.tgt_lang = source, target


class M2M100(Nllb):
    name = "M2M100"
    tokenizer_classes = ("M2M100Tokenizer",)
    language_token_pattern = r"__(\w+)__"

    def trailing_tokens(self, tokenizer: PreTrainedTokenizerBase) -> list[str]:
        return list(tokenizer.lang_token_to_id)  # the class numbers them from the end of `vocab.json`

    def new_language_token(self, code: str) -> str:
        return f"__{canonical_code(code)}__"

    def select_languages(self, tokenizer: PreTrainedTokenizerBase, source: str, target: str) -> None:
        # This class refuses any code beyond its own hundred.
        for attribute, token in (("src_lang", source), ("tgt_lang", target)):
            if token in tokenizer.lang_token_to_id:
                setattr(tokenizer, attribute, token.strip("_"))

    def _special_tokens(self, tokenizer: PreTrainedTokenizerBase) -> list[str]:
        return [*tokenizer.lang_token_to_id, *super()._special_tokens(tokenizer)]
