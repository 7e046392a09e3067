"""Loading a model and its tokenizer from a folder or the Hub."""

import os
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants, model_info, try_to_load_from_cache
from transformers import (
    AutoConfig,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BertTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lowres.errors import InputError, first_line
from hf_lowres.families import require_supported

# On a GPU, transformers would otherwise fetch code from the Hub in the middle of a run, and fail offline.
OWN_LAYERS = {"use_kernels": False}
_CHINESE_BART_START = 101  # [CLS]


def load_config(name: str | os.PathLike[str]) -> PreTrainedConfig:
    """A model's config. This is the quick way to learn that a model is out of reach or unsupported."""
    name = str(name)
    if Path(name).is_dir() and not Path(name, "config.json").is_file():
        raise InputError(f"{name} holds no model: it has no config.json.")
    try:
        if not Path(name).is_dir() and not try_to_load_from_cache(name, "config.json") and not constants.HF_HUB_OFFLINE:
            model_info(
                name, timeout=min(10, constants.HF_HUB_ETAG_TIMEOUT)
            )  # unlike a download, this does not retry for minutes
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # each HTTP client has errors of its own
        raise InputError(f"Cannot load {name} as a folder or from the Hub: {first_line(error)}") from None
    require_supported(config.model_type)
    return config


def load_tokenizer(name: str | os.PathLike[str], config: PreTrainedConfig) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if config.model_type == "bart" and config.bos_token_id == _CHINESE_BART_START != tokenizer.cls_token_id:
        tokenizer = BertTokenizer.from_pretrained(name)  # AutoTokenizer took it for RoBERTa's
    return tokenizer


def load_pretrained(name: str | os.PathLike[str], **options: Any) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A model at full precision and its tokenizer, of the right class for every supported family."""
    config = load_config(name)
    try:
        model = AutoModelForSeq2SeqLM.from_pretrained(name, **{"dtype": torch.float32, **OWN_LAYERS, **options})
        return model, load_tokenizer(name, config)
    except OSError as error:
        raise InputError(f"Cannot load {name}: {first_line(error)}") from None
