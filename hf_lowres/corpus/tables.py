"""Readers that turn each file format into numbered rows of text cells."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

lazy from pyarrow import ArrowInvalid, parquet
lazy from python_calamine import CalamineError, CalamineWorkbook

from hf_lowres.corpus.localization import po_records, tmx_records, xliff_records
from hf_lowres.corpus.spool import batched
from hf_lowres.corpus.textfile import MAX_LINE_CHARACTERS, read_lines
from hf_lowres.errors import InputError

# A line number and its cells. Formats that name their fields start with the names, as line 0.
Row = tuple[int, list[str]]

_QUOTED_TSV_FIELD = re.compile(r'(?:^|(?<=\t))"((?:[^"\t]|"")*)"(?=\t|$)', re.MULTILINE)


def _delimited(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}:{start}: a quotation mark opens a field and does not close it. "
            'Put the whole field in quotes, and double the ones inside it ("").'
        ) from None


def read_csv(path: Path, encoding: str) -> Iterator[Row]:
    lines = read_lines(path, encoding)
    head = list(islice(lines, 2000))
    if head and (declared := re.fullmatch(r"sep=(.)", head[0])):
        return _delimited(path, chain([""], head[1:], lines), declared[1])

    def regularity(delimiter: str) -> int:
        widths = [len(cells) for cells in islice(csv.reader(head, delimiter=delimiter), 200) if len(cells) > 1]
        return max(map(widths.count, set(widths)), default=0)

    # Sentences are full of commas, so on a tie the rarer separator is the real one.
    return _delimited(path, chain(head, lines), max("\t;,", key=regularity))


def _is_quoted(lines: Iterator[str]) -> bool:
    """Whether every quotation mark is where a spreadsheet would put it, and had a reason to."""
    needed, everywhere = False, True
    for chunk in batched(lines):
        text = "\n".join(chunk)
        for _ in range(1000):  # a field may run on into the next chunk
            if text.count('"') % 2 == 0:
                break
            text += "\n" + next(lines, "")
        unquoted = _QUOTED_TSV_FIELD.sub("", text) if '"' in text else text
        if '"' in unquoted:
            return False
        if unquoted is not text:
            needed = needed or any('"' in field or "\n" in field for field in _QUOTED_TSV_FIELD.findall(text))
        everywhere = everywhere and not unquoted.strip("\t\n0123456789")
    return needed or everywhere


def read_tsv(path: Path, encoding: str) -> Iterator[Row]:
    """Quotation marks are text, unless the whole file is quoted the way spreadsheets do it."""
    if _is_quoted(read_lines(path, encoding)):
        return _delimited(path, read_lines(path, encoding), "\t")
    return ((number, line.split("\t")) for number, line in enumerate(read_lines(path, encoding), 1))


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _named_rows(path: Path, records: Iterable[tuple[int, Any]]) -> Iterator[Row]:
    rows = []
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{path}:{number}: expected an object with a field for each language.")
        nested = record.pop("translation") if isinstance(record.get("translation"), dict) else {}
        rows.append((number, {key.strip(): value for key, value in (record | nested).items()}))
    names = list(dict.fromkeys(name for _, record in rows for name in record))
    yield 0, names
    for number, record in rows:
        yield number, [_cell(record.get(name)) for name in names]


def json_records(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """JSON Lines, or one array of objects; either may be named `.json`."""
    text = "\n".join(read_lines(path, encoding))
    decoder, blank = json.JSONDecoder(parse_float=str, parse_int=str), re.compile(r"\s*")
    line, start, end = 1, 0, 0
    while (gap := blank.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{error.lineno}: not valid JSON ({error.msg}).") from None
        yield from enumerate(value, 1) if isinstance(value, list) else [(line, value)]


def read_parquet(path: Path, encoding: str) -> Iterator[Row]:
    try:
        return _named_rows(path, enumerate(parquet.read_table(path).to_pylist(), 1))
    except ArrowInvalid:
        raise InputError(f"{path}: not a Parquet file.") from None


def read_workbook(path: Path, encoding: str) -> Iterator[Row]:
    try:
        workbook = CalamineWorkbook.from_path(path)
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}).") from None
    tables = {name: rows for name, rows in sheets.items() if any(sum(cell != "" for cell in row) > 1 for row in rows)}
    tables = tables or {name: rows for name, rows in sheets.items() if rows}
    if len(tables) > 1:
        raise InputError(f"{path}: the sheets {', '.join(tables)} all hold tables. Save each as a file of its own.")
    return ((number, [_cell(value) for value in row]) for rows in tables.values() for number, row in enumerate(rows, 1))


def _of_records(records: Callable[[Path, str], Iterable[tuple[int, Any]]]) -> Callable[[Path, str], Iterator[Row]]:
    return lambda path, encoding: _named_rows(path, records(path, encoding))


READERS: dict[str, Callable[[Path, str], Iterator[Row]]] = {
    ".tsv": read_tsv,
    ".csv": read_csv,
    ".jsonl": _of_records(json_records),
    ".json": _of_records(json_records),
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
    ".xls": read_workbook,
    ".ods": read_workbook,
    ".tmx": _of_records(tmx_records),
    ".xliff": _of_records(xliff_records),
    ".xlf": _of_records(xliff_records),
    ".po": _of_records(po_records),
}


def read_table(path: Path, encoding: str) -> Iterator[Row]:
    """The rows that are not blank. A file with no known ending is tab-separated."""
    return (row for row in READERS.get(path.suffix.lower(), read_tsv)(path, encoding) if any(map(str.strip, row[1])))
