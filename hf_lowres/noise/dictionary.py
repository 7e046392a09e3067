"""Replacing words by their translations (Reid and Artetxe, PARADISE)."""

from collections.abc import Iterable
from random import Random

from hf_lowres.errors import InputError
from hf_lowres.languages.sentences import WORD
from hf_lowres.noise.base import TextNoise


class DictionaryNoise(TextNoise):
    """Replaces each word or phrase found among the `(word, translation)` entries with the chance `rate`.

    Case is ignored, and the longest phrase wins.
    """

    def __init__(self, entries: Iterable[tuple[str, str]], rate: float = 0.4, seed: int = 0) -> None:
        super().__init__(seed)
        if not 0 <= rate <= 1:
            raise InputError(f"rate is {rate}, but must be from 0 to 1.")
        self.rate = rate
        self.translations: dict[str, list[str]] = {}
        self.longest: dict[str, int] = {}  # the most words in a phrase, by its first
        for phrase, translation in entries:
            if (found := list(WORD.finditer(phrase))) and WORD.search(translation):
                key, first = phrase[found[0].start() : found[-1].end()].casefold(), found[0][0].casefold()
                self.translations.setdefault(key, []).append(translation)
                self.longest[first] = max(self.longest.get(first, 0), len(found))

    def apply(self, text: str, chance: Random) -> str:
        words = [match.span() for match in WORD.finditer(text)]
        parts, written, matched = [], 0, 0
        for at, (start, first_end) in enumerate(words):
            if start < matched or not (most := self.longest.get(text[start:first_end].casefold())):
                continue
            for _, end in reversed(words[at : at + most]):
                if choices := self.translations.get(text[start:end].casefold()):
                    matched = end
                    if chance.random() < self.rate:
                        parts += [text[written:start], chance.choice(choices)]
                        written = end
                    break
        return "".join([*parts, text[written:]])
