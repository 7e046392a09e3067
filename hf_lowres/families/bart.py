"""BART, with byte-level BPE or, as Chinese BART, with WordPiece."""

from typing import Any

from torch import Tensor
from transformers import PreTrainedConfig

from hf_lowres.families.bart_layers import BartLayers
from hf_lowres.families.packed import Packed
from hf_lowres.languages.framing import Framing, Ids


class Bart(BartLayers):
    name = "BART"
    model_types = ("bart",)
    normalizes_first = False

    def embed(self, stack: Any, tokens: Packed) -> Tensor:
        positions = stack.embed_positions.weight.index_select(0, tokens.positions + stack.embed_positions.offset)
        return stack.layernorm_embedding(stack.embed_tokens(tokens.ids) + positions)

    def framing(self, config: PreTrainedConfig, source: Ids, target: Ids) -> Framing:
        begin, end = (config.bos_token_id,), (config.eos_token_id,)
        return Framing(config.decoder_start_token_id, begin + target, end, begin, end)
