"""T5, Flan-T5 and mT5."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedConfig, PreTrainedModel
lazy from ctranslate2.converters.transformers import MT5Loader, T5Loader

from hf_lowres.families.base import Family
from hf_lowres.families.packed import Packed, attend, dropout, run_layer, working_precision


def _normed(norm: Any, states: Tensor) -> Tensor:
    """The same as `norm(states)`, in a third of the passes over memory."""
    if not states.is_cpu:
        return functional.rms_norm(states, norm.weight.shape, norm.weight, norm.variance_epsilon)
    lengths = torch.linalg.vector_norm(states, dim=1, keepdim=True).to(norm.weight.dtype)
    scales = (lengths.square() / states.shape[1] + norm.variance_epsilon).rsqrt()
    return states * scales.to(states.dtype) * norm.weight.to(states.dtype)


def _stack(stack: Any, tokens: Packed, memory: tuple[Tensor, Packed] | None = None) -> Tensor:
    config = stack.config
    rate = config.dropout_rate if stack.training else 0.0
    states = dropout(working_precision(stack.embed_tokens(tokens.ids)), rate)
    bias = stack.block[0].layer[0].SelfAttention.compute_bias(tokens.length, tokens.length)
    bias = bias.to(states.dtype) + tokens.attention_bias(tokens, states.dtype, causal=memory is not None)
    memory_bias = tokens.attention_bias(memory[1], states.dtype) if memory else bias

    def attention(module: Any, normed: Tensor, other: Tensor, keys: Packed, bias: Tensor) -> Tensor:
        projected = module.q(normed), module.k(other), module.v(other)
        return module.o(attend(projected, tokens, keys, module.n_heads, bias, 1.0, rate))

    def feed_forward(module: Any, normed: Tensor) -> Tensor:
        inner = module.wi_0(normed) if config.is_gated_act else module.wi(normed)
        # The stock `gelu_new` is the same function in eight passes.
        inner = functional.gelu(inner, approximate="tanh") if config.dense_act_fn == "gelu_new" else module.act(inner)
        return module.wo(dropout(inner * module.wi_1(normed) if config.is_gated_act else inner, rate))

    def block(module: Any, states: Tensor) -> Tensor:
        first, last = module.layer[0], module.layer[-1]
        normed = _normed(first.layer_norm, states)
        states = dropout(attention(first.SelfAttention, normed, normed, tokens, bias), rate, states)
        if memory:
            cross = module.layer[1]
            states = dropout(
                attention(cross.EncDecAttention, _normed(cross.layer_norm, states), *memory, memory_bias), rate, states
            )
        return dropout(feed_forward(last.DenseReluDense, _normed(last.layer_norm, states)), rate, states)

    for module in stack.block:
        states = run_layer(module, block, states)
    return dropout(_normed(stack.final_layer_norm, states), rate)


class T5(Family):
    name = "T5"
    model_types = ("t5",)
    overflows_in_fp16 = True
    objective = "span_corruption"
    cross_attention = ".layer.1."
    dropout_setting = "dropout_rate"
    optimizer = "scaled_adamw"
    learning_rate = 7e-4
    # At the full rate on these, some seeds stall, probably because T5 does not scale its attention scores down.
    delicate = (".q.", ".k.", "layer_norm", "relative_attention_bias")

    def decoder_states(self, model: PreTrainedModel, source: Packed, target: Packed) -> Tensor:
        states = _stack(model.decoder, target, (_stack(model.encoder, source), source))
        return states * model.model_dim**-0.5 if getattr(model.config, "scale_decoder_outputs", False) else states

    def ctranslate2_spec(self, model: PreTrainedModel) -> Any:
        return T5Loader().get_model_spec(model)

    def max_length(self, config: PreTrainedConfig) -> int:
        return 1024  # positions are relative, so this only bounds memory


class MT5(T5):
    name = "mT5"
    model_types = ("mt5",)

    def decoder_states(self, model: PreTrainedModel, source: Packed, target: Packed) -> Tensor:
        return _stack(model.decoder, target, (_stack(model.encoder, source), source))

    def ctranslate2_spec(self, model: PreTrainedModel) -> Any:
        return MT5Loader().get_model_spec(model)
