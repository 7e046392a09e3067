"""Cutting text into sentences and words, in any script."""

import regex
import sentencex

from hf_lowres.languages.codes import canonical_code

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Where words are not spaced, each character stands for one. A Tibetan syllable ends at its dot.
WORD = regex.compile(rf"(?V1)[[{_UNSPACED}]&&\p{{L}}]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--[{_UNSPACED}]]+")
_MAY_HOLD_SEVERAL = regex.compile(r"[\p{Sentence_Terminal};།༎\n]\W*\w|\p{Thai} ")
# sentencex knows neither Tibetan's shad nor that Thai ends a sentence with a space.
_OTHER_END = regex.compile(r"(?<=[།༎][\s།༎]*)(?=[^\s།༎])|(?<=\p{Thai}{20} )(?=\p{Thai})")


def split_sentences(text: str, lang: str | None = None) -> list[str]:
    """The sentences, each with the white space after it, so that joining them gives the text back."""
    if not _MAY_HOLD_SEVERAL.search(text):
        return [text] if text else []
    found = sentencex.segment(canonical_code(lang).split("_")[0] if lang else "en", text)
    sentences: list[str] = []
    for part in (part for sentence in found for part in _OTHER_END.split(sentence)):
        if sentences and not (WORD.search(part) and WORD.search(sentences[-1])):
            sentences[-1] += part
        else:
            sentences.append(part)
    return sentences if "".join(sentences) == text else [text]
