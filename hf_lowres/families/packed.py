"""Building blocks of the padding-free forward pass.

Linear layers, norms and activations see real tokens only, as one (tokens, width) matrix. For attention, short
sentences share a row, so that a batch can mix lengths at little cost.
The blocks call the model's own modules, so adapters apply and the saved model stays stock.
"""

from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


class Packed:
    """One side of a batch: its real tokens as a list, and their places in the rows that attention works on."""

    def __init__(self, ids: Tensor, mask: Tensor, rows: list[int], starts: list[int], length: int) -> None:
        self.padded_ids = ids
        self.real = mask.flatten().nonzero().squeeze(1)  # (tokens,) into the flattened batch
        self.ids = ids.flatten()[self.real]
        sentences, self.positions = self.real // ids.shape[1], self.real % ids.shape[1]
        self.rows, self.length = max(rows) + 1, length
        first_slots = ids.new_tensor(rows) * length + ids.new_tensor(starts)
        self.slots = first_slots[sentences] + (mask.cumsum(1) - 1).flatten()[self.real]  # (tokens,) into rows * length
        self.owners = ids.new_full((self.rows * length,), -1).index_copy_(0, self.slots, sentences).view(-1, length)
        self._head_slots: dict[int, Tensor] = {}

    def _slots_by_head(self, heads: int) -> Tensor:
        if heads not in self._head_slots:
            starts = self.slots // self.length * self.length * heads + self.slots % self.length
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

    def attention_bias(self, keys: Packed, dtype: torch.dtype, causal: bool = False) -> Tensor:
        """What to add to scores so that a token attends only within its own pair: (rows, 1, length, keys' length)."""
        visible = self.owners[:, None, :, None] == keys.owners[:, None, None, :]
        hidden = ~(visible.tril() if causal else visible)
        return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -1e4 if dtype == torch.float16 else -1e9)


def pack(source_ids: Tensor, source_mask: Tensor, target_ids: Tensor, target_mask: Tensor) -> tuple[Packed, Packed]:
    """Both sides of a batch. A row takes the longest pairs left while they fit on both sides, then the shortest."""
    sizes = torch.stack([source_mask.sum(1), target_mask.sum(1)], 1).tolist()
    lengths = [-(-max(side) // 8) * 8 for side in zip(*sizes, strict=True)]
    left = deque(sorted(range(len(sizes)), key=lambda index: sum(sizes[index])))
    places, row = [(0, 0, 0)] * len(sizes), 0
    while left:
        source = target = 0
        for end, take in ((-1, left.pop), (0, left.popleft)):
            while left and source + sizes[left[end]][0] <= lengths[0] and target + sizes[left[end]][1] <= lengths[1]:
                index = take()
                places[index] = (row, source, target)
                source, target = source + sizes[index][0], target + sizes[index][1]
        row += 1
    rows, source_starts, target_starts = map(list, zip(*places, strict=True))
    return (
        Packed(source_ids, source_mask, rows, source_starts, lengths[0]),
        Packed(target_ids, target_mask, rows, target_starts, lengths[1]),
    )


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


def working_precision(states: Tensor) -> Tensor:
    """Under autocast on a CPU, the states in bf16. In fp32, they would be converted before and after each layer."""
    return states.to(torch.get_autocast_dtype("cpu")) if states.is_cpu and torch.is_autocast_enabled("cpu") else states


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
