"""Optimisers whose default rates suit every family."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from hf_lowres.hardware import has_fast_bf16

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_MOMENTUM = 0.95
_USUAL_WEIGHT_SIZE = 0.05


def orthogonalize(matrices: Tensor) -> Tensor:
    """Push the singular values of a batch of matrices towards one."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalize(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / matrices.norm(dim=(-2, -1), keepdim=True).clamp(min=1e-12)
    if has_fast_bf16(x.device.type):
        x = x.bfloat16()
    gram = x @ x.mT
    # At full precision a wide matrix is cheaper to treat through its small Gram matrix alone.
    through_gram = x.dtype != torch.bfloat16 and x.shape[-1] > 2 * x.shape[-2]
    product = None
    for iteration in range(_ITERATIONS):
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=-2, dim2=-1).add_(a)
        if through_gram:
            product = factor if product is None else factor @ product
        else:
            x = factor @ x
        if iteration < _ITERATIONS - 1:
            gram = factor @ gram @ factor if through_gram else x @ x.mT
    return (x if product is None else product @ x).to(matrices.dtype)


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for the groups marked `muon`, and AdamW for the others.

    `torch.optim.Muon` treats one matrix at a time and always in bf16, which crawls on a CPU that lacks it. Updates
    are scaled to AdamW's usual size, so that both kinds of group share a rate.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:  # type: ignore[override]
        for group in self.param_groups:
            if not group.get("muon"):
                continue
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for shape, weights in by_shape.items():
                for start in range(0, len(weights), 8):  # few enough to stay in the processor's cache
                    self._update(weights[start : start + 8], group, 0.2 * max(shape) ** 0.5)
        return super().step(closure)

    def _update(self, weights: list[Tensor], group: dict[str, Any], scale: float) -> None:
        directions = weights[0].new_empty(len(weights), *weights[0].shape)
        for weight, direction in zip(weights, directions, strict=True):
            assert weight.grad is not None
            if not self.state[weight]:
                self.state[weight].update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            torch.lerp(weight.grad, momentum, _MOMENTUM, out=direction)
            weight.grad = None  # so that AdamW passes over it
        for weight, update in zip(weights, orthogonalize(directions), strict=True):
            weight.mul_(1 - group["lr"] * group["weight_decay"]).add_(update, alpha=-group["lr"] * scale)


def muon_groups(model: nn.Module, weight_decay: float) -> list[dict[str, Any]]:
    """Hidden matrices for Muon; embeddings, biases and norms for AdamW."""
    output = model.get_output_embeddings()  # type: ignore[operator]
    hidden = {module.weight for module in model.modules() if isinstance(module, nn.Linear) and module is not output}
    trainable = [weight for weight in model.parameters() if weight.requires_grad]
    return [
        {"params": [weight for weight in trainable if weight in hidden], "weight_decay": weight_decay, "muon": True},
        {"params": [weight for weight in trainable if weight not in hidden], "weight_decay": 0.0},
    ]


def scaled_groups(model: nn.Module, rate: float, weight_decay: float) -> list[dict[str, Any]]:
    """AdamW groups with a rate in proportion to each tensor's size.

    Adam moves every weight by about its rate. T5's tensors range in size from 0.04 to over 10, so one rate either
    wrecks the small ones or leaves the embeddings, new rows among them, where they started.
    """
    groups = []
    for weight in model.parameters():
        if weight.requires_grad:
            size = float(weight.detach().norm()) / weight.numel() ** 0.5
            factor = max(size / _USUAL_WEIGHT_SIZE, 0.2) if size else 1.0
            decay = weight_decay / factor if weight.dim() > 1 else 0.0
            groups.append({"params": [weight], "lr": rate * factor, "weight_decay": decay})
    return groups
