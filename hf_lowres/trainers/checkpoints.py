"""The checkpoints in an output folder."""

import os
from pathlib import Path


def list_checkpoints(folder: str | os.PathLike[str]) -> dict[int, Path]:
    """By step, in order."""
    steps = ((path.name.removeprefix("checkpoint-"), path) for path in Path(folder).glob("checkpoint-*"))
    return dict(sorted((int(step), path) for step, path in steps if step.isdigit()))
