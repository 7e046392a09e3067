"""All that differs between model families. Nothing outside this package tests a model's type."""

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.errors import InputError
from hf_lowres.families.bart import Bart
from hf_lowres.families.base import Family
from hf_lowres.families.m2m100 import M2M100, Nllb, Scratch
from hf_lowres.families.marian import Marian
from hf_lowres.families.mbart import MBart, MBart50
from hf_lowres.families.t5 import MT5, T5

# The first match wins, so a family that names its tokenizer comes before one that takes any.
FAMILIES: tuple[Family, ...] = (Marian(), T5(), MT5(), Bart(), MBart50(), MBart(), M2M100(), Nllb(), Scratch())


def require_supported(model_type: str) -> None:
    if not any(model_type in family.model_types for family in FAMILIES):
        names = ", ".join(family.name for family in FAMILIES if type(family) is not Scratch)
        raise InputError(f"{model_type} models are not supported. The supported families are {names}.")


def family_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Family:
    require_supported(model.config.model_type)
    return next(
        family
        for family in FAMILIES
        if model.config.model_type in family.model_types
        and (not family.tokenizer_classes or type(tokenizer).__name__ in family.tokenizer_classes)
    )
