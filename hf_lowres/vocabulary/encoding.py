"""Text to ids."""

from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from hf_lowres.corpus.spool import without_cycle_collection
from hf_lowres.languages.text import normalize_text


@without_cycle_collection()
def token_ids(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], target: bool = False) -> list[list[int]]:
    """Ids without special tokens. `target` is for text that the model writes."""
    if not texts:
        return []
    texts, backend = [normalize_text(text) for text in texts], getattr(tokenizer, "backend_tokenizer", None)
    if backend and not (backend.truncation or backend.padding or tokenizer.split_special_tokens):
        return [row.ids for row in backend.encode_batch_fast(texts, add_special_tokens=False)]  # without offsets
    # Elsewhere `text_target` only changes the special tokens, and fails if no target language is set.
    side = "text_target" if target and hasattr(tokenizer, "spm_target") else "text"
    return tokenizer(**{side: texts}, add_special_tokens=False, return_attention_mask=False, verbose=False)["input_ids"]
