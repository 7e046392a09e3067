"""The columns of a corpus."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset
from datasets.fingerprint import generate_random_fingerprint
from datasets.table import InMemoryTable

from hf_lowres.errors import InputError
from hf_lowres.languages.codes import match_code

PAIR_COLUMNS = ("source", "target", "source_lang", "target_lang")
# Values of the `origin` column. Such rows are for training only.
BACK_TRANSLATED, FORWARD_TRANSLATED, DICTIONARY = "back-translated", "forward-translated", "dictionary"
SYNTHETIC = (BACK_TRANSLATED, FORWARD_TRANSLATED)
GENERATION_TASKS = ("headline", "summary", "question", "distractor", "rand-summary")
Direction = tuple[str, str]


def from_table(table: pa.Table) -> Dataset:
    # Given no fingerprint, `datasets` hashes the whole table.
    return Dataset(InMemoryTable(table.replace_schema_metadata()), fingerprint=generate_random_fingerprint())


def from_columns(columns: Mapping[str, Sequence[str | None]]) -> Dataset:
    return from_table(pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()}))


def unselected(corpus: Dataset) -> tuple[pa.Table, np.ndarray | None]:
    """The table under a corpus, and which of its rows the corpus holds, unless that is all of them in order."""
    indices = corpus._indices
    return corpus.data.table, None if indices is None else indices.column(0).to_numpy().astype(np.int64)


def with_columns(corpus: Dataset, change: Callable[[pa.Table], pa.Table]) -> Dataset:
    """Change the columns of the table under a corpus, so that no text is copied in memory."""
    table, indices = unselected(corpus)
    changed = from_table(change(table))
    return changed if indices is None else changed.select(indices, keep_in_memory=True)


def to_table(corpus: Dataset) -> pa.Table:
    table, indices = unselected(corpus)
    if indices is None:
        return table
    # `take` copies the whole table first, which a small sample of a large one is not worth.
    return table.take(indices) if 20 * len(indices) > len(table) else corpus.with_format("arrow")[:].combine_chunks()


def take_rows(corpus: Dataset, indices: np.ndarray) -> Dataset:
    return from_table(to_table(corpus.select(indices, keep_in_memory=True)))


def filter_rows(corpus: Dataset, kept: np.ndarray) -> Dataset:
    """Unlike `take_rows`, this holds no second copy of the whole table on the way."""
    return from_table(to_table(corpus).filter(pa.array(kept, pa.bool_())))


def with_constant(corpus: Dataset, name: str, value: str) -> Dataset:
    old = [name] if name in corpus.column_names else []
    return with_columns(corpus, lambda table: table.drop_columns(old).append_column(name, pa.repeat(value, len(table))))


def row_kinds(corpus: Dataset, names: Sequence[str]) -> tuple[list[tuple[Any, ...]], np.ndarray]:
    """The distinct values of those of these columns that exist, in order of appearance, and each row's among them."""
    (table, indices), numbers = unselected(corpus), np.zeros(len(corpus), np.int64)
    names = [name for name in names if name in table.column_names]
    for name in names:
        values = table[name].unique()
        codes = pc.index_in(table[name], values).to_numpy()
        numbers = numbers * len(values) + (codes if indices is None else codes[indices])
    encoded = pa.array(numbers).dictionary_encode().indices.to_numpy()
    firsts = np.unique(encoded, return_index=True)[1]
    rows = (firsts if indices is None else indices[firsts]).tolist()
    return [tuple(table[name][row].as_py() for name in names) for row in rows], encoded


def group_rows(corpus: Dataset, names: Sequence[str]) -> dict[tuple[Any, ...], Dataset]:
    """The rows for each distinct value of these columns."""
    kinds, numbers = row_kinds(corpus, names)
    return {kind: corpus.select(np.flatnonzero(numbers == at), keep_in_memory=True) for at, kind in enumerate(kinds)}


def column(corpus: Dataset, name: str) -> list[Any]:
    return to_table(corpus.select_columns(name))[name].to_pylist()


def translation_pair(translation: Mapping[str, str], source_lang: str | None, target_lang: str | None) -> Direction:
    """The two keys of a Hub-style `translation` value that hold the source and the target."""
    keys = list(translation)
    source = match_code(source_lang, keys) if source_lang else None
    target = match_code(target_lang, keys) if target_lang else None
    others = [key for key in keys if key not in (source, target)]
    if len(keys) == 2:
        source = source if source_lang else others.pop(0)
        target = target if target_lang else others.pop(0)
    if source is None or target is None:
        raise InputError(f"The translation column holds {', '.join(keys)}. Name two as the source and target language.")
    return source, target


def as_parallel(corpus: Dataset, source_lang: str | None = None, target_lang: str | None = None) -> Dataset:
    """A corpus with `source` and `target` columns, from one that has them or a Hub-style `translation` column."""
    if "translation" in corpus.column_names and "source" not in corpus.column_names:
        translations = column(corpus, "translation")
        if not translations:
            return from_columns(dict.fromkeys(PAIR_COLUMNS, ()))
        source, target = translation_pair(translations[0], source_lang, target_lang)
        table = to_table(corpus).drop_columns("translation")
        for name, key in (("source", source), ("target", target)):
            table = table.append_column(name, pa.array([row[key] for row in translations], pa.string()))
        corpus, source_lang, target_lang = from_table(table), source_lang or source, target_lang or target
    if not {"source", "target"} <= set(corpus.column_names):
        raise InputError(
            f"A parallel corpus has raw text in `source` and `target` columns, or a `translation` column. "
            f"This one has {', '.join(corpus.column_names)}."
        )
    for name, code in (("source_lang", source_lang), ("target_lang", target_lang)):
        if code and name not in corpus.column_names:
            corpus = with_constant(corpus, name, code)
    return corpus


def as_copies(corpus: Dataset) -> Dataset:
    """A monolingual corpus with each text as its own source and target too."""
    if "text" not in corpus.column_names:
        return corpus

    def copied(table: pa.Table) -> pa.Table:
        for name, original in zip(PAIR_COLUMNS, ("text", "text", "lang", "lang"), strict=True):
            if original in table.column_names:
                table = table.append_column(name, table[original])
        return table

    return with_columns(corpus, copied)


def directions(corpus: Dataset) -> list[Direction]:
    """The (source, target) language pairs, in order of first appearance; none if the rows name no languages."""
    if not {"source_lang", "target_lang"} <= set(corpus.column_names):
        return []
    return row_kinds(corpus, PAIR_COLUMNS[2:])[0]


def is_generation(corpus: Dataset) -> bool:
    """Whether the rows are examples of a task such as summarising, and not translations."""
    kinds = row_kinds(corpus, ["task"])[0] if "task" in corpus.column_names else []
    return any(task in GENERATION_TASKS for (task,) in kinds)


def has_origin(corpus: Dataset, origins: Sequence[str]) -> np.ndarray:
    kinds, numbers = row_kinds(corpus, ["origin"])
    return np.array([bool(kind) and kind[0] in origins for kind in kinds], bool)[numbers]


def texts_by_language(corpus: Dataset) -> dict[str, list[str]]:
    """Every sentence of a parallel or monolingual corpus, under its language."""
    sides = [("text", "lang")] if "text" in corpus.column_names else [PAIR_COLUMNS[::2], PAIR_COLUMNS[1::2]]
    texts: dict[str, list[str]] = {}
    for text_column, language_column in sides:
        for text, language in zip(column(corpus, text_column), column(corpus, language_column), strict=True):
            texts.setdefault(language, []).append(text)
    return texts


def reverse_corpus(corpus: Dataset) -> Dataset:
    """The same pairs in the other direction."""
    swap = {"source": "target", "target": "source", "source_lang": "target_lang", "target_lang": "source_lang"}
    names = (corpus := as_parallel(corpus)).column_names
    return with_columns(corpus, lambda table: table.rename_columns([swap.get(n, n) for n in names]).select(names))
