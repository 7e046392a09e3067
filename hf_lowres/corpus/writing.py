"""Writing corpora and tables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import xlsxwriter
from datasets import Dataset

from hf_lowres.corpus.spool import batches
from hf_lowres.errors import InputError
from hf_lowres.files import replacing


def write_json_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_workbook(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[str | None]], scales: Mapping[str, str] | None = None
) -> None:
    """Every cell is text, and never a formula. A column in `scales` takes marks from 1 to 5, with that hint."""
    with replacing(path, "wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        sheet, wrapped = workbook.add_worksheet(), workbook.add_format({"text_wrap": True, "valign": "top"})
        sheet.freeze_panes(1, 0)
        for at, name in enumerate(header):
            sheet.set_column(at, at, 60 if name.lower() in ("source", "target", "output") else 14, wrapped)
            if scales and name in scales:
                scale = {"validate": "integer", "criteria": "between", "minimum": 1, "maximum": 5}
                sheet.data_validation(1, at, 100_000, at, scale | {"input_message": scales[name]})
        for number, row in enumerate(chain([header], rows)):
            if any(cell and sheet.write_string(number, at, cell) for at, cell in enumerate(row)):
                raise InputError(f"{path}: row {number + 1:,} does not fit in a spreadsheet. Write .jsonl instead.")


WRITERS = (".jsonl", ".xlsx")


def write_corpus(corpus: Dataset, path: Path) -> None:
    """In a form that `load_corpus` reads back."""
    corpus = corpus.select_columns([name for name in corpus.column_names if name != "place"])
    rows = (row for batch in batches(corpus) for row in batch.to_pylist())
    if path.suffix == ".xlsx":
        write_workbook(path, corpus.column_names, (list(row.values()) for row in rows))
    else:
        write_json_lines(path, rows)
