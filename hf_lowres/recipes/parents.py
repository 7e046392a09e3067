"""`--parent auto`."""

import logging
from dataclasses import dataclass

from datasets import Dataset

from hf_lowres.corpus.columns import directions, texts_by_language
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.errors import InputError
from hf_lowres.families.loading import load_config
from hf_lowres.languages.codes import canonical_code
from hf_lowres.languages.scripts import main_script
from hf_lowres.recipes.settings import SCRATCH, JobSettings

logger = logging.getLogger(__name__)

_ENGLISH_AND_ITS_CREOLES = {"en", "pcm", "wes", "gpe", "kri", "jam", "tpi", "bi", "pis"}
# The pairs from which a model from scratch is the better use of the hardware's time.
_ENOUGH_ON_GPU, _ENOUGH_ON_CPU = 500_000, 50_000


@dataclass(frozen=True)
class Choice:
    parent: str
    reason: str
    megabytes: int = 0


def _preferred(corpus: Dataset, has_gpu: bool, settings: JobSettings) -> Choice:
    if settings.architecture or (settings.pieces and not settings.remap):
        return Choice(SCRATCH, "the settings describe a new model")
    if len(corpus) >= (_ENOUGH_ON_GPU if has_gpu else _ENOUGH_ON_CPU):
        return Choice(SCRATCH, "there are pairs enough to learn from alone")
    if {canonical_code(code).split("_")[0] for pair in directions(corpus) for code in pair} <= _ENGLISH_AND_ITS_CREOLES:
        return Choice("google-t5/t5-small", "it knows English, from which these languages have their words", 242)
    if has_gpu:
        reason = "there is a GPU, and it translates 100 languages under the MIT licence. For non-commercial work, "
        return Choice("facebook/m2m100_418M", reason + "facebook/nllb-200-distilled-600M has 200", 1940)
    if all(main_script(texts) == "Latin" for texts in texts_by_language(sample_corpus(corpus, 1000)).values()):
        return Choice("google/flan-t5-small", "there are few pairs, in the Latin letters that it reads and writes", 308)
    return Choice(SCRATCH, "there is no GPU, and no small pretrained model reads this script")


def choose_parent(corpus: Dataset, has_gpu: bool, settings: JobSettings) -> str:
    choice = _preferred(corpus, has_gpu, settings)
    if choice.parent != SCRATCH:
        try:
            load_config(choice.parent)
        except InputError:
            choice = Choice(SCRATCH, f"{choice.parent}, which would be better, is out of reach")
    size = f" It is a download of {choice.megabytes:,} MB." * bool(choice.megabytes)
    logger.info("Parent: %s, since %s.%s", choice.parent, choice.reason, size)
    return choice.parent
