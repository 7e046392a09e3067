"""A time budget on a clock that the test moves: ten seconds a step as planned, and another time in the run."""

import json
from types import SimpleNamespace

import pytest
from helpers import fitted, same_weights, trainer_for, weights
from tiny import tiny_parent
from transformers import TrainerCallback

import hf_lowres as lowres


class Clock(TrainerCallback):
    def __init__(self, step_seconds, stop_at=None):
        self.now, self.step_seconds, self.stop_at, self.rates = 0.0, step_seconds, stop_at, []

    def on_step_begin(self, args, state, control, optimizer, **_):
        if state.global_step == self.stop_at:
            raise KeyboardInterrupt
        self.now += self.step_seconds
        self.rates.append(optimizer.param_groups[0]["lr"])


@pytest.fixture
def budgeted(sample, tmp_path, monkeypatch):
    def build(clock, **settings):
        for module in ("budget", "pace"):
            monkeypatch.setattr(f"hf_lowres.trainers.{module}.time", SimpleNamespace(monotonic=lambda: clock.now))
        monkeypatch.setattr("hf_lowres.trainers.budget._step_seconds", lambda _: 10.0)
        settings = {"max_steps": -1, "minutes": 5, "num_train_epochs": 500, "save_total_limit": None} | settings
        rows = sample.select(range(4))
        trainer = trainer_for(*fitted(tiny_parent("t5"), sample), rows, tmp_path / "run", **settings)
        trainer.started = 0.0
        trainer.add_callback(clock)
        return trainer

    return build


@pytest.mark.parametrize("step_seconds", [6, 15])
def test_a_run_fills_its_time_and_ends_its_schedule_whatever_the_first_estimate(step_seconds, budgeted):
    clock = Clock(step_seconds)
    budgeted(clock).train()
    assert 270 <= clock.now <= 296
    falling = clock.rates[clock.rates.index(max(clock.rates)) :]
    assert falling == sorted(set(falling), reverse=True)
    assert 0 < falling[-1] < 0.1 * falling[0]


def test_a_correction_keeps_to_the_epochs_asked_for(budgeted):
    trainer = budgeted(Clock(1), num_train_epochs=30)
    trainer.train()
    assert trainer.state.epoch == 30


@pytest.mark.parametrize("step_seconds", [6, 15])
def test_a_corrected_run_resumes_to_the_same_weights_from_any_checkpoint(step_seconds, budgeted, tmp_path):
    whole = budgeted(Clock(step_seconds), save_steps=4)
    steps = whole.train().global_step
    assert json.loads((tmp_path / "run/budget.json").read_text())["corrected_steps"] == steps
    for step in (4, 8, 12, steps):
        resumed = budgeted(Clock(1), save_steps=4)
        assert resumed.train(str(tmp_path / f"run/checkpoint-{step}")).global_step == steps
        assert same_weights(weights(resumed.model), weights(whole.model))


def test_a_run_resumed_before_its_correction_keeps_to_its_plan(budgeted, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        budgeted(Clock(6, stop_at=5), save_steps=4).train()
    planned = json.loads((tmp_path / "run/budget.json").read_text())["steps"]
    assert budgeted(Clock(6), save_steps=4).train(True).global_step == planned


def test_the_correction_is_told_on_a_line_of_its_own(budgeted, capsys):
    trainer = budgeted(Clock(15), disable_tqdm=False)
    lowres.run_script(trainer.train)
    assert f"At this speed, the time allows {trainer.state.global_step} steps." in capsys.readouterr().err.splitlines()
