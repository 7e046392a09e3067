"""Line-aligned files."""

import logging
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from hf_lowres.corpus.textfile import read_lines
from hf_lowres.errors import InputError
from hf_lowres.languages.codes import match_code

logger = logging.getLogger(__name__)

_CODE_IN_NAME = re.compile(r"(?<![^\W_])[a-z]{2,3}(?:_[A-Z][a-z]{3}|[_-][A-Z]{2})?(?![^\W_])")


def in_order(first: Path, second: Path, source: str | None, target: str | None) -> tuple[Path, Path]:
    """As given, unless the endings name the languages the other way round."""

    def ends_in(path: Path, code: str | None) -> bool:
        return bool(code and match_code(code, [path.suffix[1:]]))

    is_reversed = ends_in(first, target) and ends_in(second, source) and not ends_in(first, source)
    return (second, first) if is_reversed else (first, second)


def paired_by_name(files: list[Path], source: str | None, target: str | None) -> list[tuple[Path, Path]]:
    """A folder's plain files whose names differ only in the two languages' codes."""
    sides: tuple[dict[str, Path], dict[str, Path]] = ({}, {})
    for path in files:
        for found in reversed(list(_CODE_IN_NAME.finditer(path.name))):
            own = [
                side
                for side, code in zip(sides, (source, target), strict=True)
                if code and match_code(code, [found[0]])
            ]
            if own:
                rest = path.name[: found.start()] + "*" + path.name[found.end() :]
                own[0][rest if rest not in own[0] else f"{path.parent}/{rest}"] = path
                break
    if all(len(side) == 1 for side in sides):
        pairs = [(*sides[0].values(), *sides[1].values())]
    elif lone := sides[0].keys() ^ sides[1].keys():
        raise InputError(
            f"{(sides[0] | sides[1])[min(lone)]}: no file of the other language has a name like this one's."
        )
    else:
        pairs = [(path, sides[1][rest]) for rest, path in sides[0].items()]
    if others := [path.name for path in files if not any(path in pair for pair in pairs)]:
        logger.warning(
            "Passing over %d files not named for %s or %s, such as %s.", len(others), source, target, others[0]
        )
    return pairs  # type: ignore[return-value]


def aligned_rows(source: Path, target: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    lengths = [0, 0]
    for number, (left, right) in enumerate(zip_longest(read_lines(source, encoding), read_lines(target, encoding)), 1):
        if left is not None and right is not None:
            lengths = [number, number]
            if left.strip() or right.strip():
                yield number, [left, right]
        elif (left or right or "").strip():  # blank lines at the end of one file do no harm
            lengths[left is None] = number
    if lengths[0] != lengths[1]:
        raise InputError(
            f"{source} has {lengths[0]:,} lines and {target} has {lengths[1]:,}. "
            "Line-aligned files need one line each for every pair."
        )
