"""The licence that a model can carry, given those of its data and its parent."""

import re
from collections.abc import Sequence

_PERMISSIVE = (
    "cc0-1.0",
    "unlicense",
    "mit",
    "bsd",
    "bsd-2-clause",
    "bsd-3-clause",
    "cc-by-3.0",
    "cc-by-4.0",
    "apache-2.0",
)


def _terms(name: str) -> set[str] | None:
    """What a licence restricts. None, if that is not known here."""
    if name in _PERMISSIVE:
        return set()
    found = re.fullmatch(r"cc-by((?:-nc|-sa|-nd)*)-\d\.\d", name)
    return set(found[1].split("-")[1:]) if found else None


def combined_license(names: Sequence[str | None]) -> str | None:
    """The strictest of the licences if it covers the others' terms, else `other`.

    None if one is not stated and the others restrict nothing, since then nothing can be promised.
    """
    stated = list(dict.fromkeys(name.lower() for name in names if name))
    terms = {name: _terms(name) for name in stated}
    strict = [name for name in stated if terms[name] != set()]
    if not strict:
        return max(stated, key=_PERMISSIVE.index) if stated and all(names) else None
    if len(strict) == 1:
        return strict[0] if re.fullmatch(r"[a-z0-9.-]+", strict[0]) else "other"
    for name in strict:
        others = [terms[other] for other in strict if other != name]
        # Share-alike allows no licence but its own.
        if all(found is not None and "sa" not in found and found <= (terms[name] or set()) for found in others):
            return name
    return "other"
