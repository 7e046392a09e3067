"""Progress on standard error, with the time remaining."""

import sys
from typing import Any

from tqdm import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments


class Progress(TrainerCallback):
    """Stands in for the stock callbacks, which print dictionaries to standard output."""

    bar: Any = None

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if state.is_world_process_zero:
            self.bar = tqdm(
                desc="Training",
                total=state.max_steps,
                initial=state.global_step,
                unit="step",
                smoothing=0,
                mininterval=0.5 if sys.stderr.isatty() else 30,
                disable=args.disable_tqdm,
            )

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if self.bar is not None:
            self.bar.total = state.max_steps  # a time budget may change it
            self.bar.update()

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **others: Any) -> None:
        logs = others["logs"]
        if self.bar is None or self.bar.disable:
            return
        if "loss" in logs:
            self.bar.set_postfix(loss=f"{logs['loss']:.2f}", refresh=False)
        names = {"eval_loss": "loss", "eval_chrf": "chrF", "eval_bleu": "BLEU"}
        if scores := ", ".join(f"{label} {logs[key]:.2f}" for key, label in names.items() if key in logs):
            self.bar.write(f"Step {state.global_step}: validation {scores}", file=sys.stderr)

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None
