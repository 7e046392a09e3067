"""Sets of sentences at eight bytes each, for keeping held-out text and training text apart across jobs."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hf_lowres.corpus.arrays import sentence_hashes
from hf_lowres.corpus.columns import PAIR_COLUMNS
from hf_lowres.corpus.spool import batches
from hf_lowres.files import replacing
from hf_lowres.languages.sentences import split_sentences
from hf_lowres.languages.text import fold_to_ascii

SEEN_FILE, HELD_OUT_FILE = "seen.npy", "held_out.npy"
_DISTINCTIVE = 30  # characters; a shorter sentence inside a longer text gives nothing away


def fingerprint(corpora: Iterable[Dataset]) -> str:
    digest = hashlib.sha256()
    for corpus in corpora:
        for name in [name for name in (*PAIR_COLUMNS, "text", "lang", "label") if name in corpus.column_names]:
            for number, batch in enumerate(batches(corpus.select_columns(name))):
                digest.update(("\n" * bool(number) + "\n".join(map(str, batch[name].to_pylist()))).encode())
            digest.update(b"\0")
    return digest.hexdigest()[:16]


def _with_parts(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of the texts and of the sentences in them, and the text that each belongs to."""
    parts, owners = list(texts), list(range(len(texts)))
    for owner, text in enumerate(texts):
        if len(text) > _DISTINCTIVE and len(sentences := split_sentences(text)) > 1:
            parts += (found := [sentence for sentence in sentences if len(sentence) >= _DISTINCTIVE])
            owners += [owner] * len(found)
    return sentence_hashes(parts), np.array(owners, int)


def _sides(batch: pa.Table) -> list[list[str]]:
    names = ["text"] if "text" in batch.column_names else ["source", "target"]
    return [batch[name].fill_null("").to_pylist() for name in names]


@dataclass(frozen=True)
class Sentences:
    hashes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted

    @classmethod
    def of(cls, corpora: Iterable[Dataset], ascii_fold: bool = False) -> Sentences:
        sides = (side for corpus in corpora for batch in batches(corpus) for side in _sides(batch))
        parts = [_with_parts([fold_to_ascii(t) for t in side] if ascii_fold else side)[0] for side in sides]
        return cls(np.unique(np.concatenate([cls().hashes, *parts])))

    @classmethod
    def seen_by(cls, model: str | os.PathLike[str] | None, name: str = SEEN_FILE) -> Sentences:
        """What a model in a folder that hf_lowres wrote was trained on. Nothing is known of any other."""
        return cls(np.load(Path(model, name))) if model and Path(model, name).is_file() else cls()

    def save(self, folder: Path, name: str = SEEN_FILE) -> None:
        with replacing(folder / name, "wb") as file:
            np.save(file, self.hashes)

    def digest(self) -> str:
        return hashlib.sha256(self.hashes.tobytes()).hexdigest()[:16]

    def __or__(self, other: Sentences) -> Sentences:
        return Sentences(np.union1d(self.hashes, other.hashes))

    def holds(self, texts: Sequence[str]) -> np.ndarray:
        """Which of the texts are in the set, or have a sentence that is."""
        if not len(self.hashes) or not texts:
            return np.zeros(len(texts), bool)
        hashes, owners = _with_parts(texts)
        found = self.hashes[np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)] == hashes
        return np.bincount(owners, found, len(texts)) > 0

    def holds_rows(self, corpus: Dataset) -> np.ndarray:
        if not len(self.hashes) or not len(corpus):
            return np.zeros(len(corpus), bool)
        return np.concatenate([np.any([self.holds(side) for side in _sides(part)], 0) for part in batches(corpus)])
