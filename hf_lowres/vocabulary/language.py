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


def add_tags(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, codes: Sequence[str]) -> Pair:
    """A new model and tokenizer with ZmBART's `<fxx><2xx>`, which then goes before every source in those languages."""
    draft, relatives = open_draft(model, tokenizer), {}
    for code in codes:
        name = [piece for piece in tokenizer.tokenize(language_name(code)) if piece in draft.ids]
        for tag in (f"<{kind}{canonical_code(code)}>" for kind in "f2"):
            if tag not in draft.ids:
                draft, relatives[tag] = draft.with_special(tag), name
    model = resized(model, draft)
    mix_rows(model, {draft.ids[tag]: Counter(draft.ids[p] for p in name) for tag, name in relatives.items() if name})
    scatter_rows(model, [draft.ids[tag] for tag in relatives], 0.3, seed=0)
    return model, draft.build()


def needs_signal(directions: Sequence[Direction]) -> bool:
    """Whether a source alone leaves it open which language to write."""
    targets = {canonical_code(target) for _, target in directions}
    return len(targets) > 1 and any(source != target for source, target in directions)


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
    elif not needs_signal(directions) and not family.language_tokens(tokenizer):
        codes = []
    for code in codes:
        if not match_code(code, family.language_tokens(tokenizer)):
            model, tokenizer = add_language(model, tokenizer, code, like)
    return model, tokenizer
