"""Which rows share a sentence, ignoring case and punctuation."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hf_lowres.corpus.arrays import sentence_hashes
from hf_lowres.corpus.columns import column, directions
from hf_lowres.corpus.spool import batches
from hf_lowres.languages.codes import canonical_code


def sentence_ids(corpora: Sequence[Dataset]) -> list[np.ndarray]:
    """For each corpus, an array of shape (rows, 2) in which the same sentence always has the same number."""
    sides = (
        batch[side]
        for corpus in corpora
        for side in ("source", "target")
        for batch in batches(corpus.select_columns(side))
    )
    ids = (
        pa.array(np.concatenate([np.zeros(0, np.uint64), *map(sentence_hashes, sides)]))
        .dictionary_encode()
        .indices.to_numpy()
    )
    ends = np.cumsum([2 * len(corpus) for corpus in corpora])
    return [part.reshape(2, -1).T for part in np.split(ids, ends[:-1])]


def overlapping(corpus: Dataset, others: Sequence[Dataset]) -> np.ndarray:
    """Which rows of `corpus` hold a sentence of `others`, on either side and in any of its languages."""
    ids, *other_ids = sentence_ids([corpus, *others])
    shared = np.isin(ids, np.concatenate([part.ravel() for part in other_ids]))
    known = {canonical_code(code) for other in others for pair in directions(other) for code in pair}
    further = {code for pair in directions(corpus) for code in pair if canonical_code(code) not in known}
    if known and further:
        # In a multi-parallel corpus, a shared sentence's translation into a third language gives it away too.
        in_further = np.isin([column(corpus, "source_lang"), column(corpus, "target_lang")], list(further)).T
        shared |= np.isin(ids, ids[shared[:, ::-1] & in_further])
    return shared[:, 0] | shared[:, 1]
