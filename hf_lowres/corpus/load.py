"""`load_corpus`: files to a parallel corpus."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from datasets import Dataset

from hf_lowres.corpus.columns import PAIR_COLUMNS
from hf_lowres.corpus.header import find_layout, used_width
from hf_lowres.corpus.ledger import Ledger, accounting
from hf_lowres.corpus.spool import spool_rows
from hf_lowres.corpus.tables import READERS
from hf_lowres.corpus.textfile import existing_file, read_lines
from hf_lowres.errors import InputError
from hf_lowres.languages.codes import canonical_code, match_code
from hf_lowres.languages.text import normalize_text

PathLike = str | os.PathLike[str]
Record = dict[str, str]
_OPTIONAL = ("group", "origin", "place")


def _table_records(
    path: Path, languages: dict[str, str | None], named: dict[str, str], encoding: str
) -> Iterator[Record]:
    rows = (row for row in READERS.get(path.suffix.lower(), READERS[".tsv"])(path, encoding) if "".join(row[1]).strip())
    head = list(islice(rows, 200))
    if not head:
        raise InputError(f"{path}: the file is empty.")
    layout = find_layout(path, head, languages, named)
    for number, cells in chain(head[layout.first_row :], rows):
        record = {role: cells[index] if index < len(cells) else "" for role, index in layout.positions.items()}
        record["place"] = f"{path}:{number}"
        if len(cells) > layout.width and used_width(cells) > layout.width:
            record["fault"] = "with more cells than the table has columns"
        elif cells == layout.header and number > 0 and head[0][0] > 0:
            record["fault"] = "repeating the header"
        yield record


def _aligned_records(source: Path, target: Path, languages: dict[str, str | None], encoding: str) -> Iterator[Record]:
    def is_named(path: Path, role: str) -> bool:
        code = languages[role]
        return bool(code and match_code(code, [path.suffix[1:]]))

    if is_named(source, "target") and is_named(target, "source") and not is_named(source, "source"):
        source, target = target, source
    lengths = [0, 0]
    for number, pair in enumerate(zip_longest(read_lines(source, encoding), read_lines(target, encoding)), 1):
        if None not in pair:
            lengths = [number, number]
            if pair[0].strip() or pair[1].strip():
                yield {"source": pair[0], "target": pair[1], "place": f"{source}:{number}"}
        elif (pair[0] or pair[1] or "").strip():  # blank lines at the end of one file do no harm
            lengths[pair[0] is None] = number
    if lengths[0] != lengths[1]:
        raise InputError(
            f"{source} has {lengths[0]:,} lines and {target} has {lengths[1]:,}. "
            "Line-aligned files need one line each for every pair."
        )


def is_table(path: Path, encoding: str) -> bool:
    if path.suffix.lower() in READERS:
        return True
    head = [line for line in islice(read_lines(path, encoding), 50) if line]
    return sum("\t" in line.strip() for line in head) > len(head) / 2  # spreadsheets save such text as `.txt`


def _records(
    paths: list[Path], languages: dict[str, str | None], named: dict[str, str], encoding: str
) -> Iterator[Record]:
    plain = [path for path in paths if not is_table(path, encoding)]
    if len(plain) % 2:
        raise InputError(
            f"{plain[-1]}: plain text needs a second, line-aligned file. Tables end in {', '.join(READERS)}."
        )
    partners = dict(zip(plain[::2], plain[1::2], strict=True))
    for path in paths:
        if path in partners:
            yield from _aligned_records(path, partners[path], languages, encoding)
        elif path not in plain:
            yield from _table_records(path, languages, named, encoding)


def load_corpus(
    files: PathLike | Sequence[PathLike],
    source_lang: str | None = None,
    target_lang: str | None = None,
    *,
    source_column: str | None = None,
    target_column: str | None = None,
    group_column: str | None = None,
    encoding: str = "utf-8",
    ledger: Ledger | None = None,
) -> Dataset:
    """Read tables, or line-aligned files two at a time, into `source`, `target`, `source_lang` and `target_lang`.

    Text comes back as NFC with single spaces, and pairs with an empty side are dropped. The languages can be left
    out if the file has `source_lang` and `target_lang` columns. With a `ledger`, each row also gets its `place`.
    """
    paths = [existing_file(name) for name in ([files] if isinstance(files, str | os.PathLike) else files)]
    languages = {"source": source_lang, "target": target_lang}
    for code in filter(None, languages.values()):
        canonical_code(code)
    choices = {"source": source_column, "target": target_column, "group": group_column}
    named = {role: str(name) for role, name in choices.items() if name}

    def rows(account: Ledger) -> Iterator[tuple[str | None, ...]]:
        for record in _records(paths, languages, named, encoding):
            account.read += 1
            # A byte-order mark inside the text is left over from joining files.
            source, target = (normalize_text(record[side].replace("\ufeff", "")) for side in ("source", "target"))
            fault = record.get("fault") or (None if source and target else "with an empty side")
            if fault:
                account.drop(record["place"], fault)
                continue
            codes = [record.get(f"{side}_lang", "").strip() or code for side, code in languages.items()]
            if not all(codes):
                raise InputError(f"{record['place']}: no languages. Give --source-lang and --target-lang.")
            place = record["place"] if ledger else None
            yield source, target, *codes, *(record.get(name, "").strip() or None for name in _OPTIONAL[:2]), place

    with accounting(ledger) as account:
        corpus = spool_rows([*PAIR_COLUMNS, *_OPTIONAL], rows(account))
    if not len(corpus):
        raise InputError(f"{', '.join(map(str, paths))}: no row has both a source and a target.")
    return corpus.remove_columns([name for name in _OPTIONAL if corpus.data[name].null_count == len(corpus)])
