"""`clean_corpus`: drop what cannot be learned from, and change nothing else unless asked."""

import re
from collections.abc import Sequence

import pyarrow as pa
from datasets import Dataset

from hf_lowres.corpus.columns import as_parallel, column, from_table, to_table
from hf_lowres.corpus.ledger import Ledger, drop_rows
from hf_lowres.languages.text import restyle

_DAMAGE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ufffd]")


def restyle_corpus(corpus: Dataset, lowercase: bool = False, ascii_fold: bool = False) -> Dataset:
    """Normalise both sides, keeping every row."""
    table = to_table(as_parallel(corpus))
    for side in ("source", "target"):
        texts = [restyle(text or "", lowercase, ascii_fold) for text in table[side].to_pylist()]
        table = table.set_column(table.column_names.index(side), side, pa.array(texts, pa.string()))
    return from_table(table)


def damage(texts: Sequence[str]) -> str | None:
    """Why a row with these texts cannot be learned from, if it cannot."""
    if not all(texts):
        return "with an empty side"
    return "with control or replacement characters" if any(map(_DAMAGE.search, texts)) else None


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
    names = [name for name in ("source", "target", "source_lang", "target_lang") if name in corpus.column_names]
    seen: set[tuple[str, ...]] = set()

    def fault(pair: tuple[str, ...]) -> str | None:
        if found := damage(pair[:2]):
            return found
        if deduplicate and pair in seen:
            return "repeating an earlier pair"
        seen.add(pair)
        return None

    return drop_rows(corpus, [fault(pair) for pair in zip(*(column(corpus, n) for n in names), strict=True)], ledger)
