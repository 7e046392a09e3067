"""Translate text, one output line for each input line."""

import argparse
import sys
from itertools import islice

_LINES_AT_ONCE = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub id")
    parser.add_argument("file", nargs="?", metavar="FILE", help="standard input if not given")
    parser.add_argument("--source-lang", metavar="CODE", help="for a model of several directions")
    parser.add_argument("--target-lang", metavar="CODE")
    parser.add_argument("--num-beams", type=int, metavar="N", help="the model's saved setting if not given")
    parser.add_argument("--encoding", default="utf-8", help="of input without a byte-order mark (utf-8)")


def run(options: argparse.Namespace) -> None:
    from hf_lowres.corpus.load import existing_file
    from hf_lowres.corpus.textfile import decode_lines, read_lines
    from hf_lowres.generation.translator import Translator

    if options.file in (None, "-"):
        lines = decode_lines(sys.stdin.buffer, "standard input", options.encoding)  # type: ignore[arg-type]
        at_once = 1 if sys.stdin.isatty() else _LINES_AT_ONCE
    else:
        lines, at_once = read_lines(existing_file(options.file), options.encoding), _LINES_AT_ONCE
    translator = Translator.from_pretrained(options.model)
    decoding = {} if options.num_beams is None else {"num_beams": options.num_beams}
    while chunk := list(islice(lines, at_once)):
        translations = translator.translate(chunk, options.source_lang, options.target_lang, **decoding)
        sys.stdout.buffer.write("".join(line + "\n" for line in translations).encode())
        sys.stdout.buffer.flush()
