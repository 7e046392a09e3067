"""`split_corpus`: training, validation and test sets that share no sentence."""

import os
from collections.abc import Sequence

import numpy as np
from datasets import Dataset, DatasetDict
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hf_lowres.corpus.columns import (
    DICTIONARY,
    SYNTHETIC,
    as_parallel,
    column,
    directions,
    filter_rows,
    has_origin,
    take_rows,
)
from hf_lowres.corpus.ledger import Ledger, drop_rows
from hf_lowres.corpus.mix import concatenate
from hf_lowres.corpus.overlap import overlapping, sentence_ids
from hf_lowres.corpus.seen import Sentences
from hf_lowres.errors import InputError

type HeldOut = Dataset | int | float | None


def drop_overlaps(corpus: Dataset, others: Sequence[Dataset], reason: str, ledger: Ledger | None) -> Dataset:
    """The rows of `corpus` that share no sentence with `others`."""
    if not others or not len(corpus):
        return corpus
    return drop_rows(corpus, [reason if shared else None for shared in overlapping(corpus, others)], ledger)


def sample_corpus(corpus: Dataset, rows: int | None, seed: int = 0, ledger: Ledger | None = None) -> Dataset:
    """At most `rows` rows, chosen at random and kept in order. A larger sample holds every smaller one."""
    if rows is None or rows >= len(corpus):
        return corpus
    if rows < 1:
        raise InputError(f"A sample cannot have {rows} rows.")
    chosen = np.zeros(len(corpus), bool)
    chosen[np.random.default_rng(seed).permutation(len(corpus))[:rows]] = True
    if ledger is None:
        return take_rows(corpus, np.flatnonzero(chosen))
    return drop_rows(corpus, [None if kept else "outside the sample" for kept in chosen], ledger)


def _units(corpus: Dataset) -> np.ndarray:
    """A number for each row; rows with the same number stay together."""
    (ids,) = sentence_ids([corpus])
    size = int(ids.max()) + 1
    _, components = connected_components(coo_array((np.ones(len(ids), bool), ids.T), (size, size)), directed=False)
    units = components[ids[:, 0]].tolist()
    if "group" in corpus.column_names:
        numbers: dict[object, int] = {}
        groups = zip(column(corpus, "group"), units, strict=True)
        units = [numbers.setdefault(unit if group is None else (group,), len(numbers)) for group, unit in groups]
    return np.array(units)


def _size(wanted: int | float | None, corpus: Dataset) -> int:
    if wanted is None:
        return max(1, min(len(corpus) // 10, 1000 * max(1, len(directions(corpus)))))
    if wanted < 0:
        raise InputError(f"A split cannot have {wanted} rows.")
    return round(wanted * len(corpus)) if 0 < wanted < 1 else int(wanted)


def _choose(units: np.ndarray, sizes: dict[str, int], seed: int, barred: np.ndarray) -> dict[str, np.ndarray]:
    """Whole units for each held-out split, as row masks."""
    counts = np.bincount(units)
    counts[units[barred]] = 0
    free = np.random.default_rng(seed).permutation(len(counts))
    free = free[counts[free] > 0]
    masks = {}
    for name, size in sizes.items():
        chosen, room = [], size
        for unit in free:
            if room <= 0:
                break
            if counts[unit] <= room + size // 4:
                chosen.append(unit)
                room -= int(counts[unit])
        masks[name] = np.isin(units, chosen or free[np.argsort(counts[free], kind="stable")[:1]])
        free = free[~np.isin(free, units[masks[name]])]
    return masks


def split_corpus(
    corpus: Dataset,
    *,
    validation: HeldOut = None,
    test: HeldOut = None,
    seed: int = 0,
    parent: str | os.PathLike[str] | None = None,
    ledger: Ledger | None = None,
) -> DatasetDict:
    """Split into `train`, `validation` and `test`, which share no sentence, ignoring case and punctuation.

    `validation` and `test` are each a number of rows (0 for none), a share, or a corpus. The default is a tenth of
    the rows, and at most 1,000 for each direction. A given corpus stays whole and its sentences leave the other
    splits, the test set having first claim. A split made here keeps each `group` together and gives up its own
    overlapping rows. If `parent` is a folder that hf_lowres wrote, rows that it was trained on stay in training.
    So do synthetic rows and dictionary entries.
    """
    corpus = as_parallel(corpus)
    if (is_extra := has_origin(corpus, (*SYNTHETIC, DICTIONARY))).any() and not is_extra.all():
        real, extra = (filter_rows(corpus, rows) for rows in (~is_extra, is_extra))
        made = split_corpus(real, validation=validation, test=test, seed=seed, parent=parent, ledger=ledger)
        extra = drop_overlaps(extra, [made[name] for name in made if name != "train"], "also in a held-out set", ledger)
        return DatasetDict(made, train=concatenate([made["train"], extra]))
    splits: dict[str, Dataset] = {}
    sizes = {}
    for name, wanted in (("test", test), ("validation", validation)):
        if isinstance(wanted, Dataset):
            splits[name] = drop_overlaps(as_parallel(wanted), list(splits.values()), "also in the test set", ledger)
            corpus = drop_overlaps(corpus, [splits[name]], f"also in the {name} set", ledger)
        elif size := _size(wanted, corpus):
            sizes[name] = size
    rows = len(corpus)
    if sizes and rows:
        barred = Sentences.seen_by(parent).holds_rows(corpus)
        if has_origin(corpus, SYNTHETIC).all():
            raise InputError(
                "Every row is synthetic, so none can be held out. Add real pairs, or give --validation and --test."
            )
        if barred.all():
            raise InputError(
                f"{parent} was trained on every row, so none can be held out. Give --validation and --test."
            )
        if (unseen := int((~barred).sum())) < sum(sizes.values()) and barred.any():
            sizes = {name: max(1, size * unseen // sum(sizes.values())) for name, size in sizes.items()}
        masks = _choose(_units(corpus), sizes, seed, barred)
        train = filter_rows(corpus, ~np.any(list(masks.values()), axis=0))
        for name, mask in masks.items():
            held_out = filter_rows(corpus, mask)
            if "group" in corpus.column_names:
                held_out = drop_overlaps(held_out, [train, *splits.values()], "also in another split", ledger)
            splits[name] = held_out
        corpus = train
    splits["train"] = corpus
    for name, split in reversed(splits.items()):
        if not len(split):
            raise InputError(
                f"No rows are left for the {name} set: the corpus has {rows:,} rows outside any given held-out sets, "
                "and splits share no sentence and no group. Add data, or give --validation and --test files."
            )
    return DatasetDict({name: splits[name] for name in ("train", "validation", "test") if name in splits})
