"""The AVENUE corpus: Mapudungun conversations with Spanish translations (Duan et al. 2020)."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from datasets import DatasetDict

from hf_lowres.corpus.avenue_download import SPLIT_LISTS, TRANSCRIPTS, download_avenue
from hf_lowres.corpus.columns import from_columns, reverse_corpus
from hf_lowres.corpus.ledger import Ledger
from hf_lowres.corpus.sources import PathLike
from hf_lowres.corpus.split import drop_overlaps
from hf_lowres.corpus.textfile import read_lines
from hf_lowres.errors import InputError
from hf_lowres.languages.codes import canonical_code
from hf_lowres.languages.text import restyle

AVENUE_LICENSE = "cc-by-nc-sa-3.0"
AVENUE_CREDIT = (
    "the AVENUE corpus of Mapudungun conversations (Caniupil, Caniupil, Painequeo, Huisca, Carrasco, Vega, Levin and "
    "Carbonell; Duan et al. 2020)"
)

# Names in the split lists that match no file, and the files they mean.
_MISSPELLED = {
    "nmlch-lfrq": "nmlch-lfrq1",
    "nmlch-nfdqqa1": "mnlch-nfdqqa1",
    "nmlch-nfpm_1": "nmlch-nfmp_1",
    "nmlch-nfpm_2": "nmlch-nfmp_2",
    "nmlch-pfbnc2": "nmlch-pfbnca2",
    "nmlch-pfbnc3": "nmlch-pfbnca3",
    "nmlch-pfbnc4": "nmlch-pfbnca4",
}
_PREFIX = re.compile(r"\s*\d?(?:([MCmc])(?:\[\w+\])?\s*[:;.>-]+|([MC])(?=[\s<*¿¡]|$))")
_TURN_HEADER = re.compile(r"_\d{3,4}_|_[x\d]_\d")
_NOTE = re.compile(r"<[^<>]*>|<\S*|\S*>")  # closed, or missing one bracket
_MARKUP = re.compile(r"[-+]/|/[-+]|[*%=@_\\/+^]|-{2,}|\bx{3,}\b")  # false starts, doubts and gaps
_STRAY_PUNCTUATION = re.compile(r"(?<=[.,;:?!])(?: ?[.,;:])+|([?!¿¡]) ?(?=\1)| (?=[.,;:?!])|(?<=[¿¡]) ")
# Most lines need neither pass, and these quick checks halve the time to load the corpus.
_HAS_MARKUP = re.compile(r"[-<>*%=@_\\/+^xàèìòùÀÈÌÒÙûÛ´`]")
_HAS_STRAY_PUNCTUATION = re.compile(r"[ .,;:?!¿¡][.,;:?!¿¡]|[¿¡] ")
_DIACRITIC_TYPOS = str.maketrans("àèìòùÀÈÌÒÙûÛ´`", "áéíóúÁÉÍÓÚüÜ''")


@dataclass
class AvenueLedger(Ledger):
    """A ledger that also counts the transcripts' lines by kind."""

    lines: Counter[str] = field(default_factory=Counter)


def clean_utterance(text: str) -> str:
    """Remove transcribers' notes and repeated punctuation, and mend mistyped diacritics."""
    if _HAS_MARKUP.search(text):
        text = _MARKUP.sub(" ", _NOTE.sub(" ", text)).translate(_DIACRITIC_TYPOS)
    text = " ".join(text.split())
    if _HAS_STRAY_PUNCTUATION.search(text):
        text = _STRAY_PUNCTUATION.sub("", text)
    text = text.lstrip(" .,;:-")
    return text if any(map(str.isalnum, text)) else ""


def _line_kind(line: str) -> tuple[str, str]:
    if not line.strip():
        return "blank", ""
    if "\x00" in line:
        return "debris", ""
    if line.lstrip().startswith(";"):
        return "comment", ""
    if prefix := _PREFIX.match(line):
        return ("mapudungun" if (prefix[1] or prefix[2]) in "Mm" else "spanish"), line[prefix.end() :]
    if _TURN_HEADER.search(line):
        return "turn header", ""
    return ("unmarked text", line) if clean_utterance(line) else ("note", "")


def _pairs(path: Path, ledger: Ledger, lines: Counter[str]) -> Iterator[tuple[str, str, str]]:
    """(place, Mapudungun, Spanish) for each `M:` line that a `C:` line answers."""
    utterances: list[list[str]] = []  # kind, place, text
    previous = "blank"
    for number, line in enumerate(read_lines(path), 1):
        kind, text = _line_kind(line)
        if kind == "unmarked text" and previous in ("spanish", "continuation") and line[0].isspace():
            kind = "continuation"
            utterances[-1][2] += " " + text
        elif kind in ("mapudungun", "spanish", "unmarked text", "turn header"):
            utterances.append([kind, f"{path.name}:{number}", text])
        lines[kind] += 1
        previous = kind
    kinds = ["", *(kind for kind, _, _ in utterances), ""]
    for index, (kind, place, text) in enumerate(utterances):
        before, after = kinds[index], kinds[index + 2]
        if kind == "turn header" or (before, kind) == ("mapudungun", "spanish"):
            continue
        ledger.read += 1
        if (kind, after) == ("mapudungun", "spanish"):
            yield place, text, utterances[index + 1][2]
        else:
            ledger.drop(place, "without a language mark" if kind == "unmarked text" else "without a translation")


def _conversation(name: str) -> str:
    name = name.replace(" ", "").strip().lower()
    return _MISSPELLED.get(name, name)


def load_avenue(
    path: PathLike | None = None,
    *,
    source_lang: str = "arn",
    lowercase: bool = False,
    ascii_fold: bool = False,
    ledger: Ledger | None = None,
) -> DatasetDict:
    """AVENUE in its official split by conversation, from `arn` to `es` or, with `source_lang="es"`, back.

    Held-out rows that share a sentence with another split are dropped. With no `path`, the corpus is downloaded once.
    """
    if canonical_code(source_lang) not in ("arn", "es"):
        raise InputError(f"AVENUE's languages are arn and es, not {source_lang}.")
    root = download_avenue() if path is None else Path(path)
    for needed in (TRANSCRIPTS, *SPLIT_LISTS.values()):
        if not (root / needed).exists():
            raise InputError(f"{root} is not the AVENUE corpus: it has no {needed}.")
    split_of = {_conversation(name): split for split, file in SPLIT_LISTS.items() for name in read_lines(root / file)}
    account = ledger or Ledger()
    lines = account.lines if isinstance(account, AvenueLedger) else Counter()
    rows: dict[str, list[tuple[str, ...]]] = {split: [] for split in SPLIT_LISTS}
    for file in sorted((root / TRANSCRIPTS).glob("*.txt")):
        conversation = _conversation(file.stem)
        for place, *sides in _pairs(file, account, lines):
            source, target = (restyle(clean_utterance(side), lowercase, ascii_fold) for side in sides)
            if conversation not in split_of:
                account.drop(place, "in no split list")
            elif not source or not target:
                account.drop(place, "with an empty side")
            else:
                rows[split_of[conversation]].append((source, target, "arn", "es", conversation, place))
    names = ("source", "target", "source_lang", "target_lang", "group", "place")
    splits = {
        split: from_columns({name: [row[index] for row in found] for index, name in enumerate(names)})
        for split, found in rows.items()
    }
    reason = "also in another split"
    splits["test"] = drop_overlaps(splits["test"], [splits["train"]], reason, account)
    splits["validation"] = drop_overlaps(splits["validation"], [splits["train"], splits["test"]], reason, account)
    if canonical_code(source_lang) == "es":
        splits = {name: reverse_corpus(split) for name, split in splits.items()}
    return DatasetDict(splits)
