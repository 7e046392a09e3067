"""Make synthetic pairs by translating monolingual text. The same command resumes after a kill."""

import argparse

from hf_lowres.cli import corpora
from hf_lowres.cli.decoding import add_decoding_flags, chosen_decoding, load_translator
from hf_lowres.cli.script import is_main_process
from hf_lowres.errors import InputError
lazy from hf_lowres.corpus.ledger import Ledger
lazy from hf_lowres.corpus.mix import concatenate
lazy from hf_lowres.generation.back_translation import back_translate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub id")
    parser.add_argument("monolingual", nargs="+", metavar="LANG=FILE", help="plain text, or a table")
    parser.add_argument("--output", required=True, metavar="FILE", help="the pairs, as JSON Lines")
    parser.add_argument("--into", metavar="CODE", help="the language to translate into, if the model has several")
    parser.add_argument("--real", nargs="+", metavar="CORPUS", help="real pairs, which calibrate the filters")
    parser.add_argument("--held-out", nargs="+", metavar="CORPUS", help="pairs to keep out, beyond the model's own")
    parser.add_argument("--both-ways", action="store_true", help="also write each pair with the real text as source")
    parser.add_argument("--tag", default="", metavar="TEXT", help="goes before each synthetic source")
    parser.add_argument("--max-sentences", type=int, metavar="N", help="a sample of so many in each language")
    parser.add_argument("--minutes", type=float, metavar="N", help="stop translating after this much time")
    parser.add_argument("--text-column", metavar="NAME", help="the column of a monolingual table to read")
    parser.add_argument("--overwrite", action="store_true", help="replace the output, or different unfinished work")
    corpora.add_corpus_flags(parser)
    add_decoding_flags(parser)


def run(options: argparse.Namespace) -> None:
    if not options.output.endswith(".jsonl"):
        raise InputError(f"{options.output}: the pairs are written as JSON Lines, so the name must end in .jsonl.")
    monolingual, translator = concatenate(corpora.read_monolingual(options)), load_translator(options.model, options)
    options.source_lang, options.target_lang = translator.direction(options.source_lang, options.target_lang)
    ledger, passed_on = Ledger(), ("into", "both_ways", "tag", "max_sentences", "minutes", "output", "overwrite")
    pairs = back_translate(
        translator,
        monolingual,
        real=corpora.read_corpus(options.real, options) if options.real else None,
        held_out=[corpora.read_corpus(options.held_out, options)] if options.held_out else [],
        ledger=ledger,
        **{name: getattr(options, name) for name in passed_on} | chosen_decoding(options),
    )
    if is_main_process():
        print(f"{ledger.read:,} sentences gave {len(pairs):,} pairs, which are in {options.output}")
        print(f"Dropped {ledger.summary() or 'none'}.")
