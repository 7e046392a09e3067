"""Seconds for surgery on a 250,000-piece model, with 200,000 sentences and with ten times as many.

    python benchmarks/surgery.py DATA_DIR

The larger text is the smaller one in ten letter ciphers, so that it has ten times the distinct words too.
"""

import argparse
import string
import time
from pathlib import Path

from parents import mt5_small

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    corpus = lowres.load_avenue(data / "avenue", lowercase=True)["train"]
    sentences, spanish, letters = corpus["source"][:200_000], corpus["target"][:200_000], string.ascii_lowercase
    ciphers = [str.maketrans(letters, letters[shift:] + letters[:shift]) for shift in range(10)]
    parent = mt5_small(data)
    operations = {
        "extend_vocabulary, 2,000 pieces": lambda texts: lowres.extend_vocabulary(*parent, texts, 2000),
        "trim_vocabulary": lambda texts: lowres.trim_vocabulary(*parent, texts),
        "remap_by_frequency": lambda texts: lowres.remap_by_frequency(*parent, {"arn": texts}, spanish),
        "add_language": lambda texts: lowres.add_language(*parent, "arn"),
    }
    rows = [["Seconds", "200,000 sentences", "2,000,000 sentences"], *([name] for name in operations)]
    for texts in (sentences, [text.translate(cipher) for cipher in ciphers for text in sentences]):
        for row, operation in zip(rows[1:], operations.values(), strict=True):
            started = time.monotonic()
            operation(texts)
            row.append(f"{time.monotonic() - started:.1f}")
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
