"""Taking a batch in parts when it does not fit in a GPU's memory."""

import logging
from collections.abc import Callable

import torch
from torch import Tensor

from hf_lowres.errors import InputError

logger = logging.getLogger(__name__)

Batch = dict[str, Tensor]


class BatchDivider:
    """The parts' gradients add up to the whole batch's, so the update stays the same."""

    def __init__(self) -> None:
        self.parts = 1

    def __call__(self, step: Callable[[Batch], Tensor], batch: Batch, model: torch.nn.Module) -> Tensor:
        # A failed attempt leaves some gradients changed, so those of earlier rounds wait aside.
        earlier = {weight: weight.grad for weight in model.parameters() if weight.grad is not None}
        rows = len(batch["labels"])
        while True:
            if earlier or self.parts > 1:
                model.zero_grad()
            try:
                parts = min(self.parts, rows)
                loss = sum(step({name: tensor[at::parts] for name, tensor in batch.items()}) for at in range(parts))
                break
            except torch.OutOfMemoryError:
                if self.parts >= rows:
                    raise InputError(
                        "Not even one row fits in memory. Try --lora-rank 16, or a smaller parent."
                    ) from None
            self.parts *= 2
            logger.warning("Out of memory, so each batch now goes in %d parts. The updates stay the same.", self.parts)
        for weight, gradient in earlier.items():
            weight.grad = gradient if weight.grad is None else gradient.add_(weight.grad)
        return loss  # type: ignore[return-value]
