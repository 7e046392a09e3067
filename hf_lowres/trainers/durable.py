"""A `Trainer` that loses no work: checkpoints by time and on a signal, and a clear end to every fault."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerCallback, TrainerControl, TrainerState
from transformers.trainer_utils import TrainOutput

from hf_lowres.errors import InputError
from hf_lowres.files import writing
from hf_lowres.hardware import reuse_memory, use_all_cores
from hf_lowres.trainers.averaging import average_checkpoints
from hf_lowres.trainers.checkpoints import STATE_FILE, last_checkpoint, list_checkpoints, remove_broken_checkpoints
from hf_lowres.trainers.progress import Progress

logger = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Watch(TrainerCallback):
    """Asks for a checkpoint when one is due or a signal has come, and keeps ruined weights out of them."""

    def __init__(self) -> None:
        self.saved, self.signalled, self.stopping = time.monotonic(), False, False

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        self.saved, self.signalled, self.stopping = time.monotonic(), False, False

        def note(*_: Any) -> None:
            if self.signalled:
                raise KeyboardInterrupt
            self.signalled = True
            logger.warning("Saving after this step. Interrupt again to stop at once.")

        is_main = threading.current_thread() is threading.main_thread()
        previous = {number: signal.signal(number, note) for number in _SIGNALS if is_main}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
        if self.signalled:
            raise KeyboardInterrupt

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **others: Any) -> None:
        is_due = time.monotonic() - self.saved > 60 * args.save_minutes and args.save_strategy != "no"
        if args.world_size > 1:
            flags = torch.tensor([self.signalled, is_due], dtype=torch.int32, device=args.device)
            torch.distributed.all_reduce(flags)
            self.stopping, is_due = map(bool, flags.tolist())
        else:
            self.stopping = self.signalled
        control.should_save = control.should_save or self.stopping or is_due
        if control.should_save or control.should_log or control.should_training_stop:
            trained = [weight.detach() for weight in others["model"].parameters() if weight.requires_grad]
            if not torch.nn.utils.get_total_norm(trained).isfinite():
                raise InputError(
                    f"By step {state.global_step} the loss was no longer a number, so training has stopped. Any "
                    "checkpoint is from before that. Try a lower --learning-rate, or --bf16 false."
                )

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.saved = time.monotonic()
        if self.stopping:
            logger.warning("Stopped at step %d. The same command resumes.", state.global_step)
            raise KeyboardInterrupt


class DurableTrainer(Trainer):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        use_all_cores()
        reuse_memory()
        super().__init__(*arguments, **options)
        self.watch = Watch()
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        self.add_callback(Progress)

    def checkpoint_to_resume(self, wanted: str | bool | None) -> str | None:
        if wanted is True and not (wanted := last_checkpoint(self.args.output_dir)):
            raise InputError(f"{self.args.output_dir} holds no checkpoint to resume from.")
        return str(wanted) if wanted else None

    def train(self, resume_from_checkpoint: str | bool | None = None, **options: Any) -> TrainOutput:
        checkpoint = self.checkpoint_to_resume(resume_from_checkpoint)
        if checkpoint and self.args.should_save:
            remove_broken_checkpoints(self.args.output_dir)
        if checkpoint and self._restore_if_finished(Path(checkpoint)):
            return TrainOutput(self.state.global_step, 0.0, {})
        self.add_callback(self.watch)  # last, so that it sees what the others have decided
        try:
            with self.watch.catching_signals():
                return super().train(checkpoint, **options)
        finally:
            self.remove_callback(self.watch)

    @property
    def last_step(self) -> int:
        return self.args.max_steps

    def _restore_if_finished(self, checkpoint: Path) -> bool:
        """The stock trainer would take more steps after a run's last checkpoint."""
        state = TrainerState.load_from_json(checkpoint / STATE_FILE)
        has_ended = state.stateful_callbacks["TrainerControl"]["args"]["should_training_stop"]
        if not has_ended or state.max_steps < self.last_step:
            return False
        self.state = state
        best = (
            list_checkpoints(checkpoint.parent).get(state.best_global_step)
            if self.args.load_best_model_at_end
            else None
        )
        average_checkpoints(self.model, [best or checkpoint])
        return True

    def _load_best_model(self) -> None:
        self.accelerator.wait_for_everyone()
        average_checkpoints(self.model, [self.state.best_model_checkpoint])

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()  # the state comes next, and marks the checkpoint as whole

    def _save_checkpoint(self, model: torch.nn.Module, trial: Any) -> None:
        try:
            with writing(Path(self.args.output_dir, f"checkpoint-{self.state.global_step}")):
                super()._save_checkpoint(model, trial)
        except InputError:
            remove_broken_checkpoints(self.args.output_dir)
            raise

    def floating_point_ops(self, inputs: dict[str, Any]) -> int:
        return 0  # the stock estimate walks the whole model at every step
