"""Text to ids and back without transformers, which takes seconds to import."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer
lazy from transformers import PreTrainedTokenizerBase

from hf_lowres.languages.text import normalize_text


class Speller(ABC):
    """It spells as the tokenizer that it is made of does, without special tokens."""

    @staticmethod
    def of(tokenizer: PreTrainedTokenizerBase) -> Speller:
        if hasattr(tokenizer, "backend_tokenizer"):
            return _Backend(Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()))
        special = {*tokenizer.all_special_ids, *getattr(tokenizer, "id_to_lang_token", ())}
        size = max(len(tokenizer), len(tokenizer.decoder))
        pieces = ["" if index in special else tokenizer.decoder.get(index, "") for index in range(size)]
        segmenter = getattr(tokenizer, "spm_source", None) or tokenizer.sp_model
        return _Pieces(segmenter.serialized_model_proto(), tokenizer.encoder, tokenizer.unk_token_id, pieces)

    @staticmethod
    def load(folder: Path) -> Speller:
        if (folder / "tokenizer.json").is_file():
            return _Backend(Tokenizer.from_file(str(folder / "tokenizer.json")))
        return _Pieces((folder / "source.spm").read_bytes(), *json.loads((folder / "pieces.json").read_bytes()))

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> list[list[int]]: ...

    @abstractmethod
    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]: ...


class _Backend(Speller):
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.tokenizer = tokenizer

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return [normalize_text(text) for text in self.tokenizer.decode_batch(list(rows))]


class _Pieces(Speller):
    def __init__(self, model: bytes, ids: dict[str, int], unknown: int, pieces: list[str]) -> None:
        self.segmenter = SentencePieceProcessor(model_proto=model)
        self.ids, self.unknown, self.pieces = ids, unknown, pieces

    def save(self, folder: Path) -> None:
        (folder / "source.spm").write_bytes(self.segmenter.serialized_model_proto())
        (folder / "pieces.json").write_text(json.dumps([self.ids, self.unknown, self.pieces]), "utf-8")

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        rows = self.segmenter.encode(list(texts), out_type=str) if texts else []
        return [[self.ids.get(piece, self.unknown) for piece in row] for row in rows]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        texts = ("".join(self.pieces[token] for token in row if token < len(self.pieces)) for row in rows)
        return [normalize_text(text.replace("▁", " ")) for text in texts]
