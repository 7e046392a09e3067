"""What the two decoding engines have in common."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from hf_lowres.languages.framing import Framing


class Hypothesis(NamedTuple):
    ids: list[int]  # without the framing
    finished: bool  # as against stopped at the limit
    log_probability: float  # the mean over its tokens


class Engine(Protocol):
    def generate(
        self,
        sources: list[list[int]],
        framing: Framing,
        limits: list[int],
        options: Mapping[str, Any],
        seed: int | None,
        scored: bool,
    ) -> list[list[Hypothesis]]:
        """Each source's hypotheses, best first. `options` override the saved settings, in transformers' names."""


def batches_by_length(lengths: Sequence[int], max_rows: int, max_tokens: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) >= max_rows or (len(batch) + 1) * lengths[index] > max_tokens):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
