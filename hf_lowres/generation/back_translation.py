"""`back_translate`: synthetic pairs from monolingual text."""

import json
import logging
import math
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from accelerate.utils import broadcast_object_list
from datasets import Dataset
from tqdm import tqdm

from hf_lowres.corpus.arrays import first_appearances, sentence_hashes
from hf_lowres.corpus.columns import BACK_TRANSLATED, FORWARD_TRANSLATED, PAIR_COLUMNS, as_parallel, column, row_kinds
from hf_lowres.corpus.ledger import Ledger, accounting
from hf_lowres.corpus.monolingual import as_sentences
from hf_lowres.corpus.seen import HELD_OUT_FILE, Sentences, fingerprint
from hf_lowres.corpus.spool import batched, cells, spool_rows
from hf_lowres.corpus.writing import write_corpus
from hf_lowres.errors import InputError
from hf_lowres.files import claim_folder, refuse_to_overwrite, replacing
from hf_lowres.generation.filters import SyntheticFilter
from hf_lowres.generation.translator import Translator
from hf_lowres.hardware import processes
from hf_lowres.languages.codes import match_code
from hf_lowres.languages.text import restyle

logger = logging.getLogger(__name__)

COLUMNS = (*PAIR_COLUMNS, "origin")
CHUNK_SENTENCES = 512


def _other_language(translator: Translator, lang: str, into: str | None) -> str:
    known = [target for source, target in translator.directions if match_code(lang, [source])]
    if into and (known or not translator.directions):
        return into
    if not known:
        trained = ", ".join(f"{source} to {target}" for source, target in translator.directions)
        raise InputError(
            f"This model does not read {lang}: it translates {trained}. Train it with --both-directions."
            if trained
            else "Name the language to translate into."
        )
    return known[0]


def _screened(sentences: Dataset, held_out: Sentences, most: int | None) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The rows to translate in a fixed random order, and the others by their reason."""
    hashes = np.concatenate([sentence_hashes(batch) for batch in batched(cells(sentences, "text"))])
    repeated = ~first_appearances(hashes)
    excluded = held_out.holds_rows(sentences)
    order = np.random.default_rng(0).permutation(np.flatnonzero(~excluded & ~repeated))
    languages, surplus = row_kinds(sentences, ["lang"])[1][order], np.zeros(len(order), bool)
    for language in np.unique(languages) if most else ():
        surplus[np.flatnonzero(languages == language)[most:]] = True
    return order[~surplus], {
        "also in a held-out set": np.flatnonzero(excluded),
        "repeating an earlier sentence": np.flatnonzero(repeated & ~excluded),
        "outside the sample": order[surplus],
    }


def _claim(work: Path, job: dict[str, Any], overwrite: bool) -> None:
    file = work / "job.json"
    stored = json.loads(file.read_bytes()) if file.is_file() else job
    if changed := [name for name in job if stored.get(name) != job[name]]:
        if not overwrite:
            raise InputError(
                f"{work} holds unfinished work that differs in {changed[0]}. Run it as it was, or give --overwrite."
            )
        for part in work.glob("*.part.json"):
            part.unlink()
    with replacing(file) as stream:
        json.dump(job, stream)


def back_translate(
    translator: Translator,
    monolingual: Dataset,
    *,
    into: str | None = None,
    real: Dataset | None = None,
    held_out: Sequence[Dataset] = (),
    both_ways: bool = False,
    tag: str = "",
    max_sentences: int | None = None,
    minutes: float | None = None,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    ledger: Ledger | None = None,
    **decoding: Any,
) -> Dataset:
    """Pairs whose target is a sentence of `monolingual`, and whose source is its translation; see docs/adaptive.md.

    With `output`, they are saved there as JSON Lines, and the same call resumes after a kill. Under accelerate, every
    process must call this.
    """
    state, started, sentences = processes(), time.monotonic(), as_sentences(monolingual)
    if not len(sentences):
        raise InputError("There is no text to translate.")
    targets = {lang: _other_language(translator, lang, into) for (lang,) in row_kinds(sentences, ["lang"])[0]}
    style = translator.profile.lowercase, translator.profile.ascii_fold
    if any(style):
        sentences = spool_rows(
            ["text", "lang"], ((text, r["lang"]) for r in sentences if (text := restyle(r["text"], *style)))
        )
    excluded = Sentences.of(held_out, translator.profile.ascii_fold) | Sentences.seen_by(
        translator.folder, HELD_OUT_FILE
    )
    order, screened = _screened(sentences, excluded, max_sentences)
    judge = SyntheticFilter(None if real is None else as_parallel(real), sentences, excluded)
    for lang in dict.fromkeys(targets.values()):
        judge.announce(lang)

    def chunk(number: int) -> np.ndarray:
        return order[number * CHUNK_SENTENCES : (number + 1) * CHUNK_SENTENCES]

    def translated(number: int) -> list[tuple[int, str, str | None]]:
        rows = sentences.select(chunk(number), keep_in_memory=True)
        found: list[tuple[int, str, str | None]] = []
        texts, languages = column(rows, "text"), column(rows, "lang")
        for lang, target in targets.items():
            if own := [at for at in range(len(texts)) if languages[at] == lang]:
                options: dict[str, Any] = decoding | {"seed": decoding.get("seed", 0) + number}
                done = translator.translate_in_detail(
                    [texts[at] for at in own], lang, target, split=False, scored=False, **options
                )
                found += zip(own, (entry.text for entry in done), judge.faults(done, target), strict=True)
        return sorted(found)

    def pairs(work: Path, account: Ledger) -> Iterator[tuple[str, ...]]:
        for number in chunks:
            file, rows = work / f"{number}.part.json", sentences[chunk(number)]
            late = [(at, "", "that there was no time for") for at in range(len(chunk(number)))]
            for at, translation, fault in json.loads(file.read_bytes()) if file.is_file() else late:
                text, lang = rows["text"][at], rows["lang"][at]
                if fault:
                    account.drop(f"sentence {chunk(number)[at] + 1}", fault)
                    continue
                yield f"{tag} {translation}".strip(), text, targets[lang], lang, BACK_TRANSLATED
                if both_ways:
                    yield text, translation, lang, targets[lang], FORWARD_TRANSLATED

    chunks = range(math.ceil(len(order) / CHUNK_SENTENCES))
    with ExitStack() as stack, accounting(ledger) as account:
        if output:
            refuse_to_overwrite(Path(output), overwrite)
            work = Path(f"{output}.parts")
        else:
            [work] = broadcast_object_list([Path(stack.enter_context(tempfile.TemporaryDirectory()))])
        if state.is_main_process:
            stack.callback(claim_folder(work).release)
            job = {"format": 1, "the text": fingerprint([sentences]), "the model": translator.identity}
            job |= {"the held-out sentences": excluded.digest(), "the real pairs": real and fingerprint([real])}
            _claim(work, job | {"languages": targets, "max_sentences": max_sentences, "decoding": decoding}, overwrite)
        state.wait_for_everyone()
        mine = [n for n in chunks[state.process_index :: state.num_processes] if not (work / f"{n}.part.json").exists()]
        pause = 0.5 if sys.stderr.isatty() else 30
        for number in tqdm(mine, "Translating", unit="chunk", mininterval=pause, disable=not state.is_main_process):
            found = translated(number)
            with replacing(work / f"{number}.part.json") as file:
                json.dump(found, file)
            if minutes and time.monotonic() - started > 60 * minutes:
                break
        state.wait_for_everyone()
        account.read += len(sentences)
        for reason, rows in screened.items():
            for row in rows:
                account.drop(f"sentence {row + 1}", reason)
        corpus = spool_rows(COLUMNS, pairs(work, account))
        state.wait_for_everyone()
        if output and state.is_main_process:
            account.write(Path(output).with_suffix(".dropped.jsonl"))
            write_corpus(corpus, Path(output))
            shutil.rmtree(work, ignore_errors=True)
        state.wait_for_everyone()
    return corpus
