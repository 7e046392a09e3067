"""Character noise, which readies a model for the spellings of a related language (Maurya et al., CharSpan)."""

import copy
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from random import Random
from typing import Self

import regex

from hf_lowres.errors import InputError
from hf_lowres.noise.base import TextNoise

# A letter and its marks count as one character, so that no mark loses its base.
_CHARACTER = regex.compile(r"(?s).[\p{M}\u200c\u200d]*")
_STRAY_LETTER_SHARE = 0.0002


def letters_of(texts: Iterable[str]) -> str:
    """A language's alphabet, without the strays that foreign names bring."""
    counts = Counter("".join(texts))
    least = _STRAY_LETTER_SHARE * counts.total()
    return "".join(sorted(letter for letter, count in counts.items() if letter.isalpha() and count >= least))


class _CharacterNoise(TextNoise):
    """Spends a share of each text's characters, drawn from `budget`, on its letters only.

    Without an `alphabet`, new letters come from the text itself, or in training from its language's training text.
    """

    def __init__(self, alphabet: str | None = None, seed: int = 0, budget: tuple[float, float] = (0.09, 0.11)) -> None:
        super().__init__(seed)
        if not 0 <= budget[0] <= budget[1] <= 1:
            raise InputError(f"budget is {budget}, but must be the least and the greatest share, from 0 to 1.")
        self.alphabet, self.budget = "".join(filter(str.isalpha, dict.fromkeys(alphabet or ""))), budget
        if alphabet is not None and not self.alphabet:
            raise InputError(f"The alphabet {alphabet!r} holds no letter.")

    def fitted(self, texts: Iterable[str]) -> Self:
        noise = copy.copy(self)
        noise.alphabet = self.alphabet or letters_of(texts)
        return noise

    def apply(self, text: str, chance: Random) -> str:
        characters = list(text) if text.isascii() else _CHARACTER.findall(text)
        # Rounding at random keeps the share right on average, however short the texts are.
        budget = int(chance.uniform(*self.budget) * len(characters) + chance.random())
        letters = [at for at, character in enumerate(characters) if character[0].isalpha()]
        if not budget or not letters:
            return text
        self._spend(characters, letters, min(budget, len(letters)), self.alphabet or letters_of([text]), chance)
        return "".join(characters)

    @abstractmethod
    def _spend(self, characters: list[str], letters: list[int], budget: int, alphabet: str, chance: Random) -> None:
        """Change `budget` of the characters at the positions in `letters`."""


def _other_letter(old: str, alphabet: str, chance: Random) -> str:
    new = chance.choice(alphabet)
    return new if new != old or len(alphabet) == 1 else _other_letter(old, alphabet, chance)


class CharSpanNoise(_CharacterNoise):
    """Deletes spans of one to three letters, or replaces them with a single letter."""

    def _spend(self, characters: list[str], letters: list[int], budget: int, alphabet: str, chance: Random) -> None:
        free = set(letters)
        while budget:
            length = min(chance.randint(1, 3), budget)
            for _ in range(8):  # short words may have no room for the span
                start = chance.choice(letters)
                if free.issuperset(span := range(start, start + length)):
                    new = _other_letter(characters[start], alphabet, chance) if chance.random() < 0.5 else ""
                    characters[start : start + length] = [new, *[""] * (length - 1)]
                    free.difference_update(span)
                    budget -= length
                    break


class CharUnigramNoise(_CharacterNoise):
    """Inserts, deletes or replaces single letters, with equal chances."""

    def _spend(self, characters: list[str], letters: list[int], budget: int, alphabet: str, chance: Random) -> None:
        for at in chance.sample(letters, budget):
            new = _other_letter(characters[at], alphabet, chance)
            characters[at] = chance.choice([characters[at] + new, "", new])
