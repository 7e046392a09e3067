"""`audit_corpus`: what is wrong with a corpus, before an hour is spent on it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
from datasets import Dataset, DatasetDict

from hf_lowres.corpus import oddities
from hf_lowres.corpus.arrays import sentence_hashes
from hf_lowres.corpus.clean import cleaning_faults, restyle_corpus
from hf_lowres.corpus.columns import PAIR_COLUMNS, as_parallel, column, row_kinds
from hf_lowres.corpus.ledger import Ledger, drop_rows
from hf_lowres.corpus.overlap import overlapping
from hf_lowres.languages.codes import language_name
from hf_lowres.languages.identification import LanguageIdentifier
from hf_lowres.languages.scripts import main_script, off_script, usual_script

_APOSTROPHE = regex.compile(r"(?<=\p{L})['’‘ʼ´`ꞌ](?=\p{L})")
_MIXED_WORD = regex.compile(r"\p{Latin}[\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}]\p{Latin}")
_MOST_AT_ONCE = 100_000  # rows; that is plenty to learn what is usual, and bounds the memory


@dataclass(frozen=True)
class Audit:
    """`reasons` has, for each row, why it is left out of `clean`, or None. `notes` are for a person to look into."""

    clean: Dataset
    reasons: list[str | None]
    notes: list[str]
    ledger: Ledger

    def __str__(self) -> str:
        first = {row.reason: row.place for row in reversed(self.ledger.dropped)}
        faults = [
            f"{count:>9,}  {reason} (first at {first[reason]})" for reason, count in self.ledger.reasons().items()
        ]
        return "\n".join([f"{self.ledger.read:>9,}  rows read", *faults, f"{len(self.clean):>9,}  kept", *self.notes])


def _faults(sources: list[str], targets: list[str]) -> dict[str, np.ndarray]:
    left, right = oddities.Side(sources), oddities.Side(targets)
    identifier = LanguageIdentifier({"qaa": sources, "qab": targets})
    unsure = np.zeros(len(sources), bool)
    swapped, in_other = unsure, unsure
    wrong = [identifier.off_target(texts, code) for texts, code in ((sources, "qaa"), (targets, "qab"))]
    if wrong[0] is not None and wrong[1] is not None:
        leanings = [identifier.leaning(texts, "qaa", "qab") for texts in (sources, targets)]
        swapped = (leanings[0] < 0) & (leanings[1] > 0) & (leanings[1] - leanings[0] > 4)
        in_other = (leanings[0] < -8) | (leanings[1] > 8)
    copied = (sentence_hashes(sources) == sentence_hashes(targets)) & (left.sizes >= 3)
    return {
        "whose target copies the source": copied if copied.mean() < 0.2 or wrong[0] is not None else unsure,
        "with the sides swapped": swapped,
        "with boilerplate on one side": oddities.boilerplate(sources, right, left.sizes)
        | oddities.boilerplate(targets, left, right.sizes),
        "in a run of misaligned lines": oddities.misaligned(left, right),
        "in the wrong script": np.array(off_script(sources)) | np.array(off_script(targets)),
        "in the wrong language": in_other | oddities.foreign(left) | oddities.foreign(right),
        "with an odd ratio of lengths": oddities.odd_lengths(left.lengths, right.lengths),
    }


def _notes(name: str, code: str | None, texts: list[str], places: list[str]) -> list[str]:
    notes = []
    if code and (found := main_script(texts)) and (usual := usual_script(code)) and found != usual:
        notes.append(f"The {name} is in {found} script, not {language_name(code)}'s {usual}. Are the columns swapped?")
    if mixed := [at for at, text in enumerate(texts) if not text.isascii() and _MIXED_WORD.search(text)]:
        notes.append(
            f"{len(mixed):,} {name}s mix look-alike letters of two scripts in a word (first at {places[mixed[0]]})."
        )
    if len(apostrophes := Counter(_APOSTROPHE.findall("\n".join(texts)))) > 1:
        kinds = ", ".join(f"{mark} U+{ord(mark):04X} {count:,} times" for mark, count in apostrophes.most_common())
        notes.append(
            f"The {name} has several apostrophes inside words, which a model takes for different letters: {kinds}."
        )
    return notes


def audit_corpus(
    corpus: Dataset | DatasetDict, held_out: Sequence[Dataset] = (), *, ledger: Ledger | None = None
) -> Audit:
    """Find the rows that would do harm. Give them in the order of their file, and any held-out sets to check for leaks.

    Of a `DatasetDict`, `train` is audited against the other splits.
    """
    if isinstance(corpus, DatasetDict):
        corpus, held_out = corpus["train"], [*held_out, *(split for name, split in corpus.items() if name != "train")]
    corpus, held_out = restyle_corpus(corpus), [as_parallel(split) for split in held_out]
    ledger, reasons, notes = ledger or Ledger(read=len(corpus)), cleaning_faults(corpus), []
    pairs, kinds = row_kinds(corpus, PAIR_COLUMNS[2:])
    for number, pair in enumerate(pairs):
        own = np.flatnonzero(kinds == number)
        for part, rows in enumerate(np.array_split(own, -(-len(own) // _MOST_AT_ONCE))):
            rows = rows[[reasons[row] != "with an empty side" for row in rows]]
            if not len(rows):
                continue
            selected = corpus.select(rows, keep_in_memory=True)
            sources, targets = column(selected, "source"), column(selected, "target")
            for reason, found in _faults(sources, targets).items():
                for row in rows[found]:
                    reasons[row] = reasons[row] or reason
            if not part:
                places = column(selected, "place") if "place" in corpus.column_names else [f"row {r + 1}" for r in rows]
                for side, code, texts in zip(
                    ("source", "target"), pair or (None, None), (sources, targets), strict=False
                ):
                    notes += _notes(side, code, texts, places)
    for row in np.flatnonzero(overlapping(corpus, held_out)) if held_out and len(corpus) else ():
        reasons[row] = reasons[row] or "also in a held-out set"
    if len(held_out) > 1 and (shared := int(overlapping(held_out[0], held_out[1:]).sum())):
        notes.append(f"{shared:,} rows of the first held-out set share a sentence with another.")
    return Audit(drop_rows(corpus, reasons, ledger), reasons, notes, ledger)
