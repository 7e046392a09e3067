"""A job's output folder, in which nothing is replaced unasked."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datasets import DatasetDict

from hf_lowres.corpus.columns import PAIR_COLUMNS, column
from hf_lowres.errors import InputError
from hf_lowres.hub.upload import artefacts
from hf_lowres.trainers.budget import BUDGET_FILE

FORMAT = 1
SETTINGS_FILE, RESULTS_FILE = "settings.json", "results.json"
DROPPED_FILE, TRANSLATIONS_FILE = "dropped.jsonl", "test_translations.jsonl"
_RECORDS = (SETTINGS_FILE, BUDGET_FILE, DROPPED_FILE, TRANSLATIONS_FILE)


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps({"format": FORMAT, **content}, indent=2, ensure_ascii=False) + "\n", "utf-8")


def fingerprint(splits: DatasetDict) -> str:
    digest = hashlib.sha256()
    for split in splits.values():
        for name in PAIR_COLUMNS:
            digest.update("\n".join(column(split, name)).encode() + b"\0")
    return digest.hexdigest()[:16]


def _checkpoints(folder: Path) -> list[Path]:
    found = [path for path in folder.glob("checkpoint-*") if path.name.split("-")[-1].isdigit()]
    return sorted(found, key=lambda path: int(path.name.split("-")[-1]))


def refuse_to_replace(folder: Path, found: Sequence[Path] = ()) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.")
    if found := [*artefacts(folder), *_checkpoints(folder), *found]:
        raise InputError(f"{folder} already holds {found[0].name}. Choose another folder, or give --overwrite.")


def checkpoint_to_resume(folder: Path, description: dict[str, Any]) -> str | None:
    """The last whole checkpoint of an unfinished run of this same job."""
    is_ours = (folder / SETTINGS_FILE).is_file() and b'"the corpus"' in (folder / SETTINGS_FILE).read_bytes()
    if not is_ours or not _checkpoints(folder) or (folder / RESULTS_FILE).exists():
        refuse_to_replace(folder, [] if is_ours else [folder / name for name in _RECORDS if (folder / name).exists()])
        return None
    stored, current = json.loads((folder / SETTINGS_FILE).read_text("utf-8")), json.loads(json.dumps(description))
    for name in sorted((stored.keys() | current.keys()) - {"format"}):
        if stored.get(name) != current.get(name):
            raise InputError(
                f"{folder} holds an unfinished run in which {name} was {stored.get(name)}, not {current.get(name)}. "
                "Run it as it was to resume, or give --overwrite."
            )
    whole = [path for path in _checkpoints(folder) if (path / "trainer_state.json").is_file()]  # written last
    return str(whole[-1]) if whole else None


def start_afresh(folder: Path, description: dict[str, Any]) -> None:
    """An earlier model stays until its replacement is ready."""
    folder.mkdir(parents=True, exist_ok=True)
    for checkpoint in _checkpoints(folder):
        shutil.rmtree(checkpoint)
    (folder / BUDGET_FILE).unlink(missing_ok=True)
    write_json(folder / SETTINGS_FILE, description)
