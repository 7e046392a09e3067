"""Mongolian, Tibetan and Uyghur into Chinese in one model, on a Chinese BART whose rows are remapped by frequency.

accelerate launch examples/joint_minority_translation.py --ntrex NTREX-128 --flores flores200_dataset

The paper's CCMT 2023 data is not public. This trains on NTREX-128, validates on FLORES-200 dev and tests on devtest.
With corpora of your own, run `hf-lowres train --config trainers/joint_minority_bart.yaml bo-zh=FILE ug-zh=FILE …`.
"""

import argparse
import sys
import time
from pathlib import Path

from datasets import DatasetDict

import hf_lowres as lowres

# Each language's name in NTREX and in FLORES.
NAMES = {
    "mn": ("ref.mon", "khk_Cyrl"),
    "bo": ("ref.bod", "bod_Tibt"),
    "ug": ("ref.uig", "uig_Arab"),
    "en": ("src.eng", "eng_Latn"),
    "zh": ("ref.zho-CN", "zho_Hans"),
}
CREDIT = "NTREX-128 (Federmann, Kocmi and Xin 2022) and FLORES-200 (NLLB Team et al. 2022)"

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
parser.add_argument("--ntrex", type=Path, required=True, metavar="DIR", help="holds newstest2019-ref.bod.txt etc.")
parser.add_argument("--flores", type=Path, required=True, metavar="DIR", help="holds dev/ and devtest/")
parser.add_argument("--sources", nargs="+", choices=NAMES, default=["mn", "bo", "ug"], help="the control is en bo ug")
parser.add_argument("--target", choices=NAMES, default="zh", help="the parent's own language")
parser.add_argument("--separate", action="store_true", help="also train a model for each source, and compare")
parser.add_argument("--output-dir", type=Path, default=Path("runs/joint-minority"), metavar="DIR")
lowres.add_publishing(parser)
lowres.add_settings(parser)


def load_splits(options, sources, ledger):
    files = {
        "train": lambda code: options.ntrex / f"newstest2019-{NAMES[code][0]}.txt",
        "validation": lambda code: options.flores / "dev" / f"{NAMES[code][1]}.dev",
        "test": lambda code: options.flores / "devtest" / f"{NAMES[code][1]}.devtest",
    }
    target = options.target
    return DatasetDict(
        {
            split: lowres.mix_corpora(
                [lowres.load_corpus([file(code), file(target)], code, target, ledger=ledger) for code in sources]
            )
            for split, file in files.items()
        }
    )


def main():
    started = time.monotonic()
    options, others = parser.parse_known_args()
    defaults = {"parent": "fnlp/bart-base-chinese", "data_license": "cc-by-sa-4.0", "data_credit": CREDIT}
    settings = lowres.chosen_settings(options, others, **defaults)
    if settings["parent"] != "scratch":
        settings = {"remap": "max", "pieces": 2000} | settings  # 16,000 merges need more than 2,000 sentences
    flags = lowres.portable_flags(sys.argv[1:], ["--ntrex", "--flores"])
    command = f"accelerate launch examples/joint_minority_translation.py --ntrex NTREX --flores FLORES {flags}"

    plans = {f"{code} alone": [code] for code in options.sources if options.separate} | {"joint": options.sources}
    runs = {}
    for name, sources in plans.items():
        ledger = lowres.Ledger()
        folder = options.output_dir if name == "joint" else options.output_dir / sources[0]
        splits = load_splits(options, sources, ledger)
        runs[name] = lowres.train_translator(
            splits, folder, ledger=ledger, started=started, command=command, **settings
        )
        started = time.monotonic()
    if lowres.is_main_process():
        print(lowres.compare_runs(runs, options.output_dir))
        if options.push_to_hub:
            print(lowres.push_model(options.output_dir, options.push_to_hub, private=not options.public))


if __name__ == "__main__":
    lowres.run_script(main)
