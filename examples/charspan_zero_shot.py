"""CharSpan: train on a well-resourced language with character noise, and translate its relatives without any pairs.

accelerate launch examples/charspan_zero_shot.py --train news.spa news.eng --flores flores200_dataset
"""

import argparse
import sys
from pathlib import Path

from datasets import DatasetDict

import hf_lowres as lowres

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
parser.add_argument("--train", nargs="+", required=True, metavar="FILE", help="tables, or line-aligned files")
parser.add_argument("--flores", type=Path, required=True, metavar="DIR", help="holds dev/ and devtest/")
parser.add_argument("--source", default="spa_Latn", metavar="CODE", help="the training pairs' language, as in FLORES")
parser.add_argument("--relatives", nargs="+", default=["cat_Latn", "glg_Latn"], metavar="CODE")
parser.add_argument("--baseline", action="store_true", help="also train without noise, and compare")
parser.add_argument("--output-dir", type=Path, default=Path("runs/charspan-zero-shot"), metavar="DIR")
lowres.add_publishing(parser)
lowres.add_settings(parser)


def main():
    options, others = parser.parse_known_args()
    # A parent keeps its whole vocabulary, since there is no text in the relatives to trim it by.
    defaults = {"parent": "scratch", "noise": "charspan", "noisy_vocabulary": True, "trim": False}
    settings = lowres.chosen_settings(options, others, **defaults)

    def flores(split, code):
        return lowres.load_corpus([options.flores / split / f"{c}.{split}" for c in (code, "eng_Latn")], code, "en")

    splits = DatasetDict(
        train=lowres.clean_corpus(lowres.load_corpus(options.train, options.source, "en")),
        validation=flores("dev", options.source),  # the relatives play no part in choosing the model
        test=lowres.mix_corpora([flores("devtest", code) for code in (*options.relatives, options.source)]),
    )
    command = f"accelerate launch examples/charspan_zero_shot.py {lowres.portable_flags(sys.argv[1:])}"
    systems = {"clean": {"noise": None, "noisy_vocabulary": False, "subword_sampling": 0}} if options.baseline else {}
    runs = {
        name: lowres.train_translator(splits, options.output_dir / name, command=command, reuse=True, **settings | own)
        for name, own in (systems | {"noisy": {}}).items()
    }
    if lowres.is_main_process():
        print(lowres.compare_runs(runs, options.output_dir))
        if options.push_to_hub:
            print(lowres.push_model(runs["noisy"].folder, options.push_to_hub, private=not options.public))


if __name__ == "__main__":
    lowres.run_script(main)
