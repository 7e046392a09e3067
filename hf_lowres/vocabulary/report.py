"""How well a tokenizer spells a text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from transformers import PreTrainedTokenizerBase

from hf_lowres.languages.text import lost_in_spelling
from hf_lowres.vocabulary.encoding import token_ids
from hf_lowres.vocabulary.words import count_words


def lost_characters(
    tokenizer: PreTrainedTokenizerBase, texts: Iterable[str], target: bool = False
) -> dict[str, str | None]:
    return lost_in_spelling(
        texts, partial(token_ids, tokenizer, target=target), tokenizer.decode, tokenizer.unk_token_id
    )


@dataclass(frozen=True)
class Loss:
    character: str
    becomes: str | None
    count: int
    example: str


@dataclass(frozen=True)
class VocabularyReport:
    tokens_per_word: float
    unknown: list[Loss]
    rewritten: list[Loss]


def token_count(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], target: bool = False) -> int:
    return sum(map(len, token_ids(tokenizer, texts, target)))


def vocabulary_report(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], target: bool = False
) -> VocabularyReport:
    """`target` is for text that the model writes, which Marian segments differently. Spaces delimit words."""
    sample = texts[:: max(1, len(texts) // 5000)]
    words = count_words(texts)[0]
    lost = lost_characters(tokenizer, words, target)
    counts, examples = dict.fromkeys(lost, 0), {}  # type: ignore[var-annotated]
    for word, count in words.most_common():
        for character in lost.keys() & set(word):
            counts[character] += count * word.count(character)
            examples.setdefault(character, word.strip()[max(0, word.index(character) - 10) :][:20])
    losses = [Loss(c, lost[c], counts[c], examples[c]) for c in sorted(lost, key=lambda c: -counts[c])]
    return VocabularyReport(
        token_count(tokenizer, sample, target) / max(1, sum(len(text.split()) for text in sample)),
        [loss for loss in losses if loss.becomes is None],
        [loss for loss in losses if loss.becomes is not None],
    )
