"""`extend_vocabulary`: make a model spell a language, and in fewer tokens."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.errors import InputError, require_choice
from hf_lowres.vocabulary.alignment import towards_translations
from hf_lowres.vocabulary.draft import Draft, Piece
from hf_lowres.vocabulary.learning import continued_merges, reachable, sentencepiece_pieces
from hf_lowres.vocabulary.rows import mix_rows, scatter_rows
from hf_lowres.vocabulary.surgery import Pair, open_draft, resized
from hf_lowres.vocabulary.words import Texts, count_words, most_frequent

_METHODS = {"continued": continued_merges, "sentencepiece": sentencepiece_pieces}
_INITS = ("mean", "rescaled", "aligned")


def _longest_first(text: str, known: dict[str, int]) -> list[str]:
    """The text in known pieces, leaving out what they cannot spell."""
    if not text:
        return []
    end = next((end for end in range(len(text), 0, -1) if text[:end] in known), 0)
    return [text[:end]] * bool(end) + _longest_first(text[max(1, end) :], known)


def _start_characters(model: PreTrainedModel, draft: Draft, old: Draft, tokens: list[str], seed: int) -> None:
    """A new letter starts near its plain form (ñ near n, ʷ near w) if there is one, else at random."""
    plain = {token: unicodedata.normalize("NFKD", token).lower() for token in tokens}
    relatives = {draft.ids[token]: _longest_first(plain[token], old.ids) for token in tokens}
    related = {token: Counter(draft.ids[piece] for piece in pieces) for token, pieces in relatives.items() if pieces}
    mix_rows(model, related)
    scatter_rows(model, list(related), 0.3, seed)
    scatter_rows(model, [token for token in relatives if token not in related], 0.7, seed + 1)


def _spellings(base: Draft, candidates: Sequence[Piece]) -> dict[str, list[str]]:
    """Each candidate in the pieces that it stands in for."""
    spellings: dict[str, list[str]] = {}
    for piece in candidates:
        if piece.text not in base.ids:
            parts = [old for part in piece.parts for old in spellings.get(part, [part])]
            spellings[piece.text] = parts or _longest_first(piece.text, base.ids)
    return spellings


def extend_vocabulary(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: Texts,
    new_tokens: int = 0,
    *,
    method: str = "continued",
    init: str = "aligned",
    learn_from: Texts | None = None,
    seed: int = 0,
) -> Pair:
    """A new model and tokenizer that spell the texts exactly, with up to `new_tokens` longer pieces besides.

    `texts` is a list of sentences, a dict of such lists, or a corpus. `method` and `init` choose how pieces are
    learned and how their rows start; see docs/vocabulary.md. Pieces are learned from all the texts, or from those in
    `learn_from`.
    """
    require_choice("method", method, _METHODS)
    require_choice("init", init, _INITS)
    if new_tokens < 0:
        raise InputError(f"new_tokens is {new_tokens}, but cannot be negative.")
    old, words = open_draft(model, tokenizer), count_words(texts)
    draft = base = old.covering(words)
    candidates: list[Piece] = []
    if new_tokens:
        base, frequent = (
            base.ready_to_learn(words),
            most_frequent(words if learn_from is None else count_words(learn_from)),
        )
        candidates = _METHODS[method](base, frequent, 2 * new_tokens + 100)  # type: ignore[operator]
        draft = base.with_pieces(reachable(base, candidates, frequent, new_tokens))
    model, tokenizer = resized(model, draft), draft.build()
    _start_characters(model, draft, old, [token for token in base.body if token not in old.ids], seed)

    spelled = {
        draft.ids[piece]: Counter(draft.ids[part] for part in parts)
        for piece, parts in _spellings(base, candidates).items()
        if piece in draft.ids
    }
    aligns = init == "aligned" and isinstance(texts, Dataset) and "text" not in texts.column_names
    mix_rows(model, spelled, keep_length=aligns or init == "rescaled")
    if aligns and spelled:
        mix_rows(model, towards_translations(tokenizer, texts, list(spelled)), keep_length=True, inputs_only=True)
    return model, tokenizer
