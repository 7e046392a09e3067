"""A job's noise."""

from random import Random

from datasets import Dataset

from hf_lowres.corpus.columns import column, from_columns
from hf_lowres.corpus.mix import by_direction, concatenate
from hf_lowres.noise.base import TextNoise
from hf_lowres.noise.characters import CharSpanNoise, CharUnigramNoise
from hf_lowres.noise.spelling import SpellingVariation

_BY_NAME = {"charspan": CharSpanNoise, "unigram": CharUnigramNoise}


def named_noise(names: str | None) -> list[TextNoise]:
    return [
        _BY_NAME[name]() if name in _BY_NAME else SpellingVariation(name) for name in (names or "").split(",") if name
    ]


def with_noised_copy(corpus: Dataset, noises: list[TextNoise], seed: int) -> Dataset:
    """The clean rows stay, since noise may remove a rare letter that the vocabulary needs."""
    chance, copies = Random(seed), []
    for rows in by_direction(corpus).values():
        sources = column(rows, "source")
        for noise in (noise.fitted(sources) for noise in noises):
            sources = [noise(source, chance) for source in sources]
        others = {name: column(rows, name) for name in ("target", "source_lang", "target_lang")}
        copies.append(from_columns({"source": sources, **others}))
    return concatenate([corpus, *copies])
