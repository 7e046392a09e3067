"""A tokenizer's files, open for editing. Every edit returns a new draft."""

import atexit
import copy
import json
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from transformers import PreTrainedTokenizerBase

from hf_lowres.corpus.spool import batched, without_cycle_collection
from hf_lowres.families.base import Family
from hf_lowres.vocabulary.words import Words, both_sides, split_words

SPACE = "▁"
# A run of pieces within which a new piece could form.
Unit = list[str]

_SENTINEL_OR_BYTE = re.compile(r"▁?<extra_id_\d+>|<0x[0-9A-F]{2}>")


@dataclass(frozen=True)
class Piece:
    text: str
    log_frequency: float | None = None  # None: as rare as the rarest
    parts: tuple[str, ...] = ()  # the two pieces that merge into it


def unigram_scores(scores: dict[str, float], pieces: Iterable[Piece]) -> dict[str, float]:
    """Scores for the pieces not yet in `scores`, each high enough to beat its own parts."""
    lowest = min(scores.values())
    new: dict[str, float] = {}
    for piece in pieces:
        if piece.text not in scores and piece.text not in new:
            of_parts = sum(scores.get(part, new.get(part, lowest)) for part in piece.parts) if piece.parts else lowest
            new[piece.text] = lowest if piece.log_frequency is None else max(piece.log_frequency, of_parts + 0.01)
    return new


class Draft(ABC):
    kind: str  # Unigram, BPE or WordPiece
    scores: dict[str, float]  # for Unigram, on the source side
    has_two_sides = False

    def __init__(self, tokenizer: PreTrainedTokenizerBase, family: Family, folder: Path) -> None:
        self.settings: dict[str, Any] = json.loads((folder / "tokenizer_config.json").read_text("utf-8"))
        self.tokenizer_class, self.name = type(tokenizer), tokenizer.name_or_path
        # Tokens whose class fixes them to the end of the vocabulary.
        self.trailing = family.trailing_tokens(tokenizer)
        self.added = {token.content: token.__getstate__() for token in tokenizer.added_tokens_decoder.values()}
        self.reserved = {*self.added, *self.trailing, *family.language_tokens(tokenizer).values()}
        self.new_specials: list[str] = []
        by_id = {index: token for token, index in tokenizer.get_vocab().items()}
        by_id |= {tokenizer.convert_tokens_to_ids(token): token for token in self.trailing}
        self.original = [by_id.get(index, f"<unused_{index}>") for index in range(max(by_id) + 1)]
        trailing = set(self.trailing)
        self.body = [token for token in self.original if token not in trailing]

    @cached_property
    def tokens(self) -> list[str]:
        return self.body + self.trailing

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.tokens)}

    def _edited(self, new_tokens: Iterable[str] = ()) -> Self:
        draft = copy.copy(self)
        for name in [name for name in vars(draft) if isinstance(getattr(type(self), name, None), cached_property)]:
            delattr(draft, name)
        draft.body = self.body + [token for token in dict.fromkeys(new_tokens) if token not in self.ids]
        return draft

    @abstractmethod
    def segment(self, words: list[str], target: bool) -> list[list[Unit]]:
        """Each word's units."""

    @abstractmethod
    def covering(self, words: Words) -> Self:
        """A draft that spells these words exactly, with as few new pieces as that takes."""

    @abstractmethod
    def with_pieces(self, pieces: Sequence[Piece]) -> Self: ...

    @abstractmethod
    def merge_rank(self, left: str, right: str) -> float | None:
        """For BPE: lower ranks merge first, and None never."""

    @abstractmethod
    def _write(self, folder: Path) -> dict[str, Any]:
        """Write the vocabulary files, and return the settings that go with them."""

    def ready_to_learn(self, words: Words) -> Self:
        return self

    def words(self, text: str) -> list[str]:
        """Parts of a text that are segmented alone as they are in it."""
        return split_words(text)

    def join(self, left: str, right: str) -> str:
        return left + right

    def characters(self, piece: str) -> list[str]:
        """The one-character pieces that spell a piece."""
        return list(piece)

    def surface(self, piece: str) -> str:
        """The text of a piece."""
        return piece.replace(SPACE, " ")

    def with_special(self, token: str) -> Self:
        draft = self._edited([token])
        flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
        draft.added = self.added | {token: {"content": token, "special": True, **flags}}
        draft.reserved, draft.new_specials = self.reserved | {token}, [*self.new_specials, token]
        return draft

    def keeping(self, pieces: set[str]) -> Self:
        """A draft with these pieces, the special tokens, and all that it takes to spell other words."""
        needed = self.with_intermediates(pieces) | self.reserved
        draft = self._edited()
        draft.body = [
            token
            for token in self.body
            if token in needed or len(self.characters(token)) == 1 or _SENTINEL_OR_BYTE.fullmatch(token)
        ]
        return draft

    def units(self, words: Words) -> Iterator[tuple[Unit, int]]:
        """Every unit of the words, with its word's count."""
        for target, counts in enumerate(words if self.has_two_sides else [both_sides(words)]):
            for chunk in batched(counts):
                for word, units in zip(chunk, self.segment(chunk, bool(target)), strict=True):
                    for unit in units:
                        yield unit, counts[word]

    @without_cycle_collection()
    def piece_counts(self, words: Words) -> Counter[str]:
        counts: Counter[str] = Counter()
        for unit, count in self.units(words):
            for piece in unit:
                counts[piece] += count
        return counts

    def with_intermediates(self, pieces: Iterable[str]) -> set[str]:
        """The pieces, and those that BPE passes through on its way to them."""
        needed = set(pieces)
        for piece in list(needed) if self.kind == "BPE" else ():
            symbols = self.characters(piece)
            while ranks := [
                (rank, at) for at, pair in enumerate(pairwise(symbols)) if (rank := self.merge_rank(*pair)) is not None
            ]:
                at = min(ranks)[1]
                symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
                needed.add(symbols[at])
        return needed

    def build(self) -> PreTrainedTokenizerBase:
        """The tokenizer as a stock loader makes it of the files, so that saving and loading change nothing."""
        folder = Path(tempfile.mkdtemp(prefix="hf_lowres-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)  # SentencePiece classes reread it when copied
        settings = self.settings | self._write(folder)
        settings |= {"clean_up_tokenization_spaces": False, "model_input_names": ["input_ids", "attention_mask"]}
        specials = settings.pop("additional_special_tokens", None)
        specials = [*(settings.get("extra_special_tokens") or specials or []), *self.new_specials]
        settings |= {"extra_special_tokens": specials} if specials else {}
        (folder / "tokenizer_config.json").write_text(json.dumps(settings), "utf-8")
        tokenizer = self.tokenizer_class.from_pretrained(folder)
        tokenizer.name_or_path = self.name
        return tokenizer
