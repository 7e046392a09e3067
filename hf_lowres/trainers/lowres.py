"""`LowResTrainer`: a `Seq2SeqTrainer` that takes raw text and is fast by default."""

import copy
import logging
import math
import os
import time
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from peft import PeftModel
from transformers import (
    EarlyStoppingCallback,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    TrainerState,
)
from transformers.trainer_utils import TrainOutput

from hf_lowres.collators.codec import Codec
from hf_lowres.collators.text_pair import IGNORED_LABEL, TextPairCollator
from hf_lowres.corpus.columns import as_copies, as_parallel
from hf_lowres.errors import InputError
from hf_lowres.families.notes import ModelNotes
from hf_lowres.trainers import defaults
from hf_lowres.trainers.arguments import LowResArguments
from hf_lowres.trainers.averaging import average_checkpoints, checkpoints_to_average
from hf_lowres.trainers.batching import StepLoader, StepSampler, estimate_tokens, step_loader
from hf_lowres.trainers.budget import pace_for_budget
from hf_lowres.trainers.checkpoints import STATE_FILE
from hf_lowres.trainers.freezing import describe_training, freeze
from hf_lowres.trainers.lora import with_lora
from hf_lowres.trainers.loss import loss_as_forward
from hf_lowres.trainers.memory import BatchDivider
from hf_lowres.trainers.new_rows import NEW_ROWS, NewRows
from hf_lowres.trainers.optimizers import build_optimizer
from hf_lowres.trainers.pace import Pace
from hf_lowres.trainers.saving import Saving
from hf_lowres.trainers.setup import dropout_at, model_and_tokenizer, set_directions, set_dropout
from hf_lowres.trainers.validation import Validation

logger = logging.getLogger(__name__)


class LowResTrainer(Validation, Saving):
    """Trains on a corpus of raw text. `model` is a model, a folder or a Hub id; the rest is as in `Seq2SeqTrainer`.

    `compute_metrics` receives translations and references as text, and `predict` returns text.
    """

    usually_frozen = "nothing"
    methods: tuple[str, ...] = ()  # to cite on the card

    def __init__(
        self,
        model: PreTrainedModel | str | os.PathLike[str],
        args: LowResArguments | None = None,
        data_collator: Any = None,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | dict[str, Dataset] | None = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        **options: Any,
    ) -> None:
        # What `minutes` counts from, and how many test rows it leaves time for.
        self.started, self.rows_to_translate_afterwards = time.monotonic(), 0
        self.averaged_steps: list[int] = []
        self.pace: Pace | None = None
        self.divider = BatchDivider()
        args = copy.copy(args or LowResArguments())
        if not isinstance(args, LowResArguments):
            raise InputError(f"{type(self).__name__} takes LowResArguments, which has every Trainer setting too.")
        if args.n_gpu > 1:
            raise InputError("To train on several GPUs, start with `accelerate launch`; else set CUDA_VISIBLE_DEVICES.")
        self.translates = getattr(data_collator, "translates", True)
        if not self.translates and args.metric_for_best_model in ("chrf", "bleu"):
            args.metric_for_best_model, args.greater_is_better = "loss", False
        if eval_dataset is None:
            args.eval_strategy, args.load_best_model_at_end = "no", False
        elif isinstance(eval_dataset, dict) and args.metric_for_best_model in ("chrf", "bleu", "loss"):
            args.metric_for_best_model = f"{next(iter(eval_dataset))}_{args.metric_for_best_model}"
        self.languages = getattr(data_collator, "source_lang", None), getattr(data_collator, "target_lang", None)
        train_dataset = None if train_dataset is None else self._corpus(train_dataset)
        tokenizer = processing_class or getattr(data_collator, "tokenizer", None)
        model, tokenizer = model_and_tokenizer(model, tokenizer, train_dataset)
        self.stock_model = model.get_base_model() if isinstance(model, PeftModel) else model
        self.codec = Codec(tokenizer, self.stock_model)
        self._prepare_model(args)
        if args.lora_rank and not isinstance(model, PeftModel):
            model = with_lora(model, args.lora_rank)
        freeze(self.stock_model, self.codec.family, args.freeze or self.usually_frozen)
        self.clean_collator = TextPairCollator(
            tokenizer, self.stock_model, source_lang=self.languages[0], target_lang=self.languages[1]
        )
        collator = self._training_collator(data_collator)
        self.evaluation_collator = self.clean_collator if self.translates else collator
        if isinstance(collator, TextPairCollator) and train_dataset is not None:
            collator.fit(train_dataset)
        super().__init__(model, args, collator, train_dataset, eval_dataset, tokenizer, **options)
        self.model_accepts_loss_kwargs = True  # has the labels of a whole step counted
        self.new_rows = NewRows(self.stock_model, args.train_new_rows)
        self.trained_weights = describe_training(
            self.stock_model, len(self.new_rows.ids) * bool(self.new_rows.matrices)
        )
        if args.lora_rank or (args.freeze or self.usually_frozen) != "nothing":
            logger.info("Weights that train: %s.", self.trained_weights)
        self._choose_callbacks()
        if train_dataset is not None:
            longest = int(self.row_tokens[:, 1].max())
            set_directions(self.stock_model, self.codec, train_dataset, longest, args, self.translates)

    def _training_collator(self, given: Any) -> Any:
        return given or self.clean_collator

    def _corpus(self, corpus: Dataset) -> Dataset:
        if not len(corpus):
            raise InputError("The corpus has no rows.")
        is_text = not self.translates and "source" not in corpus.column_names
        return as_parallel(as_copies(corpus) if is_text else corpus, *self.languages)

    def _prepare_model(self, args: LowResArguments) -> None:
        family = self.codec.family
        if args.fp16 and family.overflows_in_fp16:
            raise InputError(f"{family.name} overflows in fp16. Use bf16 or full precision.")
        family.prepare(self.stock_model)
        if args.dropout is not None:
            set_dropout(self.stock_model, family, args.dropout)
        self.own_dropout = getattr(self.stock_model.config, family.dropout_setting)
        self.from_scratch = ModelNotes.of(self.stock_model.config).from_scratch

    def _choose_callbacks(self) -> None:
        self.add_callback(self.new_rows)
        stops_early = any(isinstance(callback, EarlyStoppingCallback) for callback in self.callback_handler.callbacks)
        if self.args.early_stopping_patience and self.args.load_best_model_at_end and not stops_early:
            self.add_callback(EarlyStoppingCallback(self.args.early_stopping_patience))

    # Batches

    @cached_property
    def row_tokens(self) -> np.ndarray:
        return estimate_tokens(self.train_dataset, self.data_collator)

    @property
    def data_seed(self) -> int:
        return self.args.seed if self.args.data_seed is None else self.args.data_seed

    def _sampler(self, tokens: np.ndarray, **batching: int) -> StepSampler:
        args = self.args
        return StepSampler(
            tokens, seed=self.data_seed, process=args.process_index, processes=args.world_size, **batching
        )

    def get_train_dataloader(self) -> StepLoader:
        if self.train_dataset is None:
            raise InputError("Training needs a train_dataset.")
        args, tokens = self.args, self.row_tokens.sum(axis=1)
        rounds, on_cpu = args.gradient_accumulation_steps, args.device.type == "cpu"
        sampler = self._sampler(
            tokens,
            step_tokens=args.batch_tokens or defaults.step_tokens(float(tokens.sum()), self.from_scratch, on_cpu),
            step_rows=args.per_device_train_batch_size * rounds * args.world_size,
            rounds=rounds,
        )
        return step_loader(self.train_dataset, self.data_collator, sampler, args.dataloader_num_workers)

    def _steps_in_epoch(self) -> int:
        return len(self.get_train_dataloader()) // self.args.gradient_accumulation_steps

    # Updates

    def compute_loss(
        self,
        model: torch.nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        """This batch's part of the mean loss over all the labels of an optimiser step."""
        if return_outputs or self.compute_loss_func:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        outer = model.module if isinstance(model, torch.nn.parallel.DistributedDataParallel) else model
        smoothing = self.args.label_smoothing_factor
        with self.accelerator.autocast(), loss_as_forward(outer, self.stock_model, self.codec.family, smoothing):
            loss = model(inputs)
        if num_items_in_batch is None:
            return loss / (inputs["labels"] != IGNORED_LABEL).sum()
        return loss * self.args.world_size / num_items_in_batch  # processes average their gradients

    def training_step(self, model: torch.nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Any:
        step = partial(super().training_step, model, num_items_in_batch=num_items_in_batch)
        # Several processes would fall out of step if one of them went round again.
        return step(inputs) if self.args.world_size > 1 else self.divider(step, inputs, model)

    def accumulate_gradients(self, inputs: dict[str, Any]) -> Any:
        """A batch's work outside the training loop, for timing."""

        def step(batch: dict[str, Any]) -> Any:
            loss = self.compute_loss(self.model, self._prepare_inputs(batch), num_items_in_batch=1000)
            loss.backward()
            return loss.detach()

        return self.divider(step, inputs, self.model)

    @property
    def optimizer_name(self) -> str:
        if self.args.optimizer != "auto":
            return self.args.optimizer
        return defaults.optimizer(self.codec.family, self.from_scratch, isinstance(self.model, PeftModel))

    def _choose_rates(self) -> None:
        args, name = self.args, self.optimizer_name
        if args.learning_rate is None:
            lora = isinstance(self.model, PeftModel)
            args.learning_rate = defaults.learning_rate(name, self.codec.family, self.from_scratch, lora)
        if args.weight_decay is None:
            args.weight_decay = defaults.USUAL_WEIGHT_DECAY
            if self.from_scratch and name == "muon":
                args.weight_decay = defaults.strong_weight_decay(args.learning_rate, self._steps_in_epoch())

    def create_optimizer(self, model: torch.nn.Module | None = None) -> torch.optim.Optimizer:
        self._choose_rates()
        if self.optimizer is None and self.optimizer_name != "stock":
            self.optimizer: Any = build_optimizer(self.optimizer_name, self.stock_model, self.args, self.codec.family)
        return super().create_optimizer(model)

    def get_decay_parameter_names(self, model: torch.nn.Module) -> list[str]:
        return [name for name in super().get_decay_parameter_names(model) if not name.endswith(NEW_ROWS)]

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        self.new_rows.fit_state(self.optimizer)

    def _prepare_for_training(self, *arguments: Any) -> Any:
        prepared = super()._prepare_for_training(*arguments)
        # accelerate leaves mixed precision on the model itself, where it would outlast training.
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        return prepared

    # The run

    def train(self, resume_from_checkpoint: str | bool | None = None, **options: Any) -> TrainOutput:
        with self.new_rows.attached():
            return self._train(self.checkpoint_to_resume(resume_from_checkpoint), **options)

    def _train(self, checkpoint: str | None, **options: Any) -> TrainOutput:
        args, steps_in_epoch = self.args, self._steps_in_epoch()
        self._choose_rates()
        if args.max_steps <= 0:
            args.max_steps = self._steps(steps_in_epoch, checkpoint)
            if args.minutes:
                self.pace = pace_for_budget(self, args.max_steps, resumes=bool(checkpoint))
                args.max_steps = self.pace.planned
                self.add_callback(self.pace)
        rate = self.own_dropout
        if args.dropout is None and (self.translates or not self.from_scratch):
            rate = defaults.dropout(rate, args.max_steps / steps_in_epoch, self.from_scratch)
        try:
            with dropout_at(self.stock_model, self.codec.family, rate):
                output = super().train(checkpoint, **options)
        finally:
            self.remove_callback(Pace)
            self.pace = None
        if args.average_checkpoints:
            self._average()
        notes = ModelNotes.of(self.stock_model.config)
        notes.from_scratch = False  # from now on it is a parent like any other
        notes.store(self.stock_model.config)
        return output

    def _steps(self, steps_in_epoch: int, checkpoint: str | None) -> int:
        args = self.args
        usual = (defaults.most_useful_epochs if args.minutes else defaults.epochs)(steps_in_epoch, self.from_scratch)
        steps = math.ceil((args.num_train_epochs or usual) * steps_in_epoch)
        if checkpoint and not args.num_train_epochs:  # no default cuts short a run that has begun
            steps = max(steps, TrainerState.load_from_json(Path(checkpoint, STATE_FILE)).max_steps)
        return steps

    @property
    def last_step(self) -> int:
        return self.pace.last_step if self.pace else super().last_step

    def set_initial_training_values(self, *arguments: Any) -> tuple[int, ...]:
        epochs, steps_in_epoch, *others = super().set_initial_training_values(*arguments)
        if self.pace:  # it may add steps
            epochs = math.ceil(self.pace.most / steps_in_epoch)
        return epochs, steps_in_epoch, *others

    def save_model(self, *arguments: Any, **options: Any) -> None:
        with dropout_at(self.stock_model, self.codec.family, self.own_dropout):  # not the rate of this one run
            super().save_model(*arguments, **options)

    def _average(self) -> None:
        """Average checkpoints, unless that validates worse than the best one alone."""
        self.accelerator.wait_for_everyone()
        folders = checkpoints_to_average(self.args, self.state)
        if len(folders) < 2:
            return
        average_checkpoints(self.model, list(folders.values()))
        self.averaged_steps = list(folders)
        if self.args.load_best_model_at_end and self.state.best_model_checkpoint:
            self.is_in_train = True  # so that it is measured as the checkpoints were
            metrics = self.evaluate(metric_key_prefix="average")
            self.is_in_train = False
            gain = metrics["average_" + self.args.metric_for_best_model.removeprefix("eval_")] - self.state.best_metric
            if gain * (1 if self.args.greater_is_better else -1) < 0:
                logger.info("The average of %d checkpoints validates worse than the best, which stays.", len(folders))
                self.averaged_steps = []
                self._load_best_model()
