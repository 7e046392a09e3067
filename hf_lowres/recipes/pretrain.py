"""`pretrain`: denoising on monolingual and parallel text, to make a parent."""

import logging
import os
from collections.abc import Sequence
from typing import Any

from datasets import Dataset

from hf_lowres.collators.denoising import BITEXT_TASKS, DenoisingCollator
from hf_lowres.corpus.clean import restyle_corpus
from hf_lowres.corpus.columns import PAIR_COLUMNS, as_parallel, directions, group_rows
from hf_lowres.corpus.ledger import Ledger
from hf_lowres.corpus.mix import concatenate
from hf_lowres.corpus.seen import Sentences
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.errors import InputError, require_choice
from hf_lowres.languages.codes import canonical_code
from hf_lowres.recipes import pretraining_data as data
from hf_lowres.recipes.job import Job, Run
from hf_lowres.recipes.prepare import prepare_model, spelling_sample
from hf_lowres.recipes.settings import PretrainingSettings
from hf_lowres.trainers.lowres import LowResTrainer

logger = logging.getLogger(__name__)

_VALIDATION_ROWS = 64  # for each task in each language


def pretrain(
    corpora: Sequence[Dataset] | Dataset,
    output_dir: str | os.PathLike[str],
    *,
    dictionary: Dataset | None = None,
    held_out: Sequence[Dataset] = (),
    ledger: Ledger | None = None,
    started: float | None = None,
    command: str | None = None,
    reuse: bool = False,
    **settings: Any,
) -> Run:
    """Pretrain on monolingual and parallel corpora, from scratch or continuing a `parent`.

    No sentence of `held_out` is trained on. Without it, some pairs of each direction are kept out, so that a later
    `train` on the same pairs has something to score on. `settings` are those of `PretrainingSettings` and
    `LowResArguments`; the other arguments are as in `train_translator`.
    """
    job = Job(PretrainingSettings, output_dir, settings, started)
    chosen, seed, style = job.settings, job.args.seed, (job.settings.lowercase, job.settings.ascii_fold)
    corpora = [corpora] if isinstance(corpora, Dataset) else corpora
    bitext_tasks = [require_choice("bitext_tasks", task, BITEXT_TASKS) for task in chosen.bitext_tasks.split(",")]
    parallel = [corpus for corpus in corpora if "text" not in corpus.column_names]
    ledger = ledger or Ledger(read=sum(map(len, parallel)))
    excluded = Sentences.of((c if "text" in c.column_names else as_parallel(c) for c in held_out), chosen.ascii_fold)
    texts = [data.blocks(corpus, excluded, chosen, ledger) for corpus in corpora if "text" in corpus.column_names]
    pairs = [data.pairs(corpus, excluded, chosen, ledger) for corpus in parallel]
    if not sum(map(len, [*texts, *pairs])):
        raise InputError("There is no text to pretrain on.")
    entries = [] if dictionary is None else [restyle_corpus(as_parallel(dictionary), *style)]
    if finished := job.claim([*texts, *pairs, *entries], reuse):
        return Run(job.folder, finished)

    reserve = data.reserved(concatenate(texts), 0.05, _VALIDATION_ROWS, seed) if texts else []
    if pairs:
        reserve += data.reserved(concatenate(pairs), *((0.02, _VALIDATION_ROWS) if held_out else (0.2, 2000)), seed)
    kept = data.without(concatenate([*texts, *pairs]), Sentences.of(reserve))
    if not len(kept):
        raise InputError("The text repeats itself so much that none is left beside the validation sample.")
    in_dictionary = {canonical_code(code) for corpus in entries for pair in directions(corpus) for code in pair}

    def tasks(rows: Dataset) -> list[Dataset]:
        source, target = directions(rows)[0]
        monolingual = ["denoising", "dictionary"] if canonical_code(source) in in_dictionary else ["denoising"]
        return data.task_rows(rows, monolingual if source == target else bitext_tasks)

    groups = {pair: tasks(rows) for pair, rows in group_rows(kept, PAIR_COLUMNS[2:]).items()}
    by_kind = ([rows for (a, b), rows in groups.items() if (a == b) == is_text] for is_text in (True, False))
    train = data.mixed(next(by_kind), next(by_kind), chosen, seed)
    validation = [rows for part in reserve for rows in tasks(sample_corpus(part, _VALIDATION_ROWS))]
    job.args.validation_examples = max(1, sum(map(len, validation)))

    model, tokenizer = prepare_model(
        spelling_sample(train, 50_000, seed, [*texts, *pairs, *entries]), chosen, seed, directions(train)
    )
    noise = {name: getattr(chosen, name) for name in ("objective", "mask_rate", "mean_span", "dictionary_rate")}
    collator = DenoisingCollator(tokenizer, model, dictionary=next(iter(entries), None), **noise)
    trainer = LowResTrainer(model, job.args, collator, train, concatenate(validation) if validation else None)
    sizes = {"train": len(kept), "validation": sum(map(len, [*texts, *pairs])) - len(kept)}
    logger.info("Blocks and pairs: %s for training, %s held out.", *(f"{size:,}" for size in sizes.values()))
    run = Run(job.folder, job.train(trainer, ledger, [kept]) | {"task": "pretraining", "methods": ["denoising"]})
    run.results["languages"] = list(dict.fromkeys(code for pair in groups for code in pair))
    return job.finish(trainer, run, ledger, sizes, command)
