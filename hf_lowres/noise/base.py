"""What every noise on text offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from random import Random
from typing import Self

from hf_lowres.languages.codes import match_code


class TextNoise(ABC):
    lang: str | None = None  # the language that it is meant for

    def __init__(self, seed: int = 0) -> None:
        self.chance = Random(seed)

    def __call__(self, text: str, chance: Random | None = None) -> str:
        """New noise at each call, drawn from `chance` or else from the noise's own seeded stream."""
        return self.apply(text, chance or self.chance)

    @abstractmethod
    def apply(self, text: str, chance: Random) -> str: ...

    def fitted(self, texts: Iterable[str]) -> Self:
        """The noise for the language of these texts."""
        return self

    def suits(self, lang: str | None, present: Iterable[str | None]) -> bool:
        """Whether to apply it to this one of a corpus's source languages."""
        own = match_code(self.lang, filter(None, present)) if self.lang else None
        return own is None or own == lang
