"""Optimisers whose default rates suit every family."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, TrainingArguments

from hf_lowres.families.base import Family, vocabulary_matrices
from hf_lowres.hardware import has_fast_bf16
from hf_lowres.trainers.new_rows import NEW_ROWS

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 3
_STRIPS, _NARROWEST_STRIP = 4, 64
_MOMENTUM = 0.95
_USUAL_WEIGHT_SIZE = 0.05
_DELICATE_RATE = 0.05


def orthogonalize(x: Tensor) -> Tensor:
    """Push the singular values of a batch of matrices towards one."""
    a, b, c = _NEWTON_SCHULZ
    tall = x.shape[1] > x.shape[2]
    x = x * torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True).clamp(min=1e-12).reciprocal()
    for iteration in range(_ITERATIONS):
        gram = x.mT @ x if tall else x @ x.mT
        if iteration:
            factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
            factor.diagonal(dim1=1, dim2=2).add_(a)
        else:
            # The squared Gram matrix bounds the largest singular value more tightly, which saves an iteration.
            square = gram @ gram
            scale = 0.98 * torch.linalg.vector_norm(square, dim=(1, 2), keepdim=True).float().clamp(min=1e-12) ** -0.25
            factor = gram * (b * scale**3).to(x.dtype) + square * (c * scale**5).to(x.dtype)
            factor.diagonal(dim1=1, dim2=2).add_(a * scale[:, 0])
        x = x @ factor if tall else factor @ x
    return x


def orthogonalize_in_strips(x: Tensor) -> Tensor:
    """Large matrices go in four long strips, which takes a quarter of the arithmetic and trains as well."""
    tall, side = x.shape[1] > x.shape[2], min(x.shape[1:])
    if side < _STRIPS * _NARROWEST_STRIP or side % _STRIPS:
        return orthogonalize(x)
    wide = x.mT if tall else x
    wide = orthogonalize(wide.reshape(len(x) * _STRIPS, side // _STRIPS, -1)).view(wide.shape)
    return wide.mT if tall else wide


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for the groups marked `muon`, and AdamW for the others.

    `torch.optim.Muon` treats one matrix at a time and always in bf16, which crawls on a CPU that lacks it. Updates
    are scaled to AdamW's usual size, so that both kinds of group share a rate.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:  # type: ignore[override]
        by_shape = defaultdict(list)
        for group in self.param_groups:
            for weight in group["params"]:
                if group["muon"] and weight.grad is not None:
                    by_shape[weight.shape].append((weight, group))
        for alike in by_shape.values():
            for start in range(0, len(alike), 8):  # few enough to stay in the processor's cache
                self._update(alike[start : start + 8])
        return super().step(closure)

    def _update(self, alike: list[tuple[Tensor, dict[str, Any]]]) -> None:
        first = alike[0][0]
        dtype = torch.bfloat16 if has_fast_bf16(first.device.type) else first.dtype
        directions = first.new_empty(len(alike), *first.shape, dtype=dtype)
        for (weight, _), direction in zip(alike, directions, strict=True):
            assert weight.grad is not None
            if not self.state[weight]:
                self.state[weight].update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            direction.copy_(weight.grad.lerp_(momentum, _MOMENTUM))
            weight.grad = None  # so that AdamW passes over it
        scale = 0.2 * max(first.shape) ** 0.5
        for (weight, group), update in zip(alike, orthogonalize_in_strips(directions), strict=True):
            weight.mul_(1 - group["lr"] * group["weight_decay"]).add_(update, alpha=-group["lr"] * scale)


def _rate_factor(weight: Tensor) -> float:
    """A power of two in proportion to the tensor's size.

    Adam moves every weight by about its rate. T5's tensors range in size from 0.04 to over 10, so one rate either
    wrecks the small ones or leaves the embeddings, new rows among them, where they started.
    """
    size = float(weight.detach().norm()) / weight.numel() ** 0.5
    return 2.0 ** round(math.log2(max(size / _USUAL_WEIGHT_SIZE, 0.25))) if size else 1.0


def build_optimizer(
    name: str, model: PreTrainedModel, args: TrainingArguments, family: Family
) -> torch.optim.Optimizer:
    """`scaled_adamw` or `muon`. Each tensor has a group of its own, so that a checkpoint restores its rate."""
    embeddings = set(vocabulary_matrices(model))
    hidden = {module.weight for module in model.modules() if isinstance(module, nn.Linear)} - embeddings
    scaled, groups = "scaled_adamw" in (name, family.optimizer), []
    for weight_name, weight in model.named_parameters():
        if weight.requires_grad:
            factor = _rate_factor(weight) if scaled else 1.0
            decay = args.weight_decay / factor if weight.dim() > 1 and not weight_name.endswith(NEW_ROWS) else 0.0
            if name == "scaled_adamw" and any(part in weight_name for part in family.delicate):
                factor *= _DELICATE_RATE
            muon = name == "muon" and weight in hidden
            groups.append({"params": [weight], "lr": args.learning_rate * factor, "weight_decay": decay, "muon": muon})
    fused = all(weight.device.type in ("cpu", "cuda") for weight in model.parameters())
    return Muon(groups, betas=(args.adam_beta1, args.adam_beta2), eps=args.adam_epsilon, fused=fused)
