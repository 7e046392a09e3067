"""Which special tokens go around a pair's text. It is plain data, so that a converted model needs no torch."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hf_lowres.errors import InputError
from hf_lowres.languages.codes import match_code

Ids = tuple[int, ...]
SOURCE, TARGET = -1, -2  # where a template takes the languages' tokens


@dataclass(frozen=True)
class Framing:
    """The special tokens around a pair's text, language signals included."""

    decoder_start: int
    source_prefix: Ids = ()
    source_suffix: Ids = ()
    target_prefix: Ids = ()
    target_suffix: Ids = ()


def find_language(code: str | None, known: Collection[str], family: str) -> str:
    """The model's own spelling of a language code."""
    if code and (found := match_code(code, known)):
        return found
    listed = ", ".join(list(known)[:12]) + (f" and {len(known) - 12} more" if len(known) > 12 else "")
    if code is None:
        raise InputError(f"This {family} model must be told the language. It knows {listed}.")
    raise InputError(
        f"This {family} model has no language {code!r}. It knows {listed}. "
        f"Add it with add_language(model, tokenizer, {code!r})."
    )


@dataclass(frozen=True)
class Framer:
    family: str
    template: Framing
    languages: dict[str, int]
    # ZmBART's `<fxx>` and `<2xx>`, where the vocabulary has them besides the family's own signal.
    source_tags: dict[str, int]
    target_tags: dict[str, int]

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Framer:
        parts = {name: ids if isinstance(ids, int) else tuple(ids) for name, ids in stored["template"].items()}
        return cls(**{**stored, "template": Framing(**parts)})  # type: ignore[arg-type]

    def __call__(self, source_lang: str | None, target_lang: str | None) -> Framing:
        def token(slot: int) -> int:
            code = source_lang if slot == SOURCE else target_lang
            return slot if slot >= 0 else self.languages[find_language(code, self.languages, self.family)]

        start, *parts = vars(self.template).values()
        framing = Framing(token(start), *(tuple(map(token, part)) for part in parts))
        sides = ((self.source_tags, source_lang), (self.target_tags, target_lang))
        tags = [known[found] for known, code in sides if code and (found := match_code(code, known))]
        return replace(framing, source_prefix=(*tags, *framing.source_prefix))
