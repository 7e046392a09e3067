"""Short runs of a T5 parent over several seeds, with and without a lower rate for its delicate tensors.

    python benchmarks/stability.py DATA_DIR [--corpus javanese|pidgin] [--seeds 5 6 7 8]

Scores are greedy, on validation pairs.
"""

import argparse
import copy
import tempfile
from pathlib import Path
from unittest.mock import patch

import rivals
from languages import CORPORA

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table
from hf_lowres.families.t5 import T5
from hf_lowres.recipes.prepare import prepare_model
from hf_lowres.recipes.settings import JobSettings

RUNS = {
    "javanese": ("NusaX, Indonesian to Javanese", "google/flan-t5-small", 60),
    "pidgin": ("MAFAND, English to Pidgin", "google-t5/t5-small", 40),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", choices=RUNS, default="javanese")
    parser.add_argument("--seeds", nargs="+", type=int, default=[5, 6, 7, 8])
    options = parser.parse_args()
    name, parent, steps = RUNS[options.corpus]
    splits = CORPORA[name](options.data)
    start, tokenizer = prepare_model(splits["train"], JobSettings(parent=parent), seed=42)
    held_out = lowres.sample_corpus(splits["validation"], 300)

    def scores(seed, delicate):
        model = copy.deepcopy(start)
        with tempfile.TemporaryDirectory() as folder, patch.object(T5, "delicate", delicate):
            args = lowres.LowResArguments(folder, max_steps=steps, seed=seed, save_strategy="no", disable_tqdm=True)
            lowres.LowResTrainer(model, args, train_dataset=splits["train"], processing_class=tokenizer).train()
        return lowres.score(rivals.greedy(model, tokenizer, held_out), held_out["target"])

    rows = [["Seed", "Full rate", "A twentieth (the default)", "chrF gain"]]
    for seed in options.seeds:
        full, lower = scores(seed, ()), scores(seed, T5.delicate)
        rows.append([str(seed), f"{full.chrf:.1f}", f"{lower.chrf:.1f}", str(lower.compare(full))])
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
