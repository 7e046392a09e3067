"""`load_monolingual`: files to a corpus of `text` and `lang`."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from datasets import Dataset

from hf_lowres.corpus.header import used_width
from hf_lowres.corpus.ledger import Ledger, accounting
from hf_lowres.corpus.load import load_corpus
from hf_lowres.corpus.sources import PathLike, opened
from hf_lowres.corpus.spool import batches, spool_rows
from hf_lowres.corpus.tables import READERS, Row, read_table
from hf_lowres.corpus.textfile import read_lines
from hf_lowres.errors import InputError
from hf_lowres.languages.codes import canonical_code, names_language
from hf_lowres.languages.sentences import split_sentences
from hf_lowres.languages.text import normalize_text

_USUAL_NAMES = ("text", "sentence", "article", "content", "tweet")


def _cells(path: Path, rows: Iterator[Row], position: int, width: int) -> Iterator[str]:
    for number, cells in rows:
        if used_width(cells) > width:
            raise InputError(f"{path}:{number}: more cells than the table has columns. Save plain text as .txt.")
        yield from cells[position : position + 1]


def _texts(path: Path, lang: str, column: str | None, encoding: str) -> Iterator[str]:
    if path.suffix.lower() not in READERS:
        yield from read_lines(path, encoding)
        return
    rows = read_table(path, encoding)
    head = []
    for number, cells in rows:
        labels = [normalize_text(cell).casefold() for cell in cells]
        found = [labels.index(name) for name in ([column.casefold()] if column else _USUAL_NAMES) if name in labels]
        if not column:
            named = [at for at, label in enumerate(labels) if 0 < len(label) < 40 and names_language(label, lang)]
            found = [at for at in named if labels[at] not in ("id", "no")] + found + named
        if found:
            yield from _cells(path, rows, found[0], len(cells))
            return
        head.append((number, cells))
        if len(head) == 10:
            break
    if column or any(used_width(cells) > 1 for _, cells in head):
        raise InputError(f"{path}: no column is called {column or 'text'}. Name the one to read with --text-column.")
    yield from _cells(path, chain(head, rows), 0, 1)


def load_monolingual(
    files: PathLike | Sequence[PathLike],
    lang: str,
    *,
    text_column: str | None = None,
    encoding: str = "utf-8",
    ledger: Ledger | None = None,
) -> Dataset:
    """A row for each line of plain text, or each cell of a table's text column. It may be larger than memory."""
    canonical_code(lang)

    def rows(paths: list[Path], account: Ledger) -> Iterator[tuple[str, str]]:
        for path in paths:
            for raw in _texts(path, lang, text_column, encoding):
                if text := normalize_text(raw.replace("\ufeff", "")):
                    account.read += 1
                    yield text, lang

    with opened(files) as sources, accounting(ledger) as account:
        corpus = spool_rows(["text", "lang"], rows(sources.files, account))
        if not len(corpus):
            raise InputError(f"{sources.files[0]}: there is no text.")
    return corpus


def documents(corpus: Dataset) -> Iterator[tuple[list[str], str]]:
    """Each row's sentences and language."""
    if not {"text", "lang"} <= set(corpus.column_names):
        raise InputError(f"Monolingual text has the columns text and lang, not {', '.join(corpus.column_names)}.")
    for batch in batches(corpus.select_columns(["text", "lang"])):
        for text, lang in zip(batch["text"].to_pylist(), batch["lang"].to_pylist(), strict=True):
            yield [sentence.strip() for sentence in split_sentences(normalize_text(text or ""), lang)], lang


def as_sentences(corpus: Dataset) -> Dataset:
    """A monolingual corpus with a row for each sentence."""
    return spool_rows(["text", "lang"], ((text, lang) for texts, lang in documents(corpus) for text in texts))


def load_labelled(
    file: PathLike, lang: str, *, text_column: str = "text", label_column: str = "label", encoding: str = "utf-8"
) -> Dataset:
    """A table's texts and their classes, as `text`, `label` and `lang`."""
    pairs = load_corpus(file, lang, lang, source_column=text_column, target_column=label_column, encoding=encoding)
    return pairs.rename_columns({"source": "text", "target": "label", "source_lang": "lang"}).select_columns(
        ["text", "label", "lang"]
    )
