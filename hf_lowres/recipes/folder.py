"""A job's output folder, in which nothing is replaced unasked."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset

from hf_lowres.corpus.columns import PAIR_COLUMNS
from hf_lowres.corpus.seen import SEEN_FILE
from hf_lowres.corpus.spool import batches
from hf_lowres.errors import InputError
from hf_lowres.hub.upload import artefacts
from hf_lowres.trainers.budget import BUDGET_FILE
from hf_lowres.trainers.checkpoints import list_checkpoints

FORMAT = 1
SETTINGS_FILE, RESULTS_FILE = "settings.json", "results.json"
DROPPED_FILE, TRANSLATIONS_FILE = "dropped.jsonl", "test_translations.jsonl"
_RECORDS = (SETTINGS_FILE, BUDGET_FILE, DROPPED_FILE, TRANSLATIONS_FILE)


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps({"format": FORMAT, **content}, indent=2, ensure_ascii=False) + "\n", "utf-8")


def read_json(path: Path) -> dict[str, Any]:
    content = json.loads(path.read_text("utf-8"))
    if content.get("format", FORMAT) > FORMAT:
        raise InputError(f"{path} has format {content['format']}. Upgrade hf_lowres to open it.")
    return content


def fingerprint(corpora: Iterable[Dataset]) -> str:
    digest = hashlib.sha256()
    for corpus in corpora:
        for name in PAIR_COLUMNS if "source" in corpus.column_names else ("text", "lang"):
            for number, batch in enumerate(batches(corpus.select_columns(name))):
                digest.update(("\n" * bool(number) + "\n".join(batch[name].to_pylist())).encode())
            digest.update(b"\0")
    return digest.hexdigest()[:16]


def _checkpoints(folder: Path) -> list[Path]:
    return list(list_checkpoints(folder).values())


def remove_model(folder: Path) -> None:
    """Make way for another model, so that no file of the earlier one is taken for part of it."""
    for stale in [*artefacts(folder), folder / TRANSLATIONS_FILE, folder / SEEN_FILE]:
        stale.unlink(missing_ok=True)


def refuse_to_replace(folder: Path, found: Sequence[Path] = ()) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.")
    if found := [*artefacts(folder), *_checkpoints(folder), *found]:
        raise InputError(f"{folder} already holds {found[0].name}. Choose another folder, or give --overwrite.")


def changed_setting(folder: Path, description: dict[str, Any], defaults: dict[str, Any]) -> str | None:
    """The first difference between the job in the folder and this one, in words."""
    stored, current = defaults | read_json(folder / SETTINGS_FILE), json.loads(json.dumps(description))
    names = sorted((stored.keys() | current.keys()) - {"format"})
    changes = (f"{n} was {stored.get(n)}, not {current.get(n)}" for n in names if stored.get(n) != current.get(n))
    return next(changes, None)


def checkpoint_to_resume(folder: Path, description: dict[str, Any], defaults: dict[str, Any]) -> str | None:
    """The last whole checkpoint of an unfinished run of this same job."""
    is_ours = (folder / SETTINGS_FILE).is_file() and b'"the corpus"' in (folder / SETTINGS_FILE).read_bytes()
    if not is_ours or not _checkpoints(folder) or (folder / RESULTS_FILE).exists():
        refuse_to_replace(folder, [] if is_ours else [folder / name for name in _RECORDS if (folder / name).exists()])
        return None
    if change := changed_setting(folder, description, defaults):
        raise InputError(
            f"{folder} holds an unfinished run in which {change}. Run it as it was to resume, or give --overwrite."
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
