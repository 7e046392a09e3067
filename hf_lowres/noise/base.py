"""What every noise on text offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from random import Random
from typing import Self


class TextNoise(ABC):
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
