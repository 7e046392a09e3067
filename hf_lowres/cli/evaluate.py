"""Score a model on a corpus, beside the score of copying the source."""

import argparse
import json
import logging

from hf_lowres.cli.corpora import CORPUS_HELP, add_corpus_flags, read_corpus

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub id")
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=CORPUS_HELP)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    add_corpus_flags(parser)


def run(options: argparse.Namespace) -> None:
    from hf_lowres.corpus.clean import restyle_corpus
    from hf_lowres.evaluation.corpus_scores import score_table, signatures, summarize
    from hf_lowres.generation.translator import Translator

    translator = Translator.from_pretrained(options.model, engine="transformers")
    options.source_lang, options.target_lang = translator.direction(options.source_lang, options.target_lang)
    corpus, notes = read_corpus(options.corpus, options), translator.profile
    if notes.lowercase or notes.ascii_fold:
        logger.info("The references are lower-cased or folded as the model's training text was.")
        corpus = restyle_corpus(corpus, notes.lowercase, notes.ascii_fold)
    summary = summarize(corpus, translator.translate_corpus(corpus))
    if options.json:
        print(json.dumps(summary, indent=2))
    else:
        print(
            score_table(summary), "", *(f"{metric}: {signature}" for metric, signature in signatures(summary)), sep="\n"
        )
