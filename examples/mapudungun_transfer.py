"""Spanish and Mapudungun by transfer from a pretrained parent, on the AVENUE corpus.

accelerate launch examples/mapudungun_transfer.py
"""

import argparse
import shlex
import sys
import time
from pathlib import Path

import hf_lowres as lowres

PAPER_PARENTS = {"es-arn": "Helsinki-NLP/opus-mt-es-fi", "arn-es": "Helsinki-NLP/opus-mt-fi-es"}
SAMPLE_PARENT = "google/flan-t5-small"
COMMAND = "accelerate launch examples/mapudungun_transfer.py"

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
parser.add_argument("--direction", choices=PAPER_PARENTS, default="es-arn")
parser.add_argument("--corpus", metavar="DIR", help="a copy of the AVENUE repository; downloaded if not given")
parser.add_argument(
    "--pairs", type=int, default=10_000, metavar="N", help="training pairs (10,000); 0 for all, with all test pairs"
)
parser.add_argument("--parent", dest="parents", nargs="+", metavar="ID", help="one to train, or several to compare")
parser.add_argument("--sample", action="store_true", help="a short run on generated text in an invented language")
parser.add_argument("--output-dir", type=Path, metavar="DIR", help="under runs/ if not given")
lowres.add_publishing(parser)
lowres.add_settings(parser, without=["parent"])


def load_splits(options, settings, ledger):
    source = options.direction.split("-")[0]
    if options.sample:
        corpus = lowres.generate_sample(
            min(options.pairs or 3000, 3000) + 400, source_lang=source.replace("arn", "qaa")
        )
        ledger.read = len(corpus)
        return lowres.split_corpus(corpus, validation=200, test=200, ledger=ledger)
    style = {"lowercase": settings["lowercase"], "ascii_fold": settings.get("ascii_fold", False)}
    splits = lowres.load_avenue(options.corpus, source_lang=source, ledger=ledger, **style)
    for name, size in (
        ("train", options.pairs or None),
        ("validation", 1250),
        ("test", 1250 if options.pairs else None),
    ):
        splits[name] = lowres.sample_corpus(splits[name], size, ledger=ledger)
    return splits


def load_or_explain(options, settings, parents, ledger):
    """The splits, or one message with what is out of reach and a command that does without it."""
    faults, reachable = [], []
    for parent in parents:
        try:
            if parent not in ("auto", "scratch"):
                lowres.load_config(parent)
            reachable.append(parent)
        except lowres.InputError as error:
            faults.append(str(error))
    data = ["--sample"] if options.sample else ["--corpus", options.corpus] if options.corpus else []
    try:
        splits = load_splits(options, settings, ledger)
    except lowres.InputError as error:
        faults.append(f"{error} With a copy of the corpus, give --corpus DIR.")
        data = ["--sample"]
    if faults:
        flags = shlex.join(["--direction", options.direction, *data, "--parent", *(reachable or ["scratch"])])
        raise lowres.InputError("\n".join([*faults, f"This would work: {COMMAND} {flags}"]))
    return splits


def main():
    started = time.monotonic()
    options, others = parser.parse_known_args()
    if options.sample:
        defaults = {"parent": SAMPLE_PARENT, "minutes": 3, "num_train_epochs": 3, "data_credit": lowres.SAMPLE_CREDIT}
        defaults["overwrite"] = options.output_dir is None  # its own folder holds nothing worth keeping
    else:
        defaults = {"parent": PAPER_PARENTS[options.direction], "lowercase": True}
        defaults |= {"data_license": lowres.AVENUE_LICENSE, "data_credit": lowres.AVENUE_CREDIT}
    settings = lowres.chosen_settings(options, others, **defaults)
    parents = options.parents or [settings["parent"]]
    if options.push_to_hub and len(parents) > 1:
        raise lowres.InputError("--push-to-hub takes one model. Compare first, then upload with `hf-lowres push`.")
    ledger = lowres.Ledger()
    splits = load_or_explain(options, settings, parents, ledger)

    folder = options.output_dir or Path("runs", "sample" if options.sample else f"mapudungun-{options.direction}")
    command = f"{COMMAND} {lowres.portable_flags(sys.argv[1:], ['--corpus'])}"
    runs = {}
    for number, parent in enumerate(parents, 1):
        runs[parent] = lowres.train_translator(
            splits,
            folder / f"{number}-{Path(parent).name}" if len(parents) > 1 else folder,
            ledger=lowres.Ledger(ledger.read, list(ledger.dropped)),
            started=started,
            command=command,
            **settings | {"parent": parent},
        )
        started = time.monotonic()
    if not lowres.is_main_process():
        return
    run = runs[parents[0]]
    if len(runs) > 1 or run.test is None:
        print(lowres.compare_runs(runs, folder))
    else:
        print(lowres.score_table(run.results["test"]))
        if not options.sample:
            print("\nASCII-folded:", lowres.score(run.translations, run.test["target"], ascii_fold=True))
        for row, translation in zip(run.test.to_list()[:3], run.translations, strict=False):
            print(f"\nsource       {row['source']}\nreference    {row['target']}\ntranslation  {translation}")
    print(f"\nSaved in {folder}")
    if options.push_to_hub:
        print(lowres.push_model(folder, options.push_to_hub, private=not options.public))


if __name__ == "__main__":
    lowres.run_script(main)
