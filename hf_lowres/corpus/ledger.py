"""The account of what happened to every row."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from datasets import Dataset

from hf_lowres.corpus.columns import column, take_rows
from hf_lowres.corpus.writing import write_json_lines

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class DroppedRow:
    place: str
    reason: str


@dataclass
class Ledger:
    """Rows read and rows dropped. Pass one as `ledger=` to every step, and `read == kept + len(dropped)`."""

    read: int = 0
    dropped: list[DroppedRow] = field(default_factory=list)

    @property
    def kept(self) -> int:
        return self.read - len(self.dropped)

    def drop(self, place: str, reason: str) -> None:
        self.dropped.append(DroppedRow(place, reason))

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
    dropped = [(index, reason) for index, reason in enumerate(reasons) if reason]
    if not dropped:
        return corpus
    places = column(corpus, "place") if "place" in corpus.column_names else None
    with accounting(ledger) as account:
        for index, reason in dropped:
            account.drop((places and places[index]) or f"row {index + 1}", reason)
    return take_rows(corpus, np.delete(np.arange(len(corpus)), [index for index, _ in dropped]))
