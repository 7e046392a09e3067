"""`add_language`: a token that names a language to a model."""

from collections import Counter
from collections.abc import Sequence

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.corpus.columns import Direction
from hf_lowres.errors import InputError
from hf_lowres.families import family_of
from hf_lowres.languages.codes import canonical_code, language_name, match_code
from hf_lowres.vocabulary.rows import mix_rows, scatter_rows
from hf_lowres.vocabulary.surgery import Pair, open_draft, resized


def add_language(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, code: str, like: Sequence[str] | str = ()
) -> Pair:
    """A new model and tokenizer with a token for the language, in the form that the family uses.

    Its row is the mean of the languages in `like`, else of all known languages, else of the language's English name.
    A language that the model has already keeps its token and row.
    """
    family, old = family_of(model, tokenizer), open_draft(model, tokenizer)
    known = family.language_tokens(tokenizer)
    like = [like] if isinstance(like, str) else like
    if like and not known:
        raise InputError(f"This {family.name} model has no language tokens yet, so {code} cannot be like {like[0]}.")
    relatives = [str(family.language_token(tokenizer, other)) for other in like]
    if match_code(code, known):
        return resized(model, old), old.build()
    token = family.new_language_token(code)
    draft = old.with_special(token)
    if not relatives and family.has_language_codes:
        relatives = list(known.values())
    relatives = relatives or [piece for piece in tokenizer.tokenize(language_name(code)) if piece in draft.ids]
    model = resized(model, draft)
    mix_rows(model, {draft.ids[token]: Counter(draft.ids[piece] for piece in relatives)} if relatives else {})
    if not like:
        scatter_rows(model, [draft.ids[token]], 0.3, seed=draft.ids[token])
    return model, draft.build()


def with_languages(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    directions: Sequence[Direction],
    like: Sequence[str] = (),
) -> Pair:
    """The model with every language token that these directions need, and unchanged if it has them."""
    family = family_of(model, tokenizer)
    codes = list(dict.fromkeys(target for _, target in directions))
    if family.has_language_codes:
        codes += [source for source, _ in directions]
    elif len({canonical_code(code) for code in codes}) == 1 and not family.language_tokens(tokenizer):
        codes = []
    for code in codes:
        if not match_code(code, family.language_tokens(tokenizer)):
            model, tokenizer = add_language(model, tokenizer, code, like)
    return model, tokenizer
