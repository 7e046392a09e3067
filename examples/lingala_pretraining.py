"""Pretraining on monolingual and parallel text of African languages, then English to Lingala.

accelerate launch examples/lingala_pretraining.py --tico all.en-ln.tmx --news lin/*.tsv --ntrex NTREX-128

The paper's CC-100 and AfroMT text is thousands of times as large; `hf-lowres pretrain` takes it as it is.
"""

import argparse
import sys
from pathlib import Path

import hf_lowres as lowres

# Each mix's languages for denoising, and those paired with English.
MIXES = {
    "none": ([], []),
    "lingala": (["ln"], []),
    "african": (["ln", "af", "sw", "zu"], ["ln", "af", "sw", "zu"]),
    "all": (["ln", "af", "sw", "zu", "en"], ["ln", "af", "sw", "zu"]),
    "pair": (["ln", "en"], ["ln"]),
}
NTREX = {"en": "src.eng", "af": "ref.afr", "sw": "ref.swa", "zu": "ref.zul"}
CREDIT = "TICO-19 (Anastasopoulos et al. 2020), MasakhaNEWS (Adelani et al. 2023), NTREX-128 (Federmann et al. 2022)"

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
parser.add_argument("--tico", required=True, metavar="FILE", help="English and Lingala pairs")
parser.add_argument("--news", nargs="+", required=True, metavar="FILE", help="Lingala text")
parser.add_argument("--ntrex", type=Path, required=True, metavar="DIR", help="holds newstest2019-ref.afr.txt etc.")
parser.add_argument("--dictionaries", type=Path, metavar="DIR", help="holds en-ln.txt etc., for dictionary denoising")
parser.add_argument("--mixes", nargs="+", choices=MIXES, default=["all"], help="one to train, or several to compare")
parser.add_argument("--pretraining-steps", type=int, default=1200, metavar="N", help="`none` fine-tunes for these too")
parser.add_argument("--pretraining-config", metavar="FILE", help="a YAML file of settings for pretraining")
parser.add_argument("--output-dir", type=Path, default=Path("runs/lingala"), metavar="DIR")
lowres.add_publishing(parser)
lowres.add_settings(parser)


def pretrain(options, mix, splits, settings):
    def ntrex(code):
        return options.ntrex / f"newstest2019-{NTREX[code]}.txt"

    denoised, paired = MIXES[mix]
    corpora = [lowres.load_monolingual(options.news if code == "ln" else ntrex(code), code) for code in denoised]
    corpora += [splits["train"] if c == "ln" else lowres.load_corpus([ntrex("en"), ntrex(c)], "en", c) for c in paired]
    dictionary = None
    if options.dictionaries and paired:
        entries = [lowres.load_dictionary(options.dictionaries / f"en-{code}.txt", "en", code) for code in paired]
        dictionary = lowres.mix_corpora(entries)
    shared = ("parent", "architecture", "pieces", "batch_tokens", "seed", "bf16", "overwrite", "data_credit")
    own = {name: settings[name] for name in shared if name in settings} | {"max_steps": options.pretraining_steps}
    if options.pretraining_config:
        own |= lowres.read_settings(options.pretraining_config, lowres.PretrainingSettings)
    held_out, folder = [splits["validation"], splits["test"]], options.output_dir / f"{mix}-pretrained"
    return lowres.pretrain(corpora, folder, dictionary=dictionary, held_out=held_out, reuse=True, **own).folder


def main():
    options, others = parser.parse_known_args()
    defaults = {"parent": "scratch", "max_steps": 500, "batch_tokens": 2000, "data_credit": CREDIT}
    settings = lowres.chosen_settings(options, others, **defaults)
    if options.push_to_hub and len(options.mixes) > 1:
        raise lowres.InputError("--push-to-hub takes one model. Compare first, then upload with `hf-lowres push`.")
    splits = lowres.split_corpus(lowres.clean_corpus(lowres.load_corpus(options.tico, "en", "ln")), test=500)
    flags = lowres.portable_flags(sys.argv[1:], ["--tico", "--news", "--ntrex"])
    command = f"accelerate launch examples/lingala_pretraining.py --tico TICO --news NEWS --ntrex NTREX {flags}"
    runs = {}
    for mix in options.mixes:
        if mix == "none":
            start = {"max_steps": settings["max_steps"] + options.pretraining_steps}
            if settings["parent"] == "scratch":
                start["row_init"] = "random"  # as pretraining starts
        else:
            start = {"parent": pretrain(options, mix, splits, settings), "architecture": None, "pieces": None}
        folder = options.output_dir / mix
        runs[mix] = lowres.train_translator(splits, folder, command=command, reuse=True, **settings | start)
    if lowres.is_main_process():
        print(lowres.compare_runs(runs, options.output_dir))
        if options.push_to_hub:
            print(lowres.push_model(folder, options.push_to_hub, private=not options.public))


if __name__ == "__main__":
    lowres.run_script(main)
