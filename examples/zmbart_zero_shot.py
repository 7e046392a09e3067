"""ZmBART: train a generation task in English, and have the model do it in languages that it has no examples in.

accelerate launch examples/zmbart_zero_shot.py question en=xquad.en.json hi=xquad.hi.json es=xquad.es.json

The first language trains the task. Of the others, only test examples and, for the auxiliary task, passages are used.
"""

import argparse
import sys
from pathlib import Path

from datasets import Dataset, DatasetDict

import hf_lowres as lowres

# The auxiliary task, what is frozen, and whether sources are tagged.
SYSTEMS = {
    "plain": (None, "nothing", False),
    "zmbart": ("rand-summary", "embeddings,decoder", True),
    "no-auxiliary": (None, "embeddings,decoder", True),
    "no-freezing": ("rand-summary", "nothing", True),
    "no-tags": ("rand-summary", "embeddings,decoder", False),
    "masking": ("masking", "embeddings,decoder", True),
}
SHARED = ("parent", "new_tokens", "batch_tokens", "learning_rate", "seed", "bf16", "overwrite", "save_strategy")


def make_parser(description, output_dir):
    parser = argparse.ArgumentParser(description=description.splitlines()[0], allow_abbrev=False)
    parser.add_argument("task", choices=("headline", "summary", "question", "distractor"))
    parser.add_argument("data", nargs="+", metavar="LANG=FILE")
    parser.add_argument("--max-characters", type=int, default=1500, metavar="N", help="of a passage (1,500)")
    parser.add_argument("--test-examples", type=int, metavar="N", help="at most so many in each language")
    parser.add_argument("--auxiliary-steps", type=int, metavar="N")
    parser.add_argument("--output-dir", type=Path, default=Path("runs", output_dir), metavar="DIR")
    lowres.add_publishing(parser)
    lowres.add_settings(parser)
    return parser


def rows_in(corpus, languages, most=None):
    """`corpus` must be a split of `load_splits`."""
    parts = (
        corpus.select([at for at, own in enumerate(corpus["source_lang"][:]) if own == code]) for code in languages
    )
    return lowres.mix_corpora([lowres.sample_corpus(part, most) for part in parts])


def load_splits(options):
    """The languages, and one split of them all, so that an article is held out in every language at once."""
    if unnamed := [name for name in options.data if "=" not in name]:
        raise lowres.InputError(f"Give {unnamed[0]} its language, as in en={unnamed[0]}.")
    files = [name.split("=", 1) for name in options.data]
    corpora = [
        lowres.load_task(file, options.task, code, max_characters=options.max_characters) for code, file in files
    ]
    splits = lowres.split_corpus(lowres.clean_corpus(lowres.mix_corpora(corpora)), validation=0.08, test=0.2)
    return list(dict.fromkeys(code for code, _ in files)), splits


def passages(splits):
    found = dict(zip(splits["train"]["passage"][:], splits["train"]["source_lang"][:], strict=True))
    return Dataset.from_dict({"text": list(found), "lang": list(found.values())})


def train_auxiliary(kind, tags, splits, options, settings):
    own = {name: settings[name] for name in SHARED if name in settings}
    own |= {"tags": tags, "max_steps": options.auxiliary_steps, "reuse": True}
    folder, held_out = options.output_dir / (kind + "-tagged" * tags), [splits["validation"], splits["test"]]
    if kind == "masking":
        masking = {"objective": "infilling", "mask_rate": 0.25, "mean_span": 1, "trim": True}
        return lowres.pretrain(passages(splits), folder, held_out=held_out, **masking, **own).folder
    task = DatasetDict(train=lowres.rand_summary(passages(splits), sentences=(5, 25), passes=3, held_out=held_out))
    return lowres.train_translator(task, folder, also_spell=passages(splits), **own).folder


def train_task(system, languages, splits, options, settings):
    auxiliary, frozen, tags = SYSTEMS[system]
    own = {"freeze": frozen, "tags": tags, "also_spell": passages(splits), "reuse": True}
    if auxiliary:
        own["parent"] = train_auxiliary(auxiliary, tags, splits, options, settings)
    english = DatasetDict({name: rows_in(splits[name], languages[:1]) for name in ("train", "validation")})
    english["test"] = rows_in(splits["test"], languages, options.test_examples)
    return lowres.train_translator(english, options.output_dir / system, **settings | own)


def report(runs, options):
    if lowres.is_main_process():
        print(lowres.compare_runs(runs, options.output_dir))
        if options.push_to_hub:
            print(lowres.push_model([*runs.values()][-1].folder, options.push_to_hub, private=not options.public))


def main():
    parser = make_parser(__doc__, "zmbart")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["zmbart"], help="the last can be uploaded")
    options, others = parser.parse_known_args()
    settings = lowres.chosen_settings(options, others, parent="facebook/mbart-large-cc25", new_tokens=0)
    settings["command"] = f"accelerate launch examples/zmbart_zero_shot.py {lowres.portable_flags(sys.argv[1:])}"
    languages, splits = load_splits(options)
    report({system: train_task(system, languages, splits, options, settings) for system in options.systems}, options)


if __name__ == "__main__":
    lowres.run_script(main)
