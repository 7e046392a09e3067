"""Which target pieces a source piece translates, judged by the pairs in which they occur together."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from datasets import Dataset
from scipy.sparse import csr_array
from transformers import PreTrainedTokenizerBase

from hf_lowres.corpus.columns import as_parallel, column
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.vocabulary.encoding import token_ids

_MOST_PAIRS = 50_000
_PARTNERS = 3
_EVEN_DICE = 0.25  # a partner with this Dice score counts as much as the token's own row


def presence(rows: Sequence[Sequence[int]], tokens: int) -> csr_array:
    """(rows, tokens): one where the row holds the token."""
    ids = np.fromiter(chain(*rows), np.int64)
    counts = csr_array((np.ones(len(ids), np.float32), ids, np.cumsum([0, *map(len, rows)])), (len(rows), tokens))
    counts.sum_duplicates()
    return counts.sign()


def towards_translations(
    tokenizer: PreTrainedTokenizerBase, corpus: Dataset, tokens: list[int]
) -> dict[int, dict[int, float]]:
    """For those tokens that are mostly read and seldom written, a mixture with the closest target tokens."""
    corpus = sample_corpus(as_parallel(corpus), _MOST_PAIRS)

    def occurrences(side: str) -> csr_array:
        encoded = token_ids(tokenizer, column(corpus, side), target=side == "target")
        return presence(encoded, len(tokenizer))

    sources, targets = occurrences("source"), occurrences("target")
    read, written = sources.sum(axis=0), targets.sum(axis=0)
    tokens = [token for token in tokens if read[token] > 4 * written[token]]
    together, partners = (sources[:, tokens].T @ targets).tocsr(), {}
    for row, token in enumerate(tokens):
        found = slice(together.indptr[row], together.indptr[row + 1])
        others = together.indices[found]
        dice = 2 * together.data[found] / (read[token] + written[others] + 2)
        partners[token] = {
            int(others[i]): float(dice[i] / _EVEN_DICE) ** 2 for i in np.argsort(-dice, kind="stable")[:_PARTNERS]
        } | {token: 1.0}
    return partners
