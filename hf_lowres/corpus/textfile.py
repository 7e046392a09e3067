"""Lines of a text file."""

import os
from collections.abc import Iterator
from io import RawIOBase
from pathlib import Path

import regex
import webencodings

from hf_lowres.errors import InputError

MAX_LINE_CHARACTERS = 50_000_000
# Not `str.splitlines`, which also splits at U+2028, U+0085 and form feeds, and would misalign two files.
_LINE_END = regex.compile(r"\r*\n|\r(?=[^\r\n])")


def decode_lines(stream: RawIOBase, name: str, encoding: str = "utf-8") -> Iterator[str]:
    """Lines without their ends, as they arrive. A byte-order mark overrides `encoding`."""
    if webencodings.lookup(encoding) is None:
        raise InputError(f"{encoding!r} is not an encoding. Common ones are utf-8, windows-1252 and macintosh.")
    number, rest = 0, ""
    try:
        chunks, _ = webencodings.iter_decode(iter(lambda: stream.read(1 << 20), b""), encoding, errors="strict")
        for chunk in chunks:
            text = rest + chunk
            *lines, rest = _LINE_END.split(text) if "\r" in text else text.split("\n")
            number += len(lines)
            yield from lines
            if len(rest) > MAX_LINE_CHARACTERS:
                raise InputError(f"{name}:{number + 1}: the line is over {MAX_LINE_CHARACTERS:,} characters long.")
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n") + 1
        raise InputError(
            f"{name}:{number}: not {error.encoding} text. Save the file as UTF-8, or name its encoding, "
            "as in --encoding windows-1252."
        ) from None
    if rest:
        yield rest.rstrip("\r")


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    with path.open("rb", buffering=0) as file:
        yield from decode_lines(file, str(path), encoding)


def existing_file(name: str | os.PathLike[str]) -> Path:
    path = Path(name)
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}.")
    return path
