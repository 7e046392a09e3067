"""Which rows share a sentence, ignoring case and punctuation."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from hf_lowres.corpus.columns import column, directions, to_table
from hf_lowres.languages.codes import canonical_code


def sentence_keys(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Texts in lower case, without punctuation or spaces. An apostrophe stays, since it is often a letter."""
    texts = pc.utf8_lower(pc.utf8_normalize(texts.cast(pa.large_string()), "NFC"))
    texts = pc.replace_substring_regex(texts, "[’‘ʼ´`ꞌ]", "'")
    texts = pc.replace_substring_regex(texts, r"[^\p{L}\p{M}\p{N}\p{S}']+", "")
    return pc.replace_substring(texts, "ς", "σ")


def sentence_ids(corpora: Sequence[Dataset]) -> list[np.ndarray]:
    """For each corpus, an array of shape (rows, 2) in which the same sentence always has the same number."""
    tables = [to_table(corpus.select_columns(["source", "target"])) for corpus in corpora]
    chunks = [chunk.cast(pa.large_string()) for table in tables for side in table.columns for chunk in side.chunks]
    keys = sentence_keys(pa.chunked_array(chunks, pa.large_string()).fill_null(""))
    ids = keys.combine_chunks().dictionary_encode().indices.to_numpy()
    ends = np.cumsum([2 * len(table) for table in tables])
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
