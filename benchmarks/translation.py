"""`Translator` beside length-sorted `generate` and plain CTranslate2, at beam 4.

    python benchmarks/translation.py DATA_DIR MODEL [--parts speed trimmed start memory]

MODEL is t5-small as examples/pidgin_adaptive_training.py fine-tunes it. Every system has all the cores and a warm
cache. Only the command line's time includes starting and loading.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import ctranslate2
import torch
from noise import numbered_lines, peak_memory

import hf_lowres as lowres
from hf_lowres.cores import own_cores
from hf_lowres.evaluation.corpus_scores import markdown_table

PARENT, PREFIX = "google-t5/t5-small", "translate English to French: "


def timed(work):
    started = time.monotonic()
    return work(), time.monotonic() - started


def command(model, texts, *flags):
    words = [sys.executable, "-m", "hf_lowres", "translate", str(model), "--num-beams", "4", *flags]
    return subprocess.run(words, input="\n".join(texts), capture_output=True, text=True, check=True).stdout.split("\n")[
        :-1
    ]


@torch.no_grad()
def sorted_generate(model, tokenizer, texts):
    order, outputs = sorted(range(len(texts)), key=lambda at: len(tokenizer(texts[at]).input_ids)), {}
    for start in range(0, len(order), 16):
        inputs = tokenizer([texts[at] for at in order[start : start + 16]], padding=True, return_tensors="pt")
        ids = model.generate(
            **inputs, num_beams=4, early_stopping=True, max_new_tokens=2 * inputs.input_ids.shape[1] + 8
        )
        outputs |= dict(zip(order[start:], tokenizer.batch_decode(ids, skip_special_tokens=True), strict=False))
    return [outputs[at] for at in range(len(texts))]


def speed(options):
    corpus = lowres.load_corpus(
        [options.data / f"flores200/devtest/{name}_Latn.devtest" for name in ("eng", "fra")], "en", "fr"
    )
    pairs = sorted(zip(corpus["source"], corpus["target"], strict=True), key=lambda pair: len(pair[0]))
    model, tokenizer = lowres.load_pretrained(PARENT)
    translator = lowres.Translator.from_pretrained(PARENT)
    rows = [["Sentences", "System", "Sentences a second", "× generate", "chrF"]]
    for name, part in (("short", pairs[: options.sentences]), ("long", pairs[-options.sentences // 2 :])):
        texts, references = [PREFIX + source for source, _ in part], [target for _, target in part]
        systems = {
            "sorted generate": timed(partial(sorted_generate, model, tokenizer, texts)),
            "Translator": timed(partial(translator.translate, texts, num_beams=4)),
            "hf-lowres translate": timed(partial(command, PARENT, texts)),
        }
        for system, (outputs, seconds) in systems.items():
            ratio, chrf = systems["sorted generate"][1] / seconds, lowres.score(outputs, references).chrf
            rows.append([f"{len(texts)} {name}", system, f"{len(texts) / seconds:.1f}", f"{ratio:.1f}", f"{chrf:.1f}"])
    print(markdown_table(rows), end="\n\n", flush=True)


def trimmed(options):
    """The trained weights go back into the parent's whole vocabulary, so that both write the same text."""
    corpus = lowres.sample_corpus(
        lowres.load_corpus(options.data / "mafand/en-pcm/dev.json", "pcm", "en"), options.sentences
    )
    texts, (model, tokenizer), (whole, _) = corpus["source"][:], *map(lowres.load_pretrained, (options.model, PARENT))
    rows = torch.cat(
        [model.shared.weight.data, torch.zeros(whole.config.vocab_size - len(tokenizer), model.config.d_model)]
    )
    whole.load_state_dict(
        {
            name: rows if weight is model.shared.weight else weight
            for name, weight in model.state_dict(keep_vars=True).items()
        }
    )
    tokenizer.add_tokens([f"<row {number}>" for number in range(len(rows) - len(tokenizer))])
    translator = lowres.Translator.from_pretrained(options.model)
    with tempfile.TemporaryDirectory() as folder:
        whole.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        ctranslate2.converters.TransformersConverter(folder).convert(f"{folder}/ct2", quantization="int8")
        plain = ctranslate2.Translator(f"{folder}/ct2", intra_threads=own_cores())
        tuned = ctranslate2.Translator(f"{folder}/ct2", inter_threads=own_cores(), intra_threads=1)

    def run(engine):
        sources = [
            tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer([f"<2en>{text}" for text in texts]).input_ids
        ]
        results = engine.translate_batch(sources, beam_size=4, max_batch_size=32)
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]

    systems = {
        f"plain CTranslate2 in int8, {len(rows):,} rows": timed(partial(run, plain)),
        "the same with a worker for each core": timed(partial(run, tuned)),
        f"Translator, {len(model.shared.weight):,} rows": timed(
            lambda: translator.translate(texts, "pcm", "en", num_beams=4)
        ),
    }
    table, first = [["System", "Sentences a second", "Ratio", "chrF"]], next(iter(systems.values()))[1]
    for name, (outputs, seconds) in systems.items():
        table.append(
            [
                name,
                f"{len(texts) / seconds:.1f}",
                f"{first / seconds:.1f}",
                f"{lowres.score(outputs, corpus['target']).chrf:.1f}",
            ]
        )
    print(markdown_table(table), end="\n\n", flush=True)


def start(options):
    for model, text in (
        (options.model, "The police arrested two men."),
        (PARENT, PREFIX + "The police arrested two men."),
    ):
        times = sorted(timed(partial(command, model, [text]))[1] for _ in range(4))
        print(f"First translation from {Path(model).name}: {times[1]:.2f} seconds", flush=True)


def memory(options):
    lowres.Translator.from_pretrained(options.small or options.model)
    for size in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            text = numbered_lines(next(options.data.glob("tatoeba/eng-spa/*.spa")), size, Path(folder, "text.txt"))
            flags = ["--num-beams", 1, "--no-split"]
            seconds, peak = peak_memory(
                ["translate", options.small or options.model, text, *flags], stderr=subprocess.DEVNULL
            )
        print(f"{size:,} lines: {peak:.0f} MB, {seconds:.0f} seconds", flush=True)


def main():
    parts = {part.__name__: part for part in (speed, trimmed, start, memory)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("--small", metavar="MODEL", help="a quicker model for the memory test, which reads Spanish")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sentences", type=int, default=256)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    lowres.run_script(main)
