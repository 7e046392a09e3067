"""Text to ids."""

from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from hf_lowres.languages.text import normalize_text


def token_ids(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], target: bool = False) -> list[list[int]]:
    """Ids without special tokens. `target` is for text that the model writes."""
    if not texts:
        return []
    # Elsewhere `text_target` only changes the special tokens, and fails if no target language is set.
    side = "text_target" if target and hasattr(tokenizer, "spm_target") else "text"
    normalized = {side: [normalize_text(text) for text in texts]}
    return tokenizer(**normalized, add_special_tokens=False, return_attention_mask=False, verbose=False)["input_ids"]
