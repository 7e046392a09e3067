"""`trim_vocabulary`: drop the pieces that a job never uses."""

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.vocabulary.surgery import Pair, open_draft, resized
from hf_lowres.vocabulary.words import Texts, count_words


def trim_vocabulary(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Texts) -> Pair:
    """A new model and tokenizer that segment the texts as before, and can still spell every other word.

    Give text in each language that the model will meet: other words fall apart into small pieces.
    """
    draft = open_draft(model, tokenizer)
    draft = draft.keeping(set(draft.piece_counts(count_words(texts))))
    return resized(model, draft), draft.build()
