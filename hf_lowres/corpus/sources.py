"""From what a user names (files, folders, archives, Hub data sets) to plain files."""

import gzip
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

lazy import datasets
lazy from huggingface_hub import constants, dataset_info

from hf_lowres.errors import InputError, first_line

PathLike = str | os.PathLike[str]
# Text shrinks to a tenth at best, so only a damaged or hostile archive grows by more than this.
MOST_GROWTH, ALWAYS_ALLOWED = 200, 200_000_000
_HUB_NAME = re.compile(r"(?:hf://datasets/)?([\w-][\w.-]*/[\w-]+(?:\.\d[\w-]*)*)(?::([\w.-]+))?(?:@([\w.-]+))?")
_NOT_DATA = re.compile(
    r"(?i)[.~].*|__MACOSX|(readme|licen[cs]e|copying).*|.*\.(md|pdf|docx?|png|jpe?g|dropped\.jsonl)|thumbs\.db"
)


@dataclass
class Sources:
    """Each group is one file that was named, or all that a folder or an archive holds."""

    scratch: Path
    groups: list[list[Path]] = field(default_factory=list)
    _names: dict[str, str] = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        return [path for group in self.groups for path in group]

    def shown(self, text: object) -> str:
        """With the names that the user knows in place of temporary ones."""
        text = str(text)
        for temporary, name in reversed(self._names.items()):
            text = text.replace(temporary, name)
        return text

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def _unpack(self, archive: Path, members: Iterator[tuple[Path, IO[bytes]]]) -> None:
        room = most = max(ALWAYS_ALLOWED, MOST_GROWTH * archive.stat().st_size)
        try:
            for path, stream in members:
                path.parent.mkdir(parents=True, exist_ok=True)
                with stream, path.open("wb") as file:
                    while block := stream.read(1 << 22):
                        if (room := room - file.write(block)) < 0:
                            raise InputError(
                                f"{archive}: it unpacks to over {most:,} bytes. If it is sound, unpack it yourself."
                            )
        except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise InputError(f"{archive}: cannot unpack it ({first_line(error)}).") from None

    def _expand(self, path: Path, within_archive: bool = False) -> list[Path]:
        if path.is_dir():
            inside = [entry for entry in sorted(path.iterdir()) if not _NOT_DATA.fullmatch(entry.name)]
            return [file for entry in inside for file in self._expand(entry, within_archive)]
        if path.suffix.lower() == ".gz":
            self._names[str(file := self._new_folder() / path.stem)] = str(path)
            self._unpack(path, iter([(file, gzip.open(path))]))  # type: ignore[list-item]  # noqa: SIM115
            return [file]
        if path.suffix.lower() != ".zip":
            return [path]
        if within_archive:
            raise InputError(f"{path}: an archive within an archive. Unpack it yourself.")
        self._names[str(folder := self._new_folder())] = str(path)

        def members() -> Iterator[tuple[Path, IO[bytes]]]:
            with zipfile.ZipFile(path) as archive:
                for member in (member for member in archive.infolist() if not member.is_dir()):
                    parts = (part for part in re.split(r"[/\\:]", member.filename) if part.strip("."))
                    yield folder.joinpath(*parts), archive.open(member)

        self._unpack(path, members())
        return self._expand(folder, within_archive=True)

    def _download(self, name: str, repository: str, config: str | None, split: str | None) -> Path:
        try:
            if not constants.HF_HUB_OFFLINE:
                dataset_info(
                    repository, timeout=min(10, constants.HF_HUB_ETAG_TIMEOUT)
                )  # unlike a download, this does not retry for minutes
            rows = datasets.load_dataset(repository, config, split=split or "train")
        except Exception as error:  # each HTTP client has errors of its own
            raise InputError(f"{name}: no such file or folder, nor a Hub data set ({first_line(error)})") from None
        self._names[str(file := self._new_folder() / "rows.parquet")] = name
        rows.to_parquet(file)
        return file

    def add(self, name: PathLike) -> None:
        if Path(name).exists():
            if not (files := self._expand(Path(name))):
                raise InputError(f"{name}: it holds no data file.")
            self.groups.append(files)
        elif isinstance(name, str) and (found := _HUB_NAME.fullmatch(name)) and not Path(name).parent.is_dir():
            self.groups.append([self._download(name, *found.groups())])
        else:
            raise InputError(f"{name}: no such file.")


@contextmanager
def opened(names: PathLike | Sequence[PathLike]) -> Iterator[Sources]:
    with tempfile.TemporaryDirectory() as scratch:
        sources = Sources(Path(scratch))
        try:
            for name in [names] if isinstance(names, str | os.PathLike) else names:
                sources.add(name)
            yield sources
        except InputError as error:
            raise InputError(sources.shown(error)) from None
