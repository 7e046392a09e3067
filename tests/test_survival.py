import copy
import errno
import json
import os
import signal
import socket
import subprocess
import sys

import pytest
import torch
from helpers import (
    NO_GPU,
    ROOT,
    TINY_FLAGS,
    cli_error,
    fitted,
    run_cli,
    run_one_process,
    run_python,
    same_weights,
    trainer_for,
    weights,
    write_tsv,
)
from standin import stand_in
from tiny import tiny_parent
from transformers import TrainerCallback

import hf_lowres as lowres
from hf_lowres.files import claim_folder
from hf_lowres.trainers.averaging import read_weights
from hf_lowres.trainers.checkpoints import list_checkpoints


@pytest.fixture
def command(sample, tmp_path):
    corpus = write_tsv(tmp_path / "pairs.tsv", sample.select(range(80)))
    flags = ["--max-steps", 6, "--save-steps", 2, "--generation-max-length", 4, "--batch-tokens", 300, *TINY_FLAGS]
    return lambda name, *more: ["train", f"es-qaa={corpus}", "--output-dir", tmp_path / name, *flags, *more]


def test_killed_runs_end_as_unbroken_ones_do():
    done = run_python(ROOT / "benchmarks/kills.py", "--kills", 3, "--steps", 12)
    assert done.stdout.count("identical") == 3 and "differs" not in done.stdout


class At(TrainerCallback):
    def __init__(self, step, action):
        self.step, self.action = step, action

    def on_step_begin(self, args, state, control, model, **_):
        if state.global_step + 1 == self.step:
            self.action(model)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first_and_changes_nothing(number, sample, tmp_path):
    pair, handler = fitted(tiny_parent("t5"), sample), signal.getsignal(signal.SIGINT)

    def trainer(name):
        return trainer_for(
            copy.deepcopy(pair[0]),
            pair[1],
            sample,
            tmp_path / name,
            max_steps=6,
            save_steps=2,
            dropout=0.1,
            average_checkpoints=3,
        )

    (whole := trainer("whole")).train()
    (broken := trainer("broken")).add_callback(At(3, lambda _: signal.raise_signal(number)))
    with pytest.raises(KeyboardInterrupt):
        broken.train()
    assert list(list_checkpoints(tmp_path / "broken")) == [2, 3] and signal.getsignal(signal.SIGINT) is handler
    (resumed := trainer("broken")).train(True)
    assert same_weights(weights(whole.model), weights(resumed.model)) and resumed.averaged_steps == [2, 4, 6]


def test_checkpoints_come_by_time(sample, tmp_path):
    trainer_for(
        *tiny_parent("t5"), sample, tmp_path, max_steps=3, save_steps=3, save_minutes=1e-9, save_total_limit=9
    ).train()
    assert list(list_checkpoints(tmp_path)) == [1, 2, 3]


def test_a_run_that_stopped_early_takes_no_more_steps(sample, tmp_path):
    def trainer():
        settings = {"eval_steps": 1, "early_stopping_patience": 1, "learning_rate": 1e-9, "generation_max_length": 3}
        return trainer_for(*tiny_parent("t5"), sample, tmp_path, sample.select(range(4)), max_steps=9, **settings)

    assert trainer().train().global_step == trainer().train(True).global_step == 2


def test_a_loss_that_is_no_number_stops_before_a_checkpoint_holds_it(sample, tmp_path):
    trainer = trainer_for(*tiny_parent("t5"), sample, tmp_path, max_steps=6, save_steps=1)
    trainer.add_callback(At(3, lambda model: model.encoder.final_layer_norm.weight.data.fill_(torch.inf)))
    with pytest.raises(lowres.InputError, match="By step 3 the loss was no longer a number"):
        trainer.train()
    assert all(weight.isfinite().all() for weight in read_weights(list_checkpoints(tmp_path)[2]).values())
    assert max(list_checkpoints(tmp_path)) == 2


def test_a_full_disk_and_a_half_written_checkpoint_cost_only_the_last_steps(command, tmp_path, monkeypatch):
    run_cli(*command("whole"))
    save = torch.save

    def fill_up(content, path):
        if "checkpoint-4" in str(path):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        save(content, path)

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", fill_up)
        assert "No space left on device. If the disk is full" in cli_error(*command("broken"))
    assert list(list_checkpoints(tmp_path / "broken")) == [2]
    (tmp_path / "broken/checkpoint-5").mkdir()
    (tmp_path / "broken/checkpoint-5/trainer_state.json").write_text('{"global_st')
    assert "weight_decay was None, not 1" in cli_error(*command("broken", "--weight-decay", 1))
    run_cli(*command("broken"))
    assert same_weights(read_weights(tmp_path / "whole"), read_weights(tmp_path / "broken"))


def test_running_out_of_memory_keeps_the_update(sample, tmp_path):
    def run(most_rows):
        settings = {"optimizer": "stock", "optim": "sgd", "learning_rate": 0.1, "gradient_accumulation_steps": 2}
        trainer, calls = trainer_for(*tiny_parent("t5"), sample, tmp_path, batch_tokens=1000, **settings), []

        def count(_, inputs):
            calls.append(len(inputs[0]))

        def fail(gradient):  # late in the backward pass, when other gradients are there already
            if len(calls) > 1 and calls[-1] > most_rows:
                raise torch.OutOfMemoryError

        trainer.model.encoder.block[0].layer[-1].DenseReluDense.wo.register_forward_pre_hook(count)
        trainer.model.encoder.final_layer_norm.weight.register_hook(fail)
        trainer.train()
        return weights(trainer.model), trainer.divider.parts

    (whole, one), (divided, parts) = run(10**6), run(120)
    assert one == 1 < parts and same_weights(whole, divided, 1e-6)
    with pytest.raises(lowres.InputError, match="Not even one row fits"):
        run(0)


def test_two_runs_cannot_share_a_folder(command, tmp_path):
    with claim_folder(tmp_path / "busy"):
        done = run_python("-m", "hf_lowres", *command("busy"), check=False)
    assert (
        "Another run is writing to" in done.stderr and [path.name for path in (tmp_path / "busy").glob("[!.]*")] == []
    )


def test_a_failing_hub_gives_one_message(trained, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, huggingface_hub, hf_lowres as lowres\n"
        "for fault in (401, 429, 500, 'hang'):\n"
        "    for work in (lambda name: lowres.push_model(sys.argv[1], name), lowres.load_config):\n"
        "        try: work(f'fault-{fault}/model')\n"
        "        except lowres.InputError as error: print(error)\n"
    )
    with stand_in(tmp_path) as hub:
        lines = run_python(
            "script.py", trained[0], env=hub.env | {"HF_HUB_ETAG_TIMEOUT": "1"}, cwd=tmp_path
        ).stdout.splitlines()
    assert len(lines) == 8 and all(line.startswith("Cannot upload") for line in lines[::2])
    assert all(
        status in " ".join(lines[at : at + 2])
        for at, status in zip((0, 2, 4, 6), ("401", "429", "500", "timed out"), strict=True)
    )


def test_two_launchers_equal_one_process(command, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = ["--optimizer", "stock", "--optim", "sgd", "--dropout", 0, "--noise", "charspan", "--learning-rate", 0.1]
    run_one_process("-m", "hf_lowres", *command("one", *flags))
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--config_file",
        ROOT / "trainers/accelerate/several_machines.yaml",
    ]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", port]
    env = os.environ | NO_GPU | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    launchers = [
        subprocess.Popen(
            list(map(str, [*launch, "--machine_rank", rank, "-m", "hf_lowres", *command("two", *flags)])),
            env=env,
            stdout=subprocess.PIPE,
        )
        for rank in (0, 1)
    ]
    first, second = (launcher.communicate(timeout=200)[0] for launcher in launchers)
    assert b"copy the source" in first and second == b""
    assert json.loads((tmp_path / "two/results.json").read_bytes())["train"]["processes"] == 2
    assert same_weights(read_weights(tmp_path / "one"), read_weights(tmp_path / "two"), 1e-5)


def test_a_missing_extra_is_named(trained, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    assert "pip install 'hf-lowres[serve]'" in cli_error("serve", trained[0])
