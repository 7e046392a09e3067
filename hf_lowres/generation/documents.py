"""Cutting a text into what a model can take."""

from collections.abc import Callable

import regex

from hf_lowres.languages.sentences import split_sentences

# The places to cut an over-long sentence, best first.
_CUTS = [regex.compile(cut) for cut in (r"[\p{Sentence_Terminal};:,，、།] ?", r"[ ་]", r"\X")]


def sentences_of(line: str, lang: str | None) -> list[str]:
    return [sentence.strip() for sentence in split_sentences(line, lang)]


def fitting_parts(text: str, fits: Callable[[str], bool]) -> list[str]:
    """The text, halved at the best place near the middle until every part fits."""
    if len(text) < 2 or fits(text):
        return [text]
    middle = len(text) // 2
    near = ([m.end() for m in cut.finditer(text) if abs(m.end() - middle) < 0.7 * middle] for cut in _CUTS)
    at = min(next(filter(None, near), [middle]), key=lambda place: abs(place - middle))
    return [part for half in (text[:at].strip(), text[at:].strip()) if half for part in fitting_parts(half, fits)]
