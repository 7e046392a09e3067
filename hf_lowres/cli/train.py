"""Train a model on a corpus, score it, and write its card."""

import argparse

from hf_lowres.cli.corpora import (
    CORPUS_HELP,
    add_corpus_flags,
    add_monolingual_flags,
    read_corpus,
    read_dictionaries,
    read_monolingual,
)
from hf_lowres.cli.script import add_settings, chosen_settings, is_main_process
lazy from hf_lowres.corpus.clean import clean_corpus, restyle_corpus
lazy from hf_lowres.corpus.ledger import Ledger
lazy from hf_lowres.corpus.mix import concatenate
lazy from hf_lowres.corpus.split import split_corpus
lazy from hf_lowres.evaluation.corpus_scores import score_table
lazy from hf_lowres.recipes.adaptive import train_adaptively
lazy from hf_lowres.recipes.train import train_translator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=CORPUS_HELP)
    parser.add_argument("--output-dir", required=True, metavar="DIR")
    for name in ("validation", "test"):
        parser.add_argument(f"--{name}", nargs="+", metavar="FILE", help="held out from the corpus if not given")
    parser.add_argument("--dictionary", nargs="+", default=[], metavar="FILE", help="word lists to train on too")
    add_monolingual_flags(parser, "text to back-translate, for task adaptive training")
    parser.add_argument("--rounds", type=int, default=1, metavar="N", help="of back-translation, with --monolingual")
    parser.add_argument("--max-sentences", type=int, metavar="N", help="to back-translate in each language")
    parser.add_argument("--synthetic-steps", type=int, metavar="N", help="on the back-translated pairs; else 2 epochs")
    add_corpus_flags(parser)
    add_settings(parser)


def run(options: argparse.Namespace) -> None:
    settings, ledger = chosen_settings(options, options.others), Ledger()
    style = {name: settings.get(name, False) for name in ("lowercase", "ascii_fold")}
    parts = [read_corpus(options.corpus, options, ledger), *read_dictionaries(options, ledger)]
    corpus = clean_corpus(concatenate(parts), ledger=ledger, **style)
    given = {
        name: restyle_corpus(read_corpus(files, options, ledger), **style)
        for name, files in (("validation", options.validation), ("test", options.test))
        if files
    }
    splits = split_corpus(corpus, seed=settings.get("seed", 42), parent=settings.get("parent"), ledger=ledger, **given)
    if options.monolingual:
        settings |= {name: getattr(options, name) for name in ("rounds", "max_sentences", "synthetic_steps")}
        text = concatenate(read_monolingual(options))
        results = train_adaptively(splits, text, options.output_dir, ledger=ledger, **settings).results
    else:
        results = train_translator(
            splits, options.output_dir, ledger=ledger, started=options.started, **settings
        ).results
    if is_main_process():
        if "test" in results:
            print(score_table(results["test"]))
        elif "chrf" in results.get("validation", ()):
            print("Validation chrF {chrf:.1f}, BLEU {bleu:.1f}".format(**results["validation"]))
        print(f"The model, its card and report.html are in {options.output_dir}")
