"""Language codes, however they are written: `es`, `spa`, `spa_Latn` or `es_XX`."""

from collections.abc import Iterable
from functools import cache

import langcodes

from hf_lowres.errors import InputError


@cache
def _parse(code: str) -> langcodes.Language | None:
    try:
        language = langcodes.Language.get(code.strip().removesuffix("_XX"))
    except langcodes.LanguageTagError, ValueError:
        return None
    return language.prefer_macrolanguage() if language.language and len(language.language) <= 3 else None


def _language(code: str) -> langcodes.Language:
    language = _parse(code)
    if language is None:
        raise InputError(
            f"{code!r} is not a language code. Write it like es, spa or spa_Latn; "
            "qaa to qtz are free for languages that have no code."
        )
    return language


@cache
def canonical_code(code: str) -> str:
    """The shortest spelling: `spa_Latn` and `es_XX` are `es`. An unusual script or a region stays (`zh_Hant`)."""
    language = _language(code)
    usual_script = langcodes.Language.make(language.language).maximize().script
    script = None if language.script == usual_script else language.script
    return "_".join(filter(None, [language.language, script, language.territory, *(language.variants or [])]))


def long_code(code: str) -> str:
    """NLLB's spelling: three letters and a script, as in `arn_Latn`."""
    language = _language(code)
    three_letters = language.to_alpha3() if len(language.language or "") == 2 else language.language
    return "_".join(filter(None, [three_letters, language.maximize().script, language.territory]))


def language_name(code: str) -> str:
    """The English name, or the code where none is known."""
    name = _language(code).display_name()
    return code if name.startswith("Unknown") else name


def match_code(code: str, candidates: Iterable[str]) -> str | None:
    """The candidate that names the same language in the same script, if there is one."""
    wanted = _language(code)
    same = {}
    for candidate in candidates:
        if candidate == code:
            return candidate
        found = _parse(candidate)
        if found is not None and found.language == wanted.language:
            same[candidate] = found
    for candidate in same:
        if canonical_code(candidate) == canonical_code(code):
            return candidate
    # A region on one side only (mBART's `ro_RO`) is no difference, but two regions are two varieties.
    close = [name for name, found in same.items() if not (found.territory and wanted.territory)]
    in_script = [name for name in close if same[name].maximize().script == wanted.maximize().script]
    if in_script:
        return in_script[0]
    return close[0] if len(close) == 1 and wanted.script is None else None


def names_language(label: str, code: str) -> bool:
    """Whether a column label is this language's code or name: `es`, `spa`, `Spanish` or `Español`."""
    if match_code(code, [label.strip()]):
        return True
    try:
        return langcodes.find(label).prefer_macrolanguage().language == _language(code).language
    except LookupError:
        return False
