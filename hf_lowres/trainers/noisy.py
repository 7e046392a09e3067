"""`NoisyCollatorTrainer`: training on corrupted sources."""

from collections.abc import Sequence
from typing import Any

from hf_lowres.collators.noisy import NoisyCollator
from hf_lowres.errors import InputError
from hf_lowres.noise.base import TextNoise
from hf_lowres.noise.characters import CharSpanNoise
from hf_lowres.trainers.lowres import LowResTrainer


class NoisyCollatorTrainer(LowResTrainer):
    """`LowResTrainer` with `noise` (CharSpan by default) and then `subword_sampling` on each training source.

    A row's noise depends on the seed, the epoch and the row alone. Evaluation is clean.
    """

    def __init__(
        self,
        *arguments: Any,
        noise: Sequence[TextNoise] | TextNoise | None = None,
        subword_sampling: float = 0.0,
        **options: Any,
    ) -> None:
        self.noise, self.subword_sampling = noise, subword_sampling
        super().__init__(*arguments, **options)

    def _training_collator(self, given: Any) -> Any:
        if given is not None and (self.noise is not None or self.subword_sampling):
            raise InputError("Give a data_collator, or noise and subword_sampling, not both.")
        noise = CharSpanNoise() if self.noise is None else self.noise
        return given or NoisyCollator(
            self.codec.tokenizer, self.stock_model, noise, subword_sampling=self.subword_sampling
        )
