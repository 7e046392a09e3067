"""Averaging checkpoints."""

import os
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from transformers import TrainerState

from hf_lowres.errors import InputError
from hf_lowres.trainers.arguments import LowResArguments
from hf_lowres.trainers.checkpoints import list_checkpoints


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


def checkpoints_to_average(args: LowResArguments, state: TrainerState) -> dict[int, Path]:
    """This run's last or best checkpoints."""
    folders = list_checkpoints(args.output_dir)
    every = round(state.global_step / state.epoch) if args.save_strategy == "epoch" else state.save_steps
    # Those that a clock or a signal asked for would make the result depend on them.
    steps = [s for s in reversed(folders) if s == state.global_step or (s < state.global_step and s % every == 0)]
    if args.average_of == "best":
        metric = "eval_" + args.metric_for_best_model.removeprefix("eval_")
        values = {entry["step"]: entry[metric] for entry in state.log_history if metric in entry}
        steps = sorted(
            (step for step in steps if step in values), key=values.__getitem__, reverse=args.greater_is_better
        )
    return {step: folders[step] for step in sorted(steps[: args.average_checkpoints])}
