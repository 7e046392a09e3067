"""Open a page on this computer to translate text or a file, and to save corrections."""

import argparse
from pathlib import Path

from hf_lowres.cli.decoding import add_decoding_flags, chosen_decoding, load_translator
from hf_lowres.errors import InputError
lazy from hf_lowres.recipes.page import build_page, serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub id")
    parser.add_argument("--port", type=int, metavar="N", help="the first free one from 7860 if not given")
    parser.add_argument(
        "--corrections", type=Path, default=Path("corrections.jsonl"), metavar="FILE", help="(corrections.jsonl)"
    )
    parser.add_argument("--source-lang", metavar="CODE", help="for a model that does not record its directions")
    parser.add_argument("--target-lang", metavar="CODE")
    add_decoding_flags(parser)


def run(options: argparse.Namespace) -> None:
    if options.corrections.suffix != ".jsonl":
        raise InputError(f"{options.corrections}: corrections are saved as JSON Lines, so the name must end in .jsonl.")
    translator = load_translator(options.model, options)
    first = translator.direction(options.source_lang, options.target_lang)
    translator.profile.framer(*first)  # a language that the model lacks fails now
    directions = list(dict.fromkeys([first, *translator.directions]))
    serve(build_page(translator, options.corrections, directions, **chosen_decoding(options)), options.port)
