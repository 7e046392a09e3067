"""Converted models, kept by the content of their files."""

import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import xxhash
from huggingface_hub import constants
lazy from huggingface_hub import hf_hub_download, try_to_load_from_cache

from hf_lowres import __version__
from hf_lowres.generation.profile import PROFILE_FILE, Profile
from hf_lowres.generation.spelling import Speller
lazy from hf_lowres.families.loading import load_pretrained
lazy from hf_lowres.generation.conversion import convert

_LAYOUT = 1  # raise it when what is cached changes between releases
_MOST_KEPT = 8
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_OTHER_FILES = ("*config.json", "*token*.json", "*vocab.*", "merges.txt", "*.spm", "*.model")


def _root() -> Path:
    return Path(constants.HF_ASSETS_CACHE, "hf_lowres", "ctranslate2")


def model_folder(name: str) -> Path | None:
    """The folder itself, or where the newest version of a Hub model is or will be."""
    if Path(name).is_dir():
        return Path(name)
    try:
        is_known = try_to_load_from_cache(name, "config.json")
        return Path(hf_hub_download(name, "config.json", etag_timeout=3)).parent if is_known else None
    except Exception:  # loading says what is wrong
        return None


def _entry(name: str, precision: str) -> Path | None:
    folder = model_folder(name)
    if folder is None or not any(any(folder.glob(pattern)) for pattern in _WEIGHTS):
        return None
    digest = xxhash.xxh3_128(f"{_LAYOUT} {__version__} {version('ctranslate2')} {precision}".encode())
    for path in sorted({path for pattern in (*_WEIGHTS, *_OTHER_FILES) for path in folder.glob(pattern)}):
        digest.update(path.name.encode())
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return _root() / digest.hexdigest()


def export(name: str, folder: Path, precision: str = "int8") -> None:
    """Write a converted copy with all that it takes to translate."""
    model, tokenizer = load_pretrained(name)
    profile = Profile.of(model, tokenizer)
    convert(model, tokenizer, profile, folder, spend=precision == "int8")
    Speller.of(tokenizer).save(folder)
    profile.save(folder)


def converted(name: str, precision: str) -> Path:
    """The folder of the converted model, made if need be."""
    entry = _entry(name, precision)
    if entry is None or not (entry / PROFILE_FILE).is_file():
        root = _root()
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as temporary:
            (draft := Path(temporary, "model")).mkdir()
            export(name, draft, precision)
            entry = entry or _entry(name, precision)  # a Hub model has arrived by now
            if entry is None:
                raise RuntimeError("its weights are not in the usual files")
            try:
                draft.rename(entry)
            except OSError:
                if not (entry / PROFILE_FILE).is_file():  # else another process was quicker
                    raise
        for old in sorted(root.iterdir(), key=os.path.getmtime)[:-_MOST_KEPT]:
            shutil.rmtree(old, ignore_errors=True)
    entry.touch()
    return entry
