"""Sentiment in Nigerian Pidgin tweets, with continual adaptive training of an English encoder.

accelerate launch examples/pidgin_sentiment.py --naijasenti pcm --pidgin news/*.tsv
"""

import argparse
import sys
from pathlib import Path

from datasets import DatasetDict

import hf_lowres as lowres

SYSTEMS = ("fine-tuning", "random-weights", "cat")
FILES = {"train": "train.tsv", "validation": "dev.tsv", "test": "test.tsv"}

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
parser.add_argument("--naijasenti", type=Path, required=True, metavar="DIR", help="holds train.tsv, dev.tsv, test.tsv")
parser.add_argument("--pidgin", nargs="+", default=[], metavar="FILE", help="text beside the training tweets")
parser.add_argument(
    "--systems", nargs="+", choices=SYSTEMS, default=["cat"], help="one to train, or several to compare"
)
parser.add_argument("--adaptation-steps", type=int, metavar="N", help="of masked language modelling; else 3 epochs")
parser.add_argument("--output-dir", type=Path, default=Path("runs/pidgin-sentiment"), metavar="DIR")
lowres.add_publishing(parser)
lowres.add_settings(parser, kind=lowres.EncoderSettings)


def adapted(options, splits, settings):
    texts = [splits["train"], *([lowres.load_monolingual(options.pidgin, "pcm")] if options.pidgin else [])]
    shared = {name: settings[name] for name in ("parent", "seed", "bf16", "overwrite") if name in settings}
    return lowres.adapt_encoder(
        lowres.mix_corpora(texts),
        options.output_dir / "adapted",
        held_out=[splits["validation"], splits["test"]],
        reuse=True,
        max_steps=options.adaptation_steps,
        learning_rate=1e-4,
        **shared,
    ).folder


def main():
    options, others = parser.parse_known_args()
    defaults = {"data_license": "cc-by-4.0", "data_credit": "NaijaSenti (Muhammad et al. 2022)"}
    settings = lowres.chosen_settings(options, others, **defaults)
    if options.push_to_hub and len(options.systems) > 1:
        raise lowres.InputError("--push-to-hub takes one model. Compare first, then upload with `hf-lowres push`.")
    splits = DatasetDict(
        {name: lowres.load_labelled(options.naijasenti / f, "pcm", text_column="tweet") for name, f in FILES.items()}
    )
    command, runs = f"accelerate launch examples/pidgin_sentiment.py {lowres.portable_flags(sys.argv[1:])}", {}
    for system in options.systems:
        own = {"random_weights": True} if system == "random-weights" else {}
        own |= {"parent": adapted(options, splits, settings)} if system == "cat" else {}
        runs[system] = run = lowres.train_classifier(
            splits, options.output_dir / system, command=command, reuse=True, **settings | own
        )
    if lowres.is_main_process():
        if run.test is not None:
            print(lowres.compare_labels({name: run.translations for name, run in runs.items()}, run.test["label"]))
        if options.push_to_hub:
            print(lowres.push_model(run.folder, options.push_to_hub, private=not options.public))


if __name__ == "__main__":
    lowres.run_script(main)
