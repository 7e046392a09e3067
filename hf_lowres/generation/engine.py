"""Decoding with `generate`."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import PreTrainedModel

from hf_lowres.collators.codec import pad_sources
from hf_lowres.errors import InputError
from hf_lowres.families.base import Framing
from hf_lowres.generation.settings import language_options


def _batches(lengths: Sequence[int], max_rows: int, max_tokens: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) >= max_rows or (len(batch) + 1) * lengths[index] > max_tokens):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class TransformersEngine:
    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model

    @torch.no_grad()
    def generate(
        self,
        sources: list[list[int]],
        framing: Framing,
        longest_output: int,
        length_ratio: float | None = None,
        **options: Any,
    ) -> list[list[int]]:
        """The output ids for each source. `length_ratio` limits an output by the length of its batch's sources."""
        settings = copy.deepcopy(self.model.generation_config)
        if unknown := options.keys() - vars(settings).keys():
            raise InputError(f"There is no generation setting called {', '.join(unknown)}.")
        vars(settings).update(language_options(framing) | options)
        limit = min(settings.max_new_tokens or (settings.max_length or 256) - 1, longest_output - 1)
        beams = settings.num_beams or 1
        if beams < 1 or settings.num_beams == 0:
            raise InputError(f"num_beams is {settings.num_beams}, but must be 1 or more.")
        if beams == 1:
            settings.early_stopping, settings.length_penalty = False, 1.0
        # `generate` keeps finished rows in the batch, which on a CPU costs more than a larger batch saves.
        rows = max(1, (64 if self.model.device.type == "cpu" else 512) // beams)
        outputs: list[list[int]] = [[] for _ in sources]
        was_training = self.model.training
        self.model.eval()
        try:
            for batch in _batches([len(ids) for ids in sources], rows, rows * 128):
                inputs = pad_sources([sources[index] for index in batch], self.model.config.pad_token_id)
                longest = inputs["input_ids"].shape[1]
                steps = min(limit, round(longest * length_ratio) + 6) if length_ratio else limit
                settings.max_length, settings.max_new_tokens = steps + 1, None
                inputs = {name: tensor.to(self.model.device) for name, tensor in inputs.items()}
                generated = self.model.generate(**inputs, generation_config=settings)
                for index, ids in zip(batch, generated.tolist(), strict=True):
                    outputs[index] = ids[1 + len(framing.target_prefix) :]
        finally:
            self.model.train(was_training)
        return outputs
