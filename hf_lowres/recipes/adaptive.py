"""Task adaptive training (Lin et al. 2023): back-translated pairs give a parent a better start on the real ones."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, DatasetDict

from hf_lowres.corpus.columns import directions, group_rows, row_kinds, with_constant
from hf_lowres.corpus.ledger import Ledger
from hf_lowres.corpus.load import load_corpus
from hf_lowres.corpus.mix import concatenate
from hf_lowres.corpus.seen import fingerprint
from hf_lowres.errors import InputError
from hf_lowres.generation.back_translation import back_translate
from hf_lowres.generation.translator import Translator
from hf_lowres.hardware import processes
from hf_lowres.languages.codes import match_code
from hf_lowres.recipes.folder import SETTINGS_FILE, changed_setting, refuse_other_jobs, write_json
from hf_lowres.recipes.job import Run
from hf_lowres.recipes.settings import VOCABULARY_SETTINGS
from hf_lowres.recipes.train import settle_parent, train_translator

logger = logging.getLogger(__name__)

# Shares of a round's time. The first translator takes as long as a fine-tuning.
_TRANSLATING, _SYNTHETIC, _REAL = 0.2, 0.45, 0.35


def _in_corpus_spelling(monolingual: Dataset, codes: list[str]) -> Dataset:
    parts = []
    for (lang,), rows in group_rows(monolingual, ["lang"]).items():
        if not (code := match_code(lang, codes)):
            raise InputError(f"The monolingual text is in {lang}, but the pairs are in {' and '.join(codes)}.")
        parts.append(with_constant(rows, "lang", code))
    return concatenate(parts)


def _claim_stages(folder: Path, inputs: dict[str, Any], overwrite: bool | None) -> None:
    """Synthetic pairs that are there already must be of this same text."""
    if not overwrite and (folder / SETTINGS_FILE).is_file() and (change := changed_setting(folder, inputs, {})):
        raise InputError(f"{folder} holds work for which {change}. Run it as it was, or give --overwrite.")
    if processes().is_main_process:
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / SETTINGS_FILE, inputs)


def train_adaptively(
    splits: DatasetDict,
    monolingual: Dataset,
    output_dir: str | os.PathLike[str],
    *,
    rounds: int = 1,
    max_sentences: int | None = None,
    synthetic_steps: int | None = None,
    translator: str | os.PathLike[str] | None = None,
    ledger: Ledger | None = None,
    command: str | None = None,
    reuse: bool = False,
    **settings: Any,
) -> Run:
    """Train a translator, translate the text, train a fresh parent on the result, and fine-tune it on the real pairs.

    Each further round translates with the last one's model. `translator` is a model to use in place of the first.
    `max_sentences` limits each language's text, by default to ten times the pairs. `minutes` is for all the stages;
    other settings are for each. Stages are kept in `stages/`, so the same call resumes.
    """
    if rounds < 1:
        raise InputError(f"rounds is {rounds}, but must be 1 or more.")
    folder, trained = Path(output_dir), directions(splits["train"])
    monolingual = _in_corpus_spelling(monolingual, list(dict.fromkeys(code for pair in trained for code in pair)))
    if not settings.get("overwrite") and not reuse:
        refuse_other_jobs(folder)
    # The budget says nothing about the parent here, since stages with other corpora share it.
    settings["parent"] = settle_parent(splits, folder / "stages" / "0-translator", settings | {"minutes": None})
    inputs = {"the monolingual text": fingerprint([monolingual]), "max_sentences": max_sentences}
    _claim_stages(folder / "stages", inputs | {"translator": translator and str(translator)}, settings.get("overwrite"))
    held_out = {name: split for name, split in splits.items() if name != "train"}
    minutes = (settings.get("minutes") or 0) / (rounds + (0 if translator else _REAL))

    def stage(data: DatasetDict, name: str, share: float, **own: Any) -> Path:
        chosen: dict[str, Any] = (
            settings | {"both_directions": True, "score_test": False, "minutes": minutes * share or None} | own
        )
        return train_translator(data, folder / "stages" / name, reuse=True, **chosen).folder

    model = translator or stage(splits, "0-translator", _REAL)
    for number in range(1, rounds + 1):
        file = folder / "stages" / f"{number}-synthetic.jsonl"
        if settings.get("overwrite") or not file.exists():
            back_translate(
                Translator.from_pretrained(model),
                monolingual,
                real=splits["train"],
                held_out=list(held_out.values()),
                both_ways=True,
                max_sentences=max_sentences or 10 * len(splits["train"]),
                minutes=minutes * _TRANSLATING,
                output=file,
                overwrite=bool(settings.get("overwrite")),
            )
        synthetic, is_last = load_corpus(file), number == rounds
        both = settings.get("both_directions", False) or not is_last
        if not both:
            pairs, kinds = row_kinds(synthetic, ["source_lang", "target_lang"])
            synthetic = synthetic.select(np.flatnonzero(np.array([pair in trained for pair in pairs])[kinds]))
        length = {"max_steps": synthetic_steps, "num_train_epochs": None if synthetic_steps else 2, "noise": None}
        data = DatasetDict(train=synthetic, **held_out)
        parent = stage(
            data, f"{number}-adapted", _SYNTHETIC, both_directions=both, also_spell=splits["train"], **length
        )
        fitted = dict.fromkeys(VOCABULARY_SETTINGS) | {"parent": parent, "new_tokens": 0, "trim": False}
        if not is_last:
            model = stage(splits, f"{number}-translator", _REAL, **fitted)
    final: dict[str, Any] = settings | fitted | {"minutes": minutes * _REAL or None}
    return train_translator(splits, folder, ledger=ledger, command=command, reuse=reuse, **final)
