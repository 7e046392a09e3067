"""The seconds that each command and each public function takes, on a small input and on a large one.

    python benchmarks/sweep.py DATA_DIR

The inputs are AVENUE pairs. Commands run in a fresh process, and training takes 2 steps, so that what is left is the
work around it. Models are small and built from scratch.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from datasets import disable_progress_bars

import hf_lowres as lowres
from hf_lowres.corpus.columns import from_columns
from hf_lowres.evaluation.corpus_scores import markdown_table

SIZES = (1000, 100_000)
TO_TRANSLATE = 50  # one sentence in so many
LANGUAGES = "--source-lang arn --target-lang es"
BRIEFLY = "--max-steps 2 --eval-steps 2"


def commands(folder):
    lines = {
        "corpus": f"corpus pairs.csv {LANGUAGES} --output clean.jsonl",
        "train": f"train pairs.csv {LANGUAGES} --parent scratch --output-dir model {BRIEFLY}",
        "pretrain": f"pretrain pairs.csv {LANGUAGES} --output-dir pretrained {BRIEFLY}",
        "vocab": f"vocab google-t5/t5-small pairs.csv {LANGUAGES} --new-tokens 500 --trim",
        "translate, first use": "translate model few.txt",
        "translate": "translate model few.txt",
        "back-translate": f"back-translate model arn=few.txt --output synthetic.jsonl --held-out few.csv {LANGUAGES}",
        "evaluate": f"evaluate model few.csv {LANGUAGES}",
        "push": "push model us/model --dry-run",
    }

    def run(line):
        done = subprocess.run([sys.executable, "-m", "hf_lowres", *line.split()], cwd=folder, capture_output=True)
        if done.returncode:
            raise SystemExit(done.stderr.decode())

    return {f"`hf-lowres` {name}": lambda line=line: run(line) for name, line in lines.items()}


def functions(folder, corpus):
    sources, targets = corpus["source"][:], corpus["target"][:]
    text, rows = from_columns({"text": targets, "lang": ["es"] * len(corpus)}), corpus.to_list()
    model, tokenizer = parent = lowres.load_pretrained("google-t5/t5-small")
    entries = corpus.select(range(len(corpus) // 10))
    vectors = {f"q{n}": np.random.default_rng(n).random(100) for n in range(len(corpus) // 100)}

    def each(noise):
        return lambda: [noise(source) for source in sources]

    def collate(kind):
        return lambda: [c(rows[at : at + 100]) for c in [kind(tokenizer, model)] for at in range(0, len(rows), 100)]

    return {
        "load_corpus": lambda: lowres.load_corpus(folder / "pairs.csv", source_lang="arn", target_lang="es"),
        "load_monolingual": lambda: lowres.load_monolingual(folder / "text.txt", lang="es"),
        "load_dictionary": lambda: lowres.load_dictionary(folder / "pairs.csv", source_lang="arn", target_lang="es"),
        "clean_corpus": lambda: lowres.clean_corpus(corpus, lowercase=True, ascii_fold=True, ledger=lowres.Ledger()),
        "split_corpus": lambda: lowres.split_corpus(corpus),
        "audit_corpus": lambda: lowres.audit_corpus(corpus),
        "mix_corpora": lambda: lowres.mix_corpora([corpus, lowres.reverse_corpus(entries)], temperature=3),
        "generate_sample": lambda: lowres.generate_sample(len(corpus) // 10),
        "rand_summary": lambda: lowres.rand_summary(text),
        "extend_vocabulary": lambda: lowres.extend_vocabulary(*parent, corpus, 500),
        "trim_vocabulary": lambda: lowres.trim_vocabulary(*parent, corpus),
        "remap_by_frequency": lambda: lowres.remap_by_frequency(*parent, {"arn": sources}, targets, pieces=500),
        "add_language": lambda: lowres.add_language(*parent, "arn"),
        "vocabulary_report": lambda: lowres.vocabulary_report(tokenizer, sources),
        "build_from_scratch": lambda: lowres.build_from_scratch(sources + targets),
        "CharSpanNoise": each(lowres.CharSpanNoise("abcdefgh")),
        "CharUnigramNoise": each(lowres.CharUnigramNoise("abcdefgh")),
        "TextPairCollator": collate(lowres.TextPairCollator),
        "CharSpanCollator": collate(lowres.CharSpanCollator),
        "DenoisingCollator": collate(lowres.DenoisingCollator),
        "LanguageIdentifier": lambda: lowres.LanguageIdentifier({"arn": sources, "es": targets}),
        "score": lambda: lowres.score(sources, targets).describe(),
        "cluster_languages": lambda: lowres.cluster_languages(vectors),
        "push_dataset": lambda: lowres.push_dataset(corpus, "us/pairs", dry_run=True),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    options, seconds = parser.parse_args(), {}
    disable_progress_bars()
    pairs = lowres.load_avenue(options.data / "avenue")["train"].remove_columns(["group", "place"])
    for name in lowres.__all__:
        getattr(lowres, name)  # imports are off the clock
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder, corpus = Path(name), lowres.sample_corpus(pairs, size)
            few = lowres.sample_corpus(corpus, size // TO_TRANSLATE)
            corpus.to_csv(folder / "pairs.csv")
            lowres.sample_corpus(pairs, len(few), seed=1).to_csv(folder / "few.csv")
            (folder / "few.txt").write_text("\n".join(few["source"]), "utf-8")
            (folder / "text.txt").write_text("\n".join(corpus["target"]), "utf-8")
            for name, work in (commands(folder) | functions(folder, corpus)).items():
                started = time.monotonic()
                work()
                seconds.setdefault(name, []).append(f"{time.monotonic() - started:.2f}")
                print(name, seconds[name], file=sys.stderr)
    header = ["Seconds", *(f"{size:,} pairs" for size in SIZES)]
    print(markdown_table([header, *([name, *times] for name, times in seconds.items())]))


if __name__ == "__main__":
    lowres.run_script(main)
