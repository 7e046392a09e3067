"""Upload a model or a corpus to the Hub, privately unless asked."""

import argparse
from pathlib import Path

lazy from datasets import DatasetDict

from hf_lowres.cli.corpora import add_corpus_flags, read_corpus
lazy from hf_lowres.hub.dataset import push_dataset
lazy from hf_lowres.hub.upload import push_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="+", metavar="SOURCE", help="a model's folder or Hub id, or a corpus's files")
    parser.add_argument("repository", metavar="REPO", help="as in your-name/your-model")
    parser.add_argument("--public", action="store_true", help="let anyone download it")
    parser.add_argument("--dry-run", action="store_true", help="list the files, and upload nothing")
    parser.add_argument("--ctranslate2", action="store_true", help="add a converted int8 copy of the model")
    parser.add_argument("--dataset", action="store_true", help="take a folder or a Hub id for a corpus")
    for name in ("validation", "test"):
        parser.add_argument(f"--{name}", nargs="+", metavar="FILE", help="another split of the corpus")
    parser.add_argument("--data-license", metavar="NAME", help="the corpus's licence, as in cc-by-4.0")
    parser.add_argument("--data-credit", metavar="TEXT", help="whose corpus it is")
    add_corpus_flags(parser)


def run(options: argparse.Namespace) -> None:
    how, first = {"private": not options.public, "dry_run": options.dry_run}, options.source[0]
    if len(options.source) == 1 and not (
        options.dataset or Path(first).is_file() or ("=" in first and not Path(first).exists())
    ):
        print(push_model(first, options.repository, ctranslate2=options.ctranslate2, **how))
        return
    named = {"train": options.source, "validation": options.validation, "test": options.test}
    splits = DatasetDict({name: read_corpus(files, options) for name, files in named.items() if files})
    print(push_dataset(splits, options.repository, license=options.data_license, credit=options.data_credit, **how))
