"""Does a run that is killed again and again end with the weights of one that was left alone?

    python benchmarks/kills.py [--kills 20]

For each trainer, with noise and dropout on. Every other SIGKILL comes while a checkpoint is being written.
"""

import argparse
import multiprocessing
import os
import signal
import tempfile
import threading
from pathlib import Path
from random import Random

import torch

import hf_lowres as lowres
from hf_lowres.recipes.train import train_translator
from hf_lowres.trainers.lowres import LowResTrainer

TRAINERS = {"plain": {}, "frozen": {"freeze": "embeddings,decoder"}, "MAML": {"maml": True, "inner_steps": 1}}
SETTINGS = {"noise": "charspan", "subword_sampling": 0.1, "save_steps": 2, "generation_max_length": 4, "bf16": False}
SHAPE = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1}


def train(folder, settings, kill):
    """`kill` names a method, which call of it starts the clock, and the seconds until the end."""
    torch.set_num_threads(1)
    if kill:
        name, calls, seconds = kill
        method, countdown = getattr(LowResTrainer, name), iter(range(calls, -(10**6), -1))

        def doomed(*arguments, **options):
            if next(countdown) == 0:
                threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGKILL)).start()
            return method(*arguments, **options)

        setattr(LowResTrainer, name, doomed)
    splits = lowres.split_corpus(lowres.generate_sample(60))
    train_translator(splits, folder, architecture=SHAPE, reuse=True, disable_tqdm=True, **SETTINGS, **settings)


def run(*arguments):
    process = multiprocessing.get_context("fork").Process(target=train, args=arguments)  # spares the imports
    process.start()
    process.join()
    return process.exitcode


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--steps", type=int, default=120)
    options, chance = parser.parse_args(), Random(0)
    for name, own in TRAINERS.items():
        settings = own | {"max_steps": options.steps, "early_stopping_patience": 0}
        with tempfile.TemporaryDirectory() as folder:
            whole, broken = Path(folder, "whole"), Path(folder, "broken")
            moments = (("_save_checkpoint", 1, 0.03), ("_clip_grad_norm", 3, 0.06))
            kills = [
                (m, chance.randint(0, calls), chance.random() * s)
                for m, calls, s in (moments[n % 2] for n in range(options.kills))
            ]
            codes = [
                run(whole, settings, None),
                *(run(broken, settings, kill) for kill in kills),
                run(broken, settings, None),
            ]
            if codes != [0, *[-signal.SIGKILL] * options.kills, 0]:
                raise SystemExit(f"{name}: the runs ended with {codes}")
            digests = [(path / "model.safetensors").read_bytes() for path in (whole, broken)]
        print(f"{name}: after {options.kills} kills, {'identical' if digests[0] == digests[1] else 'differs'}")


if __name__ == "__main__":
    main()
