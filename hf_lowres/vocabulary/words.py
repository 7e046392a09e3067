"""Texts as counts of words, which is all that surgery needs of them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

from datasets import Dataset, DatasetDict

from hf_lowres.corpus.columns import as_parallel
from hf_lowres.corpus.spool import batched, cells
from hf_lowres.errors import InputError
from hf_lowres.languages.text import normalize_text

# Sentences, sentences by language, or a corpus.
type Texts = Iterable[str] | Mapping[str, Iterable[str]] | Dataset
# The words that a model reads, and those that it writes. A word keeps the space before it.
Words = tuple[Counter[str], Counter[str]]

_WORD = re.compile(" ?[^ \n]+")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text)


def _count(sentences: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for chunk in batched(sentences):
        counts.update(split_words("\n".join(map(normalize_text, chunk))))
    return counts


def count_words(texts: Texts) -> Words:
    """Only a parallel corpus tells the two sides apart."""
    if isinstance(texts, str | DatasetDict):
        raise InputError("Give the texts as a list of sentences, a dict of such lists, or one split of a corpus.")
    if isinstance(texts, Dataset) and "text" not in texts.column_names:
        corpus = as_parallel(texts)
        words = _count(cells(corpus, "source")), _count(cells(corpus, "target"))
    else:
        if isinstance(texts, Dataset):
            texts = cells(texts, "text")
        words = (_count(chain(*texts.values()) if isinstance(texts, Mapping) else texts),) * 2
    if not any(words):
        raise InputError("The texts are empty.")
    return words


def both_sides(words: Words) -> Counter[str]:
    return words[0] if words[0] is words[1] else words[0] + words[1]


def alphabet(words: Iterable[str]) -> list[str]:
    return sorted(set("".join(words)) - {" "})


def most_frequent(words: Words, characters: int = 2_000_000) -> Words:
    """Enough of the words to learn pieces from, so that the time does not grow with the corpus."""

    def cut(counts: Counter[str]) -> Counter[str]:
        kept: Counter[str] = Counter()
        room = characters
        for word, count in counts.most_common():
            if room <= 0:
                break
            kept[word], room = count, room - len(word)
        return kept

    source = cut(words[0])
    return source, source if words[0] is words[1] else cut(words[1])
