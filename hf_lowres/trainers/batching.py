"""Batches by token budget that do not depend on accumulation, processes or workers."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc
import torch
from datasets import Dataset
from torch.utils.data import DataLoader

from hf_lowres.collators.text_pair import IGNORED_LABEL
from hf_lowres.corpus.columns import row_kinds, unselected

Collator = Callable[[Sequence[Any]], dict[str, torch.Tensor]]
# A row's index, its seed in this epoch, and whether it only keeps an otherwise idle process in step.
Key = tuple[int, int, bool]

_SAMPLE_ROWS = 64


def estimate_tokens(corpus: Dataset, collator: Collator) -> np.ndarray:
    """Each row's (source, target) tokens, from its bytes and a tokenized sample of each kind of row.

    Tokenizing everything would take a minute for every million pairs, and noise changes the counts anyway.
    """
    table, indices = unselected(corpus)
    source, target = (pc.binary_length(table[name]).fill_null(0).to_numpy() for name in ("source", "target"))
    size = source + target + 8
    size = size if indices is None else size[indices]
    kinds, kind = row_kinds(corpus, ("source_lang", "target_lang", "task"))
    rates = np.zeros((len(kinds), 2), np.float32)
    for number in range(len(kinds)):
        rows = np.flatnonzero(kind == number)
        rows = rows[:: max(1, len(rows) // (4 * _SAMPLE_ROWS))]
        batch = collator([{**row, "row_seed": 0} for row in corpus.__getitems__(rows.tolist())])
        tokens = int(batch["attention_mask"].sum()), int((batch["labels"] != IGNORED_LABEL).sum())
        rates[number] = np.array(tokens) / size[rows].sum()
    return size[:, None].astype(np.float32) * rates[kind]


class StepSampler:
    """Deals each epoch into optimiser steps, then each step among accumulation rounds and processes.

    Every epoch has the same number of steps, and every row is in exactly one of them.
    """

    def __init__(
        self,
        tokens: np.ndarray,
        *,
        step_tokens: int = 0,
        step_rows: int = 0,
        seed: int = 0,
        rounds: int = 1,
        process: int = 0,
        processes: int = 1,
    ) -> None:
        self.tokens, self.step_rows, self.seed = tokens, step_rows, seed
        self.rounds, self.process, self.processes = rounds, process, processes
        self.steps = math.ceil(len(tokens) / step_rows if step_rows else tokens.sum(dtype=float) / step_tokens)
        self.steps = min(self.steps, len(tokens))
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps * self.rounds

    def _steps(self, random: np.random.Generator) -> list[np.ndarray]:
        if self.step_rows:
            return np.split(
                random.permutation(len(self.tokens)), range(self.step_rows, len(self.tokens), self.step_rows)
            )
        # Short sentences share rows, so a loose order by length is enough, and batches differ from epoch to epoch.
        order = np.argsort(self.tokens * np.exp(random.normal(0, 0.5, len(self.tokens))))
        totals = np.cumsum(self.tokens[order], dtype=float)
        counted = np.arange(1, self.steps)
        cuts = np.searchsorted(totals, totals[-1] * counted / self.steps)
        cuts = np.maximum.accumulate(np.clip(cuts - counted, 0, len(order) - self.steps)) + counted  # none is empty
        steps = np.split(order, cuts)
        return [steps[index] for index in random.permutation(self.steps)]

    def __iter__(self) -> Iterator[list[Key]]:
        first_seed = (self.seed * 1_000_003 + self.epoch) * len(self.tokens)
        for step in self._steps(np.random.default_rng([self.seed, self.epoch])):
            for turn in range(self.rounds):
                rows = step[turn * self.processes + self.process :: self.rounds * self.processes].tolist()
                yield [(row, first_seed + row, False) for row in rows] or [(int(step[0]), 0, True)]


class KeyedRows(torch.utils.data.Dataset):
    def __init__(self, corpus: Dataset, collator: Collator) -> None:
        self.corpus, self.collator = corpus, collator

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitems__(self, keys: list[Key]) -> dict[str, torch.Tensor]:
        rows = self.corpus.__getitems__([index for index, _, _ in keys])
        batch = dict(self.collator([{**row, "row_seed": seed} for row, (_, seed, _) in zip(rows, keys, strict=True)]))
        if keys[0][2]:
            batch["labels"] = torch.full_like(batch["labels"], IGNORED_LABEL)
        return batch


class StepLoader(DataLoader):
    """Passes on the epoch, which `Trainer` tells only the loader."""

    def set_epoch(self, epoch: int) -> None:
        self.batch_sampler.set_epoch(epoch)  # type: ignore[union-attr]


def step_loader(corpus: Dataset, collator: Collator, sampler: StepSampler, workers: int = 0) -> StepLoader:
    # With its own generator, starting an epoch leaves the random state alone, and a resumed run stays identical.
    rows = KeyedRows(corpus, collator)
    return StepLoader(rows, batch_sampler=sampler, collate_fn=dict, num_workers=workers, generator=torch.Generator())
