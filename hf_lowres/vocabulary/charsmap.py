"""SentencePiece's compiled normalisation rules, which rewrite real letters such as ʷ, ² and ŉ."""

from collections.abc import Iterable

import sentencepiece
from sentencepiece import SentencePieceNormalizer
from sentencepiece.sentencepiece_model_pb2 import NormalizerSpec

from hf_lowres.vocabulary.words import alphabet


def sparing(charsmap: bytes, words: Iterable[str]) -> bytes:
    """The rules without those that could change these words."""
    if not charsmap:
        return charsmap
    sentencepiece.set_min_log_level(2)
    spec = NormalizerSpec(precompiled_charsmap=charsmap).SerializeToString()
    flags = dict.fromkeys(("add_dummy_prefix", "escape_whitespaces", "remove_extra_whitespaces"), False)
    normalizer = SentencePieceNormalizer(normalizer_spec=spec, **flags)
    distinct = list(words)
    letters = set(alphabet(distinct))
    probe = " ".join([*letters, *distinct])
    if normalizer.normalize(probe) == probe:
        return charsmap
    rules = [(old, new) for old, new in normalizer.Decompile() if not letters.issuperset(old)]
    return NormalizerSpec.FromString(
        SentencePieceNormalizer(norm_map=rules).serialized_normalizer_spec()
    ).precompiled_charsmap
