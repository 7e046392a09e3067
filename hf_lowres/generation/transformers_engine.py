"""Decoding with `generate`."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from transformers import GenerationConfig, PreTrainedModel

from hf_lowres.collators.codec import pad_sources
from hf_lowres.errors import InputError
from hf_lowres.generation.engine import Hypothesis, batches_by_length
from hf_lowres.generation.settings import language_options
from hf_lowres.languages.framing import Framing


class TransformersEngine:
    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model

    def _settings(self, framing: Framing, options: Mapping[str, Any]) -> GenerationConfig:
        settings = copy.deepcopy(self.model.generation_config)
        if unknown := options.keys() - vars(settings).keys():
            raise InputError(f"There is no generation setting called {', '.join(unknown)}.")
        vars(settings).update(language_options(framing) | dict(options))
        if (settings.num_beams or 1) == 1:
            settings.early_stopping, settings.length_penalty = False, 1.0
        return settings

    def _inputs(self, sources: list[list[int]]) -> dict[str, torch.Tensor]:
        inputs = pad_sources(sources, self.model.config.pad_token_id)
        return {name: tensor.to(self.model.device) for name, tensor in inputs.items()}

    @torch.no_grad()
    def log_probabilities(self, source: list[int], output: list[int]) -> torch.Tensor:
        """Of each token of `output` after the first."""
        ids = torch.tensor([output], device=self.model.device)
        logits = self.model(**self._inputs([source]), decoder_input_ids=ids[:, :-1], use_cache=False).logits
        return -torch.nn.functional.cross_entropy(logits[0].float(), ids[0, 1:], reduction="none")

    def _hypothesis(
        self, source: list[int], output: list[int], framing: Framing, limit: int, scored: bool
    ) -> Hypothesis:
        start, end = 1 + len(framing.target_prefix), framing.target_suffix[-1]
        stop = output.index(end, start) if end in output[start:] else len(output)
        mean = float(self.log_probabilities(source, output[: stop + 1])[start - 1 :].mean()) if scored else 0.0
        return Hypothesis(output[start:stop], stop < limit, mean)  # at the limit, some families force an end

    @torch.no_grad()
    def generate(
        self,
        sources: list[list[int]],
        framing: Framing,
        limits: list[int],
        options: Mapping[str, Any],
        seed: int | None,
        scored: bool,
    ) -> list[list[Hypothesis]]:
        settings, device = self._settings(framing, options), self.model.device
        count = settings.num_return_sequences or 1
        # `generate` keeps finished rows in the batch, which on a CPU costs more than a larger batch saves.
        rows = max(1, (64 if device.type == "cpu" else 512) // max(settings.num_beams or 1, count))
        outputs: list[list[Hypothesis]] = [[] for _ in sources]
        was_training = self.model.training
        self.model.eval()
        try:
            with torch.random.fork_rng([] if device.type == "cpu" else [device], enabled=seed is not None):
                if seed is not None:
                    torch.manual_seed(seed)
                for batch in batches_by_length([len(ids) for ids in sources], rows, rows * 128):
                    limit = max(limits[index] for index in batch)
                    settings.max_length, settings.max_new_tokens = limit + 1, None
                    inputs = self._inputs([sources[index] for index in batch])
                    for at, ids in enumerate(self.model.generate(**inputs, generation_config=settings).tolist()):
                        index = batch[at // count]
                        outputs[index].append(self._hypothesis(sources[index], ids, framing, limit, scored))
        finally:
            self.model.train(was_training)
        return outputs
