"""`train_translator`: from a split corpus to a saved, scored model with its card."""

import logging
import os
import time
from pathlib import Path
from typing import Any

from datasets import Dataset, DatasetDict

from hf_lowres.collators.codec import Codec
from hf_lowres.collators.noisy import NoisyCollator
from hf_lowres.corpus.audit import audit_corpus
from hf_lowres.corpus.clean import restyle_corpus
from hf_lowres.corpus.columns import (
    PAIR_COLUMNS,
    SYNTHETIC,
    as_copies,
    as_parallel,
    directions,
    filter_rows,
    has_origin,
    is_generation,
    reverse_corpus,
)
from hf_lowres.corpus.ledger import Ledger, drop_rows
from hf_lowres.corpus.mix import by_direction, concatenate, mix_corpora
from hf_lowres.corpus.split import drop_overlaps, sample_corpus
from hf_lowres.errors import InputError
from hf_lowres.evaluation.corpus_scores import score_directions, summarize
from hf_lowres.evaluation.scores import ALL_METRICS
from hf_lowres.families.loading import load_pretrained
from hf_lowres.generation.profile import Profile
from hf_lowres.generation.translator import Translator
from hf_lowres.hardware import best_device
from hf_lowres.noise.base import TextNoise
from hf_lowres.noise.spelling import SpellingVariation
from hf_lowres.recipes.folder import stored_setting
from hf_lowres.recipes.job import Job, Run
from hf_lowres.recipes.noise import named_noise, with_noised_copy
from hf_lowres.recipes.parents import choose_parent
from hf_lowres.recipes.prepare import drop_untrainable, prepare_model
from hf_lowres.recipes.settings import AUTO, SCRATCH, JobSettings, split_settings
from hf_lowres.recipes.vocabulary_report import vocabulary_figures
from hf_lowres.trainers.lowres import LowResTrainer
from hf_lowres.trainers.maml import MAMLTrainer
from hf_lowres.vocabulary.surgery import Pair

logger = logging.getLogger(__name__)

_PARENT_ROWS, _AUDITED_ROWS = 100, 10_000  # for the report, which must not take long


def _training_split(splits: DatasetDict) -> Dataset:
    if "train" not in splits or not directions(train := as_parallel(splits["train"])):
        raise InputError(
            "Give a DatasetDict with a `train` split whose rows name their languages, as split_corpus does."
        )
    return train


def _ready(splits: DatasetDict, job: Job[JobSettings], ledger: Ledger) -> DatasetDict:
    """The splits restyled, and training without any held-out sentence, however the splits were made."""
    _training_split(splits)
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
    real = filter_rows(corpus, ~has_origin(corpus, SYNTHETIC))
    return concatenate([corpus, reverse_corpus(real)])


def _texts_to_spell(corpus: Dataset, more: Dataset | None, noise: list[TextNoise], job: Job[JobSettings]) -> Dataset:
    chosen = job.settings
    if chosen.noisy_vocabulary:
        corpus = with_noised_copy(corpus, noise, job.args.seed)
    if more is None:
        return corpus
    more = restyle_corpus(as_copies(more), chosen.lowercase, chosen.ascii_fold)
    parts = [corpus, more, *[reverse_corpus(more)] * chosen.both_directions]
    return concatenate([part.select_columns(list(PAIR_COLUMNS)) for part in parts])


def _trainer(pair: Pair, splits: DatasetDict, noise: list[TextNoise], job: Job[JobSettings]) -> LowResTrainer:
    (model, tokenizer), chosen, train, collator = pair, job.settings, splits["train"], None
    if chosen.temperature != 1:
        train = mix_corpora(list(by_direction(train).values()), chosen.temperature, job.args.seed)
    if noise or chosen.subword_sampling:
        collator = NoisyCollator(tokenizer, model, noise, subword_sampling=chosen.subword_sampling)
    meta = {
        name: getattr(chosen, name) for name in ("inner_steps", "inner_learning_rate", "first_order", "task_examples")
    }
    parts = model, job.args, collator, train, splits.get("validation"), tokenizer
    trainer = MAMLTrainer(*parts, **meta) if chosen.maml else LowResTrainer(*parts)
    profile = Profile.of(model, tokenizer)
    for direction in (pair for split in splits.values() for pair in directions(split)):
        profile.framer(*profile.direction(*direction))  # a held-out direction that cannot work fails now
    return trainer


def _before_training(
    trainer: LowResTrainer, test: Dataset | None, job: Job[JobSettings], text: Dataset
) -> dict[str, Any]:
    """The report's figures on the parent."""
    parent = None if job.settings.parent == SCRATCH else job.settings.parent
    found: dict[str, Any] = {"vocabulary": vocabulary_figures(parent, trainer.processing_class, text)}
    if parent and test is not None:
        sample = sample_corpus(test, _PARENT_ROWS)
        scores = score_directions(sample, trainer.translate(sample, quick=True))
        found["parent"] = {"test": {direction: own.to_dict(ALL_METRICS) for direction, own in scores.items()}}
    return found


def _what_was_done(train: Dataset, noise: list[TextNoise], job: Job[JobSettings]) -> dict[str, Any]:
    chosen, synthetic = job.settings, int(has_origin(train, SYNTHETIC).sum())
    used = {
        "adaptive training": synthetic or any(isinstance(kind, SpellingVariation) for kind in noise),
        "character noise": any(not isinstance(kind, SpellingVariation) for kind in noise),
        "subword sampling": chosen.subword_sampling,
        "remap": chosen.remap,
        "zmbart": chosen.tags or "decoder" in (job.args.freeze or ""),
    }
    return {
        "task": "generation" if is_generation(train) else "translation",
        "trained_languages": list(dict.fromkeys(code for pair in directions(train) for code in pair)),
        "synthetic": synthetic,
        "methods": [name for name, is_used in used.items() if is_used],
    }


def settle_parent(splits: DatasetDict, folder: Path, settings: dict[str, Any]) -> str:
    """The one parent that `auto` or a list comes to. A rerun comes to the same."""
    chosen, arguments = split_settings(settings, JobSettings)
    if chosen.parent == AUTO:
        earlier = None if chosen.overwrite else stored_setting(folder, "parent")
        has_gpu = best_device().type == "cuda" and not arguments.get("use_cpu")
        return earlier or choose_parent(_training_split(splits), has_gpu, chosen, arguments)
    if "," not in chosen.parent or Path(chosen.parent).exists():
        return chosen.parent
    if "validation" not in splits:
        raise InputError("Choosing among parents takes a validation set.")
    brief: dict[str, Any] = dict.fromkeys(["max_steps", "eval_steps"], chosen.trial_steps)
    brief |= {"eval_strategy": "steps", "save_steps": None, "minutes": None, "score_test": False}
    scores = {}
    for number, parent in enumerate(chosen.parent.split(","), 1):
        own: dict[str, Any] = settings | brief | {"parent": parent}
        trial = train_translator(splits, folder / "stages" / f"trial-{number}", reuse=True, **own)
        scores[parent] = trial.results["validation"]["chrf"]
    listed = ", ".join(f"{parent} {chrf:.1f}" for parent, chrf in scores.items())
    logger.info("Validation chrF after %d steps: %s.", chosen.trial_steps, listed)
    return max(scores, key=scores.__getitem__)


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
    started = started or time.monotonic()
    job = Job(
        JobSettings, output_dir, settings | {"parent": settle_parent(splits, Path(output_dir), settings)}, started
    )
    chosen, args = job.settings, job.args
    ledger = ledger or Ledger(read=sum(map(len, splits.values())))
    splits = _ready(splits, job, ledger)
    widen = _in_both_directions if chosen.both_directions else lambda corpus: corpus
    test = widen(splits["test"]) if chosen.score_test and "test" in splits else None
    if finished := job.claim(splits.values(), reuse):
        return job.finished_run(finished, test)

    noise, text = named_noise(chosen.noise), widen(splits["train"])
    if chosen.parent == SCRATCH and job.checkpoint and Path(job.checkpoint, "config.json").is_file():
        model, tokenizer = load_pretrained(job.checkpoint)  # with the vocabulary that it has learned already
    else:
        model, tokenizer = prepare_model(
            _texts_to_spell(text, also_spell, noise, job), chosen, args.seed, directions(text)
        )
    splits["train"] = train = drop_untrainable(splits["train"], Codec(tokenizer, model), ledger)
    sizes = {name: len(split) for name, split in splits.items()}
    logger.info("Pairs: %s.", ", ".join(f"{size:,} {name}" for name, size in sizes.items()))
    audit = None if is_generation(train) else audit_corpus(train.select(range(min(len(train), _AUDITED_ROWS))))
    if audit and audit.ledger.dropped:
        logger.info("Doubtful, but kept: %s. `hf-lowres corpus` can drop them.", audit.ledger.summary())

    trainer = _trainer((model, tokenizer), DatasetDict({n: widen(split) for n, split in splits.items()}), noise, job)
    trainer.rows_to_translate_afterwards = 0 if test is None else len(test)
    results = _before_training(trainer, test, job, text) | _what_was_done(train, noise, job)
    held_out = [split for name, split in splits.items() if name != "train"]
    run = Run(job.folder, results | job.train(trainer, ledger, [train], held_out), test)
    if test is not None:
        logger.info("Translating %s test sentences.", f"{len(test):,}")
        translator = Translator.from_pretrained(job.folder, device=str(args.device), engine="transformers")
        if trainer.converts_for(len(test)):
            translator.accelerate("float32")  # which writes what the card's own `generate` does
        run.translations = translator.translate_corpus(test, shared=True)
        run.results["test"] = summarize(test, run.translations, train)
    return job.finish(trainer, run, ledger, sizes, command, audit)
