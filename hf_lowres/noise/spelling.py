"""Spelling variation by rules, for languages without one standard spelling."""

import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from random import Random

import regex

from hf_lowres.corpus.textfile import existing_file, read_lines
from hf_lowres.errors import InputError
from hf_lowres.noise.base import TextNoise

Rule = tuple[str, Sequence[str]]  # a regular expression, and what it may become


def _read_rules(path: Path) -> list[tuple[str, Rule]]:
    rules: list[tuple[str, Rule]] = []
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            pattern, arrow, spellings = line.rpartition("->")
            if not arrow or not pattern.strip():
                raise InputError(f"{path}:{number}: write a rule as `ou -> a | o`.")
            rules.append((f"{path}:{number}", (pattern.strip(), [part.strip() for part in spellings.split("|")])))
    if not rules:
        raise InputError(f"{path}: the file holds no rule.")
    return rules


class SpellingVariation(TextNoise):
    """Respells each match of a rule with the chance `rate`. `rules` is a list, a file, or `pcm` (Pidgin's).

    Among several source languages, `pcm` respells Pidgin alone.
    """

    def __init__(
        self, rules: Sequence[Rule] | str | os.PathLike[str] = "pcm", rate: float = 0.1, seed: int = 0
    ) -> None:
        super().__init__(seed)
        if not 0 <= rate <= 1:
            raise InputError(f"rate is {rate}, but must be from 0 to 1.")
        if isinstance(rules, str | os.PathLike):
            placed = _read_rules(existing_file(str(files(__package__) / "pcm.rules") if rules == "pcm" else rules))
        else:
            placed = [(f"rule {number}", rule) for number, rule in enumerate(rules, 1)]
        self.rate, self.rules, self.lang = rate, [], "pcm" if rules == "pcm" else None
        for place, (pattern, spellings) in placed:
            try:
                compiled = regex.compile(rf"(?:{pattern})(?!\p{{M}})", regex.IGNORECASE)  # a mark keeps its base
            except regex.error as error:
                raise InputError(f"{place}: {pattern} is not a regular expression ({error}).") from None
            self.rules.append((compiled, [spellings] if isinstance(spellings, str) else spellings))

    def apply(self, text: str, chance: Random) -> str:
        # All rules read the original, so that one never undoes another.
        changes = sorted(
            (match.start(), match.end(), chance.choice(spellings))
            for pattern, spellings in self.rules
            for match in pattern.finditer(text)
            if chance.random() < self.rate
        )
        parts, done = [], 0
        for start, end, new in changes:
            if start >= done:
                parts += [text[done:start], new.capitalize() if text[start:end][:1].isupper() else new]
                done = end
        return "".join([*parts, text[done:]])
