"""`load_corpus`: files to a parallel corpus."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hf_lowres.corpus.aligned import aligned_rows, in_order, paired_by_name
from hf_lowres.corpus.arrays import normalized
from hf_lowres.corpus.columns import PAIR_COLUMNS
from hf_lowres.corpus.header import Layout, find_layout, used_width
from hf_lowres.corpus.ledger import Ledger, accounting
from hf_lowres.corpus.sources import PathLike, Sources, opened
from hf_lowres.corpus.spool import batched, spool_tables
from hf_lowres.corpus.tables import READERS, Row, read_table
from hf_lowres.corpus.textfile import read_lines
from hf_lowres.errors import InputError
from hf_lowres.languages.codes import canonical_code, match_code

logger = logging.getLogger(__name__)

Languages = dict[str, str | None]
_OPTIONAL = ("group", "origin", "place")
_SCHEMA = pa.schema(dict.fromkeys((*PAIR_COLUMNS, *_OPTIONAL), pa.string()))


def is_table(path: Path, encoding: str) -> bool:
    if path.suffix.lower() in READERS:
        return True
    head = [line for line in islice(read_lines(path, encoding), 50) if line]
    return sum("\t" in line.strip() for line in head) > len(head) / 2  # spreadsheets save such text as `.txt`


def _tables(
    sources: Sources, languages: Languages, named: dict[str, str], encoding: str
) -> Iterator[tuple[Path, Layout, Iterator[Row]]]:
    plain = [[path for path in group if not is_table(path, encoding)] for group in sources.groups]
    single = [group[0] for group, files in zip(plain, sources.groups, strict=True) if group and len(files) == 1]
    if len(single) % 2:
        raise InputError(
            f"{single[-1]}: plain text needs a second, line-aligned file. Tables end in {', '.join(READERS)}."
        )
    pairs = {a: in_order(a, b, *languages.values()) for a, b in zip(single[::2], single[1::2], strict=True)}
    for group, files in zip(plain, sources.groups, strict=True):
        pairs |= {pair[0]: pair for pair in paired_by_name(group, *languages.values())} if len(files) > 1 else {}
        for path in files:
            if path in pairs:
                yield pairs[path][0], Layout({"source": 0, "target": 1}, 0, 2), aligned_rows(*pairs[path], encoding)
            elif path not in group:
                rows = read_table(path, encoding)
                if not (head := list(islice(rows, 200))):
                    raise InputError(f"{path}: the file is empty.")
                if len(files) > 1 and all(used_width(cells) < 2 for _, cells in head):
                    logger.warning("Passing over %s, which has one column.", sources.shown(path))
                    continue
                layout = find_layout(path, head, languages, named)
                yield path, layout, chain(head[layout.first_row :], rows)


@cache
def _orientation(declared: str, source: str | None, target: str | None) -> int:
    """1 if a unit that declares this target language is as wanted, -1 if it is reversed, and 0 if it is neither."""
    if not declared or not target or match_code(target, [declared]):
        return 1
    return -1 if source and match_code(source, [declared]) else 0


def _batch(name: str, layout: Layout, rows: list[Row], languages: Languages, account: Ledger, placed: bool) -> pa.Table:
    values = {
        role: [cells[at] if at < len(cells) else "" for _, cells in rows] for role, at in layout.positions.items()
    }
    faults = {at: fault for at, fault in enumerate(values.get("fault", ())) if fault}
    for at, declared in enumerate(values.get("target_is", ())):
        if not (way := _orientation(declared, *languages.values())):
            faults[at] = f"translated into {declared}, not {languages['target']}"
        elif way < 0:
            values["source"][at], values["target"][at] = values["target"][at], values["source"][at]
    for at, (_, cells) in enumerate(rows):
        if len(cells) > layout.width and used_width(cells) > layout.width:
            faults[at] = "with more cells than the table has columns"
        elif cells == layout.header:
            faults[at] = "repeating the header"
    columns = {role: normalized(pa.array(cells, pa.string())) for role, cells in values.items()}
    for side, code in languages.items():
        usual = pa.repeat(code, len(rows)) if code else columns.get(f"{side}_is", pa.repeat("", len(rows)))
        own = columns.get(f"{side}_lang")
        columns[f"{side}_lang"] = usual if own is None else pc.if_else(pc.equal(own, ""), usual, own)
    lengths = [pc.binary_length(columns[name]).to_numpy() for name in PAIR_COLUMNS]
    faults = dict.fromkeys(np.flatnonzero(np.minimum(*lengths[:2]) == 0).tolist(), "with an empty side") | faults
    kept = np.ones(len(rows), bool)
    kept[list(faults)] = False
    if len(unnamed := np.flatnonzero(kept & (np.minimum(*lengths[2:]) == 0))):
        raise InputError(f"{name}:{rows[unnamed[0]][0]}: no languages. Give --source-lang and --target-lang.")
    account.read += len(rows)
    for at in sorted(faults):
        account.drop(f"{name}:{rows[at][0]}", faults[at], values["source"][at], values["target"][at])
    if placed:
        columns["place"] = pc.binary_join_element_wise(
            name, pa.array([number for number, _ in rows]).cast(pa.string()), ":"
        )
    for role in _OPTIONAL:
        own = columns.get(role, pa.nulls(len(rows), pa.string()))
        columns[role] = pc.if_else(pc.equal(own, ""), None, own)
    return pa.table([columns[name] for name in _SCHEMA.names], schema=_SCHEMA).filter(kept)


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
    """Read tables, line-aligned files two at a time, folders, archives or Hub data sets; see docs/corpus.md.

    Text comes back as NFC with single spaces, and pairs with an empty side are dropped. The languages can be left
    out if the file names them. With a `ledger`, each row also gets its `place`.
    """
    languages = {"source": source_lang, "target": target_lang}
    for code in filter(None, languages.values()):
        canonical_code(code)
    choices = {"source": source_column, "target": target_column, "group": group_column}
    named = {role: str(name) for role, name in choices.items() if name}
    with opened(files) as sources, accounting(ledger) as account:
        earlier = len(account.dropped)
        tables = (
            _batch(sources.shown(path), layout, batch, languages, account, ledger is not None)
            for path, layout, rows in _tables(sources, languages, named, encoding)
            for batch in batched(rows)
        )
        corpus = spool_tables(_SCHEMA, tables)
        if not len(corpus):
            dropped = Ledger(dropped=account.dropped[earlier:]).summary()
            names = ", ".join(map(str, sources.files[:3]))
            raise InputError(
                f"{names}: no row has both a source and a target." + f" Dropped {dropped}." * bool(dropped)
            )
    return corpus.remove_columns([name for name in _OPTIONAL if corpus.data[name].null_count == len(corpus)])
