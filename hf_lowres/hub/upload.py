"""Uploads: private unless asked, and of named files only."""

import os
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi

from hf_lowres.errors import InputError, first_line

_ARTEFACTS = (
    *("model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json"),
    *("config.json", "generation_config.json", "README.md", "results.json"),
    *("tokenizer.json", "tokenizer_config.json", "added_tokens.json", "special_tokens_map.json"),
    *("vocab.json", "source.spm", "target.spm", "sentencepiece.bpe.model"),
)


def artefacts(folder: Path) -> list[Path]:
    """The files that make up a published model. None of them holds a sentence of the corpus."""
    return [path for pattern in _ARTEFACTS for path in sorted(folder.glob(pattern))]


def push_model(folder: str | os.PathLike[str], repo_id: str, *, private: bool = True, token: str | None = None) -> str:
    """Upload a model with its tokenizer, card and results, and return its address."""
    files = artefacts(Path(folder))
    if not any(file.suffix == ".safetensors" for file in files):
        raise InputError(f"{folder} holds no model.")
    api = HfApi(token=token)
    try:
        url = api.create_repo(repo_id, private=private, exist_ok=True)
        is_refused = private and not api.model_info(url.repo_id).private
        if not is_refused:
            operations = [CommitOperationAdd(file.name, file) for file in files]
            api.create_commit(url.repo_id, operations, commit_message="Upload the model")
    except Exception as error:  # each HTTP client has errors of its own
        raise InputError(f"Cannot upload to {repo_id}: {first_line(error)} The model is safe in {folder}.") from None
    if is_refused:
        raise InputError(f"{repo_id} is public, so nothing was uploaded. To publish there, give --public.")
    return str(url)
