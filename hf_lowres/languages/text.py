"""Small operations on text that every part shares. Importing this is quick."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

import regex

_LATIN_DIACRITIC = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_TAKES_NO_SPACE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}。！？，、」』]")
_TO_ASCII = str.maketrans({"¿": "", "¡": "", "‘": "'", "’": "'", "´": "'", "“": '"', "”": '"'})


def normalize_text(text: str) -> str:
    """NFC with single spaces: the only changes that text undergoes on its way to a model."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold_to_ascii(text: str) -> str:
    """Remove diacritics from Latin letters, and Spanish's opening marks. Other scripts are left alone."""
    return normalize_text(_LATIN_DIACRITIC.sub("", unicodedata.normalize("NFD", text.translate(_TO_ASCII))))


def restyle(text: str, lowercase: bool, ascii_fold: bool) -> str:
    text = normalize_text(text.lower() if lowercase else text)
    return fold_to_ascii(text) if ascii_fold else text


def show_characters(characters: Iterable[str], most: int = 30) -> str:
    shown = [c if c.isprintable() else f"U+{ord(c):04X}" for c in characters]
    return " ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def lost_in_spelling(
    texts: Iterable[str],
    encode: Callable[[list[str]], list[list[int]]],
    decode: Callable[[list[int]], str],
    unknown: int | None,
) -> dict[str, str | None]:
    """The characters that do not survive a tokenizer, and what becomes of each. None means unknown."""
    characters = [character for character in sorted(set("".join(texts))) if normalize_text(character) == character]
    # Doubled, so that WordPiece meets each one inside a word too.
    probes = encode([character * 2 for character in characters])
    lost: dict[str, str | None] = {}
    for character, ids in zip(characters, probes, strict=True):
        if unknown in ids:
            lost[character] = None
        elif character not in (decoded := decode(ids).replace(" ", "")):
            lost[character] = decoded[: len(decoded) // 2]
    return lost


def joined(sentences: Sequence[str]) -> str:
    text = ""
    for sentence in filter(None, sentences):
        text += sentence if not text or _TAKES_NO_SPACE.match(text[-1]) else " " + sentence
    return text
