"""`--parent auto`."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from datasets import Dataset
from psutil import virtual_memory

from hf_lowres.cores import own_cores
from hf_lowres.corpus.columns import directions, texts_by_language
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.corpus.spool import count_characters
from hf_lowres.errors import InputError
from hf_lowres.families.loading import load_config
from hf_lowres.hardware import has_fast_bf16
from hf_lowres.languages.codes import canonical_code
from hf_lowres.languages.scripts import main_script
from hf_lowres.recipes.settings import SCRATCH, JobSettings

logger = logging.getLogger(__name__)

_ENGLISH_AND_ITS_CREOLES = {"en", "pcm", "wes", "gpe", "kri", "jam", "tpi", "bi", "pis"}
# The pairs from which a model from scratch is the better use of the hardware's time.
_ENOUGH_ON_GPU, _ENOUGH_ON_CPU = 500_000, 50_000
_WRITTEN_BY_FLAN = {"en", "es", "fr", "de", "it", "pt", "ro"}
# The pace of flan-t5-small. It is not measured on the spot, so that the same command makes the same choice.
_CHARACTERS_A_CORE_SECOND, _SLOWER_WITHOUT_BF16, _SECONDS_BESIDE_TRAINING = 3000, 2.5, 25
# In epochs of flan-t5-small: below the first scratch does better, and from the second flan-t5-base does.
_TOO_FEW_EPOCHS, _EPOCHS_TO_SPARE = 3.5, 9
_FEWEST_FOR_SCRATCH, _MEMORY_FOR_BASE = 2000, 12e9


@dataclass(frozen=True)
class Choice:
    parent: str
    reason: str
    megabytes: int = 0


def _epochs_in(minutes: float, corpus: Dataset, both_directions: bool) -> float:
    pace = _CHARACTERS_A_CORE_SECOND * own_cores() ** 0.75 / (1 if has_fast_bf16("cpu") else _SLOWER_WITHOUT_BF16)
    return (60 * minutes - _SECONDS_BESIDE_TRAINING) * pace / (count_characters(corpus) * (1 + both_directions))


def _for_latin_letters(corpus: Dataset, settings: JobSettings, arguments: Mapping[str, Any]) -> Choice:
    if arguments.get("minutes") and arguments.get("max_steps", 0) <= 0 and not settings.maml:
        epochs = _epochs_in(arguments["minutes"], corpus, settings.both_directions)
        adapts_a_parent = settings.new_tokens or settings.remap or arguments.keys() & {"lora_rank", "freeze"}
        if epochs < _TOO_FEW_EPOCHS and len(corpus) >= _FEWEST_FOR_SCRATCH and not adapts_a_parent:
            return Choice(SCRATCH, "a pretrained model would see too few of the pairs in so short a time")
        written = _languages(corpus, slice(None) if settings.both_directions else slice(1, None))
        if epochs >= _EPOCHS_TO_SPARE and written <= _WRITTEN_BY_FLAN and virtual_memory().total >= _MEMORY_FOR_BASE:
            return Choice("google/flan-t5-base", "it writes the target language well, and there is time for it", 990)
    return Choice("google/flan-t5-small", "there are few pairs, in the Latin letters that it reads and writes", 308)


def _languages(corpus: Dataset, sides: slice = slice(None)) -> set[str]:
    return {canonical_code(code).split("_")[0] for pair in directions(corpus) for code in pair[sides]}


def _preferred(corpus: Dataset, has_gpu: bool, settings: JobSettings, arguments: Mapping[str, Any]) -> Choice:
    if settings.architecture or (settings.pieces and not settings.remap):
        return Choice(SCRATCH, "the settings describe a new model")
    if len(corpus) >= (_ENOUGH_ON_GPU if has_gpu else _ENOUGH_ON_CPU):
        return Choice(SCRATCH, "there are pairs enough to learn from alone")
    if _languages(corpus) <= _ENGLISH_AND_ITS_CREOLES:
        return Choice("google-t5/t5-small", "it knows English, from which these languages have their words", 242)
    if has_gpu:
        reason = "there is a GPU, and it translates 100 languages under the MIT licence. For non-commercial work, "
        return Choice("facebook/m2m100_418M", reason + "facebook/nllb-200-distilled-600M has 200", 1940)
    if all(main_script(texts) == "Latin" for texts in texts_by_language(sample_corpus(corpus, 1000)).values()):
        return _for_latin_letters(corpus, settings, arguments)
    return Choice(SCRATCH, "there is no GPU, and no small pretrained model reads this script")


def choose_parent(corpus: Dataset, has_gpu: bool, settings: JobSettings, arguments: Mapping[str, Any]) -> str:
    """`arguments` are those given for `LowResArguments`."""
    choice = _preferred(corpus, has_gpu, settings, arguments)
    if choice.parent != SCRATCH:
        try:
            load_config(choice.parent)
        except InputError:
            choice = Choice(SCRATCH, f"{choice.parent}, which would be better, is out of reach")
    size = f" It is a download of {choice.megabytes:,} MB." * bool(choice.megabytes)
    logger.info("Parent: %s, since %s.%s", choice.parent, choice.reason, size)
    return choice.parent
