"""From monolingual and parallel corpora to the mix that pretraining runs on, a batch at a time."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from datasets import Dataset

from hf_lowres.corpus.clean import damage
from hf_lowres.corpus.columns import (
    PAIR_COLUMNS,
    as_parallel,
    directions,
    group_rows,
    reverse_corpus,
    with_constant,
)
from hf_lowres.corpus.ledger import Ledger
from hf_lowres.corpus.mix import mix_by_shares, temperature_shares
from hf_lowres.corpus.monolingual import documents
from hf_lowres.corpus.seen import Sentences
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.corpus.spool import batched, batches, spool_rows
from hf_lowres.errors import InputError
from hf_lowres.languages.text import restyle
from hf_lowres.recipes.settings import PretrainingSettings

_LONGEST_SENTENCE = 1000  # characters; a longer one is cut into lines, which keeps it within every model's length


def _fault(texts: Sequence[str], is_held_out: bool) -> str | None:
    return damage(texts) or ("also in a held-out set" if is_held_out else None)


def blocks(corpus: Dataset, held_out: Sentences, settings: PretrainingSettings, ledger: Ledger) -> Dataset:
    """Consecutive sentences joined into blocks of text. The ledger counts each sentence as a row."""

    def sentences() -> Iterator[tuple[str, str]]:
        found = ((n, text, lang) for n, (texts, lang) in enumerate(documents(corpus), 1) for text in texts)
        for batch in batched(found):
            texts = [restyle(text, settings.lowercase, settings.ascii_fold) for _, text, _ in batch]
            ledger.read += len(texts)
            for (number, _, lang), text, is_held_out in zip(batch, texts, held_out.holds(texts), strict=True):
                if fault := _fault([text], is_held_out):
                    ledger.drop(f"{lang} text {number}", fault)
                else:
                    lines = textwrap.wrap(text, _LONGEST_SENTENCE) if len(text) > _LONGEST_SENTENCE else [text]
                    yield from ((line, lang) for line in lines)

    def joined() -> Iterator[tuple[str, ...]]:
        block = current = ""
        for text, lang in chain(sentences(), [("", "")]):
            if block and (lang != current or len(block) + len(text) >= settings.block_characters):
                yield block, block, current, current
                block = ""
            block, current = f"{block} {text}" if block else text, lang

    return spool_rows(PAIR_COLUMNS, joined())


def pairs(corpus: Dataset, held_out: Sentences, settings: PretrainingSettings, ledger: Ledger) -> Dataset:
    corpus = as_parallel(corpus)
    if not directions(corpus):
        raise InputError("The pairs name no languages. Give them source_lang and target_lang columns.")

    def rows() -> Iterator[tuple[str, ...]]:
        number = 0
        for batch in batches(corpus):
            sources, targets = (
                [restyle(text or "", settings.lowercase, settings.ascii_fold) for text in batch[side].to_pylist()]
                for side in ("source", "target")
            )
            languages = (batch[name].to_pylist() for name in PAIR_COLUMNS[2:])
            found = held_out.holds(sources) | held_out.holds(targets)
            for at, row in enumerate(zip(sources, targets, *languages, strict=True)):
                number += 1
                if fault := _fault(row[:2], found[at]):
                    ledger.drop(batch["place"][at].as_py() if "place" in batch.column_names else f"row {number}", fault)
                else:
                    yield row

    return spool_rows(PAIR_COLUMNS, rows())


def reserved(corpus: Dataset, share: float, most: int, seed: int) -> list[Dataset]:
    """Some rows of each language or direction."""
    groups = group_rows(corpus, PAIR_COLUMNS[2:]).values()
    return [sample_corpus(rows, size, seed) for rows in groups if (size := min(int(share * len(rows)), most))]


def without(corpus: Dataset, sentences: Sentences) -> Dataset:
    return corpus.select(np.flatnonzero(~sentences.holds_rows(corpus)), keep_in_memory=True)


def task_rows(corpus: Dataset, tasks: Sequence[str]) -> list[Dataset]:
    """The rows once for each task, and pairs in both directions."""
    source, target = directions(corpus)[0]
    ways = [corpus] if source == target else [corpus, reverse_corpus(corpus)]
    return [with_constant(rows, "task", task) for task in tasks for rows in ways]


def mixed(
    texts: list[list[Dataset]], bitexts: list[list[Dataset]], settings: PretrainingSettings, seed: int
) -> Dataset:
    """Each inner list holds one language's or one direction's `task_rows`, which divide its share equally."""
    kinds = [(texts, settings.language_temperature), (bitexts, settings.direction_temperature)]
    totals = [sum(len(tasks[0]) for tasks in groups) for groups, _ in kinds]
    corpora, shares = [], []
    for (groups, temperature), total in zip(kinds, temperature_shares(totals, settings.task_temperature), strict=True):
        if groups:
            for tasks, share in zip(groups, temperature_shares([len(t[0]) for t in groups], temperature), strict=True):
                corpora += tasks
                shares += [total * share / len(tasks)] * len(tasks)
    return mix_by_shares(corpora, shares, seed)
