"""`train_translator`: from a split corpus to a saved, scored model with its card."""

import json
import logging
import os
import time
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import transformers
from datasets import Dataset, DatasetDict

from hf_lowres import __version__
from hf_lowres.collators.codec import Codec
from hf_lowres.corpus.clean import restyle_corpus
from hf_lowres.corpus.columns import as_parallel, column, directions, reverse_corpus
from hf_lowres.corpus.ledger import Ledger
from hf_lowres.corpus.mix import by_direction, concatenate, mix_corpora
from hf_lowres.corpus.split import drop_overlaps
from hf_lowres.errors import InputError
from hf_lowres.evaluation.corpus_scores import summarize
from hf_lowres.families.notes import ModelNotes
from hf_lowres.generation.translator import Translator
from hf_lowres.hardware import describe_hardware, use_all_cores
from hf_lowres.hub.card import describe_parent, write_card
from hf_lowres.hub.upload import artefacts
from hf_lowres.recipes import folder as output
from hf_lowres.recipes.noise import named_noise, with_noised_copy
from hf_lowres.recipes.prepare import drop_untrainable, prepare_model
from hf_lowres.recipes.settings import SCRATCH, JobSettings, split_settings
from hf_lowres.trainers.arguments import LowResArguments
from hf_lowres.trainers.lowres import LowResTrainer
from hf_lowres.trainers.noisy import NoisyCollatorTrainer

logger = logging.getLogger(__name__)


@dataclass
class Run:
    """A finished job. `results` is what `results.json` holds."""

    folder: Path
    results: dict[str, Any]
    test: Dataset | None = None
    translations: list[str] = field(default_factory=list)


def _ready(splits: DatasetDict, job: JobSettings, ledger: Ledger) -> DatasetDict:
    """The splits restyled, and training without any held-out sentence, however the splits were made."""
    if "train" not in splits or not directions(as_parallel(splits["train"])):
        raise InputError(
            "Give a DatasetDict with a `train` split whose rows name their languages, as split_corpus does."
        )
    ready = DatasetDict({name: restyle_corpus(split, job.lowercase, job.ascii_fold) for name, split in splits.items()})
    held_out = [split for name, split in ready.items() if name != "train"]
    ready["train"] = drop_overlaps(ready["train"], held_out, "also in a held-out set", ledger)
    if not len(ready["train"]):
        raise InputError("Every training row shares a sentence with the validation or test set.")
    return ready


def _in_both_directions(corpus: Dataset) -> Dataset:
    return concatenate([corpus, reverse_corpus(corpus)])


def _training_results(trainer: LowResTrainer, seconds: float) -> dict[str, Any]:
    args, state = trainer.args, trainer.state
    curve = [
        {"step": entry["step"], **{name: round(entry[f"eval_{name}"], 3) for name in ("loss", "chrf", "bleu")}}
        for entry in state.log_history
        if "eval_chrf" in entry
    ]
    best = next((point for point in curve if point["step"] == state.best_global_step), curve[-1] if curve else None)
    train = {
        "seconds": round(seconds, 1),
        "steps": state.global_step,
        "epochs": round(state.epoch, 2),
        "optimizer": trainer.optimizer_name,
        "learning_rate": args.learning_rate,
        "lora_rank": args.lora_rank,
        "averaged_steps": trainer.averaged_steps,
        "precision": "bf16" if args.bf16 else "fp16" if args.fp16 else "fp32",
        "hardware": describe_hardware(args.device),
        "processes": args.world_size,
        "seed": args.seed,
    }
    return {"train": train} | ({"validation": {**best, "curve": curve}} if best else {})


def _write_translations(path: Path, test: Dataset, translations: list[str]) -> None:
    rows = zip(column(test, "source"), column(test, "target"), translations, strict=True)
    with path.open("w", encoding="utf-8") as file:
        for row in rows:
            print(
                json.dumps(dict(zip(("source", "reference", "translation"), row, strict=True)), ensure_ascii=False),
                file=file,
            )


def train_translator(
    splits: DatasetDict,
    output_dir: str | os.PathLike[str],
    *,
    ledger: Ledger | None = None,
    started: float | None = None,
    command: str | None = None,
    **settings: Any,
) -> Run:
    """Prepare a model, train it, save it, score it on `splits["test"]`, and write its card and results.

    `settings` are those of `JobSettings` and `LowResArguments`. `minutes` counts from `started`, a `time.monotonic()`
    reading. `command` goes on the card as the way to rebuild the model. An unfinished run in the folder is resumed.
    """
    started, folder = started or time.monotonic(), Path(output_dir)
    use_all_cores()
    job, arguments = split_settings(settings)
    try:
        args = LowResArguments(str(folder), **arguments)
    except ValueError as error:
        raise InputError(str(error)) from None
    if Path(job.parent).is_dir() and Path(job.parent).resolve() == folder.resolve():
        raise InputError(f"{folder} holds the parent. Choose another output folder.")
    ledger = ledger or Ledger(read=sum(map(len, splits.values())))
    splits = _ready(splits, job, ledger)
    public = {name: value for name, value in arguments.items() if name != "hub_token"}
    description = {**asdict(job), **public, "overwrite": False, "the corpus": output.fingerprint(splits)}
    checkpoint = None if job.overwrite else output.checkpoint_to_resume(folder, description)

    widen = _in_both_directions if job.both_directions else lambda corpus: corpus
    noise, text = named_noise(job.noise), widen(splits["train"])
    model, tokenizer = prepare_model(
        with_noised_copy(text, noise, args.seed) if job.noisy_vocabulary else text, job, args.seed
    )
    splits["train"] = drop_untrainable(splits["train"], Codec(tokenizer, model), ledger)
    sizes = {name: len(split) for name, split in splits.items()}
    logger.info("Pairs: %s.", ", ".join(f"{size:,} {name}" for name, size in sizes.items()))
    if ledger.dropped:
        logger.info("Dropped %s. All are listed in %s.", ledger.summary(), folder / output.DROPPED_FILE)
    splits = DatasetDict({name: widen(split) for name, split in splits.items()})
    train = splits["train"]
    if job.temperature != 1:
        train = mix_corpora(list(by_direction(train).values()), job.temperature, args.seed)
    test = splits.get("test") if job.score_test else None

    noisy = partial(NoisyCollatorTrainer, noise=noise, subword_sampling=job.subword_sampling)
    trainer = (noisy if noise or job.subword_sampling else LowResTrainer)(
        model, args, None, train, splits.get("validation"), tokenizer
    )
    for direction in (pair for split in splits.values() for pair in directions(split)):
        Translator(model, tokenizer).direction(*direction)  # a held-out direction that cannot work fails now
    trainer.started, trainer.rows_to_translate_afterwards = started, 0 if test is None else len(test)
    notes = ModelNotes.of(model.config)
    notes.lowercase, notes.ascii_fold = job.lowercase, job.ascii_fold
    notes.store(model.config)
    trainer.accelerator.wait_for_everyone()
    if checkpoint:
        logger.info("Resuming from %s.", checkpoint)
    elif args.should_save:
        output.start_afresh(folder, description)
        ledger.write(folder / output.DROPPED_FILE)
    trainer.accelerator.wait_for_everyone()
    training_started = time.monotonic()
    trainer.train(checkpoint)
    results = _training_results(trainer, time.monotonic() - training_started)
    for stale in [*artefacts(folder), folder / output.TRANSLATIONS_FILE] if args.should_save else ():
        stale.unlink(missing_ok=True)
    trainer.save_model()
    trainer.accelerator.wait_for_everyone()

    translator = Translator.from_pretrained(folder, device=str(args.device))  # score what was saved
    run = Run(folder, results, test)
    if test is not None:
        logger.info("Translating %s test sentences.", f"{len(test):,}")
        run.translations = translator.translate_corpus(test, shared=True)
        results["test"] = summarize(test, run.translations)
    results["train"]["examples"] = sizes["train"]
    results["corpus"] = {"read": ledger.read, **sizes, "dropped": ledger.reasons()}
    results["corpus"] |= {"license": job.data_license, "credit": job.data_credit}
    results["parent"] = None if job.parent == SCRATCH else describe_parent(job.parent)
    results["model"] = {"parameters": translator.model.num_parameters(), "pieces": len(tokenizer)}
    results["versions"] = {"hf_lowres": __version__, "transformers": transformers.__version__}
    results["seconds"] = round(time.monotonic() - started, 1)
    if args.should_save:
        if test is not None:
            _write_translations(folder / output.TRANSLATIONS_FILE, test, run.translations)
        write_card(folder, translator.model, translator.tokenizer, results, command)
        output.write_json(folder / output.RESULTS_FILE, results)
    trainer.accelerator.wait_for_everyone()
    return run
