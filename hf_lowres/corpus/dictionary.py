"""`load_dictionary`: a word list as a parallel corpus."""

from datasets import Dataset

from hf_lowres.corpus.columns import PAIR_COLUMNS
from hf_lowres.corpus.ledger import Ledger, accounting
from hf_lowres.corpus.load import PathLike, is_table, load_corpus
from hf_lowres.corpus.spool import spool_rows
from hf_lowres.corpus.textfile import existing_file, read_lines
from hf_lowres.errors import InputError
from hf_lowres.languages.text import normalize_text


def load_dictionary(
    file: PathLike, source_lang: str, target_lang: str, *, encoding: str = "utf-8", ledger: Ledger | None = None
) -> Dataset:
    """Read a table, in which an entry may have several words, or MUSE's two words on each line."""
    path, entries = existing_file(file), []
    if is_table(path, encoding):
        return load_corpus(path, source_lang, target_lang, encoding=encoding, ledger=ledger)
    with accounting(ledger) as account:
        for number, line in enumerate(read_lines(path, encoding), 1):
            words = normalize_text(line).split()
            account.read += bool(words)
            if len(words) == 2:
                entries.append((*words, source_lang, target_lang))
            elif words:
                account.drop(f"{path}:{number}", "that are not two words")
    if not entries:
        raise InputError(f"{path}: no line holds two words. For longer entries, put a tab between the two sides.")
    return spool_rows(PAIR_COLUMNS, entries)
