"""Drafts of Marian's and M2M100's tokenizers, where SentencePiece models segment and a `vocab.json` numbers."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec
from transformers import PreTrainedTokenizerBase

from hf_lowres.families.base import Family
from hf_lowres.vocabulary.charsmap import sparing
from hf_lowres.vocabulary.draft import SPACE, Draft, Piece, Unit, unigram_scores
from hf_lowres.vocabulary.words import Words, alphabet, both_sides

_NORMAL = ModelProto.SentencePiece.NORMAL


def _copied(model: ModelProto) -> ModelProto:
    return ModelProto.FromString(model.SerializeToString())


class SentencePieceDraft(Draft):
    def __init__(self, tokenizer: PreTrainedTokenizerBase, family: Family, folder: Path) -> None:
        super().__init__(tokenizer, family, folder)
        self.files = sorted(file.name for file in folder.iterdir() if file.suffix in (".spm", ".model"))
        self.models = [ModelProto.FromString((folder / name).read_bytes()) for name in self.files]  # source first
        self.has_two_sides = len(self.models) == 2
        self.kind = "BPE" if self.models[0].trainer_spec.model_type == TrainerSpec.BPE else "Unigram"
        self.unlisted = set(self.trailing) - json.loads((folder / "vocab.json").read_text("utf-8")).keys()

    def _write(self, folder: Path) -> dict[str, Any]:
        for name, model in zip(self.files, self.models, strict=True):
            (folder / name).write_bytes(model.SerializeToString())
        listed = {token: index for token, index in self.ids.items() if token not in self.unlisted}
        (folder / "vocab.json").write_text(json.dumps(listed), "utf-8")
        spare_rows = {"num_madeup_words": 0} if "num_madeup_words" in self.settings else {}
        added = {self.ids[token]: flags for token, flags in self.added.items()}
        return {"added_tokens_decoder": added, "sp_model_kwargs": {}, **spare_rows}

    @cached_property
    def _processors(self) -> list[SentencePieceProcessor]:
        return [SentencePieceProcessor(model_proto=model.SerializeToString()) for model in self.models]

    def segment(self, words: list[str], target: bool) -> list[list[Unit]]:
        return [[pieces] for pieces in self._processors[-1 if target else 0].encode(words, out_type=str)]

    def with_pieces(self, pieces: Sequence[Piece]) -> Self:
        draft = self._edited(piece.text for piece in pieces)
        draft.models = [_copied(model) for model in self.models]
        for model in draft.models:
            scores = {piece.piece: piece.score for piece in model.pieces}
            new = unigram_scores(scores, pieces)
            if self.kind == "BPE":  # here a score is a merge's priority, and new merges come last
                lowest = min(scores.values())
                new = {text: lowest - rank for rank, text in enumerate(new, 1)}
            for text, score in new.items():
                model.pieces.add(piece=text, score=score)
        return draft

    def covering(self, words: Words) -> Self:
        distinct = both_sides(words)
        draft = self.with_pieces([Piece(character) for character in [SPACE, *alphabet(distinct)]])
        for model in draft.models:
            model.normalizer_spec.precompiled_charsmap = sparing(model.normalizer_spec.precompiled_charsmap, distinct)
        if all(piece.type != _NORMAL or piece.piece in draft.ids for model in draft.models for piece in model.pieces):
            return draft
        return draft._edited(sorted(draft.piece_counts(words)))  # pieces that `vocab.json` lacks would be unknown

    def keeping(self, pieces: set[str]) -> Self:
        draft = super().keeping(pieces)
        # An intermediate of BPE may have no id, and is needed all the same.
        needed = draft.ids.keys() | self.with_intermediates(pieces)
        draft.models = [_copied(model) for model in self.models]
        for model, whole in zip(draft.models, self.models, strict=True):
            del model.pieces[:]
            model.pieces.extend(piece for piece in whole.pieces if piece.type != _NORMAL or piece.piece in needed)
        return draft

    @cached_property
    def scores(self) -> dict[str, float]:  # type: ignore[override]
        return {piece.piece: piece.score for piece in self.models[0].pieces}

    @cached_property
    def _ranks(self) -> dict[str, float]:
        return {piece.piece: -piece.score for model in self.models for piece in model.pieces}

    def merge_rank(self, left: str, right: str) -> float | None:
        return self._ranks.get(left + right)
