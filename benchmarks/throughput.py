"""Training speed and peak memory beside a stock `Seq2SeqTrainer`, on 10,000 AVENUE pairs, arn to es.

    python benchmarks/throughput.py DATA_DIR [--parents t5-small marian mt5-small]

DATA_DIR holds `avenue` and `marian_fr_pl`. Each system runs alone in a fresh process. The stock trainer gets its text
tokenized beforehand, off the clock; hf_lowres tokenizes on the clock. Peak memory includes loading and surgery.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import rivals
import transformers as hf
from datasets import disable_progress_bars
from parents import PARENTS

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table
from hf_lowres.hardware import best_device, describe_hardware, has_fast_bf16
from hf_lowres.recipes.prepare import prepare_model
from hf_lowres.recipes.settings import JobSettings

PAPER, TUNED = "stock, batch 8, fp32", "tuned stock: batch 64, grouped by length, bf16"
STOCK = {
    PAPER: {"per_device_train_batch_size": 8, "max_steps": 30},
    # Grouping sorts 39 batches at a time, so that many make a fair sample of lengths.
    TUNED: {"per_device_train_batch_size": 64, "max_steps": 39, "train_sampling_strategy": "group_by_length"},
}
OURS = {
    "hf_lowres, whole vocabulary": {"new_tokens": 0, "trim": False},
    "hf_lowres, trimmed": {"new_tokens": 0},
    "hf_lowres, trimmed, new pieces (the default)": {},
}


def stock_trainer(parent, corpus, folder, system):
    model, tokenizer = hf.AutoModelForSeq2SeqLM.from_pretrained(parent), hf.AutoTokenizer.from_pretrained(parent)
    bf16 = system == TUNED and has_fast_bf16(best_device().type)
    return rivals.stock_trainer(model, tokenizer, corpus, folder, bf16=bf16, **STOCK[system])


def our_trainer(parent, corpus, folder, system):
    model, tokenizer = prepare_model(corpus, JobSettings(parent=parent, **OURS[system]), seed=0)
    args = lowres.LowResArguments(folder, num_train_epochs=0.25, save_strategy="no", disable_tqdm=True)
    return lowres.LowResTrainer(model, args, train_dataset=corpus, processing_class=tokenizer)


def measure(parent, corpus, system):
    hf.logging.disable_progress_bar()
    disable_progress_bars()
    with tempfile.TemporaryDirectory() as folder:
        trainer = (stock_trainer if system in STOCK else our_trainer)(parent, corpus, folder, system)
        rows, step = [], trainer.training_step
        trainer.training_step = lambda model, batch, *rest: (
            rows.append(len(batch["labels"])),
            step(model, batch, *rest),
        )[1]
        started = time.monotonic()
        trainer.train()
    return sum(rows) / (time.monotonic() - started), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def prepare(name, data, folder):
    """Every system starts from the same parent, with the missing characters added."""
    corpus = lowres.sample_corpus(lowres.load_avenue(data / "avenue", lowercase=True)["train"], 10_000)
    for part in lowres.extend_vocabulary(*PARENTS[name](data), corpus):
        part.save_pretrained(folder)
    return corpus


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parents", nargs="+", choices=PARENTS, default=["t5-small", "marian"])
    parser.add_argument("--systems", nargs="+", default=[""], metavar="WORD", help="only those with such a word")
    options = parser.parse_args()
    print(describe_hardware(best_device()))
    for name in options.parents:
        with tempfile.TemporaryDirectory() as parent:
            corpus = alone(prepare, name, options.data, parent)
            systems = [system for system in [*STOCK, *OURS] if any(word in system for word in options.systems)]
            found = {system: alone(measure, parent, corpus, system) for system in systems}
        rows = [[name, "Pairs a second", "× stock", "× tuned stock", "Peak GB"]]
        for system, (speed, memory) in found.items():
            ratios = [f"{speed / found[other][0]:.1f}" if other in found else "" for other in STOCK]
            rows.append([system, f"{speed:.1f}", *ratios, f"{memory:.1f}"])
        print(markdown_table(rows), end="\n\n", flush=True)


if __name__ == "__main__":
    lowres.run_script(main)
