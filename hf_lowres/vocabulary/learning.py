"""Learning new pieces, and keeping only those that the tokenizer really uses."""

import io
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import regex
import sentencepiece
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_lowres.corpus.spool import without_cycle_collection
from hf_lowres.errors import InputError
from hf_lowres.vocabulary.draft import SPACE, Draft, Piece
from hf_lowres.vocabulary.words import Words, alphabet, both_sides

_FIRST_SYMBOL = 0x10000  # no white space lies above
_NEVER_MERGED = regex.compile(r"\p{N}|(?!['’་])\p{P}")
_MOST_WORDS = 3_000_000
_REFILLS = 4


def _repeated(counts: Counter[str]) -> Iterator[str]:
    """Counts as the running text that the trainers want, scaled down where there is plenty."""
    scale = min(1.0, _MOST_WORDS / max(1, counts.total()))
    for word, count in counts.items():
        for start in range(0, times := math.ceil(count * scale), 100):
            yield " ".join([word] * min(100, times - start))


@without_cycle_collection()
def continued_merges(draft: Draft, words: Words, count: int, from_characters: bool = False) -> list[Piece]:
    """The next merges of BPE, starting from the draft's own segmentation (Purason et al.), most frequent first."""

    @cache
    def merges_with_others(piece: str) -> bool:
        return piece not in draft.reserved and not _NEVER_MERGED.search(draft.surface(piece))

    # Each piece becomes one character, so that the stock trainer can take up where the tokenizer left off.
    symbols: dict[str, str] = {}
    runs: Counter[str] = Counter()
    total = 0
    for unit, times in draft.units(words):
        total += len(unit) * times
        pieces = [character for piece in unit for character in draft.characters(piece)] if from_characters else unit
        for joinable, group in groupby(pieces, merges_with_others):
            if joinable:
                runs["".join(symbols.setdefault(piece, chr(_FIRST_SYMBOL + len(symbols))) for piece in group)] += times
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(vocab_size=len(symbols) + count, min_frequency=2, show_progress=False)
    learner.train_from_iterator(_repeated(runs), trainer)
    merges = json.loads(learner.to_str())["model"]["merges"]

    uses: Counter[str] = Counter()
    for run, encoding in zip(runs, learner.encode_batch(list(runs)), strict=True):
        for token in encoding.tokens:
            uses[token] += runs[run]
    for left, right in reversed(merges):
        uses[left] += uses[left + right]
        uses[right] += uses[left + right]
    texts, learned = {symbol: piece for piece, symbol in symbols.items()}, []
    for left, right in merges:
        texts[left + right] = draft.join(texts[left], texts[right])
        frequency = math.log(max(1, uses[left + right]) / total)
        learned.append(Piece(texts[left + right], frequency, (texts[left], texts[right])))
    return learned


def sentencepiece_pieces(draft: Draft, words: Words, count: int) -> list[Piece]:
    """The pieces of a new SentencePiece BPE model, as in the Mapudungun paper."""
    if draft.kind != "Unigram":
        raise InputError(f"Pieces learned apart would be unreachable in this {draft.kind} tokenizer. Use 'continued'.")
    counts, model = both_sides(words), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=_repeated(counts),
        model_writer=model,
        model_type="bpe",
        vocab_size=count + len(set("".join(counts))) + 3,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=1 << 24,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    uses: Counter[int] = Counter()
    for word, ids in zip(counts, processor.encode(list(counts)), strict=True):
        for token in ids:
            uses[token] += counts[word]
    total = uses.total()
    return [Piece(processor.id_to_piece(token), math.log(uses[token] / total)) for token in sorted(uses) if token > 2]


def reachable(
    draft: Draft, candidates: Sequence[Piece], words: Words, limit: float = math.inf, spared: Words | None = None
) -> list[Piece]:
    """The first candidates that make `limit` new tokens, all of them used in `words` and none in `spared`."""
    narrow = draft
    if draft.kind == "Unigram":  # each trial rebuilds the tokenizer, and pieces in other letters cannot matter
        letters = {SPACE, *alphabet(both_sides(words)), *alphabet(both_sides(spared or words))}
        narrow = draft.keeping({token for token in draft.body if letters.issuperset(token)})
    rejected: set[str] = set()
    chosen: list[Piece] = []
    for attempt in range(len(candidates) + 1):
        new: set[str] = set()
        pool, chosen = candidates if attempt <= _REFILLS else chosen, []
        for piece in pool:
            if len(new) >= limit:
                break
            if piece.text not in rejected:
                chosen.append(piece)
                if piece.text not in draft.ids:
                    new.add(piece.text)
        trial = narrow.with_pieces(chosen)
        unwanted = {piece.text for piece in chosen} - trial.with_intermediates(trial.piece_counts(words))
        if spared:
            unwanted |= new & trial.piece_counts(spared).keys()
        if not unwanted:
            break
        rejected |= unwanted
    return chosen
