"""What commands and example scripts share: settings from flags and files, logging, and how they fail."""

import argparse
import logging
import os
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

lazy from tqdm import tqdm

from hf_lowres.errors import InputError
from hf_lowres.recipes.settings import BaseSettings, JobSettings, read_settings, split_settings

_TRAINER_FLAGS = {
    "minutes": "fit the whole command into this much time",
    "seed": "the seed of the split and of training (42)",
    "lora_rank": "train LoRA adapters of this rank, and merge them",
}


class _AboveProgress(logging.StreamHandler):
    """Gives a message a line of its own while a progress bar is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        with tqdm.external_write_mode(self.stream):
            super().emit(record)


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def run_script(main: Callable[[], object]) -> None:
    """Run `main` with progress on standard error. Bad input ends in one message and no traceback."""
    for name, value in (
        ("TRANSFORMERS_VERBOSITY", "error"),
        ("HF_HUB_DISABLE_PROGRESS_BARS", str(not sys.stderr.isatty())),
    ):
        os.environ.setdefault(name, value)
    if "transformers" in sys.modules:
        sys.modules["transformers"].logging.set_verbosity(os.environ["TRANSFORMERS_VERBOSITY"].upper())
        if not sys.stderr.isatty():
            sys.modules["transformers"].logging.disable_progress_bar()
    warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")  # Marian never calls it
    logger, handler = logging.getLogger("hf_lowres"), _AboveProgress()
    logger.setLevel(logging.INFO if is_main_process() else logging.ERROR)
    logger.addHandler(handler)
    try:
        main()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # else Python complains again on exit
        sys.exit(1)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        logger.removeHandler(handler)


def add_publishing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--push-to-hub", metavar="REPO", help="upload the model and its card, privately")
    parser.add_argument("--public", action="store_true", help="make the upload public")


def portable_flags(words: Sequence[str], local: Sequence[str] = ()) -> str:
    """A script's flags for its card: without secrets or this machine's paths, and ending in `--push-to-hub REPO`."""
    left_out = {"--output-dir", "--overwrite", "--push-to-hub", "--hub-token", "--hub_token", *local}
    kept, flag = [], ""
    for word in chain.from_iterable(word.split("=", 1) if word.startswith("--") else [word] for word in words):
        flag = word if word.startswith("--") else flag
        if flag not in left_out:
            label, equals, path = word.rpartition("=")
            is_local = Path(path).is_absolute() or (os.path.exists(path) and not path.startswith("trainers/"))  # noqa: PTH110
            kept.append(label + equals + (Path(path).resolve().name if is_local else path))
    return shlex.join([*kept, "--push-to-hub", "REPO"])


def add_settings(
    parser: argparse.ArgumentParser, without: Sequence[str] = (), kind: type[BaseSettings] = JobSettings
) -> None:
    """Add `--config` and a flag for each setting of a job, but for those that the caller handles itself."""
    parser.set_defaults(settings_kind=kind)
    group = parser.add_argument_group("settings", "Any Trainer setting works too, as in --learning-rate 1e-3.")
    group.add_argument("--config", metavar="FILE", help="a YAML file of settings, which flags override")
    for name, text in _TRAINER_FLAGS.items():
        group.add_argument("--" + name.replace("_", "-"), help=text, metavar="N")
    for setting in fields(kind):
        if setting.name not in without:
            action: Any = argparse.BooleanOptionalAction if setting.type is bool else "store"
            group.add_argument("--" + setting.name.replace("_", "-"), action=action, help=setting.metadata["help"])


def chosen_settings(options: argparse.Namespace, others: Sequence[str], **defaults: Any) -> dict[str, Any]:
    """Flags over the `--config` file over `defaults`. `others` is what `parse_known_args` left over."""
    kind = options.settings_kind
    names = [*_TRAINER_FLAGS, *(setting.name for setting in fields(kind))]
    flags = {name: value for name in names if (value := getattr(options, name, None)) is not None}
    name = None
    for word in others:
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            name = name.replace("-", "_")
            flags[name] = value if has_value else True
        elif name and flags[name] is True:
            flags[name] = word
        else:
            raise InputError(f"{word} follows no flag that takes it. Put the corpus files first.")
    settings = defaults | (read_settings(options.config, kind) if options.config else {}) | flags
    job, arguments = split_settings(settings, kind)
    return {name: getattr(job, name) for name in settings if hasattr(job, name)} | arguments
