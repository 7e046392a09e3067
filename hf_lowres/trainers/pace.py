"""Keeping a run to its time budget while it trains."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from accelerate.utils import broadcast_object_list
from torch.optim.lr_scheduler import LambdaLR
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

logger = logging.getLogger(__name__)

_FEWEST_TIMED_STEPS = 6
_MARGIN = 0.97  # for checkpoints


@dataclass
class Pace(TrainerCallback):
    """Corrects the number of steps once, a third of the way in, and ends training if time is up all the same.

    What is left of the learning rate's schedule is stretched or squeezed to fit.
    """

    planned: int
    most: int
    time_to_stop: float
    corrected: int | None = None
    # Only the run that made the plan corrects it: a resumed one does not know how much of the time has gone.
    on_correction: Callable[[int], None] | None = None
    validation_seconds_a_step: float = 0.0
    _step_seconds: list[float] = field(default_factory=list)
    _last_step_ended: float | None = None

    @property
    def turning_step(self) -> int:
        return self.planned // 3

    @property
    def last_step(self) -> int:
        return self.corrected or self.planned

    def _as_planned(self, step: int) -> float:
        turn = self.turning_step
        return step if step <= turn else turn + (step - turn) * (self.planned - turn) / (self.last_step - turn)

    def _stretched(self, schedule: Callable[..., float]) -> Callable[[int], float]:
        return lambda step: schedule(self._as_planned(step))

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **rest: Any
    ) -> None:
        scheduler = rest["lr_scheduler"]
        if isinstance(scheduler, LambdaLR):
            scheduler.lr_lambdas = [self._stretched(schedule) for schedule in scheduler.lr_lambdas]
        if state.global_step >= self.turning_step:
            state.max_steps = self.last_step

    def _correct(self, on_correction: Callable[[int], None]) -> None:
        step = fmean(self._step_seconds[len(self._step_seconds) // 2 :])  # the first steps are slow
        left = _MARGIN * (self.time_to_stop - time.monotonic()) / (step + self.validation_seconds_a_step)
        [steps] = broadcast_object_list([min(self.turning_step + max(int(left), 1), self.most)])
        if steps != self.planned:
            logger.info("At this speed, the time allows %s steps.", f"{steps:,}")
            self.corrected = steps
            on_correction(steps)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        now = time.monotonic()
        if self._last_step_ended is not None and state.global_step <= self.turning_step:
            self._step_seconds.append(now - self._last_step_ended)
        self._last_step_ended = now
        if state.global_step == self.turning_step:
            if self.on_correction and len(self._step_seconds) >= _FEWEST_TIMED_STEPS:
                self._correct(self.on_correction)
            state.max_steps = self.last_step
            state.compute_steps(args, self.last_step)
        [is_late] = broadcast_object_list([now > self.time_to_stop])
        if is_late and state.global_step < state.max_steps:
            logger.warning("Time is up after %d of %d steps.", state.global_step, state.max_steps)
            control.should_training_stop = True
            control.should_evaluate, control.should_save = args.eval_strategy != "no", args.save_strategy != "no"

    def on_evaluate(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._last_step_ended = time.monotonic()

    on_save = on_evaluate
