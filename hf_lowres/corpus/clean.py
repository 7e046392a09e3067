"""`clean_corpus`: drop what cannot be learned from, and change nothing else unless asked."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hf_lowres.corpus.arrays import exact_hashes, first_appearances, normalized
from hf_lowres.corpus.columns import PAIR_COLUMNS, as_parallel, from_table, to_table
from hf_lowres.corpus.ledger import Ledger, drop_rows
from hf_lowres.corpus.spool import BATCH_ROWS, batches
from hf_lowres.languages.text import restyle

_DAMAGE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ufffd]")


def restyle_corpus(corpus: Dataset, lowercase: bool = False, ascii_fold: bool = False) -> Dataset:
    """Normalise both sides, keeping every row."""
    table = to_table(as_parallel(corpus))
    for side in ("source", "target"):
        parts = []
        for start in range(0, len(table), BATCH_ROWS):
            texts = table[side].slice(start, BATCH_ROWS)
            if lowercase or ascii_fold:
                texts = pa.array(
                    [restyle(text or "", lowercase, ascii_fold) for text in texts.to_pylist()], pa.string()
                )
            is_same = (fixed := pa.chunked_array([normalized(texts)])).equals(table[side].slice(start, BATCH_ROWS))
            parts += (texts if is_same and isinstance(texts, pa.ChunkedArray) else fixed).chunks  # spares a copy
        table = table.set_column(table.column_names.index(side), side, pa.chunked_array(parts, pa.string()))
    return from_table(table)


def damage(texts: Sequence[str]) -> str | None:
    """Why a row with these texts cannot be learned from, if it cannot."""
    if not all(texts):
        return "with an empty side"
    return "with control or replacement characters" if any(map(_DAMAGE.search, texts)) else None


def cleaning_faults(corpus: Dataset, deduplicate: bool = True) -> list[str | None]:
    """For each row of a normalised corpus, why `clean_corpus` drops it, or None."""
    reasons: list[str | None] = [None] * len(corpus)
    hashes, start = [np.zeros(0, np.uint64)], 0
    for batch in batches(corpus):
        sides = batch["source"], batch["target"]
        faulty = pc.or_(*(pc.match_substring_regex(side, f"^$|{_DAMAGE.pattern}") for side in sides))
        for at in np.flatnonzero(faulty).tolist():
            reasons[start + at] = damage([side[at].as_py() for side in sides])
        hashes.append(exact_hashes(*(batch[name] for name in PAIR_COLUMNS if name in batch.column_names)))
        start += len(batch)
    for at in np.flatnonzero(~first_appearances(np.concatenate(hashes))).tolist() if deduplicate else ():
        reasons[at] = reasons[at] or "repeating an earlier pair"
    return reasons


def clean_corpus(
    corpus: Dataset,
    *,
    lowercase: bool = False,
    ascii_fold: bool = False,
    deduplicate: bool = True,
    ledger: Ledger | None = None,
) -> Dataset:
    """Normalise the text, and drop pairs that have an empty side, hold damaged text or repeat an earlier pair."""
    corpus = restyle_corpus(corpus, lowercase, ascii_fold)
    return drop_rows(corpus, cleaning_faults(corpus, deduplicate), ledger)
