"""Does noise on Spanish help a Spanish to English model read Catalan and Galician?

    python benchmarks/charspan.py DATA_DIR             # scores on FLORES-200 dev
    python benchmarks/charspan.py DATA_DIR --final     # on devtest

Every system trains for the same number of steps, from scratch or with the fixed vocabulary of a `--parent`.
Finished runs are kept and not repeated; `--only`
shares the work among processes.
"""

import argparse
import json
from pathlib import Path

from datasets import DatasetDict

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import comparison_table, score_directions

SYSTEMS = {
    "no noise": {},
    "BPE-dropout": {"subword_sampling": 0.1},
    "unigram noise": {"noise": "unigram", "noisy_vocabulary": True},
    "CharSpan": {"noise": "charspan", "noisy_vocabulary": True},
    "CharSpan, BPE-dropout": {"noise": "charspan", "noisy_vocabulary": True, "subword_sampling": 0.1},
}
FIXED_VOCABULARY = {
    "noisy_vocabulary": False,
    "new_tokens": 0,
    "trim": False,
    "batch_tokens": 1500,
    "row_init": "aligned",
}
TRAINING = {"batch_tokens": 2500, "dropout": 0.0, "eval_strategy": "no", "save_strategy": "no", "score_test": False}
TRAINING |= {"parent": "scratch", "row_init": "random", "weight_decay": 0.01}


def flores(data, split, sentences=None):
    def file(name):
        return data / f"flores200/{split}/{name}_Latn.{split}"

    names = {"ca": "cat", "gl": "glg", "es": "spa"}
    corpora = [lowres.load_corpus([file(name), file("eng")], code, "en") for code, name in names.items()]
    return lowres.mix_corpora([lowres.sample_corpus(corpus, sentences) for corpus in corpora])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--final", action="store_true")
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--parent", default="scratch")
    parser.add_argument("--sentences", type=int, help="score only so many in each language")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--results", type=Path, default=Path("runs/charspan"))
    options = parser.parse_args()
    data, systems = options.data, {}
    spanish = sorted([*data.glob("wmt_news_spa_eng/*.spa"), *data.glob("tatoeba/eng-spa/*.spa")])
    files = [file for source in spanish for file in (source, source.with_suffix(".eng"))]
    train = lowres.clean_corpus(lowres.load_corpus(files, "es", "en"))
    splits = DatasetDict(train=train, validation=flores(data, "dev"), test=flores(data, "devtest"))
    held_out = flores(data, "devtest" if options.final else "dev", options.sentences)
    fixed = {} if options.parent == "scratch" else FIXED_VOCABULARY | {"parent": options.parent}
    for name in options.only:
        start = f"from {Path(options.parent).name}, " * bool(fixed)
        folder = options.results / f"{start}{options.steps} steps, seed {options.seed}, {name}"
        settings = TRAINING | SYSTEMS[name] | fixed | {"max_steps": options.steps, "seed": options.seed}
        lowres.train_translator(splits, folder, reuse=True, **settings)
        file = folder / f"{'devtest' if options.final else 'dev'}-{len(held_out)}.json"
        if not file.exists():
            file.write_text(json.dumps(lowres.Translator.from_pretrained(folder).translate_corpus(held_out)))
        systems[name] = score_directions(held_out, json.loads(file.read_text()))
    print(comparison_table(systems))


if __name__ == "__main__":
    lowres.run_script(main)
