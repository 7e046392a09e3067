"""`train_translator`: from a split corpus to a saved, scored model with its card."""

import logging
import os
from typing import Any

import numpy as np
from datasets import Dataset, DatasetDict

from hf_lowres.collators.codec import Codec
from hf_lowres.collators.noisy import NoisyCollator
from hf_lowres.corpus.clean import restyle_corpus
from hf_lowres.corpus.columns import (
    PAIR_COLUMNS,
    SYNTHETIC,
    as_copies,
    as_parallel,
    directions,
    has_origin,
    is_generation,
    reverse_corpus,
    take_rows,
)
from hf_lowres.corpus.ledger import Ledger, drop_rows
from hf_lowres.corpus.mix import by_direction, concatenate, mix_corpora
from hf_lowres.corpus.split import drop_overlaps
from hf_lowres.errors import InputError
from hf_lowres.evaluation.corpus_scores import summarize
from hf_lowres.generation.translator import Translator
from hf_lowres.noise.spelling import SpellingVariation
from hf_lowres.recipes.job import Job, Run
from hf_lowres.recipes.noise import named_noise, with_noised_copy
from hf_lowres.recipes.prepare import drop_untrainable, prepare_model
from hf_lowres.recipes.settings import JobSettings
from hf_lowres.trainers.lowres import LowResTrainer
from hf_lowres.trainers.maml import MAMLTrainer

logger = logging.getLogger(__name__)


def _ready(splits: DatasetDict, job: Job[JobSettings], ledger: Ledger) -> DatasetDict:
    """The splits restyled, and training without any held-out sentence, however the splits were made."""
    if "train" not in splits or not directions(as_parallel(splits["train"])):
        raise InputError(
            "Give a DatasetDict with a `train` split whose rows name their languages, as split_corpus does."
        )
    ready = DatasetDict(
        {name: restyle_corpus(split, job.settings.lowercase, job.settings.ascii_fold) for name, split in splits.items()}
    )
    held_out = [split for name, split in ready.items() if name != "train"]
    ready["train"] = drop_overlaps(ready["train"], held_out, "also in a held-out set", ledger)
    if not len(ready["train"]):
        raise InputError("Every training row shares a sentence with the validation or test set.")
    for name in [name for name in ready if name != "train"]:
        seen = job.seen_by_parent.holds_rows(ready[name])
        if seen.all():
            raise InputError(f"{job.settings.parent} was trained on every row of the {name} set. Give another one.")
        ready[name] = drop_rows(
            ready[name], ["that the parent was trained on" if row else None for row in seen], ledger
        )
    return ready


def _in_both_directions(corpus: Dataset) -> Dataset:
    """Synthetic rows stay as they are, since one side may be tagged."""
    real = take_rows(corpus, np.flatnonzero(~has_origin(corpus, SYNTHETIC)))
    return concatenate([corpus, reverse_corpus(real)])


def train_translator(
    splits: DatasetDict,
    output_dir: str | os.PathLike[str],
    *,
    ledger: Ledger | None = None,
    started: float | None = None,
    command: str | None = None,
    reuse: bool = False,
    also_spell: Dataset | None = None,
    **settings: Any,
) -> Run:
    """Prepare a model, train it, save it, score it on `splits["test"]`, and write its card and results.

    `settings` are those of `JobSettings` and `LowResArguments`. `minutes` counts from `started`, a `time.monotonic()`
    reading. `command` goes on the card as the way to rebuild the model. An unfinished run in the folder is resumed.
    With `reuse`, a finished run of the same job is returned as it is, which lets a job of several stages resume.
    `also_spell` is further text for the vocabulary, parallel or monolingual.
    """
    job = Job(JobSettings, output_dir, settings, started)
    chosen, args = job.settings, job.args
    ledger = ledger or Ledger(read=sum(map(len, splits.values())))
    splits = _ready(splits, job, ledger)
    widen = _in_both_directions if chosen.both_directions else lambda corpus: corpus
    test = widen(splits["test"]) if chosen.score_test and "test" in splits else None
    if finished := job.claim(splits.values(), reuse):
        return job.finished_run(finished, test)

    noise, text = named_noise(chosen.noise), widen(splits["train"])
    text = with_noised_copy(text, noise, args.seed) if chosen.noisy_vocabulary else text
    trained = directions(text)
    if also_spell is not None:
        more = restyle_corpus(widen(as_copies(also_spell)), chosen.lowercase, chosen.ascii_fold)
        text = concatenate([part.select_columns(list(PAIR_COLUMNS)) for part in (text, more)])
    model, tokenizer = prepare_model(text, chosen, args.seed, trained)
    splits["train"] = seen = drop_untrainable(splits["train"], Codec(tokenizer, model), ledger)
    sizes = {name: len(split) for name, split in splits.items()}
    logger.info("Pairs: %s.", ", ".join(f"{size:,} {name}" for name, size in sizes.items()))
    splits = DatasetDict({name: widen(split) for name, split in splits.items()})
    train = splits["train"]
    if chosen.temperature != 1:
        train = mix_corpora(list(by_direction(train).values()), chosen.temperature, args.seed)

    collator = None
    if noise or chosen.subword_sampling:
        collator = NoisyCollator(tokenizer, model, noise, subword_sampling=chosen.subword_sampling)
    meta = {
        name: getattr(chosen, name) for name in ("inner_steps", "inner_learning_rate", "first_order", "task_examples")
    }
    parts = model, args, collator, train, splits.get("validation"), tokenizer
    trainer = MAMLTrainer(*parts, **meta) if chosen.maml else LowResTrainer(*parts)
    translator = Translator(model, tokenizer)
    for direction in (pair for split in splits.values() for pair in directions(split)):
        translator.profile.framer(*translator.direction(*direction))  # a held-out direction that cannot work fails now
    trainer.rows_to_translate_afterwards = 0 if test is None else len(test)
    run = Run(
        job.folder,
        job.train(trainer, ledger, [seen], [split for name, split in splits.items() if name != "train"]),
        test,
    )
    if test is not None:
        logger.info("Translating %s test sentences.", f"{len(test):,}")
        translator = Translator.from_pretrained(
            job.folder, device=str(args.device), engine="transformers"
        )  # as the card says
        run.translations = translator.translate_corpus(test, shared=True)
        run.results["test"] = summarize(test, run.translations, seen)
    run.results["task"] = "generation" if is_generation(seen) else "translation"
    run.results["trained_languages"] = list(dict.fromkeys(code for pair in trained for code in pair))
    run.results["synthetic"] = int(has_origin(seen, SYNTHETIC).sum())
    used = {
        "adaptive training": run.results["synthetic"] or any(isinstance(n, SpellingVariation) for n in noise),
        "character noise": any(not isinstance(n, SpellingVariation) for n in noise),
        "subword sampling": chosen.subword_sampling,
        "remap": chosen.remap,
        "zmbart": chosen.tags or "decoder" in (args.freeze or ""),
        "maml": chosen.maml,
    }
    run.results["methods"] = [name for name, is_used in used.items() if is_used]
    return job.finish(trainer, run, ledger, sizes, command)
