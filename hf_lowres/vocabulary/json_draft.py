"""Drafts of tokenizers that live in a `tokenizer.json`."""

import base64
import json
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import regex
from tokenizers import Regex, Tokenizer, decoders, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerBase, TokenizersBackend

from hf_lowres.families.base import Family
from hf_lowres.vocabulary.charsmap import sparing
from hf_lowres.vocabulary.draft import SPACE, Draft, Piece, Unit, unigram_scores
from hf_lowres.vocabulary.words import Words, alphabet, both_sides


def _state(component: Any) -> dict[str, Any]:
    return json.loads(component.__getstate__())


def _renumbered(node: Any, ids: dict[str, int]) -> Any:
    """A post-processor with the current ids of the tokens that it adds."""
    if isinstance(node, dict) and "tokens" in node:
        return node | {"ids": [ids[token] for token in node["tokens"]]}
    if isinstance(node, dict):
        named = {key: [node[key][0], ids[node[key][0]]] for key in ("cls", "sep") if key in node}
        return {key: _renumbered(value, ids) for key, value in node.items()} | named
    return [_renumbered(value, ids) for value in node] if isinstance(node, list) else node


class JsonDraft(Draft):
    """Unigram, or BPE over characters."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, family: Family, folder: Path, spec: dict[str, Any]) -> None:
        super().__init__(tokenizer, family, folder)
        self.spec, model = spec, spec["model"]
        self.kind, self.unknown = model["type"], str(tokenizer.unk_token)
        self.scores: dict[str, float] = dict(model["vocab"]) if self.kind == "Unigram" else {}
        self.merges: list[tuple[str, ...]] = [tuple(merge) for merge in model.get("merges", ())]

    def _json(self) -> str:
        # Added tokens go into the model too: left outside it, they would be renumbered on loading.
        ids, model = self.ids, dict(self.spec["model"])
        model["vocab"] = ids
        if self.kind == "Unigram":
            model |= {"vocab": [(t, self.scores.get(t, 0.0)) for t in self.tokens], "unk_id": ids[self.unknown]}
        elif self.kind == "BPE":
            model["merges"] = [(a, b) for a, b in self.merges if a in ids and b in ids and a + b in ids]
        added = sorted((flags | {"id": ids[token]} for token, flags in self.added.items()), key=lambda t: t["id"])
        changes = {"model": model, "added_tokens": added, "truncation": None, "padding": None}
        return json.dumps(self.spec | changes | {"post_processor": _renumbered(self.spec["post_processor"], ids)})

    def _write(self, folder: Path) -> dict[str, Any]:
        (folder / "tokenizer.json").write_text(self._json(), "utf-8")
        return {}

    @cached_property
    def _backend(self) -> Tokenizer:
        return Tokenizer.from_str(self._json())

    def segment(self, words: list[str], target: bool) -> list[list[Unit]]:
        tokens = self.tokens
        return [
            [[tokens[i] for _, i in unit] for _, unit in groupby(zip(e.word_ids, e.ids, strict=True), lambda x: x[0])]
            for e in self._backend.encode_batch(words, add_special_tokens=False)
        ]

    def with_pieces(self, pieces: Sequence[Piece]) -> Self:
        draft = self._edited(piece.text for piece in pieces)
        if self.kind == "Unigram":
            draft.scores = self.scores | unigram_scores(self.scores, pieces)
        elif self.kind == "BPE":
            draft.merges = list(dict.fromkeys([*self.merges, *(piece.parts for piece in pieces if piece.parts)]))
        return draft

    def covering(self, words: Words) -> Self:
        distinct = both_sides(words)

        def spared(step: Any) -> Any:
            if step and step["type"] == "Sequence":
                return step | {"normalizers": [spared(inner) for inner in step["normalizers"]]}
            if step and step.get("precompiled_charsmap"):
                charsmap = sparing(base64.b64decode(step["precompiled_charsmap"]), distinct)
                return step | {"precompiled_charsmap": base64.b64encode(charsmap).decode()}
            return step

        draft = self.with_pieces([Piece(character) for character in [SPACE, *alphabet(distinct)]])
        draft.spec = self.spec | {"normalizer": spared(self.spec["normalizer"])}
        return draft

    @cached_property
    def _ranks(self) -> dict[tuple[str, ...], int]:
        return {merge: rank for rank, merge in enumerate(self.merges) if "".join(merge) in self.ids}

    def merge_rank(self, left: str, right: str) -> float | None:
        return self._ranks.get((left, right))

    def _generic(self, **components: Any) -> Self:
        """A draft with other components, in the one class that does not put its own back on loading."""
        draft = self._edited()
        draft.spec = self.spec | {name: _state(component) for name, component in components.items()}
        draft.tokenizer_class = TokenizersBackend
        return draft


class ByteLevelDraft(JsonDraft):
    """BART's BPE over bytes, which spells anything already."""

    # GPT-2's pattern, but that marks and joiners stay with their letters.
    _WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?[\p{L}\p{M}\x{200C}\x{200D}]+་?| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

    def covering(self, words: Words) -> Self:
        return self.with_pieces([Piece(byte) for byte in sorted(pre_tokenizers.ByteLevel.alphabet())])

    def ready_to_learn(self, words: Words) -> Self:
        if not regex.search(r"\p{M}", "".join(alphabet(both_sides(words)))):
            return self
        spaced = self.spec["pre_tokenizer"].get("add_prefix_space", False)
        split, to_bytes = (
            pre_tokenizers.Split(Regex(self._WORDS), "isolated"),
            pre_tokenizers.ByteLevel(False, use_regex=False),
        )
        prefix = {"normalizer": normalizers.Prepend(" ")} if spaced else {}
        return self._generic(pre_tokenizer=pre_tokenizers.Sequence([split, to_bytes]), **prefix)

    def surface(self, piece: str) -> str:
        return decoders.ByteLevel().decode([piece])


class WordPieceDraft(JsonDraft):
    """BERT's WordPiece, which forgets case, accents and where the spaces were until it is made exact."""

    _ALONE = rf"[[\p{{Han}}\p{{P}}$+<=>^`|~{SPACE}]&&[^་]]"

    def covering(self, words: Words) -> Self:
        # Between two words a space is implied, as in BERT. Beside what stands alone, it is a token of its own.
        beside = Regex(f" (?={self._ALONE})|(?<={self._ALONE}|་) ")
        tidy = [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
        splits = [
            pre_tokenizers.WhitespaceSplit(),
            pre_tokenizers.Split(Regex(self._ALONE), "isolated"),
            pre_tokenizers.Split("་", "merged_with_previous"),
        ]
        joins = [decoders.WordPiece(cleanup=False), decoders.Fuse(), decoders.Replace(beside, "")]
        splitter = pre_tokenizers.Sequence(splits)
        draft = self._generic(
            normalizer=normalizers.Sequence([*tidy, normalizers.Replace(beside, SPACE)]),
            pre_tokenizer=splitter,
            decoder=decoders.Sequence([*joins, decoders.Replace(SPACE, " ")]),
        )
        draft.spec["model"] = self.spec["model"] | {"max_input_chars_per_word": 100_000}
        letters = [SPACE, *alphabet(both_sides(words))]
        inner = ["##" + letter for letter in letters if len(splitter.pre_tokenize_str("a" + letter)) == 1]
        return draft.with_pieces([Piece(text) for text in letters + inner])

    def words(self, text: str) -> list[str]:
        return [text]  # whether a space is a token depends on both its neighbours

    def join(self, left: str, right: str) -> str:
        return left + right.removeprefix("##")

    def characters(self, piece: str) -> list[str]:
        start = 3 if piece.startswith("##") else 1
        return [piece[:start], *("##" + character for character in piece[start:])]

    def surface(self, piece: str) -> str:
        return piece.removeprefix("##")
