"""Show what is wrong with a corpus, and write the clean one."""

import argparse
from pathlib import Path

from hf_lowres.cli import corpora
from hf_lowres.errors import InputError
lazy from hf_lowres.corpus.audit import audit_corpus
lazy from hf_lowres.corpus.ledger import Ledger
lazy from hf_lowres.corpus.mix import concatenate
lazy from hf_lowres.corpus.writing import WRITERS, write_corpus
lazy from hf_lowres.files import refuse_to_overwrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", metavar="FILE", help=corpora.CORPUS_HELP)
    parser.add_argument("--output", type=Path, metavar="FILE", help="the clean corpus, as .jsonl or .xlsx")
    for name in ("validation", "test"):
        parser.add_argument(f"--{name}", nargs="+", metavar="FILE", help="to check for leaks")
    parser.add_argument("--dictionary", nargs="+", default=[], metavar="FILE", help="word lists to add to the output")
    parser.add_argument("--overwrite", action="store_true", help="replace the output")
    corpora.add_corpus_flags(parser)


def run(options: argparse.Namespace) -> None:
    if output := options.output:
        if output.suffix not in WRITERS:
            raise InputError(f"{output}: the name must end in {' or '.join(WRITERS)}.")
        dropped = output.with_suffix(".dropped.jsonl")
        for path in (output, dropped):
            refuse_to_overwrite(path, options.overwrite)
    ledger = Ledger()
    held_out = [corpora.read_corpus(files, options) for files in (options.test, options.validation) if files]
    audit = audit_corpus(corpora.read_corpus(options.corpus, options, ledger), held_out, ledger=ledger)
    print(audit)
    if output:
        ledger.write(dropped)
        write_corpus(concatenate([audit.clean, *corpora.read_dictionaries(options)]), output)
        print(f"The clean corpus is in {output}, and the dropped rows are in {dropped}")
