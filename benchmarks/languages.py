"""The defaults beside a stock `Seq2SeqTrainer` that is given the same time, on the test sets of three other corpora.

    python benchmarks/languages.py DATA_DIR [--minutes 2]

The clock covers all of hf_lowres's job, but only the stock trainer's steps. That trainer gets the same parent with its
missing characters, bf16, batches grouped by length, and a rate that falls to zero when its time is up.
"""

import argparse
import json
import tempfile
from pathlib import Path

import rivals

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table


def with_own_splits(read, names):
    train, validation, test = map(read, names)
    return lowres.split_corpus(lowres.clean_corpus(train), validation=validation, test=test)


CORPORA = {
    "MAFAND, English to Pidgin": lambda data: with_own_splits(
        lambda name: lowres.load_corpus(data / f"mafand/en-pcm/{name}.json", "en", "pcm"), ("train", "dev", "test")
    ),
    "TICO-19, English to Lingala": lambda data: lowres.split_corpus(
        lowres.clean_corpus(lowres.load_corpus(data / "tico19/all.en-ln.tmx", "en", "ln")), test=500
    ),
    "NusaX, Indonesian to Javanese": lambda data: with_own_splits(
        lambda name: lowres.load_corpus(data / f"nusax/mt/{name}.csv", "id", "jv"), ("train", "valid", "test")
    ),
}


def compare(splits, test, minutes):
    with tempfile.TemporaryDirectory() as folder:
        results = lowres.train_translator(splits, folder, minutes=minutes, score_test=False).results
        ours = rivals.greedy(*lowres.load_pretrained(folder), test)
        parent = results["parent"]["name"] if results["parent"] else None
        settings, clock = rivals.TUNED | {"num_train_epochs": 1000}, [60 * minutes]
        [stock] = rivals.stock_curve(
            parent or "google/flan-t5-small", splits["train"], test, folder, clock, settings, True
        )
    return {"parent": parent or "scratch", "seconds": results["seconds"], "ours": ours, "stock": stock["translations"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--results", type=Path, default=Path("runs/languages"))
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    rows = [["Corpus", "Pairs", "Parent", "Seconds", "Copy", "Stock", "hf_lowres", "Gain"]]
    for name, load in CORPORA.items():
        splits = load(options.data)
        test = lowres.sample_corpus(splits["test"], 400)
        if not (file := options.results / f"{name}, {options.minutes:g}.json").exists():
            file.write_text(json.dumps(compare(splits, test, options.minutes)))
        found = json.loads(file.read_text())
        copy, stock, ours = (lowres.score(t, test["target"]) for t in (test["source"], found["stock"], found["ours"]))
        setting = [name, f"{len(splits['train']):,}", found["parent"], f"{found['seconds']:.0f}"]
        rows.append([*setting, f"{copy.chrf:.1f}", stock.describe(), ours.describe(), str(ours.compare(stock))])
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
