"""First weights with which a model from scratch already leans towards translating word for word."""

import math

import numpy as np
import torch
from datasets import Dataset
from scipy.sparse import diags_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.corpus.columns import column
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.corpus.spool import count_characters
from hf_lowres.vocabulary.alignment import presence
from hf_lowres.vocabulary.encoding import token_ids

_MOST_PAIRS, _MOST_CHARACTERS = 30_000, 2_000_000
_SPELLING, _CHANCE = 0.6, 0.3  # their weights in a row, against 1 for its company
_PASSED_ON = 0.7


def _by_company(tokenizer: PreTrainedTokenizerBase, pairs: Dataset, width: int, seed: int) -> np.ndarray:
    """Latent semantic analysis with pairs as documents, which puts a piece near its translations."""
    sides = (token_ids(tokenizer, column(pairs, side), side == "target") for side in ("source", "target"))
    found = presence([source + target for source, target in zip(*sides, strict=True)], len(tokenizer))
    found = diags_array(np.maximum(found.sum(1), 1) ** -0.5) @ found
    found = found @ diags_array((found.power(2).sum(0) + 1) ** -0.5)
    _, strengths, directions = randomized_svd(found.astype(np.float32), width + 1, n_iter=2, random_state=seed)
    vectors = directions[1:].T * strengths[1:] ** 2  # the first only says how frequent a piece is
    return np.pad(vectors, ((0, 0), (0, width - vectors.shape[1])))


@torch.no_grad()
def give_head_start(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, pairs: Dataset, seed: int) -> None:
    """Start pieces that share pairs or letters on like rows, and have cross-attention pass on what it sees.

    The output layer is tied to those rows, so the decoder then favours the source's translations, and its names.
    """
    matrix, random = model.get_input_embeddings().weight, np.random.default_rng(seed)
    size, width = matrix.shape

    def rotation() -> np.ndarray:
        return np.linalg.qr(random.normal(size=(width, width)))[0]

    pairs = sample_corpus(pairs, _MOST_PAIRS, seed)
    pairs = sample_corpus(pairs, math.ceil(len(pairs) * _MOST_CHARACTERS / max(count_characters(pairs), 1)), seed)
    company = _by_company(tokenizer, pairs, width, seed) @ rotation()
    pieces = tokenizer.convert_ids_to_tokens(range(size))
    letters = TfidfVectorizer(analyzer="char", ngram_range=(1, 3)).fit_transform(pieces)
    spelling, chance = letters @ random.normal(size=(letters.shape[1], width)), random.normal(size=(size, width))
    rows = normalize(normalize(company) + _SPELLING * normalize(spelling) + _CHANCE * normalize(chance))
    matrix.copy_(torch.from_numpy(rows) * matrix.norm(dim=1).mean())
    for layer in model.get_decoder().layers:
        attention, turn = layer.encoder_attn, torch.from_numpy(_PASSED_ON * rotation())
        attention.v_proj.weight.copy_(turn)
        attention.out_proj.weight.copy_(turn.T)
        attention.k_proj.weight.copy_(attention.q_proj.weight)  # so that it first looks at like places and pieces
