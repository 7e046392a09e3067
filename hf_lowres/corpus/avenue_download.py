"""Fetching AVENUE once, from a fixed commit."""

import hashlib
import logging
import os
import shutil
import tarfile
import tempfile
import unicodedata
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from huggingface_hub import cached_assets_path

from hf_lowres.errors import InputError

logger = logging.getLogger(__name__)

REPOSITORY = "https://github.com/mingjund/mapudungun-corpus"
COMMIT = "ae988172e51d5c2cfb72d374b080901868fdb6f4"
# Of the files' content, because GitHub's archives are not stable byte for byte.
CONTENT_SHA256 = "05f4a6c4cb6e73b4ef41d5864a4eee254d82455b89008d0c8612fe87a5a98cb1"
TRANSCRIPTS = "translation-clean"
SPLIT_LISTS = {
    "train": "dataset_splits/mt/training_files.txt",
    "validation": "dataset_splits/mt/dev_files.txt",
    "test": "dataset_splits/mt/test_files.txt",
}


def content_digest(root: Path) -> str:
    files = [*(root / TRANSCRIPTS).glob("*.txt"), *(root / name for name in SPLIT_LISTS.values())]
    names = {unicodedata.normalize("NFC", file.name): file for file in files if file.is_file()}
    listing = "".join(f"{name} {hashlib.sha256(names[name].read_bytes()).hexdigest()}\n" for name in sorted(names))
    return hashlib.sha256(listing.encode()).hexdigest()


def _unpack(url: str, folder: Path) -> None:
    with urlopen(url, timeout=10) as response, tarfile.open(fileobj=response, mode="r|gz") as archive:
        for member in archive:
            name = PurePosixPath(*PurePosixPath(member.name).parts[1:])
            wanted = str(name) in SPLIT_LISTS.values() or (str(name.parent) == TRANSCRIPTS and name.suffix == ".txt")
            if wanted and member.isfile() and (content := archive.extractfile(member)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    shutil.copyfileobj(content, file)


def download_avenue() -> Path:
    """The cached corpus folder. `HF_LOWRES_AVENUE_URL` names a mirror of the archive."""
    cache = cached_assets_path("hf_lowres", "avenue")
    if (cache / COMMIT).is_dir():
        return cache / COMMIT
    url = os.environ.get("HF_LOWRES_AVENUE_URL", f"{REPOSITORY}/archive/{COMMIT}.tar.gz")
    logger.info("Downloading the AVENUE corpus (CC BY-NC-SA 3.0) from %s", url)
    with tempfile.TemporaryDirectory(dir=cache) as staging:
        folder = Path(staging, COMMIT)
        try:
            _unpack(url, folder)
        except (OSError, EOFError, HTTPException, tarfile.TarError) as error:
            raise InputError(f"Cannot download the AVENUE corpus from {url} ({error}).") from None
        if content_digest(folder) != CONTENT_SHA256:
            raise InputError(f"{url} does not hold the AVENUE corpus at commit {COMMIT[:7]}: its content differs.")
        if not (cache / COMMIT).is_dir():  # another process may have finished first
            folder.rename(cache / COMMIT)
    return cache / COMMIT
