"""Reading, cleaning and splitting line-aligned files, beside OpusFilter with equivalent steps.

    python benchmarks/reading.py DATA_DIR OPUSFILTER_COMMAND

The pairs are WMT's news sentences and Tatoeba's, numbered so that nine in ten differ. Times include starting Python
and writing the three splits.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

OURS = """
import hf_lowres as lowres
splits = lowres.split_corpus(lowres.clean_corpus(lowres.load_corpus(["all.es", "all.en"], "es", "en")))
for name, rows in splits.items():
    for side, code in (("source", "es"), ("target", "en")):
        with open(f"ours-{name}.{code}", "w", encoding="utf-8") as file:
            file.writelines("\\n".join(batch[side]) + "\\n" for batch in rows.select_columns(side).iter(10_000))
"""


def opusfilter_steps(size):
    def step(kind, source, output, **options):
        files = {name: [f"{stem}.es", f"{stem}.en"] for name, stem in (("inputs", source), ("outputs", output))}
        return {"type": kind, "parameters": files | options}

    filters = [{"LengthFilter": {"unit": "char", "min_length": 1, "max_length": 10**6}}]
    filters += [{"RegExpFilter": {"regexps": ["[\\x00-\\x08\\x0e-\\x1b\\x7f\\ufffd]"] * 2}}]
    alike = {"compare": [0], "letters_only": True, "lowercase": True}
    return [
        step("preprocess", "all", "spaced", preprocessors=[{"WhitespaceNormalizer": {}}]),
        step("filter", "spaced", "filtered", filters=filters),
        step("remove_duplicates", "filtered", "distinct"),
        step("split", "distinct", "held", outputs_2=["rest.es", "rest.en"], divisor=size // 2000),
        step("split", "held", "test", outputs_2=["dev.es", "dev.en"], divisor=2, seed=1),
        step("remove_duplicates", "rest", "train", overlap=["held.es", "held.en"], **alike),
    ]


def write_pairs(data, folder, size):
    for code, ending in (("es", "spa"), ("en", "eng")):
        files = sorted([*data.glob(f"wmt_news_spa_eng/*.{ending}"), *data.glob(f"tatoeba/eng-spa/*.{ending}")])
        lines = [line for file in files for line in file.read_text("utf-8").split("\n")[:-1]]
        rounds = itertools.cycle(lines)
        with (folder / f"all.{code}").open("w", encoding="utf-8") as file:
            for row in range(size):
                if row % 10 != 9:
                    line = f"{next(rounds)} {''.join(chr(97 + int(digit)) for digit in str(row))}\n"
                file.write(line)


def measured(words, folder):
    started = time.monotonic()
    process = subprocess.Popen(words, cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{words[0]} failed")
    return time.monotonic() - started, usage.ru_maxrss / 2**10


def main():
    print("| Pairs | hf_lowres | OpusFilter | Ratio |\n|---|---|---|---|")
    for size in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as name:
            write_pairs(Path(sys.argv[1]), Path(name), size)
            Path(name, "steps.yaml").write_text(yaml.safe_dump({"steps": opusfilter_steps(size)}))
            found = [measured(words, name) for words in ([sys.executable, "-c", OURS], [sys.argv[2], "steps.yaml"])]
        cells = " | ".join(f"{seconds:.1f} s, {megabytes:,.0f} MB" for seconds, megabytes in found)
        print(f"| {size:,} | {cells} | {found[1][0] / found[0][0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
