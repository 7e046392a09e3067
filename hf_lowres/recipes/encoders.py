"""Continual adaptive training (Lin et al. 2023): masked language modelling, then classification."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import transformers as hf
from datasets import Dataset, DatasetDict

from hf_lowres.corpus.arrays import first_appearances, sentence_hashes
from hf_lowres.corpus.clean import damage
from hf_lowres.corpus.columns import column
from hf_lowres.corpus.ledger import Ledger, drop_rows
from hf_lowres.corpus.monolingual import as_sentences
from hf_lowres.corpus.seen import Sentences
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.errors import InputError, first_line
from hf_lowres.evaluation.classification import f1_scores, f1_summary
from hf_lowres.families.loading import OWN_LAYERS
from hf_lowres.recipes.job import Job, Run
from hf_lowres.recipes.settings import EncoderSettings
from hf_lowres.trainers.encoders import EncoderTrainer

logger = logging.getLogger(__name__)

_USUAL = {
    "per_device_train_batch_size": 32,
    "per_device_eval_batch_size": 32,
    "learning_rate": 5e-5,
    "num_train_epochs": 3,
    "label_smoothing_factor": 0,
    "train_sampling_strategy": "group_by_length",
    "use_cache": False,
}


def _start(output_dir: str | os.PathLike[str], settings: Mapping[str, Any]) -> Job[EncoderSettings]:
    if unusable := settings.keys() & {
        "minutes",
        "batch_tokens",
        "optimizer",
        "lora_rank",
        "dropout",
        "average_checkpoints",
    }:
        raise InputError(f"{unusable.pop()} is a setting for translators. Encoders take Trainer's own.")
    return Job(EncoderSettings, output_dir, _USUAL | dict(settings), None)


def _load(job: Job[EncoderSettings], kind: Any, **options: Any) -> tuple[Any, Any]:
    hf.set_seed(job.args.seed)
    name = job.settings.parent
    try:
        config = hf.AutoConfig.from_pretrained(name, trust_remote_code=False, **options)
        model = (
            kind.from_config(config)
            if job.settings.random_weights
            else kind.from_pretrained(name, config=config, ignore_mismatched_sizes=True, **OWN_LAYERS)
        )
        return model.float(), hf.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load {name} as an encoder: {first_line(error)}") from None


def _tokenized(corpus: Dataset, tokenizer: Any, job: Job[EncoderSettings], labels: Sequence[str] = ()) -> Dataset:
    def encode(rows: dict[str, Any]) -> dict[str, Any]:
        ids = tokenizer(rows["text"], truncation=True, max_length=job.settings.max_tokens)["input_ids"]
        return {"input_ids": ids} | (
            {"labels": [labels.index(str(label)) for label in rows["label"]]} if labels else {}
        )

    return corpus.map(
        encode, batched=True, remove_columns=corpus.column_names, new_fingerprint="tokenized", keep_in_memory=True
    )


def adapt_encoder(
    monolingual: Dataset,
    output_dir: str | os.PathLike[str],
    *,
    held_out: Sequence[Dataset] = (),
    reuse: bool = False,
    **settings: Any,
) -> Run:
    """Continue a BERT or RoBERTa `parent` by masked language modelling, without the sentences of `held_out`."""
    job, text = (
        _start(output_dir, {"prediction_loss_only": True, "metric_for_best_model": "loss", **settings}),
        as_sentences(monolingual),
    )
    ledger, excluded = Ledger(read=len(text)), Sentences.of(held_out).holds_rows(text)
    text = drop_rows(text, ["also in a held-out set" if found else None for found in excluded], ledger)
    validation = sample_corpus(text, max(1, min(len(text) // 20, 200)))
    train = text.select(np.flatnonzero(~Sentences.of([validation]).holds_rows(text)))
    if not len(train):
        raise InputError("No text is left to train on.")
    if finished := job.claim([text], reuse):
        return Run(job.folder, finished)
    model, tokenizer = _load(job, hf.AutoModelForMaskedLM)
    data = [_tokenized(part, tokenizer, job) for part in (train, validation)]
    trainer = EncoderTrainer(model, job.args, hf.DataCollatorForLanguageModeling(tokenizer), *data, tokenizer)
    run = Run(job.folder, job.train(trainer, ledger, [train]) | {"task": "fill-mask", "methods": ["adaptive training"]})
    run.results["languages"] = list(dict.fromkeys(column(text, "lang")))
    return job.finish(trainer, run, ledger, {"train": len(train), "validation": len(text) - len(train)}, None)


def _disjoint(splits: DatasetDict, job: Job[EncoderSettings], ledger: Ledger) -> dict[str, Dataset]:
    """The test set has first claim on a text, then the validation set."""
    kept: dict[str, Dataset] = {}
    for name in [name for name in ("test", "validation", "train") if name in splits]:
        if not {"text", "label"} <= set(splits[name].column_names):
            raise InputError(f"The {name} set needs the columns text and label.")
        texts = column(splits[name], "text")
        faults = {"also in a held-out set": Sentences.of(kept.values()).holds(texts)}
        if name == "train":
            faults["repeating an earlier text"] = ~first_appearances(sentence_hashes(texts))
        else:
            faults["that the parent was trained on"] = job.seen_by_parent.holds(texts)
        reasons = [damage([text]) or next((f for f in faults if faults[f][at]), None) for at, text in enumerate(texts)]
        kept[name] = drop_rows(splits[name], reasons, ledger)
        if not len(kept[name]):
            raise InputError(f"No row of the {name} set is left: {ledger.summary()}.")
    return kept


def train_classifier(
    splits: DatasetDict,
    output_dir: str | os.PathLike[str],
    *,
    command: str | None = None,
    reuse: bool = False,
    **settings: Any,
) -> Run:
    """Fine-tune an encoder on `text` and `label`, and score it by weighted and macro F1.

    The run's `translations` are the labels predicted for its `test` rows.
    """
    unvalidated = {} if "validation" in splits else {"eval_strategy": "no"}
    job = _start(output_dir, {"metric_for_best_model": "weighted_f1", "eval_steps": 0.25, **unvalidated, **settings})
    ledger = Ledger(read=sum(map(len, splits.values())))
    kept = _disjoint(splits, job, ledger)
    test = kept.get("test") if job.settings.score_test else None
    if finished := job.claim(kept.values(), reuse):
        return job.finished_run(finished, test)
    labels = sorted({str(label) for split in kept.values() for label in column(split, "label")})
    names = {"id2label": dict(enumerate(labels)), "label2id": {label: at for at, label in enumerate(labels)}}
    model, tokenizer = _load(job, hf.AutoModelForSequenceClassification, **names)
    data = {name: _tokenized(split, tokenizer, job, labels) for name, split in kept.items()}
    validation = sample_corpus(data["validation"], job.args.validation_examples) if "validation" in data else None
    trainer = EncoderTrainer(
        model,
        job.args,
        train_dataset=data["train"],
        eval_dataset=validation,
        processing_class=tokenizer,
        compute_metrics=lambda found: f1_scores(found.predictions.argmax(1), found.label_ids),
    )
    run = Run(job.folder, job.train(trainer, ledger, [kept["train"]]) | {"task": "text-classification"}, test)
    if test is not None:
        trainer.args.train_sampling_strategy = "sequential"  # grouping by length would reorder the predictions
        order = np.argsort([len(ids) for ids in column(data["test"], "input_ids")])
        predicted = trainer.predict(data["test"].select(order)).predictions.argmax(1)[np.argsort(order)]
        run.translations = [labels[number] for number in predicted]
        run.results["test"] = f1_summary(run.translations, [str(label) for label in column(test, "label")])
    run.results["languages"] = (
        list(dict.fromkeys(column(kept["train"], "lang"))) if "lang" in kept["train"].column_names else []
    )
    return job.finish(trainer, run, ledger, {name: len(split) for name, split in kept.items()}, command)
