"""`LowResArguments`: the settings of every trainer."""

import os
from dataclasses import dataclass

from transformers import Seq2SeqTrainingArguments

from hf_lowres.errors import InputError, require_choice
from hf_lowres.hardware import best_device, has_fast_bf16

_CHOICES = {
    "optimizer": ("auto", "muon", "scaled_adamw", "stock"),
    "average_of": ("last", "best"),
}


@dataclass
class LowResArguments(Seq2SeqTrainingArguments):
    """`Seq2SeqTrainingArguments` with defaults for little data. None means "choose for me"; see docs/training.md."""

    batch_tokens: int | None = None
    minutes: float | None = None
    optimizer: str = "auto"
    early_stopping_patience: int = 3
    validation_examples: int = 500
    average_checkpoints: int = 0
    average_of: str = "last"
    lora_rank: int = 0
    save_minutes: float = 10
    length_penalty: float | None = None
    freeze: str | None = None
    train_new_rows: bool = True
    dropout: float | None = None

    per_device_train_batch_size: int = 0  # batch by tokens
    learning_rate: float | None = None
    num_train_epochs: float = 0
    warmup_steps: float = 0.1
    weight_decay: float | None = None
    adam_beta2: float = 0.98
    label_smoothing_factor: float = 0.1
    bf16: bool | None = None
    eval_strategy: str = "steps"
    eval_steps: float = 0.2
    save_steps: float = 0.2
    logging_steps: float = 0.02
    logging_nan_inf_filter: bool = False
    save_total_limit: int | None = 2
    load_best_model_at_end: bool = True
    metric_for_best_model: str = "chrf"
    remove_unused_columns: bool = False
    restore_callback_states_from_checkpoint: bool = True
    use_cache: bool = True
    disable_tqdm: bool = False  # the stock default follows the logging level
    report_to: str | list[str] = "none"

    def __post_init__(self) -> None:
        for name in _CHOICES:
            require_choice(name, getattr(self, name), _CHOICES[name])
        for name in ("batch_tokens", "minutes", "save_minutes", "learning_rate", "validation_examples"):
            if getattr(self, name) is not None and getattr(self, name) <= 0:
                raise InputError(f"{name} is {getattr(self, name)}, but must be above zero.")
        if self.batch_tokens and self.per_device_train_batch_size:
            raise InputError("Give batch_tokens or per_device_train_batch_size, not both.")
        if self.push_to_hub:
            raise InputError("push_to_hub=True would upload the whole output folder. Call trainer.push_to_hub(REPO).")
        if self.fsdp or self.deepspeed or os.environ.get("ACCELERATE_USE_FSDP") == "true":
            raise InputError("FSDP and DeepSpeed are not supported. Use plain data parallelism, with LoRA if need be.")
        self.use_cpu: bool = self.use_cpu or best_device().type == "cpu"
        if self.bf16 is None:
            self.bf16 = not self.fp16 and has_fast_bf16("cpu" if self.use_cpu else best_device().type)
        # The best model can only be loaded if every evaluation has a checkpoint.
        if self.save_steps == LowResArguments.save_steps:
            self.save_steps = self.eval_steps
        elif self.eval_steps == LowResArguments.eval_steps:
            self.eval_steps = self.save_steps
        self.save_strategy: str
        if self.eval_strategy == "epoch" and self.save_strategy == "steps":
            self.save_strategy = "epoch"
        if "no" in (self.eval_strategy, self.save_strategy):
            self.load_best_model_at_end = False
        if self.average_checkpoints:
            self.save_total_limit = None  # checkpoints by time would push out those to average
        self.average_tokens_across_devices = True
        super().__post_init__()
