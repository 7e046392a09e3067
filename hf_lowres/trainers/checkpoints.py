"""The checkpoints in an output folder."""

import json
import os
import shutil
from pathlib import Path

STATE_FILE = "trainer_state.json"


def list_checkpoints(folder: str | os.PathLike[str]) -> dict[int, Path]:
    """By step, in order."""
    steps = ((path.name.removeprefix("checkpoint-"), path) for path in Path(folder).glob("checkpoint-*"))
    return dict(sorted((int(step), path) for step, path in steps if step.isdigit()))


def _is_whole(checkpoint: Path) -> bool:
    """The state is written last."""
    try:
        json.loads((checkpoint / STATE_FILE).read_bytes())
    except OSError, ValueError:
        return False
    return True


def last_checkpoint(folder: str | os.PathLike[str]) -> str | None:
    return next((str(path) for path in reversed(list_checkpoints(folder).values()) if _is_whole(path)), None)


def remove_broken_checkpoints(folder: str | os.PathLike[str]) -> None:
    for path in list_checkpoints(folder).values():
        if not _is_whole(path):
            shutil.rmtree(path, ignore_errors=True)
