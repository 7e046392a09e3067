"""`mix_corpora`: several corpora as one."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hf_lowres.corpus.columns import PAIR_COLUMNS, as_parallel, from_table, group_rows, unselected
from hf_lowres.errors import InputError


def concatenate(corpora: Sequence[Dataset]) -> Dataset:
    """All rows in order. A column that some corpora lack is empty in their rows."""
    if len(corpora) == 1:
        return corpora[0]
    tables, selections = zip(*map(unselected, corpora), strict=True)
    joined = from_table(pa.concat_tables(tables, promote_options="permissive"))  # no text is copied
    if all(indices is None for indices in selections):
        return joined
    starts = np.cumsum([0, *map(len, tables)])
    parts = zip(starts, tables, selections, strict=False)
    rows = [start + (np.arange(len(table)) if indices is None else indices) for start, table, indices in parts]
    return joined.select(np.concatenate(rows), keep_in_memory=True)


def temperature_shares(sizes: Sequence[float], temperature: float) -> np.ndarray:
    """Shares in proportion to `size ** (1 / temperature)`."""
    if temperature < 1:
        raise InputError(f"The temperature is {temperature}, but must be 1 (plain concatenation) or more.")
    weights = np.where(np.array(sizes) > 0, np.array(sizes, float) ** (1 / temperature), 0)
    return weights / weights.sum()


def mix_by_shares(corpora: Sequence[Dataset], shares: Sequence[float] | np.ndarray, seed: int = 0) -> Dataset:
    """Repeat rows until each corpus has its share. No row is left out."""
    total = max(len(corpus) / share for corpus, share in zip(corpora, shares, strict=True) if share)
    random, indices, start = np.random.default_rng(seed), [], 0
    for corpus, share in zip(corpora, shares, strict=True):
        if len(corpus):
            repeats, rest = divmod(round(share * total), len(corpus))
            indices += [np.arange(start, start + len(corpus))] * repeats
            indices.append(start + np.sort(random.choice(len(corpus), rest, replace=False)))
        start += len(corpus)
    return concatenate(corpora).select(np.concatenate(indices), keep_in_memory=True)


def mix_corpora(corpora: Sequence[Dataset], temperature: float = 1.0, seed: int = 0) -> Dataset:
    """Join corpora, repeating rows of the smaller ones so that shares follow `size ** (1 / temperature)`.

    Split first: repeated rows belong in training only.
    """
    corpora = [corpus if "text" in corpus.column_names else as_parallel(corpus) for corpus in corpora]
    return mix_by_shares(corpora, temperature_shares([len(corpus) for corpus in corpora], temperature), seed)


def by_direction(corpus: Dataset) -> dict[tuple[str, str], Dataset]:
    """The rows of each direction."""
    return group_rows(corpus, PAIR_COLUMNS[2:])
