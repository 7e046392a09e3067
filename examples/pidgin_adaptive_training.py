"""English and Nigerian Pidgin in one T5, with task adaptive training on back-translated news.

accelerate launch examples/pidgin_adaptive_training.py --mafand en-pcm --pidgin pcm/*.tsv --english eng/*.tsv
"""

import argparse
import re
import sys
from pathlib import Path

from datasets import Dataset

import hf_lowres as lowres

SYSTEMS = ("fine-tuning", "treebank", "spelling", "tat")
CREDIT = "MAFAND-MT (Adelani et al. 2022), MasakhaNEWS (Adelani et al. 2023), the Naija treebank (Caron et al.)"

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
parser.add_argument("--mafand", type=Path, required=True, metavar="DIR", help="holds train.json, dev.json, test.json")
parser.add_argument("--pidgin", nargs="+", default=[], metavar="FILE", help="monolingual text")
parser.add_argument("--english", nargs="+", default=[], metavar="FILE")
parser.add_argument("--treebank", nargs="+", type=Path, default=[], metavar="FILE", help="UD Naija's CoNLL-U files")
parser.add_argument(
    "--systems", nargs="+", choices=SYSTEMS, default=["tat"], help="one to train, or several to compare"
)
parser.add_argument("--share", type=float, default=1.0, help="of the training pairs to use")
parser.add_argument("--max-sentences", type=int, metavar="N", help="to back-translate in each language")
parser.add_argument("--synthetic-steps", type=int, metavar="N", help="on the back-translated pairs")
parser.add_argument("--output-dir", type=Path, default=Path("runs/pidgin"), metavar="DIR")
lowres.add_publishing(parser)
lowres.add_settings(parser)


def load_splits(options):
    def read(name):
        return lowres.load_corpus(options.mafand / f"{name}.json", "en", "pcm")

    splits = lowres.split_corpus(lowres.clean_corpus(read("train")), validation=read("dev"), test=read("test"))
    splits["train"] = lowres.sample_corpus(splits["train"], round(options.share * len(splits["train"])))
    return splits


def load_treebank(files):
    blocks = (block for file in files for block in file.read_text("utf-8").split("\n\n"))
    sentences = [dict(re.findall(r"^# (text_en|text_ortho) = (.+)", block, re.MULTILINE)) for block in blocks]
    pairs = [{"translation": {"en": s["text_en"], "pcm": s["text_ortho"]}} for s in sentences if len(s) == 2]
    return lowres.clean_corpus(Dataset.from_list(pairs))


def train(system, options, common):
    splits, folder = load_splits(options), options.output_dir / system
    if system == "treebank":
        splits["train"] = lowres.mix_corpora([splits["train"], load_treebank(options.treebank)])
    if system == "spelling":
        common = common | {"noise": "pcm", "noisy_vocabulary": True}
    if system != "tat":
        return lowres.train_translator(splits, folder, **common)
    texts = [lowres.load_monolingual(f, code) for code, f in (("pcm", options.pidgin), ("en", options.english)) if f]
    first = options.output_dir / "fine-tuning" if "fine-tuning" in options.systems else None
    sizes = {"max_sentences": options.max_sentences, "synthetic_steps": options.synthetic_steps}
    return lowres.train_adaptively(splits, lowres.mix_corpora(texts), folder, translator=first, **sizes, **common)


def main():
    options, others = parser.parse_known_args()
    defaults = {"parent": "google-t5/t5-small", "both_directions": True, "data_license": "cc-by-nc-4.0"}
    settings = lowres.chosen_settings(options, others, data_credit=CREDIT, **defaults)
    if "tat" in options.systems and not options.pidgin + options.english:
        raise lowres.InputError("Task adaptive training needs --pidgin or --english text.")
    if "treebank" in options.systems and not options.treebank:
        raise lowres.InputError("That system needs the --treebank files.")
    if options.push_to_hub and len(options.systems) > 1:
        raise lowres.InputError("--push-to-hub takes one model. Compare first, then upload with `hf-lowres push`.")
    command = f"accelerate launch examples/pidgin_adaptive_training.py {lowres.portable_flags(sys.argv[1:])}"
    common = settings | {"command": command, "reuse": True}
    runs = {system: train(system, options, common) for system in SYSTEMS if system in options.systems}
    if lowres.is_main_process():
        print(lowres.compare_runs(runs, options.output_dir))
        if options.push_to_hub:
            print(lowres.push_model(runs[options.systems[0]].folder, options.push_to_hub, private=not options.public))


if __name__ == "__main__":
    lowres.run_script(main)
