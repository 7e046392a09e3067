"""The flags that say how to read a corpus."""

import argparse
import re
from itertools import groupby
from pathlib import Path

lazy from datasets import Dataset

from hf_lowres.errors import InputError
lazy from hf_lowres.corpus.dictionary import load_dictionary
lazy from hf_lowres.corpus.ledger import Ledger
lazy from hf_lowres.corpus.load import load_corpus
lazy from hf_lowres.corpus.mix import concatenate
lazy from hf_lowres.corpus.monolingual import load_monolingual

CORPUS_HELP = "tables, line-aligned files, folders, archives or Hub ids; bo-zh=FILE gives a file its own languages"


def add_corpus_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--source-lang", metavar="CODE", help="as in es, spa or spa_Latn")
    parser.add_argument("--target-lang", metavar="CODE")
    for role in ("source", "target", "group"):
        parser.add_argument(f"--{role}-column", metavar="NAME", help=f"the {role} column's name or number")
    parser.add_argument("--encoding", default="utf-8", help="of files without a byte-order mark (utf-8)")


def _labelled(name: str, options: argparse.Namespace) -> tuple[str, ...]:
    labelled = None if Path(name).exists() else re.fullmatch(r"(\w+)-(\w+)=(.+)", name)
    return labelled.groups() if labelled else (options.source_lang, options.target_lang, name)


def read_corpus(names: list[str], options: argparse.Namespace, ledger: Ledger | None = None) -> Dataset:
    layout = {name: getattr(options, name) for name in ("source_column", "target_column", "group_column", "encoding")}
    return concatenate(
        [
            load_corpus([file for *_, file in files], source_lang=source, target_lang=target, ledger=ledger, **layout)
            for (source, target), files in groupby(
                (_labelled(name, options) for name in names), key=lambda entry: entry[:2]
            )
        ]
    )


def add_monolingual_flags(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--monolingual", nargs="+", action="extend", default=[], metavar="LANG=FILE", help=purpose)
    parser.add_argument("--text-column", metavar="NAME", help="the column of a monolingual table to read")


def read_monolingual(options: argparse.Namespace, ledger: Ledger | None = None) -> list[Dataset]:
    corpora = []
    for name in options.monolingual:
        lang, equals, file = name.partition("=")
        if not equals:
            raise InputError(f"Give {name} its language, as in ln={name}.")
        layout = {"text_column": options.text_column, "encoding": options.encoding}
        corpora.append(load_monolingual(file, lang, ledger=ledger, **layout))
    return corpora


def read_dictionaries(options: argparse.Namespace, ledger: Ledger | None = None) -> list[Dataset]:
    corpora = []
    for source, target, file in (_labelled(name, options) for name in options.dictionary):
        if not source or not target:
            raise InputError(f"Give {file} its languages, as in en-ln={file}.")
        corpora.append(load_dictionary(file, source, target, encoding=options.encoding, ledger=ledger))
    return corpora
