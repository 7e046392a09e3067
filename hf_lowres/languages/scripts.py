"""Which script a text is in, where that changes how it is scored or segmented."""

from collections.abc import Sequence

import regex

_LETTER = regex.compile(r"\p{L}")
_UNSPACED = {
    "han": regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]"),
    "tibetan": regex.compile(r"(?=\p{L})\p{Tibetan}"),
    "southeast-asian": regex.compile(r"(?=\p{L})[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"),
}


def unspaced_script(texts: Sequence[str]) -> str | None:
    """The script of these texts if it puts no spaces between words: `han`, `tibetan` or `southeast-asian`."""
    sample = " ".join(texts[:: max(1, len(texts) // 2000)])
    letters = len(_LETTER.findall(sample))
    # A quarter is enough, since one Latin name has as many letters as a Chinese clause.
    return next((name for name, script in _UNSPACED.items() if len(script.findall(sample)) > letters / 4), None)
