"""A job's output folder, in which nothing is replaced unasked."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hf_lowres.corpus.seen import HELD_OUT_FILE, SEEN_FILE
from hf_lowres.errors import InputError
from hf_lowres.evaluation.report import REPORT_FILE
from hf_lowres.files import replacing
from hf_lowres.hub.upload import artefacts
from hf_lowres.trainers.budget import BUDGET_FILE
from hf_lowres.trainers.checkpoints import last_checkpoint, list_checkpoints

FORMAT = 1
SETTINGS_FILE, RESULTS_FILE = "settings.json", "results.json"
DROPPED_FILE, TRANSLATIONS_FILE = "dropped.jsonl", "test_translations.jsonl"
_RECORDS = (SETTINGS_FILE, BUDGET_FILE, DROPPED_FILE, TRANSLATIONS_FILE, REPORT_FILE)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as file:
        print(json.dumps({"format": FORMAT, **content}, indent=2, ensure_ascii=False), file=file)


def read_json(path: Path) -> dict[str, Any]:
    content = json.loads(path.read_text("utf-8"))
    if content.get("format", FORMAT) > FORMAT:
        raise InputError(f"{path} has format {content['format']}. Upgrade hf_lowres to open it.")
    return content


def _checkpoints(folder: Path) -> list[Path]:
    return list(list_checkpoints(folder).values())


def remove_model(folder: Path) -> None:
    """Make way for another model, so that no file of the earlier one is taken for part of it."""
    for stale in [
        *artefacts(folder),
        folder / TRANSLATIONS_FILE,
        folder / REPORT_FILE,
        folder / SEEN_FILE,
        folder / HELD_OUT_FILE,
    ]:
        stale.unlink(missing_ok=True)


def refuse_to_replace(folder: Path, found: Sequence[Path] = ()) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.")
    if found := [*artefacts(folder), *_checkpoints(folder), *found]:
        raise InputError(f"{folder} already holds {found[0].name}. Choose another folder, or give --overwrite.")


def _is_ours(folder: Path) -> bool:
    return (folder / SETTINGS_FILE).is_file() and b'"the corpus"' in (folder / SETTINGS_FILE).read_bytes()


def stored_setting(folder: Path, name: str) -> Any:
    return read_json(folder / SETTINGS_FILE).get(name) if _is_ours(folder) else None


def changed_setting(folder: Path, description: dict[str, Any], defaults: dict[str, Any]) -> str | None:
    """The first difference between the job in the folder and this one, in words."""
    stored, current = defaults | read_json(folder / SETTINGS_FILE), json.loads(json.dumps(description))
    names = sorted((stored.keys() | current.keys()) - {"format"})
    changes = (f"{n} was {stored.get(n)}, not {current.get(n)}" for n in names if stored.get(n) != current.get(n))
    return next(changes, None)


def refuse_other_jobs(folder: Path) -> bool:
    """Refuse a folder that holds a model or someone's files, and say whether it holds an unfinished run."""
    is_ours = _is_ours(folder)
    if is_ours and _checkpoints(folder) and not (folder / RESULTS_FILE).exists():
        return True
    refuse_to_replace(folder, [] if is_ours else [folder / name for name in _RECORDS if (folder / name).exists()])
    return False


def checkpoint_to_resume(folder: Path, description: dict[str, Any], defaults: dict[str, Any]) -> str | None:
    """The last whole checkpoint of an unfinished run of this same job."""
    if not refuse_other_jobs(folder):
        return None
    if change := changed_setting(folder, description, defaults):
        raise InputError(
            f"{folder} holds an unfinished run in which {change}. Run it as it was to resume, or give --overwrite."
        )
    return last_checkpoint(folder)


def start_afresh(folder: Path, description: dict[str, Any]) -> None:
    """An earlier model stays until its replacement is ready."""
    folder.mkdir(parents=True, exist_ok=True)
    for checkpoint in _checkpoints(folder):
        shutil.rmtree(checkpoint)
    (folder / BUDGET_FILE).unlink(missing_ok=True)
    write_json(folder / SETTINGS_FILE, description)
