"""What each default is worth, on 10,000 AVENUE pairs from Mapudungun into Spanish, by validation scores.

    python benchmarks/ablation.py DATA_DIR [--seed 1] [--only WORD…]

Within a group, every run trains for the same steps, and is compared with the first. Finished runs are kept.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from datasets import DatasetDict

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table

SCRATCH, FLAN = {"parent": "scratch"}, {"parent": "google/flan-t5-small"}
GROUPS = {
    "scratch, 4 epochs": (
        SCRATCH | {"num_train_epochs": 4},
        {
            "random first weights": {"row_init": "random"},
            "dropout 0.2": {"dropout": 0.2},
            "rate 6e-3": {"learning_rate": 6e-3},
            "AdamW at 2e-3": {"optimizer": "stock", "learning_rate": 2e-3},
        },
    ),
    "scratch, 14 epochs": (SCRATCH | {"num_train_epochs": 14}, {"reversed": {"reverse_share": 0.9}}),
}


def run(train, held_out, settings):
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        lowres.train_translator(DatasetDict(train=train), folder, save_strategy="no", disable_tqdm=True, **settings)
        seconds = time.process_time() - started
        translator = lowres.Translator(*lowres.load_pretrained(folder), quiet=True).accelerate()
        return {"seconds": seconds, "translations": translator.translate_corpus(held_out)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD")
    parser.add_argument("--results", type=Path, default=Path("runs/ablation"))
    options = parser.parse_args()
    splits = lowres.load_avenue(options.data / "avenue", lowercase=True)
    train, held_out = lowres.sample_corpus(splits["train"], 10_000), splits["validation"]
    options.results.mkdir(parents=True, exist_ok=True)
    rows = [["Run", "Change", "CPU seconds", "BLEU", "chrF", "chrF against the defaults"]]
    for group, (common, changes) in GROUPS.items():
        defaults = None
        for name, change in ({"none": {}} | changes).items():
            if not any(word in f"{group}, {name}" for word in options.only):
                continue
            if not (file := options.results / f"{group}, {name}, seed {options.seed}.json").exists():
                file.write_text(json.dumps(run(train, held_out, common | change | {"seed": options.seed})))
            found = json.loads(file.read_text())
            scores = lowres.score(found["translations"], held_out["target"])
            gain, defaults = str(scores.compare(defaults)) if defaults else "", defaults or scores
            rows.append([group, name, f"{found['seconds']:.0f}", f"{scores.bleu:.1f}", f"{scores.chrf:.1f}", gain])
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
