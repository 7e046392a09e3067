"""Translate text, one output line for each input line."""

import argparse
import json
import sys
from collections.abc import Iterator
from queue import Empty, Queue
from threading import Thread

from hf_lowres.cli.decoding import add_decoding_flags, chosen_decoding, load_translator
lazy from hf_lowres.corpus.textfile import decode_lines, existing_file, read_lines

# Batches grow, so that the first translations come at once and the rest come fast.
_FIRST_LINES, _MOST_LINES = 4, 2048
_PAUSE = 0.1  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub id")
    parser.add_argument("file", nargs="?", metavar="FILE", help="standard input if not given")
    parser.add_argument("--source-lang", metavar="CODE", help="for a model of several directions")
    parser.add_argument("--target-lang", metavar="CODE")
    parser.add_argument("--split", action=argparse.BooleanOptionalAction, help="translate sentence by sentence")
    parser.add_argument("--json", action="store_true", help="write each line's confidence and flags too")
    parser.add_argument("--n-best", type=int, default=1, metavar="N", help="write this many alternatives, as JSON")
    parser.add_argument("--encoding", default="utf-8", help="of input without a byte-order mark (utf-8)")
    add_decoding_flags(parser)


def _chunks(lines: Iterator[str], may_pause: bool) -> Iterator[list[str]]:
    """If the input pauses, as when someone types, what has come so far goes at once."""
    waiting: Queue[str | Exception | None] = Queue(_MOST_LINES)

    def read() -> None:
        try:
            for line in lines:
                waiting.put(line)
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    Thread(target=read, daemon=True).start()
    chunk: list[str] = []
    size = _FIRST_LINES
    while True:
        try:
            line = waiting.get(timeout=_PAUSE if may_pause and chunk else None)
        except Empty:
            yield chunk
            chunk = []
            continue
        if isinstance(line, Exception):
            raise line
        if line is None:
            break
        chunk.append(line)
        if len(chunk) == size:
            yield chunk
            chunk, size = [], min(32 * size, _MOST_LINES)
    if chunk:
        yield chunk


def run(options: argparse.Namespace) -> None:
    from_input = options.file in (None, "-")
    if from_input:
        # Python aborts at exit if a thread still waits on a buffered standard input.
        lines = decode_lines(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), "standard input", options.encoding)  # type: ignore[arg-type]
    else:
        lines = read_lines(existing_file(options.file), options.encoding)
    translator, languages = load_translator(options.model, options), (options.source_lang, options.target_lang)
    decoding = chosen_decoding(options) | {"split": options.split, "n_best": options.n_best}
    for chunk in _chunks(lines, from_input):
        if options.json or options.n_best > 1:
            output = [
                json.dumps(
                    {name: getattr(entry, name) for name in ("text", "confidence", "flags", "alternatives")},
                    ensure_ascii=False,
                )
                for entry in translator.translate_in_detail(chunk, *languages, **decoding)
            ]
        else:
            output = translator.translate(chunk, *languages, **decoding)
        sys.stdout.buffer.write("".join(line + "\n" for line in output).encode())
        sys.stdout.buffer.flush()
