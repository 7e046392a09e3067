"""Turning a time budget into a number of steps."""

import itertools
import json
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast_object_list

from hf_lowres.errors import InputError
from hf_lowres.files import replacing
from hf_lowres.trainers.pace import Pace
lazy from hf_lowres.trainers.lowres import LowResTrainer

logger = logging.getLogger(__name__)

BUDGET_FILE = "budget.json"
_CLOSING_SECONDS = 4  # for saving and scoring
_CONVERTED = 0.3  # the time of decoding with CTranslate2, against that with `generate`
_WEIGHTS_A_SECOND = 20e6  # in converting a model
_VALIDATION_SHARE = 0.1  # of a budget
_LIGHTENED = ("eval_steps", "save_steps", "validation_examples")
_MARGIN = 0.9  # whole runs, with their checkpoints, take longer than the first steps suggest


def seconds(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.monotonic() - start


def _step_seconds(trainer: LowResTrainer) -> float:
    """The mean time of real steps at a rate of zero, with an optimiser that is then thrown away."""
    given, trainer.optimizer = trainer.optimizer, None
    optimizer, trainer.optimizer = trainer.create_optimizer(), given
    for group in optimizer.param_groups:
        group["lr"] = 0.0
    batches = itertools.chain.from_iterable(itertools.repeat(trainer.get_train_dataloader()))
    model = trainer.model.train()

    def step() -> None:
        for batch in itertools.islice(batches, trainer.args.gradient_accumulation_steps):
            trainer.accumulate_gradients(batch)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        model.zero_grad()

    step()  # the first is slow
    times = [seconds(step), seconds(step)]
    while sum(times) < min(8.0, trainer.args.minutes) and len(times) < 50:
        times.append(seconds(step))
    return sum(times) / len(times)


def _row_seconds(trainer: LowResTrainer) -> float:
    """The time to translate a row greedily, when the output is somewhat longer than its reference."""
    tokens = trainer.row_tokens
    rows = np.argsort(tokens[:, 0])[int(0.6 * len(tokens)) :][:64]
    length = round(1.5 * float(tokens[:, 1].mean())) + 2
    corpus = trainer.train_dataset.select(rows, keep_in_memory=True)
    options = {"min_new_tokens": length, "max_new_tokens": length, "length_ratio": None}
    return seconds(lambda: trainer.translate(corpus, quick=True, **options)) / len(rows)


def _validation_rows(trainer: LowResTrainer) -> int:
    if trainer.args.eval_strategy == "no" or not trainer.translates:
        return 0
    corpora = trainer.eval_dataset.values() if isinstance(trainer.eval_dataset, dict) else [trainer.eval_dataset]
    return sum(min(len(corpus), trainer.args.validation_examples) for corpus in corpora)


def _decoding_seconds(trainer: LowResTrainer, rows: int, row: float) -> float:
    if not trainer.converts_for(rows):
        return rows * row
    return rows * row * _CONVERTED + trainer.stock_model.num_parameters() / _WEIGHTS_A_SECOND


def _lighter_validation(trainer: LowResTrainer, row: float) -> dict[str, Any]:
    """Fewer validations, and then fewer rows, where the usual ones would eat into a short budget."""
    args, usual, rows = trainer.args, type(trainer.args), _validation_rows(trainer)
    is_usual = (args.eval_strategy, args.eval_steps, args.save_steps) == ("steps", usual.eval_steps, usual.save_steps)
    allowed, each = _VALIDATION_SHARE * 60 * args.minutes, _decoding_seconds(trainer, rows, row)
    if not is_usual or each / args.eval_steps <= allowed:
        return {}
    lighter: dict[str, Any] = {"eval_steps": 0.5, "save_steps": 0.5}
    if args.validation_examples == usual.validation_examples and 2 * each > allowed:
        lighter["validation_examples"] = max(100, int(rows * allowed / (2 * each)))
    return lighter


def _plan(trainer: LowResTrainer) -> dict[str, Any]:
    args, test_rows = trainer.args, trainer.rows_to_translate_afterwards
    with torch.random.fork_rng([] if args.device.type == "cpu" else [args.device]):
        step = _step_seconds(trainer)
        row = _row_seconds(trainer) if _validation_rows(trainer) or test_rows else 0.0
    [settings] = broadcast_object_list([_lighter_validation(trainer, row)])
    args.__dict__.update(settings)
    validation = _decoding_seconds(trainer, _validation_rows(trainer), row)
    beams = trainer.stock_model.generation_config.num_beams or 1
    afterwards = _decoding_seconds(trainer, test_rows, beams * row) + _CLOSING_SECONDS
    spoken_for = time.monotonic() - trainer.started + afterwards
    interval = args.eval_steps
    if args.eval_strategy == "epoch":
        interval = len(trainer.get_train_dataloader()) / args.gradient_accumulation_steps
    if interval < 1:  # a share of the run
        spoken_for += math.ceil(1 / interval) * validation
    else:
        spoken_for, step = spoken_for + validation, step + validation / interval
    steps = int(_MARGIN * (60 * args.minutes - spoken_for) / step)
    return {
        "format": 1,
        "minutes": args.minutes,
        "steps": steps,
        "validation_seconds": validation * (1 if interval < 1 else steps) / interval,
        "closing_seconds": afterwards + validation,
        "fewest_minutes": math.ceil((spoken_for + 20 * step) / 60),
        "settings": settings,
    }


def pace_for_budget(trainer: LowResTrainer, most: int, resumes: bool) -> Pace:
    """The steps that fit `minutes`, and their correction, are saved, so that a resumed run has the same schedule."""
    minutes, file = trainer.args.minutes, Path(trainer.args.output_dir, BUDGET_FILE)
    [plan] = broadcast_object_list([json.loads(file.read_text()) if file.is_file() else {}])

    def save(corrected: int | None) -> None:
        if trainer.args.should_save:
            with replacing(file) as stream:
                print(json.dumps(plan | {"corrected_steps": corrected}), file=stream)

    if is_new := plan.get("minutes") != minutes:
        [plan] = broadcast_object_list([_plan(trainer)])
        if plan["steps"] < 1:
            raise InputError(f"{minutes:g} minutes leave no time to train. Give at least {plan['fewest_minutes']}.")
        logger.info("Training for %s steps, to finish within %g minutes.", f"{min(plan['steps'], most):,}", minutes)
        save(None)
    trainer.args.__dict__.update(
        {name: value for name, value in plan.get("settings", {}).items() if name in _LIGHTENED}
    )
    pace = Pace(min(plan["steps"], most), most, trainer.started + 60 * minutes - plan["closing_seconds"])
    if corrected := plan.get("corrected_steps"):
        pace.corrected = min(corrected, most)
    if is_new and not resumes:
        pace.on_correction, pace.validation_seconds_a_step = save, plan["validation_seconds"] / plan["steps"]
    return pace
