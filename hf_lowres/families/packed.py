"""Building blocks of the padding-free forward pass.

Linear layers, norms and activations see real tokens only, as one (tokens, width) matrix. Padding exists only inside
attention. The blocks call the model's own modules, so adapters apply and the saved model stays stock.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


class Packed:
    """A padded batch of token ids, and the way between it and the list of its real tokens."""

    def __init__(self, ids: Tensor, mask: Tensor) -> None:
        self.padded_ids = ids
        self.mask = mask.bool()  # (rows, length)
        self.rows, self.length = ids.shape
        self.slots = self.mask.flatten().nonzero().squeeze(1)  # (tokens,) into rows * length
        self.ids = ids.flatten()[self.slots]
        self.positions = self.slots % self.length
        self._head_slots: dict[int, Tensor] = {}

    def _slots_by_head(self, heads: int) -> Tensor:
        if heads not in self._head_slots:
            starts = (self.slots - self.positions) * heads + self.positions
            offsets = torch.arange(heads, device=starts.device) * self.length
            self._head_slots[heads] = (starts[:, None] + offsets).flatten()
        return self._head_slots[heads]

    def to_heads(self, states: Tensor, heads: int) -> Tensor:
        """(tokens, width) -> (rows, heads, length, width / heads)"""
        states = states.reshape(len(states) * heads, -1)
        padded = states.new_zeros(self.rows * heads * self.length, states.shape[1])
        return padded.index_copy_(0, self._slots_by_head(heads), states).view(self.rows, heads, self.length, -1)

    def from_heads(self, states: Tensor) -> Tensor:
        """(rows, heads, length, width / heads) -> (tokens, width)"""
        return states.flatten(0, 2).index_select(0, self._slots_by_head(states.shape[1])).view(len(self.slots), -1)

    def attention_bias(self, dtype: torch.dtype, causal: bool = False) -> Tensor:
        """What to add to attention scores so that only real tokens, and if `causal` earlier ones, are attended to."""
        visible = self.mask[:, None, None, :]
        if causal:
            visible = visible & visible.new_ones(self.length, self.length).tril()
        return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -1e4 if dtype == torch.float16 else -1e9)


@lru_cache(maxsize=8)
def _dropout_masks(rate: float, size: int, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


def dropout(states: Tensor, rate: float, residual: Tensor | None = None) -> Tensor:
    """Dropout, plus the residual if given.

    On a CPU, drawing a mask costs forty times as much as applying it, so masks are windows at random offsets into
    one long mask.
    """
    if rate and states.is_cpu:
        count = states.numel()
        masks = _dropout_masks(rate, max(1 << 22, 2 << count.bit_length()), states.dtype)
        start = int(torch.randint(len(masks) - count, ()))
        mask = masks[start : start + count].view(states.shape)
        return states * mask if residual is None else torch.addcmul(residual, states, mask)
    if rate:
        states = functional.dropout(states, rate)
    return states if residual is None else residual + states


def attend(
    projected: tuple[Tensor, Tensor, Tensor],
    queries: Packed,
    keys: Packed,
    heads: int,
    bias: Tensor,
    scale: float,
    rate: float,
) -> Tensor:
    """Attention over (query, key, value) projections, each of shape (tokens, width)."""
    query = queries.to_heads(projected[0], heads)
    key, value = keys.to_heads(projected[1], heads), keys.to_heads(projected[2], heads)
    if not query.is_cpu:
        mixed = functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype), rate, scale=scale)
    else:
        weights = torch.add(bias, query @ key.mT, alpha=scale).softmax(-1)
        mixed = dropout(weights.to(value.dtype), rate) @ value
    return queries.from_heads(mixed)


def run_layer(layer: Any, forward: Callable[..., Tensor], states: Tensor) -> Tensor:
    """`forward(layer, states)`, recomputed in the backward pass if the layer has checkpointing on."""
    if layer.training and (getattr(layer, "activation_checkpointing", False) or layer.gradient_checkpointing):
        return checkpoint(forward, layer, states, use_reentrant=False)
    return forward(layer, states)
