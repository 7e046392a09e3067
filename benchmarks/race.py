"""Validation chrF against minutes, on 10,000 AVENUE pairs from Mapudungun into Spanish.

    python benchmarks/race.py DATA_DIR --eole PATH_TO_THE_EOLE_PROGRAM [--plot docs/race.png]

Each point of hf_lowres is a whole `hf-lowres train` command, from its start to its card. The stock trainer follows the
Mapudungun paper's three epochs on flan-t5-small; `--stock-minutes` stops it sooner. Finished points are kept.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rivals

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table

DEFAULT, STOCK, EOLE = "hf_lowres", "Seq2SeqTrainer, paper's recipe", "Eole"


def our_point(train, held_out, flags):
    with tempfile.TemporaryDirectory() as folder:
        for name, corpus in (("train", train), ("validation", held_out)):
            corpus.select_columns(["source", "target"]).to_json(f"{folder}/{name}.jsonl")
        command = f"train train.jsonl --source-lang arn --target-lang es --validation validation.jsonl {flags}"
        command += " --no-score-test --output-dir model"
        started = time.monotonic()
        subprocess.run([sys.executable, "-m", "hf_lowres", *command.split()], cwd=folder, check=True, stdout=sys.stderr)
        seconds = time.monotonic() - started
        parent = json.loads(Path(folder, "model/results.json").read_text())["parent"]
        translations = rivals.greedy(*lowres.load_pretrained(f"{folder}/model"), held_out)
        return {"seconds": seconds, "parent": parent["name"] if parent else "scratch", "translations": translations}


def verdict(curves, rival):
    """When hf_lowres first matches the rival's last score."""
    their_minutes, theirs = curves[rival][-1]
    for minutes, ours in curves[DEFAULT]:
        if ours.chrf >= theirs.chrf:
            return f"{rival}: passed {their_minutes / minutes:.1f} times as soon, by {ours.compare(theirs)} chrF."
    return f"{rival}: not passed."


def plot(curves, file):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for name, points in curves.items():
        axes.plot([minutes for minutes, _ in points], [scores.chrf for _, scores in points], marker="o", label=name)
    axes.set(xlabel="Minutes on two CPU cores", ylabel="Validation chrF", xscale="log")
    axes.set_xticks(ticks := [1, 2, 4, 8, 16, 32, 64], map(str, ticks))
    axes.minorticks_off()
    axes.set_title("Mapudungun to Spanish, 10,000 pairs")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(frameon=False, loc="outside lower center", ncols=2)
    figure.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--eole", metavar="PROGRAM")
    parser.add_argument("--minutes", nargs="*", type=float, default=[1, 2, 3, 8])
    parser.add_argument("--stock-minutes", nargs="*", type=float, default=[2, 4, 8, 16, 32, 1000])
    parser.add_argument("--eole-steps", nargs="*", type=int, default=[1000])
    parser.add_argument("--results", type=Path, default=Path("runs/race"))
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    splits = lowres.load_avenue(options.data / "avenue", lowercase=True)
    train, held_out = lowres.sample_corpus(splits["train"], 10_000), lowres.sample_corpus(splits["validation"], 1250)

    def stock(folder):
        moments = [60 * minutes for minutes in options.stock_minutes]
        return rivals.stock_curve("google/flan-t5-small", train, held_out, folder, moments, rivals.PAPER)

    runs = {(DEFAULT, m): lambda _, m=m: [our_point(train, held_out, f"--minutes {m}")] for m in options.minutes}
    for n in options.eole_steps if options.eole else ():
        runs[EOLE, n] = lambda folder, n=n: [rivals.eole_point(options.eole, train, held_out, folder, n, 1250)]
    if options.stock_minutes:
        runs[STOCK, options.stock_minutes[-1]] = stock

    options.results.mkdir(parents=True, exist_ok=True)
    rows, curves = [["System", "Minutes", "Parent, or share of its steps", "BLEU", "chrF"]], {}
    for (name, length), run in runs.items():
        if not (file := options.results / f"{name} {length:g}.json").exists():
            with tempfile.TemporaryDirectory() as folder:
                file.write_text(json.dumps(run(folder)))
        for point in json.loads(file.read_text()):
            scores, minutes = lowres.score(point["translations"], held_out["target"]), point["seconds"] / 60
            curves.setdefault(name, []).append((minutes, scores))
            share = f"{point['share']:.1%}" if "share" in point else point.get("parent", "")
            rows.append([name, f"{minutes:.1f}", share, f"{scores.bleu:.1f}", scores.describe()])
    print(markdown_table(rows))
    for rival in (STOCK, EOLE):
        if rival in curves and DEFAULT in curves:
            print(verdict(curves, rival))
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    lowres.run_script(main)
