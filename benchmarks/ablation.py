"""What each default is worth, on AVENUE from Mapudungun into Spanish, by validation scores.

    python benchmarks/ablation.py DATA_DIR [--all-pairs] [--seed 1]

Each run is from scratch, and is compared with the first. Finished runs are kept, so several can go side by side.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from datasets import DatasetDict

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table

COMMON = {"parent": "scratch", "num_train_epochs": 8, "save_strategy": "no", "disable_tqdm": True}
CHANGES = {
    "none": {},
    "random first weights": {"row_init": "random"},
    "weight decay 0.01": {"weight_decay": 0.01},
    "dropout 0.2": {"dropout": 0.2},
    "AdamW at 2e-3": {"optimizer": "stock", "learning_rate": 2e-3},
    "4 epochs": {"num_train_epochs": 4},
}
# A CPU's batch on any hardware. The other shapes take about the same arithmetic.
COMMON_ON_ALL = COMMON | {"num_train_epochs": 12, "batch_tokens": 6000}
CHANGES_ON_ALL = {
    "none": {},
    "weight decay 0.01": {"weight_decay": 0.01},
    "dropout 0.05": {"dropout": 0.05},
    "rate 6e-3": {"learning_rate": 6e-3},
    "3,000 pieces": {"pieces": 3000},
    "5+2 layers": {"architecture": {"encoder_layers": 5, "decoder_layers": 2}, "num_train_epochs": 11},
    "width 384": {"architecture": {"d_model": 384}, "num_train_epochs": 6},
    "both directions": {"both_directions": True, "num_train_epochs": 6},
}


def run(train, held_out, settings):
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        lowres.train_translator(DatasetDict(train=train), folder, **settings)
        seconds = time.process_time() - started
        translator = lowres.Translator(*lowres.load_pretrained(folder), quiet=True).accelerate()
        return {"seconds": seconds, "translations": translator.translate_corpus(held_out)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=CHANGES | CHANGES_ON_ALL)
    parser.add_argument("--all-pairs", action="store_true", help="in place of 10,000")
    parser.add_argument("--results", type=Path, default=Path("runs/ablation"))
    options = parser.parse_args()
    splits = lowres.load_avenue(options.data / "avenue", lowercase=True)
    train, held_out = lowres.sample_corpus(splits["train"], None if options.all_pairs else 10_000), splits["validation"]
    common, changes = (COMMON_ON_ALL, CHANGES_ON_ALL) if options.all_pairs else (COMMON, CHANGES)
    options.results.mkdir(parents=True, exist_ok=True)
    rows, defaults = [["Change", "CPU seconds", "BLEU", "chrF", "chrF gain"]], None
    for name in options.only or changes:
        if not (file := options.results / f"{name}, {len(train)} pairs, seed {options.seed}.json").exists():
            file.write_text(json.dumps(run(train, held_out, common | changes[name] | {"seed": options.seed})))
        found = json.loads(file.read_text())
        scores = lowres.score(found["translations"], held_out["target"])
        gain, defaults = str(scores.compare(defaults)) if defaults else "", defaults or scores
        rows.append([name, f"{found['seconds']:.0f}", f"{scores.bleu:.1f}", scores.describe(), gain])
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
