"""What each default is worth, on 10,000 AVENUE pairs from Mapudungun into Spanish, by validation scores.

    python benchmarks/ablation.py DATA_DIR [--seed 1]

Each run is from scratch, and is compared with the first. Finished runs are kept.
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
    parser.add_argument("--only", nargs="+", choices=CHANGES, default=CHANGES)
    parser.add_argument("--results", type=Path, default=Path("runs/ablation"))
    options = parser.parse_args()
    splits = lowres.load_avenue(options.data / "avenue", lowercase=True)
    train, held_out = lowres.sample_corpus(splits["train"], 10_000), splits["validation"]
    options.results.mkdir(parents=True, exist_ok=True)
    rows, defaults = [["Change", "CPU seconds", "BLEU", "chrF", "chrF gain"]], None
    for name in options.only:
        if not (file := options.results / f"{name}, seed {options.seed}.json").exists():
            file.write_text(json.dumps(run(train, held_out, COMMON | CHANGES[name] | {"seed": options.seed})))
        found = json.loads(file.read_text())
        scores = lowres.score(found["translations"], held_out["target"])
        gain, defaults = str(scores.compare(defaults)) if defaults else "", defaults or scores
        rows.append([name, f"{found['seconds']:.0f}", f"{scores.bleu:.1f}", scores.describe(), gain])
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
