"""The account of what happened to every row."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from datasets import Dataset

from hf_lowres.corpus.columns import filter_rows, to_table
from hf_lowres.corpus.writing import write_json_lines

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class DroppedRow:
    place: str
    reason: str
    source: str = field(default="", compare=False)
    target: str = field(default="", compare=False)


@dataclass
class Ledger:
    """Rows read and rows dropped. Pass one as `ledger=` to every step, and `read == kept + len(dropped)`."""

    read: int = 0
    dropped: list[DroppedRow] = field(default_factory=list)

    @property
    def kept(self) -> int:
        return self.read - len(self.dropped)

    def drop(self, place: str, reason: str, source: str = "", target: str = "") -> None:
        self.dropped.append(DroppedRow(place, reason, source, target))

    def reasons(self) -> dict[str, int]:
        return dict(Counter(row.reason for row in self.dropped).most_common())

    def summary(self) -> str:
        first_place = {row.reason: row.place for row in reversed(self.dropped)}
        return "; ".join(f"{n:,} {reason} (first at {first_place[reason]})" for reason, n in self.reasons().items())

    def write(self, path: Path) -> None:
        """Write one JSON line for each dropped row."""
        write_json_lines(path, map(asdict, self.dropped))


@contextmanager
def accounting(ledger: Ledger | None) -> Iterator[Ledger]:
    """The caller's ledger, or one whose drops are logged so that none is silent."""
    account = ledger or Ledger()
    yield account
    if ledger is None and account.dropped:
        logger.warning("Dropped %s.", account.summary())


def drop_rows(corpus: Dataset, reasons: Sequence[str | None], ledger: Ledger | None) -> Dataset:
    """The corpus without the rows that have a reason."""
    kept = np.fromiter((not reason for reason in reasons), bool, len(reasons))
    if kept.all():
        return corpus
    rows = to_table(filter_rows(corpus, ~kept)).to_pylist()
    with accounting(ledger) as account:
        for index, row in zip(np.flatnonzero(~kept).tolist(), rows, strict=True):
            texts = row.get("source") or row.get("text") or "", row.get("target") or ""
            account.drop(row.get("place") or f"row {index + 1}", str(reasons[index]), *texts)
    return filter_rows(corpus, kept)
