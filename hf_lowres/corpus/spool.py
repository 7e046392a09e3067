"""Corpora that need not fit in memory."""

import gc
import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hf_lowres.corpus.columns import from_table, unselected

BATCH_ROWS = 10_000


def batched[Item](items: Iterable[Item], size: int = BATCH_ROWS) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def batches(corpus: Dataset, size: int = BATCH_ROWS) -> Iterator[pa.Table]:
    table, indices = unselected(corpus)
    if indices is None:
        return (table.slice(start, size) for start in range(0, len(table), size))
    return (part.combine_chunks() for part in corpus.with_format("arrow").iter(size))


def cells(corpus: Dataset, name: str) -> Iterator[str]:
    return (text for batch in batches(corpus.select_columns(name)) for text in batch[name].to_pylist() if text)


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Millions of short-lived rows would have the collector walk every object that torch has made, again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def spool_tables(schema: pa.Schema, tables: Iterable[pa.Table]) -> Dataset:
    """The rows, mapped from a temporary file that has no name and so cannot be left behind."""
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer, without_cycle_collection():
            for table in tables:
                writer.write_table(table)
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return from_table(pa.ipc.open_stream(pa.py_buffer(mapped)).read_all())


def spool_rows(names: Sequence[str], rows: Iterable[Sequence[str | None]]) -> Dataset:
    schema = pa.schema(dict.fromkeys(names, pa.string()))
    return spool_tables(schema, (pa.table(list(zip(*batch, strict=True)), schema=schema) for batch in batched(rows)))


def count_characters(corpus: Dataset) -> int:
    """Of sources and targets together."""
    sides = (batch[side] for batch in batches(corpus) for side in ("source", "target"))
    return sum(pc.sum(pc.utf8_length(side), min_count=0).as_py() for side in sides)
