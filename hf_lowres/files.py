"""Writing so that a crash leaves the old file or the new one, and never half of either."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import BaseFileLock, FileLock, Timeout
lazy from safetensors import SafetensorError

from hf_lowres.errors import InputError, first_line


@contextmanager
def writing(folder: str | Path) -> Iterator[None]:
    """Each library has an error of its own for a full disk."""
    try:
        yield
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"Cannot write {folder}: {first_line(error)}. If the disk is full, make room, and run it again."
        ) from None


@contextmanager
def replacing(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open(mode, **{} if "b" in mode else {"encoding": "utf-8", "newline": ""}) as file:  # type: ignore[call-overload]
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A place to write several files, which move into the folder once all of them are whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".part", ".", folder) as draft:
        yield Path(draft)
        for file in Path(draft).iterdir():
            file.replace(folder / file.name)


def claim_folder(folder: Path) -> BaseFileLock:
    """A lock that lasts until it is released or this process ends. It keeps out other processes only."""
    lock = FileLock(folder.resolve() / ".lock", is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another folder.") from None
    return lock


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Choose another name, or give --overwrite.")
