"""`load_dictionary`: a word list as a parallel corpus."""

from datasets import Dataset

from hf_lowres.corpus.columns import DICTIONARY, PAIR_COLUMNS, with_constant
from hf_lowres.corpus.ledger import Ledger, accounting
from hf_lowres.corpus.load import is_table, load_corpus
from hf_lowres.corpus.sources import PathLike, opened
from hf_lowres.corpus.spool import spool_rows
from hf_lowres.corpus.textfile import read_lines
from hf_lowres.errors import InputError
from hf_lowres.languages.text import normalize_text


def load_dictionary(
    file: PathLike, source_lang: str, target_lang: str, *, encoding: str = "utf-8", ledger: Ledger | None = None
) -> Dataset:
    """Read a table, in which an entry may have several words, or MUSE's two words on each line."""
    with opened(file) as sources, accounting(ledger) as account:
        if all(is_table(path, encoding) for path in sources.files):
            entries = load_corpus(file, source_lang, target_lang, encoding=encoding, ledger=account)
            return with_constant(entries if ledger else entries.remove_columns("place"), "origin", DICTIONARY)
        rows = []
        for path in sources.files:
            for number, line in enumerate(read_lines(path, encoding), 1):
                words = normalize_text(line).split()
                account.read += bool(words)
                if len(words) == 2:
                    rows.append((*words, source_lang, target_lang, DICTIONARY))
                elif words:
                    account.drop(f"{sources.shown(path)}:{number}", "that are not two words", line)
    if not rows:
        raise InputError(f"{file}: no line holds two words. For longer entries, put a tab between the two sides.")
    return spool_rows([*PAIR_COLUMNS, "origin"], rows)
