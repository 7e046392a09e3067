"""Operations on many texts at once, which spare Python the usual ones."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from hf_lowres.languages.text import normalize_text

type Texts = pa.Array | pa.ChunkedArray
# Any other text is NFC with single spaces already.
_MAY_CHANGE = r"[^\x20-\x7E\xA1-\x{2FF}\x{2010}-\x{2027}]|  |^ | $"
_UNSEEN = np.uint32(0xFFFFFFFF)


def normalized(texts: Texts) -> pa.Array:
    """`normalize_text` of each. A missing text becomes an empty one."""
    texts = (texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts).cast(pa.string()).fill_null("")
    doubtful = pc.match_substring_regex(texts, _MAY_CHANGE)
    if not doubtful.true_count:
        return texts
    # A byte-order mark inside a text is left over from joining files.
    fixed = [normalize_text(text.replace("\ufeff", "")) for text in texts.filter(doubtful).to_pylist()]
    return pc.replace_with_mask(texts, doubtful, pa.array(fixed, pa.string()))


def _hashes(data: np.ndarray, offsets: list[int]) -> np.ndarray:
    view = memoryview(data)  # type: ignore[arg-type]
    return np.fromiter((xxh3_64_intdigest(view[a:b]) for a, b in pairwise(offsets)), np.uint64, len(offsets) - 1)


def exact_hashes(*columns: Texts) -> np.ndarray:
    """A number for each row, the same for rows that are equal in all the columns."""
    rows = pc.binary_join_element_wise(*(column.cast(pa.string()).fill_null("") for column in columns), "\0")
    return np.fromiter(map(xxh3_64_intdigest, rows.cast(pa.binary()).to_pylist()), np.uint64, len(rows))


@cache
def _character_keys() -> np.ndarray:
    """What each code point counts as, or zero if it is ignored. It fills up as characters are met."""
    return np.full(0x110000, _UNSEEN)


def _learn(points: np.ndarray) -> None:
    keys = pc.replace_substring_regex(pc.utf8_lower(pa.array(map(chr, points.tolist()))), "[’‘ʼ´`ꞌ]", "'")
    keys = pc.replace_substring(pc.replace_substring_regex(keys, r"[^\p{L}\p{M}\p{N}\p{S}']", ""), "ς", "σ")
    _character_keys()[points] = [ord(key or "\0") for key in keys.to_pylist()]


def sentence_hashes(texts: Texts | Sequence[str]) -> np.ndarray:
    """The same number for texts that differ only in case, spaces and punctuation.

    An apostrophe counts, since it is often a letter.
    """
    lines = normalized(
        texts if isinstance(texts, pa.Array | pa.ChunkedArray) else pa.array(texts, pa.string())
    ).to_pylist()
    points = np.frombuffer("\n".join([*lines, ""]).encode("utf-32-le"), np.uint32)
    table = _character_keys()
    table[ord("\n")] = ord("\n")  # it ends each text
    keys = table.take(points)
    if len(keys) and keys.max() == _UNSEEN:
        _learn(np.flatnonzero(np.bincount(points[keys == _UNSEEN])))
        keys = table.take(points)
    keys = keys[keys != 0]
    return _hashes(keys, [0, *(np.flatnonzero(keys == ord("\n")) + 1).tolist()])


def first_appearances(hashes: np.ndarray) -> np.ndarray:
    is_first = np.zeros(len(hashes), bool)
    is_first[np.unique(hashes, return_index=True)[1]] = True
    return is_first
