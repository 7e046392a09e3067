"""What noise and denoising cost beside a training step, and how memory grows with the text.

python benchmarks/noise.py DATA_DIR
"""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import torch

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table

STEPS = 25


def step_shares(data):
    """On one core, with the default model from scratch, which is the smallest."""
    torch.set_num_threads(1)
    corpus = lowres.load_corpus(
        [data / f"ntrex/newstest2019-{name}.txt" for name in ("src.eng", "ref.swa")], "en", "sw"
    )
    text = lowres.load_monolingual(data / "ntrex/newstest2019-src.eng.txt", "en")
    model, tokenizer = lowres.build_from_scratch([*corpus["source"], *corpus["target"]])
    entries = lowres.load_dictionary(data / "afromt_dictionaries/en-sw.txt", "en", "sw", ledger=lowres.Ledger())
    noises = {
        "CharSpan": lowres.CharSpanNoise(),
        "unigram": lowres.CharUnigramNoise(),
        "spelling": lowres.SpellingVariation(),
    }
    collators = {
        "none": (lowres.TextPairCollator(tokenizer, model), corpus),
        **{name: (lowres.NoisyCollator(tokenizer, model, noise), corpus) for name, noise in noises.items()},
        "BPE-dropout": (lowres.NoisyCollator(tokenizer, model, subword_sampling=0.1), corpus),
        "infilling": (lowres.DenoisingCollator(tokenizer, model), text),
        "infilling, dictionary": (lowres.DenoisingCollator(tokenizer, model, dictionary=entries), text),
        "bitext": (lowres.DenoisingCollator(tokenizer, model), corpus),
    }
    rows = [["Noise", "Sentences a second", "Milliseconds a batch", "Share of a step, beyond tokenizing"]]
    with tempfile.TemporaryDirectory() as folder:
        for name, (collator, own) in collators.items():
            args = lowres.LowResArguments(folder, max_steps=STEPS, save_strategy="no", disable_tqdm=True)
            trainer = lowres.LowResTrainer(model, args, collator, own)
            started = time.monotonic()
            batch = 1 / sum(1 for _ in trainer.get_train_dataloader()) * (time.monotonic() - started)
            if name == "none":
                clean, step = batch, trainer.train().metrics["train_runtime"] / STEPS
            speed = ""
            if name in noises:
                noise, sources, started = (
                    noises[name].fitted(corpus["source"][:]),
                    corpus["source"][:],
                    time.monotonic(),
                )
                speed = f"{len(list(map(noise, sources))) / (time.monotonic() - started):,.0f}"
            rows.append([name, speed, f"{1000 * batch:.1f}", f"{(batch - clean) / step:.1%}"])
    print(markdown_table(rows), f"\nA step takes {1000 * step:.0f} milliseconds.\n", flush=True)


def peak_memory(words, **options):
    """Seconds, and the most megabytes held, apart from pages of files, which the system takes back when it likes."""
    started, peak = time.monotonic(), 0
    with psutil.Popen(
        [sys.executable, "-m", "hf_lowres", *map(str, words)], stdout=subprocess.DEVNULL, **options
    ) as process:
        while process.poll() is None:
            memory = process.memory_info()
            peak = max(peak, memory.rss - memory.shared)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{words} failed")
    return time.monotonic() - started, peak / 2**20


def numbered_lines(source, size, path):
    lines = itertools.cycle(source.read_text("utf-8").split("\n")[:-1])
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{number} {line}\n" for number, line in zip(range(size), lines, strict=False))
    return path


def pretraining_memory(data):
    rows = [["Lines", "Seconds to the end of 5 steps", "Peak MB"]]
    for size in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            text = numbered_lines(data / "ntrex/newstest2019-ref.swa.txt", size, Path(folder, "text.txt"))
            flags = ["--max-steps", 5, "--batch-tokens", 2000, "--pieces", 4000, "--disable-tqdm"]
            seconds, peak = peak_memory(
                ["pretrain", "--monolingual", f"sw={text}", "--output-dir", f"{folder}/m", *flags]
            )
        rows.append([f"{size:,}", f"{seconds:.0f}", f"{peak:,.0f}"])
    print(markdown_table(rows))


if __name__ == "__main__":
    step_shares(Path(sys.argv[1]))
    pretraining_memory(Path(sys.argv[1]))
