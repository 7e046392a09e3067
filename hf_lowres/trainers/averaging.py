"""Averaging checkpoints."""

import os
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file

from hf_lowres.errors import InputError


def read_weights(folder: str | os.PathLike[str]) -> dict[str, torch.Tensor]:
    files = sorted(Path(folder).glob("model*.safetensors"))
    if not files:
        raise InputError(f"{folder} holds no model.safetensors.")
    return {name: tensor for file in files for name, tensor in load_file(file).items()}


def average_checkpoints(model: torch.nn.Module, checkpoints: Sequence[str | os.PathLike[str]]) -> None:
    """Set the model's weights to the mean of those in the checkpoint folders."""
    if not checkpoints:
        raise InputError("There are no checkpoints to average.")
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items()}
    mean: dict[str, torch.Tensor] = {}
    for count, folder in enumerate(checkpoints, 1):
        weights = read_weights(folder)
        if any(shapes.get(name) != tensor.shape for name, tensor in weights.items()) or (
            mean and set(mean) != set(weights)
        ):
            raise InputError(f"{folder} is a checkpoint of another model.")
        for name, tensor in weights.items():
            mean[name] = mean[name].lerp_(tensor.float(), 1 / count) if count > 1 else tensor.float()
    model.load_state_dict(mean, strict=False)  # tied weights are saved once
