"""The layer stack that Marian, BART, mBART and M2M100 share."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import PreTrainedModel
lazy from ctranslate2.converters.transformers import BartLoader, M2M100Loader

from hf_lowres.families.base import Family
from hf_lowres.families.packed import Packed, attend, dropout, run_layer, working_precision


class BartLayers(Family):
    normalizes_first: ClassVar[bool]

    @abstractmethod
    def embed(self, stack: Any, tokens: Packed) -> Tensor:
        """Token and position embeddings: (tokens, width)."""

    def ctranslate2_spec(self, model: PreTrainedModel) -> Any:
        view = copy.copy(model)  # the loaders read and write fields that the config lacks
        view.config = copy.copy(model.config)
        view.config.normalize_before = self.normalizes_first
        view.config.normalize_embedding = hasattr(model.model.encoder, "layernorm_embedding")
        # Marian's own loader is of no use: it drops the last row, and takes the first decoder input to be zero.
        return (
            M2M100Loader if hasattr(model.model.encoder.embed_positions, "weights") else BartLoader
        )().get_model_spec(view)

    def decoder_states(self, model: PreTrainedModel, source: Packed, target: Packed) -> Tensor:
        return self._stack(model.model.decoder, target, (self._stack(model.model.encoder, source), source))

    def _stack(self, stack: Any, tokens: Packed, memory: tuple[Tensor, Packed] | None = None) -> Tensor:
        config, on = stack.config, float(stack.training)
        states = dropout(working_precision(self.embed(stack, tokens)), on * config.dropout)
        bias = tokens.attention_bias(tokens, states.dtype, causal=memory is not None)
        memory_bias = tokens.attention_bias(memory[1], states.dtype) if memory else bias

        def attention(module: Any, states: Tensor, other: Tensor, keys: Packed, bias: Tensor) -> Tensor:
            projected = module.q_proj(states), module.k_proj(other), module.v_proj(other)
            rate = on * config.attention_dropout
            return module.out_proj(attend(projected, tokens, keys, module.num_heads, bias, module.scaling, rate))

        def sublayer(norm: Any, states: Tensor, branch: Callable[[Tensor], Tensor]) -> Tensor:
            if self.normalizes_first:
                return dropout(branch(norm(states)), on * config.dropout, states)
            return norm(dropout(branch(states), on * config.dropout, states))

        def block(layer: Any, states: Tensor) -> Tensor:
            def feed_forward(x: Tensor) -> Tensor:
                return layer.fc2(dropout(layer.activation_fn(layer.fc1(x)), on * config.activation_dropout))

            states = sublayer(
                layer.self_attn_layer_norm, states, lambda x: attention(layer.self_attn, x, x, tokens, bias)
            )
            if memory:
                norm = layer.encoder_attn_layer_norm
                states = sublayer(norm, states, lambda x: attention(layer.encoder_attn, x, *memory, memory_bias))
            return sublayer(layer.final_layer_norm, states, feed_forward)

        for layer in stack.layers:
            if not (stack.training and stack.layerdrop and torch.rand(()) < stack.layerdrop):
                states = run_layer(layer, block, states)
        return stack.layer_norm(states) if self.normalizes_first else states
