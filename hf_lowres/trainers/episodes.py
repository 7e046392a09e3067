"""Meta-learning's batches: for each language, a support set and a query set that share no row."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from hf_lowres.corpus.columns import row_kinds
from hf_lowres.errors import InputError
from hf_lowres.trainers.batching import Collator, Key, KeyedRows, StepLoader

Episode = tuple[list[Key], list[Key]]


class EpisodeSampler:
    """Deals each step's languages among accumulation rounds and processes. An epoch covers the largest language."""

    def __init__(self, corpus: Dataset, examples: int, seed: int, rounds: int, process: int, processes: int) -> None:
        kinds, numbers = row_kinds(corpus, ("source_lang", "target_lang"))
        self.tasks = [np.flatnonzero(numbers == number) for number in range(len(kinds))]
        for kind, rows in zip(kinds, self.tasks, strict=True):
            if len(rows) < 2:
                raise InputError(f"{'-'.join(kind) or 'The corpus'} has one example, but needs a support and a query.")
        self.examples, self.seed, self.size = examples, seed, len(corpus)
        self.rounds, self.process, self.processes = rounds, process, processes
        self.steps, self.epoch = math.ceil(max(map(len, self.tasks)) / examples), 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps * self.rounds

    def __iter__(self) -> Iterator[list[Episode]]:
        random = np.random.default_rng([self.seed, self.epoch])
        orders = [random.permutation(rows) for rows in self.tasks]
        for step in range(self.steps):
            first_seed, episodes = ((self.seed * 1_000_003 + self.epoch) * self.steps + step) * self.size, []
            for order in orders:
                rows = order.take(step * self.examples + np.arange(min(self.examples, len(order))), mode="wrap")
                keys = [(row, first_seed + row, False) for row in random.permutation(rows).tolist()]
                episodes.append((keys[: len(keys) // 2], keys[len(keys) // 2 :]))
            for turn in range(self.rounds):
                yield episodes[turn * self.processes + self.process :: self.rounds * self.processes]


class _Episodes(KeyedRows):
    def __getitems__(self, episodes: list[Episode]) -> dict[str, Any]:  # type: ignore[override]
        return {"episodes": [[KeyedRows.__getitems__(self, keys) for keys in episode] for episode in episodes]}


def episode_loader(corpus: Dataset, collator: Collator, sampler: EpisodeSampler, workers: int) -> StepLoader:
    rows = _Episodes(corpus, collator)
    return StepLoader(rows, batch_sampler=sampler, collate_fn=dict, num_workers=workers, generator=torch.Generator())
