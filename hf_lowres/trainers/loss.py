"""The summed, label-smoothed loss of a batch, computed without padding."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_lowres.collators.text_pair import IGNORED_LABEL
from hf_lowres.families.base import Family
from hf_lowres.families.packed import pack
from hf_lowres.trainers.new_rows import rows_in_use

_CHUNK_LOGITS = {"cpu": 1 << 22}  # about the size of a processor's cache; an accelerator takes far more


class _OutputLoss(torch.autograd.Function):
    """The output layer and cross-entropy in one, a chunk at a time, so that no (tokens, vocabulary) tensor is kept."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        new_rows: Tensor | None,
        new_ids: Tensor | None,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
    ) -> Tensor:
        device, size = states.device.type, len(weight)
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
        exact = torch.promote_types(weight.dtype, torch.float32)
        matrix, total = weight.to(dtype), states.new_zeros((), dtype=exact)
        if new_rows is not None:
            matrix = matrix.index_copy(0, new_ids, new_rows.to(dtype))  # type: ignore[arg-type]
        new_grad = torch.zeros_like(new_rows) if ctx.needs_input_grad[2] and new_rows is not None else None
        states_grad = torch.empty_like(states) if ctx.needs_input_grad[0] else None
        weight_grad = torch.zeros_like(weight) if ctx.needs_input_grad[1] else None
        rows = max(256, _CHUNK_LOGITS.get(device, 1 << 26) // size)
        with torch.autocast(device, enabled=False):
            for start in range(0, len(states), rows):
                chunk, wanted = states[start : start + rows].to(dtype), labels[start : start + rows, None]
                logits = (chunk @ matrix.T).to(exact)
                if bias is not None:
                    logits += bias
                logits -= logits.amax(1, keepdim=True)
                total -= (1 - smoothing) * logits.gather(1, wanted).sum() + smoothing * logits.mean(1).sum()
                # Probabilities below e^-60 would become denormal numbers, which CPUs multiply very slowly.
                norms = logits.clamp_(min=-60).exp_().sum(1, keepdim=True)
                total += norms.log().sum()
                if not any(ctx.needs_input_grad):
                    continue
                error = logits.div_(norms).sub_(smoothing / size)
                error = error.scatter_add_(1, wanted, torch.full_like(norms, smoothing - 1)).to(dtype)
                if states_grad is not None:
                    states_grad[start : start + rows] = error @ matrix
                if new_grad is not None:
                    new_grad += error[:, new_ids].T @ chunk
                if weight_grad is not None and dtype == weight.dtype:
                    weight_grad.addmm_(error.T, chunk)
                elif weight_grad is not None:
                    weight_grad += error.T @ chunk
        ctx.gradients = states_grad, weight_grad, new_grad
        return total

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.__dict__.pop("gradients")
        return *(None if gradient is None else gradient.mul_(scale) for gradient in gradients), None, None, None, None


def summed_loss(
    model: PreTrainedModel,
    family: Family,
    smoothing: float,
    batch: dict[str, Tensor],
    twice_differentiable: bool = False,
) -> Tensor:
    """The loss summed over the batch's labels. It equals the stock model's, dropout aside."""
    labels = batch["labels"]
    decoder_ids = batch.get("decoder_input_ids")
    if decoder_ids is None:
        decoder_ids = model.prepare_decoder_input_ids_from_labels(labels=labels)
    needed = (labels != IGNORED_LABEL).flip(1).cumsum(1).flip(1) > 0  # up to each row's last label
    needed[:, 0] = True
    source, target = pack(batch["input_ids"], batch["attention_mask"], decoder_ids, needed)
    states = family.decoder_states(model, source, target)
    labels = labels.flatten()[target.real]
    scored = (labels != IGNORED_LABEL).nonzero().squeeze(1)
    states, labels = states.index_select(0, scored), labels[scored]
    head, bias = model.get_output_embeddings(), getattr(model, "final_logits_bias", None)
    if type(head) is torch.nn.Linear and not twice_differentiable:
        weight = head.weight if torch.is_grad_enabled() else head.weight.detach()
        new_ids, new_rows = (torch.is_grad_enabled() and rows_in_use(head)) or (None, None)
        return _OutputLoss.apply(states, weight, new_rows, new_ids, bias, labels, smoothing)
    logits = head(states) if bias is None else head(states) + bias
    return torch.nn.functional.cross_entropy(
        logits.to(torch.promote_types(logits.dtype, torch.float32)), labels, reduction="sum", label_smoothing=smoothing
    )


@contextmanager
def loss_as_forward(outer: torch.nn.Module, model: PreTrainedModel, family: Family, smoothing: float) -> Iterator[None]:
    """Make `outer(batch)` return the summed loss. DDP only reduces gradients that came through its own call."""
    previous = outer.__dict__.get("forward")
    outer.forward = partial(summed_loss, model, family, smoothing)
    try:
        yield
    finally:
        del outer.forward
        if previous is not None:
            outer.forward = previous
