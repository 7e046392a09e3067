"""Marian, the architecture of OPUS-MT."""

from typing import Any

from torch import Tensor, tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.families.bart_layers import BartLayers
from hf_lowres.families.base import vocabulary_matrices
from hf_lowres.families.packed import Packed
from hf_lowres.languages.codes import long_code


class Marian(BartLayers):
    name = "Marian"
    model_types = ("marian",)
    language_token_pattern = r">>(\w+)<<"
    translates = True
    normalizes_first = False
    learning_rate = 3e-4

    def embed(self, stack: Any, tokens: Packed) -> Tensor:
        return stack.embed_tokens(tokens.ids) * stack.embed_scale + stack.embed_positions.weight[tokens.positions]

    def prepare(self, model: PreTrainedModel) -> None:
        # Loading makes the sinusoids trainable, and saving leaves them out.
        for stack in (model.model.encoder, model.model.decoder):
            stack.embed_positions.weight.requires_grad_(False)
        # Decoding starts from the padding row, which other engines take to be zero.
        pad = tensor([model.config.pad_token_id])
        for matrix in vocabulary_matrices(model):
            if matrix.requires_grad:
                matrix.register_hook(lambda gradient: gradient.index_fill(0, pad.to(gradient.device), 0))

    def trailing_tokens(self, tokenizer: PreTrainedTokenizerBase) -> list[str]:
        return [tokenizer.pad_token]  # converters to other engines cut off the last row

    def new_language_token(self, code: str) -> str:
        return f">>{long_code(code)}<<"

    def _special_tokens(self, tokenizer: PreTrainedTokenizerBase) -> list[str]:
        return list(getattr(tokenizer, "supported_language_codes", None) or super()._special_tokens(tokenizer))
