"""What share of the processor's matrix arithmetic does a training step use?

python benchmarks/arithmetic.py DATA_DIR
"""

import itertools
import sys
import tempfile
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table
from hf_lowres.hardware import has_fast_bf16
from hf_lowres.recipes.prepare import prepare_model
from hf_lowres.recipes.settings import JobSettings
from hf_lowres.trainers.budget import seconds

STEPS = 8


def peak():
    matrix = torch.randn(2048, 2048).to(torch.bfloat16 if has_fast_bf16("cpu") else torch.float32)
    return 2 * 2048**3 / min(seconds(lambda: matrix @ matrix) for _ in range(6))


def in_training(corpus, parent):
    model, tokenizer = prepare_model(corpus, JobSettings(parent=parent), seed=0)
    args = lowres.LowResArguments(tempfile.gettempdir(), learning_rate=1e-4)
    trainer = lowres.LowResTrainer(model.train(), args, train_dataset=corpus, processing_class=tokenizer)
    optimizer = trainer.create_optimizer()

    def steps():
        for batch in itertools.islice(trainer.get_train_dataloader(), STEPS):
            trainer.accumulate_gradients(batch)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            model.zero_grad()

    with FlopCounterMode(display=False) as counter:
        steps()
    return counter.get_total_flops() / seconds(steps)


def main():
    corpus = lowres.sample_corpus(lowres.load_avenue(Path(sys.argv[1], "avenue"), lowercase=True)["train"], 10_000)
    rows = [["Model", "GFLOP/s in training", "In one large product", "Share"]]
    for parent in ("scratch", "google/flan-t5-small"):
        used, most = in_training(corpus, parent), peak()
        rows.append([parent, f"{used / 1e9:.0f}", f"{most / 1e9:.0f}", f"{used / most:.0%}"])
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
