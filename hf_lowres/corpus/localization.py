"""Readers for translators' formats: TMX, XLIFF and gettext PO. Rows are numbered by unit, and in PO by line."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import polib

from hf_lowres.corpus.textfile import read_lines
from hf_lowres.errors import InputError

Records = Iterator[tuple[int, dict[str, str]]]
# Fields that no table has. They hold a unit's languages, and why it is of no use.
SOURCE_IS, TARGET_IS, FAULT = "\0source is", "\0target is", "\0fault"
_HOLDS_TEXT = ("hi", "g", "mrk", "pc")  # any other element inside a segment is a formatting code
_UNFINISHED = "marked as needing work"


def _text_of(element: ElementTree.Element | None) -> str:
    if element is None:
        return ""
    inner = (
        (_text_of(child) if child.tag.rpartition("}")[2] in _HOLDS_TEXT else "") + (child.tail or "")
        for child in element
    )
    return (element.text or "") + "".join(inner)


def _root(path: Path) -> ElementTree.Element:
    """The parser fetches no entity, and stops where entities would make the text a hundred times as long."""
    try:
        return ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"{path}:{error.position[0]}: not valid XML ({error}).") from None
    except (LookupError, ValueError) as error:
        raise InputError(f"{path}:1: save the file as UTF-8 ({error}).") from None


def tmx_records(path: Path, encoding: str) -> Records:
    for number, unit in enumerate(_root(path).iterfind(".//{*}tu"), 1):
        variants = unit.iterfind("{*}tuv")
        yield (
            number,
            {
                v.get("{http://www.w3.org/XML/1998/namespace}lang") or v.get("lang", ""): _text_of(v.find("{*}seg"))
                for v in variants
            },
        )


def xliff_records(path: Path, encoding: str) -> Records:
    """Versions 1.2 and 2."""
    root = _root(path)
    units = (
        (file, unit)
        for file in root.iterfind("{*}file")
        for kind in ("trans-unit", "segment")
        for unit in file.iterfind(f".//{{*}}{kind}")
    )
    for number, (file, unit) in enumerate(units, 1):
        target = unit.find("{*}target")
        record = {"source": _text_of(unit.find("{*}source")), "target": _text_of(target)}
        record[SOURCE_IS] = file.get("source-language") or root.get("srcLang", "")
        record[TARGET_IS] = file.get("target-language") or root.get("trgLang", "")
        is_unfinished = target is not None and target.get("state") in ("new", "needs-translation")
        yield number, record | {FAULT: _UNFINISHED * is_unfinished}


def po_records(path: Path, encoding: str) -> Records:
    """Of an entry with plural forms, the first."""
    # polib also ends lines at these, which are white space anyway.
    text = re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", "\n".join(read_lines(path, encoding)))
    try:
        catalogue = polib.pofile(text + "\n")
    except OSError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}.") from None
    for entry in (entry for entry in catalogue if not entry.obsolete):
        forms = [form for _, form in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
        common = {TARGET_IS: catalogue.metadata.get("Language", ""), FAULT: _UNFINISHED * entry.fuzzy}
        yield entry.linenum or 1, {"source": entry.msgid, "target": forms[0], **common}
