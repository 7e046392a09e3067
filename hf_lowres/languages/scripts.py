"""Which script a text is in."""

from collections.abc import Sequence

import regex

from hf_lowres.languages.codes import long_code

_LETTER = regex.compile(r"\p{L}")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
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


_SCRIPTS = {
    "Latin": ("Latn",),
    "Cyrillic": ("Cyrl",),
    "Arabic": ("Arab",),
    "Devanagari": ("Deva",),
    "Tibetan": ("Tibt",),
    "Greek": ("Grek",),
    "Hebrew": ("Hebr",),
    "Ethiopic": ("Ethi",),
    "Bengali": ("Beng",),
    "Thai": ("Thai",),
    "Han": ("Hans", "Hant"),
}


def usual_script(code: str) -> str | None:
    return next((name for name, codes in _SCRIPTS.items() if set(codes) & set(long_code(code).split("_"))), None)


def main_script(texts: Sequence[str]) -> str | None:
    """The script of most of the letters, if it is a common one."""
    sample = "".join(_LETTER.findall(" ".join(texts[:: max(1, len(texts) // 500)])))
    return next((name for name in _SCRIPTS if len(regex.findall(rf"\p{{{name}}}", sample)) > 0.6 * len(sample)), None)


def off_script(texts: Sequence[str]) -> list[bool]:
    """Which texts have several letters, but none of the script that the rest are in."""
    if not (script := main_script(texts)):
        return [False] * len(texts)
    own = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]" if script == "Han" else rf"\p{{{script}}}")
    return [not own.search(text) and len(_LETTER.findall(text)) > 5 for text in texts]


def text_direction(text: str) -> str:
    """`rtl` or `ltr`, by most of the letters. A browser goes by the first, which may be that of a foreign name."""
    return "rtl" if 2 * len(_RIGHT_TO_LEFT.findall(text)) > len(_LETTER.findall(text)) else "ltr"
