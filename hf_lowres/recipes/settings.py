"""The settings of a training job. Importing this is quick, so that `--help` is."""

import difflib
import os
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any

import yaml

from hf_lowres.errors import InputError, require_choice
lazy from hf_lowres.trainers.arguments import LowResArguments

AUTO, SCRATCH = "auto", "scratch"


def _setting(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class BaseSettings:
    """What every job decides around the trainer. A setting that a job lacks is one of `LowResArguments`."""

    parent: str = _setting(SCRATCH, "the Hub id or folder of the model to start from, or 'scratch' (the default)")
    data_license: str | None = _setting(None, "the corpus's licence, for the card, as in cc-by-4.0")
    data_credit: str | None = _setting(None, "whose corpus it is, for the card")
    overwrite: bool = _setting(False, "replace a model or an unfinished run in the output folder")


@dataclass(frozen=True)
class ModelSettings(BaseSettings):
    new_tokens: int | None = _setting(None, "pieces to add to a parent; 0 adds missing characters only")
    piece_method: str = _setting("continued", "how added pieces are learned: continued or sentencepiece")
    row_init: str = _setting(
        "aligned", "how new rows start: aligned, rescaled or mean; from scratch, aligned or random"
    )
    remap: str | None = _setting(None, "map source languages onto the parent's rows by frequency: max, mean or random")
    trim: bool = _setting(True, "drop the parent's pieces that the corpus does not use")
    like: str | None = _setting(None, "known languages that a new language's token starts from, joined by commas")
    pieces: int | None = _setting(None, "the vocabulary size from scratch, or each language's merges with --remap")
    architecture: dict[str, Any] | None = _setting(None, "M2M100Config fields of a model from scratch")
    tags: bool = _setting(False, "put ZmBART's <fxx><2xx> before each source")
    lowercase: bool = _setting(False, "lower-case all text")
    ascii_fold: bool = _setting(False, "remove diacritics from Latin letters")

    def __post_init__(self) -> None:
        # Here, since the corpus decides whether they come into use.
        require_choice("piece_method", self.piece_method, ("continued", "sentencepiece"))
        require_choice("row_init", self.row_init, ("aligned", "rescaled", "mean", "random"))
        if self.remap:
            require_choice("remap", self.remap, ("max", "mean", "random"))


@dataclass(frozen=True)
class JobSettings(ModelSettings):
    parent: str = _setting(
        AUTO, "a Hub id, a folder, scratch or auto (the default); several, joined by commas, compete"
    )
    trial_steps: int = _setting(100, "how long each of several parents is tried")
    both_directions: bool = _setting(False, "also train and score every pair the other way round")
    temperature: float = _setting(1.0, "above 1, directions with few pairs are repeated")
    noise: str | None = _setting(
        None, "noise on training sources, joined by commas: charspan, unigram, pcm or a rules file"
    )
    subword_sampling: float = _setting(0.0, "the rate at which training sources are segmented otherwise, as in 0.1")
    noisy_vocabulary: bool = _setting(False, "learn the vocabulary on noised sources too")
    maml: bool = _setting(False, "meta-train, with each language as a task")
    inner_steps: int = _setting(2, "MAML's steps of SGD on a support set")
    inner_learning_rate: float = _setting(1e-5, "their rate")
    first_order: bool = _setting(False, "leave out MAML's second derivatives")
    task_examples: int = _setting(8, "rows of each language in a MAML step, half of them for support")
    score_test: bool = _setting(True, "score the test set; switch it off while tuning")


@dataclass(frozen=True)
class PretrainingSettings(ModelSettings):
    # A pretrained model goes on to meet other languages, and its new pieces have no translations to start from.
    trim: bool = _setting(False, "drop the parent's pieces that the text does not use")
    row_init: str = _setting("rescaled", "how added pieces' rows start: rescaled or mean")
    objective: str | None = _setting(None, "infilling or span_corruption; the family's own if not given")
    mask_rate: float | None = _setting(None, "the share of tokens masked: 0.3 for infilling, 0.15 for span corruption")
    mean_span: float | None = _setting(None, "the mean length of a masked span: 3.5 or 3")
    dictionary_rate: float = _setting(0.4, "the chance that a word in the dictionary is replaced")
    bitext_tasks: str = _setting("bitext", "what pairs teach, joined by commas: bitext, concatenated or translation")
    block_characters: int = _setting(300, "sentences are joined into blocks of up to this length")
    language_temperature: float = _setting(2.0, "above 1, languages with little text are repeated")
    direction_temperature: float = _setting(10 / 3, "the same for directions with few pairs")
    task_temperature: float = _setting(10 / 3, "the same between monolingual and parallel text")


@dataclass(frozen=True)
class EncoderSettings(BaseSettings):
    parent: str = _setting("FacebookAI/roberta-base", "the Hub id or folder of a BERT or RoBERTa encoder")
    random_weights: bool = _setting(False, "take only the parent's shape and tokenizer")
    max_tokens: int = _setting(256, "a longer text is cut")
    score_test: bool = _setting(True, "score the test set; switch it off while tuning")


# What a later stage of a job leaves out, since its parent has the vocabulary already.
VOCABULARY_SETTINGS = ("new_tokens", "remap", "pieces", "architecture", "noisy_vocabulary")


def _typed(setting: Field[Any], value: Any) -> Any:
    """A value from a flag or a file as the setting's type. YAML itself takes 3e-4 for text, and `no` for false."""
    kinds = set(re.findall(r"\w+", re.sub(r"\[.*?\]", "", str(setting.type)).lower()))
    if value is None or ("str" in kinds and isinstance(value, str)):
        return value
    if value is False and "bool" not in kinds and setting.name.endswith("_strategy"):
        return "no"
    try:
        parsed = yaml.safe_load(value) if isinstance(value, str) else value
        if isinstance(parsed, bool) and "bool" in kinds:
            return parsed
        if isinstance(parsed, dict | list) and type(parsed).__name__ in kinds:
            return parsed
        if "float" in kinds and not isinstance(parsed, bool):
            return int(number) if (number := float(parsed)).is_integer() and number >= 1 else number
        if "int" in kinds and type(parsed) is int:
            return parsed
        if "str" in kinds and not isinstance(parsed, dict | list):
            return os.fspath(parsed) if isinstance(parsed, os.PathLike) else str(parsed)
    except ValueError, TypeError, yaml.YAMLError:
        pass
    words = {"bool": "true or false", "int": "a whole number", "float": "a number", "dict": "a mapping", "str": "text"}
    wanted = " or ".join(words[kind] for kind in words if kind in kinds) or str(setting.type)
    raise InputError(f"{setting.name} is {value!r}, but must be {wanted}.")


def takes_value(name: str, word: str) -> bool:
    """Whether the word after a flag of `LowResArguments` is its value. A switch may stand alone before a corpus."""
    is_switch = any(setting.name == name and "bool" in str(setting.type) for setting in fields(LowResArguments))
    return word.lower() in ("true", "false", "yes", "no", "on", "off") if is_switch else not word.startswith("--")


def split_settings[Settings: BaseSettings](
    settings: Mapping[str, Any], kind: type[Settings]
) -> tuple[Settings, dict[str, Any]]:
    """The job's own settings, and the keyword arguments for `LowResArguments`."""
    own = {setting.name: setting for setting in fields(kind)}
    known = {setting.name: setting for setting in fields(LowResArguments) if setting.name != "output_dir"} | own
    for name in settings.keys() - known.keys():
        close = difflib.get_close_matches(name, known, 1)
        raise InputError(f"There is no setting {name}." + (f" Did you mean {close[0]}?" if close else ""))
    typed = {name: _typed(known[name], value) for name, value in settings.items() if value is not None}
    job = kind(**{name: value for name, value in typed.items() if name in own})
    return job, {name: value for name, value in typed.items() if name not in own}


def read_settings(path: str | os.PathLike[str], kind: type[BaseSettings] = JobSettings) -> dict[str, Any]:
    """The settings in a YAML file, checked."""
    try:
        settings = yaml.safe_load(Path(path).read_bytes()) or {}
        if not isinstance(settings, dict):
            raise InputError("Write one `name: value` on each line.")
        settings = {str(name).replace("-", "_"): value for name, value in settings.items()}
        split_settings(settings, kind)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    return settings
