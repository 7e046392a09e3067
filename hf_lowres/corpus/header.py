"""Finding which columns of a table hold what."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from hf_lowres.corpus.localization import FAULT, SOURCE_IS, TARGET_IS
from hf_lowres.corpus.tables import Row
from hf_lowres.errors import InputError
from hf_lowres.languages.codes import names_language
from hf_lowres.languages.text import normalize_text

_HEADER_DEPTH = 10  # titles and notes may stand above the header
_NAME_THEM = "Name or number them with --source-column and --target-column."
_USUAL_NAMES = {
    "source": ("source", "src", "source text", "source_text", "sourcestring"),
    "target": ("target", "tgt", "trg", "target text", "target_text", "targetstring"),
    "source_lang": ("source_lang",),
    "target_lang": ("target_lang",),
    "group": ("group",),
    "origin": ("origin",),
    "source_is": (SOURCE_IS,),
    "target_is": (TARGET_IS,),
    "fault": (FAULT,),
}


@dataclass(frozen=True)
class Layout:
    """The position of each corpus column in a table, and the number of rows before the first pair."""

    positions: dict[str, int]
    first_row: int
    width: int
    header: list[str] = field(default_factory=list)


def used_width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def _positions(place: str, cells: list[str], languages: dict[str, str | None], named: dict[str, str]) -> dict[str, int]:
    labels = [normalize_text(cell).casefold() for cell in cells]
    positions = {}
    for role, usual in _USUAL_NAMES.items():
        if role in named:
            found = [index for index, label in enumerate(labels) if label == normalize_text(named[role]).casefold()]
        else:
            code = languages.get(role)
            found = [
                i for i, label in enumerate(labels) if code and 0 < len(label) < 40 and names_language(label, code)
            ]
            if len(found) > 1:  # `id` and `no` are language codes too
                found = [index for index in found if labels[index] not in ("id", "no")]
            found = found or [index for index, label in enumerate(labels) if label in usual]
        if len(found) > 1 and len(found) < used_width(cells):
            choices = " and ".join(repr(cells[index]) for index in found)
            raise InputError(f"{place}: {choices} could each be the {role}. Choose with --{role}-column.")
        if len(found) == 1:
            positions[role] = found[0]
    return positions


def find_layout(path: Path, rows: list[Row], languages: dict[str, str | None], named: dict[str, str]) -> Layout:
    """Find the header among a table's first non-empty rows, or take two unnamed columns as source and target."""
    width = Counter(used_width(cells) for _, cells in rows).most_common(1)[0][0]
    first = next((index for index, (_, cells) in enumerate(rows) if sum(bool(c.strip()) for c in cells) > 1), 0)
    for index, (number, cells) in enumerate(rows[:_HEADER_DEPTH]):
        positions = _positions(f"{path}:{number}", cells, languages, named)
        sides: dict[str, int] = {role: positions[role] for role in ("source", "target") if role in positions}
        if len(sides) == 1 and index == first and used_width(cells) == 2 and not named:
            # One of two columns is recognised, so the other is the other side, unless it holds a sentence.
            (role, position), other = next(iter(sides.items())), {"source": "target", "target": "source"}
            if len(cells[1 - position].split()) <= 3:
                positions[other[role]] = sides[other[role]] = 1 - position
        if len(set(sides.values())) == 2 and named.keys() <= positions.keys():
            return Layout(positions, index + 1, max(used_width(cells), width), cells if number else [])
    number, cells = rows[first]
    if (
        named
        and all(name.isdigit() and int(name) > 0 for name in named.values())
        and {"source", "target"} <= set(named)
    ):
        return Layout({role: int(name) - 1 for role, name in named.items()}, 0, max(len(c) for _, c in rows))
    if width == 2 and number > 0 and not named:
        return Layout({"source": 0, "target": 1}, 0, 2)
    found = ", ".join(repr(cell[:30]) for cell in cells[:12])
    wanted = " and ".join(repr(named.get(role) or languages[role] or role) for role in ("source", "target"))
    wanted += f" and {named['group']!r}" if "group" in named else ""
    raise InputError(
        f"{path}:{max(number, 1)}: no columns for {wanted} among {found}. "
        + ("If commas or semicolons divide the columns, the name must end in .csv." if width == 1 else _NAME_THEM)
    )
