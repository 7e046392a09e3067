"""Writing corpora and tables."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from datasets import Dataset

from hf_lowres.corpus.spool import batches
from hf_lowres.files import replacing


def write_json_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_corpus(corpus: Dataset, path: Path) -> None:
    """As JSON Lines that `load_corpus` reads back."""
    corpus = corpus.select_columns([name for name in corpus.column_names if name != "place"])
    write_json_lines(path, (row for batch in batches(corpus) for row in batch.to_pylist()))
