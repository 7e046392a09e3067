"""From a parent, or nothing, to a model that suits a corpus."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.collators.codec import Codec
from hf_lowres.corpus.columns import Direction, as_copies, directions, is_generation, texts_by_language
from hf_lowres.corpus.ledger import Ledger, drop_rows
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.corpus.spool import batches, count_characters, spool_rows
from hf_lowres.errors import InputError
from hf_lowres.families.loading import load_pretrained
from hf_lowres.languages.scripts import unspaced_script
from hf_lowres.recipes.settings import SCRATCH, ModelSettings
from hf_lowres.vocabulary.draft import SPACE
from hf_lowres.vocabulary.extend import extend_vocabulary
from hf_lowres.vocabulary.language import add_tags, with_languages
from hf_lowres.vocabulary.remap import remap_by_frequency
from hf_lowres.vocabulary.report import token_count
from hf_lowres.vocabulary.scratch import build_from_scratch
from hf_lowres.vocabulary.surgery import Pair
from hf_lowres.vocabulary.trim import trim_vocabulary

logger = logging.getLogger(__name__)

# Below so many characters a token, a language gets new pieces. For one that the model writes, they replace pieces
# that the parent knows how to use, so the bar is lower.
_POOR_IF_READ, _POOR_IF_WRITTEN = 3.0, 1.75
_ENOUGH_TO_LEARN_PIECES = 100_000  # pairs


def _characters_a_token(tokenizer: PreTrainedTokenizerBase, texts: list[str], target: bool) -> float:
    sample = texts[:: max(1, len(texts) // 2000)]
    if unspaced_script(sample) == "han":  # a character is a fine token here
        return math.inf
    return sum(map(len, sample)) / token_count(tokenizer, sample, target)


def _extended(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    corpus: Dataset,
    job: ModelSettings,
    seed: int,
    trained: Sequence[Direction],
) -> Pair:
    """Pieces are learned for the languages that fall apart. The parent's own suit the others."""
    model, tokenizer = extend_vocabulary(model, tokenizer, corpus, seed=seed)
    languages, written = texts_by_language(corpus), {target for _, target in trained}
    lengths = {code: _characters_a_token(tokenizer, texts, code in written) for code, texts in languages.items()}
    poor = [code for code in lengths if lengths[code] < (_POOR_IF_WRITTEN if code in written else _POOR_IF_READ)]
    if job.new_tokens == 0 or not (poor or job.new_tokens):
        return model, tokenizer
    texts = [text for code in poor or [min(lengths, key=lengths.__getitem__)] for text in languages[code]]
    count = job.new_tokens or min(round(1.5 * math.sqrt(sum(map(len, texts)))), 16_000)
    return extend_vocabulary(
        model, tokenizer, corpus, count, method=job.piece_method, init=job.row_init, learn_from=texts, seed=seed
    )


def _remapped(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    corpus: Dataset,
    job: ModelSettings,
    seed: int,
    trained: Sequence[Direction],
) -> Pair:
    texts = texts_by_language(corpus)
    parent_texts = texts.pop(trained[0][1])  # the first target language stands for the parent's own
    rows = {"random_rows": True} if job.remap == "random" else {"combine": job.remap}
    return remap_by_frequency(model, tokenizer, texts, parent_texts, pieces=job.pieces or 16_000, seed=seed, **rows)  # type: ignore[arg-type]


def spelling_sample(corpus: Dataset, rows: int, seed: int, whole: Sequence[Dataset] = ()) -> Dataset:
    """The distinct texts of a sample of the corpus, and one for each further character in it or in `whole`."""

    def texts(batch: pa.Table) -> Iterator[tuple[str, str]]:
        for side in ("source", "target"):
            yield from zip(batch[side].to_pylist(), batch[f"{side}_lang"].to_pylist(), strict=True)

    found = dict.fromkeys(row for batch in batches(sample_corpus(corpus, rows, seed)) for row in texts(batch))
    known = set().union(*(text for text, _ in found))
    for batch in (batch for part in whole or [corpus] for batch in batches(part)):
        unknown = "[^" + "".join(f"\\x{{{ord(character):X}}}" for character in known) + "]"
        for row in texts(batch.filter(_either_side_matches(batch, unknown))):
            if not known.issuperset(row[0]):
                known.update(row[0])
                found[row] = None
    return spool_rows(["text", "lang"], found)


def _either_side_matches(batch: pa.Table, pattern: str) -> pa.ChunkedArray:
    return pc.or_(*(pc.match_substring_regex(batch[side], pattern) for side in ("source", "target")))


def _from_scratch(corpus: Dataset, job: ModelSettings, seed: int) -> Pair:
    if job.new_tokens or job.remap:
        raise InputError("new_tokens and remap change a parent's vocabulary. From scratch, set pieces.")
    size, sample, is_parallel = None, corpus, "source" in corpus.column_names
    if is_parallel and len(corpus) > _ENOUGH_TO_LEARN_PIECES:
        size = count_characters(corpus)
        sample = spelling_sample(corpus, _ENOUGH_TO_LEARN_PIECES, seed)
    texts = list(chain(*texts_by_language(sample).values()))
    pairs = corpus if is_parallel and job.row_init == "aligned" else None
    return build_from_scratch(
        texts, pairs=pairs, pieces=job.pieces, characters=size, seed=seed, **job.architecture or {}
    )


def _from_parent(corpus: Dataset, job: ModelSettings, seed: int, trained: Sequence[Direction]) -> Pair:
    if job.architecture:
        raise InputError(f"architecture is for a model from scratch, and {job.parent} has its own.")
    model, tokenizer = load_pretrained(job.parent)
    before = len(tokenizer)
    if job.trim and not job.remap:  # first too, so that no later step copies a huge matrix
        model, tokenizer = trim_vocabulary(model, tokenizer, corpus)
    added = -len(tokenizer)
    model, tokenizer = (_remapped if job.remap else _extended)(model, tokenizer, corpus, job, seed, trained)
    added += len(tokenizer)
    if job.trim:
        model, tokenizer = trim_vocabulary(model, tokenizer, corpus)
    logger.info("Vocabulary: %s pieces, %s added, %s kept.", f"{before:,}", f"{added:,}", f"{len(tokenizer):,}")
    return model, tokenizer


def prepare_model(corpus: Dataset, job: ModelSettings, seed: int, trained: Sequence[Direction] = ()) -> Pair:
    """A model that spells the training corpus and knows its languages. Held-out text plays no part.

    `trained` names the directions, if they are not the corpus's own.
    """
    trained = trained or directions(corpus)
    pair = _from_scratch(corpus, job, seed) if job.parent == SCRATCH else _from_parent(corpus, job, seed, trained)
    languages = list(dict.fromkeys(code for side in zip(*directions(as_copies(corpus)), strict=True) for code in side))
    if job.tags:
        pair = add_tags(*pair, languages)
    if all(source == target for source, target in trained):  # it may be asked to answer in any language of the text
        trained = [(code, code) for code in languages]
    return with_languages(*pair, trained, job.like.split(",") if job.like else ())


def drop_untrainable(corpus: Dataset, codec: Codec, ledger: Ledger) -> Dataset:
    """The corpus without the rows that would be cut, or in which the tokenizer would see its own markers.

    A task's passage stays, since its end can go.
    """
    reserved = re.compile("|".join(map(re.escape, [SPACE, *codec.tokenizer.all_special_tokens])))
    room = codec.max_length - 4  # for the special tokens

    cuts_sources = is_generation(corpus)

    def fault(text: str, target: bool) -> str | None:
        if reserved.search(text):
            return "holding one of the tokenizer's special tokens"
        if (target or not cuts_sources) and 4 * len(text) > room and len(codec.encode([text], target)[0]) > room:
            return f"longer than {room} tokens"
        return None

    reasons: list[str | None] = []
    for batch in batches(corpus):
        # No token is shorter than a byte, but a word may begin with one that holds only its space.
        is_long = [pc.binary_length(batch[side]).to_numpy() >= room // 2 for side in ("source", "target")]
        own: list[str | None] = [None] * len(batch)
        for at in np.flatnonzero(
            is_long[0] | is_long[1] | _either_side_matches(batch, reserved.pattern).to_numpy()
        ).tolist():
            own[at] = fault(batch["source"][at].as_py(), False) or fault(batch["target"][at].as_py(), True)
        reasons += own
    return drop_rows(corpus, reasons, ledger)
