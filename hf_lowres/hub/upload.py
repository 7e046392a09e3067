"""Uploads: private unless asked, and of named files only."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, constants
from huggingface_hub.errors import RepositoryNotFoundError

from hf_lowres.errors import InputError, first_line
lazy from hf_lowres.generation.cache import export
lazy from hf_lowres.generation.conversion import ConversionError

_ARTEFACTS = (
    *("model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json"),
    *("config.json", "generation_config.json", "README.md", "results.json"),
    *("tokenizer.json", "tokenizer_config.json", "added_tokens.json", "special_tokens_map.json"),
    *("vocab.json", "source.spm", "target.spm", "sentencepiece.bpe.model"),
)
_CONVERTED = "ctranslate2"


def artefacts(folder: Path) -> list[Path]:
    """The files that make up a published model. None of them holds a sentence of the corpus."""
    return [path for pattern in _ARTEFACTS for path in sorted(folder.glob(pattern))]


def upload(
    files: Mapping[str, Path],
    replaced: Sequence[str],
    repo_id: str,
    kind: str,
    private: bool,
    token: str | None,
    dry_run: bool,
) -> str:
    """One commit, which also removes the repository's other files that match `replaced`."""
    if dry_run:
        lines = (f"{path.stat().st_size:>14,}  {name}" for name, path in files.items())
        return "\n".join([f"These would go to {repo_id}, {'privately' if private else 'in public'}:", *lines])
    api = HfApi(token=token)
    try:
        with suppress(RepositoryNotFoundError):  # the later calls would wait for a silent server without end
            api.repo_info(repo_id, repo_type=kind, timeout=min(10, constants.HF_HUB_ETAG_TIMEOUT))
        url = api.create_repo(repo_id, private=private, repo_type=kind, exist_ok=True)
        info: Any = api.repo_info(url.repo_id, repo_type=kind)
        if not (is_refused := private and not info.private):
            present = (file.rfilename for file in info.siblings or ())
            stale = [name for name in present if name not in files and any(fnmatch(name, own) for own in replaced)]
            operations = [
                *map(CommitOperationDelete, stale),
                *map(CommitOperationAdd, files, files.values(), strict=True),
            ]
            api.create_commit(url.repo_id, operations, commit_message=f"Upload the {kind}", repo_type=kind)  # type: ignore[arg-type]
    except Exception as error:  # each HTTP client has errors of its own
        raise InputError(f"Cannot upload to {repo_id}: {first_line(error)} Nothing here has changed.") from None
    if is_refused:
        raise InputError(f"{repo_id} is public, so nothing was uploaded. To publish there, give --public.")
    return str(url)


def _local(name: str | os.PathLike[str], token: str | None) -> Path:
    if Path(name).exists():
        return Path(name)
    try:
        return Path(HfApi(token=token).snapshot_download(str(name), allow_patterns=list(_ARTEFACTS)))
    except Exception as error:
        raise InputError(f"Cannot find {name} as a folder or on the Hub: {first_line(error)}") from None


def push_model(
    folder: str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool = True,
    token: str | None = None,
    ctranslate2: bool = False,
    dry_run: bool = False,
) -> str:
    """Upload a model with its tokenizer, card and results, and return its address, or with `dry_run` the files."""
    local = _local(folder, token)
    files = {path.name: path for path in artefacts(local)}
    if not any(name.endswith(".safetensors") for name in files):
        raise InputError(f"{folder} holds no model.")
    with tempfile.TemporaryDirectory() as converted:
        if ctranslate2:
            try:
                export(str(local), Path(converted))
            except ConversionError as error:
                raise InputError(f"CTranslate2 cannot run {folder}: {error}") from None
            files |= {f"{_CONVERTED}/{path.name}": path for path in sorted(Path(converted).iterdir())}
        replaced = [*(name for name in _ARTEFACTS if name != "README.md"), f"{_CONVERTED}/*"]
        return upload(files, replaced, repo_id, "model", private, token, dry_run)
