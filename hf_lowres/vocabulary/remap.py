"""`remap_by_frequency`: give new languages' pieces the rows of equally frequent parent tokens."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.errors import InputError
from hf_lowres.vocabulary.draft import Draft
from hf_lowres.vocabulary.extend import extend_vocabulary
from hf_lowres.vocabulary.learning import continued_merges, reachable
from hf_lowres.vocabulary.rows import is_output_only, mix_rows, scatter_rows
from hf_lowres.vocabulary.surgery import Pair, open_draft, resized
from hf_lowres.vocabulary.words import Words, count_words, most_frequent

_COMBINE = {"max": max, "mean": fmean}


def _by_frequency(draft: Draft, tokens: list[str], corpora: Iterable[Words], combine: str) -> list[str]:
    """Most frequent first. Counts are shares of their own corpus, so that a large corpus outranks no small one."""
    shares = defaultdict(list)
    for words in corpora:
        counts = draft.piece_counts(words)
        total = counts.total()
        for piece, count in counts.items():
            shares[piece].append(count / total)
    return sorted(tokens, key=lambda token: -_COMBINE[combine](shares.get(token, [0.0])))  # type: ignore[operator]


@torch.no_grad()
def _yield_to_originals(model: PreTrainedModel, tokens: list[int]) -> None:
    """A copied row would tie with its original at every step of decoding."""
    output = model.get_output_embeddings().weight
    if (bias := getattr(model, "final_logits_bias", None)) is not None:
        bias[0, tokens] -= 1.0
    elif is_output_only(model, output):
        output[tokens] = output[tokens].lerp(output.mean(0), 0.1)


def remap_by_frequency(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: Mapping[str, Iterable[str]],
    parent_texts: Iterable[str],
    *,
    pieces: int = 16_000,
    combine: str = "max",
    random_rows: bool = False,
    seed: int = 0,
) -> Pair:
    """A new model and tokenizer with up to `pieces` BPE merges for each language in `texts`.

    The most frequent new piece gets a copy of the row of the token that is most frequent in `parent_texts`, and so
    on down. If new pieces outnumber the parent's tokens, its rarest rows serve again. A piece in several languages
    counts with the `max` or the `mean` of its frequencies. `random_rows` is the baseline to compare with.
    """
    if combine not in _COMBINE:
        raise InputError(f"combine is {combine!r}, but must be one of {', '.join(_COMBINE)}.")
    if not isinstance(texts, Mapping) or not texts:
        raise InputError('Give the texts by language, as in {"bo": tibetan, "ug": uyghur}.')
    parent_texts = parent_texts if isinstance(parent_texts, str) else list(parent_texts)
    parent_words = count_words(parent_texts)
    corpora = [count_words(sentences) for sentences in texts.values()]
    everything = (sum((words[0] for words in corpora[1:]), corpora[0][0]),) * 2

    pretrained = open_draft(model, tokenizer)
    model, tokenizer = extend_vocabulary(model, tokenizer, parent_texts, seed=seed)
    old = open_draft(model, tokenizer)
    base = old.covering(everything).ready_to_learn(everything)
    # A BPE parent applies its own merges first, so new ones can only follow on from them.
    candidates = [
        piece
        for words in corpora
        for piece in continued_merges(base, most_frequent(words), pieces, from_characters=base.kind != "BPE")
    ]
    frequent = most_frequent(everything, 2_000_000 * len(corpora))
    draft = base.with_pieces(reachable(base, candidates, frequent, spared=most_frequent(parent_words)))

    new = _by_frequency(draft, [token for token in draft.body if token not in old.ids], corpora, combine)
    ordinary = [token for token in pretrained.body if token not in old.reserved and not token.startswith("[unused")]
    donors = _by_frequency(old, ordinary, [parent_words], combine)
    while len(donors) < len(new):
        donors += donors[len(donors) - len(new) :][-len(ordinary) :]
    model, new_ids = resized(model, draft), [draft.ids[token] for token in new]
    if random_rows:
        scatter_rows(model, new_ids, 1.0, seed)
    else:
        mix_rows(model, {token: {draft.ids[donor]: 1.0} for token, donor in zip(new_ids, donors, strict=False)})
        _yield_to_originals(model, new_ids)
    return model, draft.build()
