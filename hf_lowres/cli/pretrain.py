"""Pretrain on monolingual and parallel text, to make a parent for `train`."""

import argparse

from hf_lowres.cli import corpora
from hf_lowres.cli.script import add_settings, chosen_settings, is_main_process
from hf_lowres.errors import InputError
from hf_lowres.recipes.settings import PretrainingSettings
lazy from hf_lowres.corpus.ledger import Ledger
lazy from hf_lowres.corpus.mix import concatenate
lazy from hf_lowres.evaluation.corpus_scores import markdown_table
lazy from hf_lowres.recipes.pretrain import pretrain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="*", metavar="CORPUS", help=corpora.CORPUS_HELP)
    parser.add_argument("--output-dir", required=True, metavar="DIR")
    corpora.add_monolingual_flags(parser, "plain text, or a table")
    parser.add_argument("--dictionary", nargs="+", default=[], metavar="FILE", help="word lists, as in en-ln=FILE")
    parser.add_argument("--held-out", nargs="+", metavar="CORPUS", help="validation and test pairs, to be kept out")
    corpora.add_corpus_flags(parser)
    add_settings(parser, kind=PretrainingSettings)


def run(options: argparse.Namespace) -> None:
    settings, ledger = chosen_settings(options, options.others), Ledger()
    if not options.corpus and not options.monolingual:
        raise InputError("Give --monolingual LANG=FILE, a parallel corpus, or both.")
    parallel = [corpora.read_corpus(options.corpus, options, ledger)] if options.corpus else []
    results = pretrain(
        [*corpora.read_monolingual(options), *parallel],
        options.output_dir,
        dictionary=concatenate(corpora.read_dictionaries(options)) if options.dictionary else None,
        held_out=[corpora.read_corpus(options.held_out, options)] if options.held_out else [],
        ledger=ledger,
        started=options.started,
        **settings,
    ).results
    if is_main_process():
        losses = [[name[5:], f"{loss:.2f}"] for name, loss in results.get("validation", {}).items() if "loss_" in name]
        print(markdown_table([["Task", "Validation loss"], *losses]))
        print(f"The model is in {options.output_dir}. Give that folder to `hf-lowres train` as --parent.")
