"""How many planted faults does the audit find, and how many sound rows does it flag?

    python benchmarks/audit.py DATA_DIR [--final]

Its limits were set on the corpora used without `--final`.
"""

import sys
from pathlib import Path
from random import Random

from datasets import Dataset

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table


def planted(sources, targets, strangers, seed=0):
    """The rows with a run shifted by one line, swapped rows and rows in a third language, and where those are."""
    chance, sources, targets, size = Random(seed), list(sources), list(targets), len(sources)
    start = chance.randrange(size - size // 20 - 1)
    shifted = range(start, start + size // 20)
    targets[start : shifted.stop] = targets[start + 1 : shifted.stop + 1]
    others = chance.sample([row for row in range(size) if row not in shifted], 2 * (size // 40))
    for row in others[::2]:
        sources[row], targets[row] = targets[row], sources[row]
    for row in others[1::2]:
        targets[row] = strangers[row]
    faults = {"shifted": list(shifted), "swapped": others[::2], "third language": others[1::2]}
    return Dataset.from_dict({"source": sources, "target": targets}), faults


def shares_flagged(sources, targets, strangers):
    corpus, faults = planted(sources, targets, strangers)
    reasons = lowres.audit_corpus(corpus).reasons
    sound = set(range(len(corpus))).difference(*faults.values())
    sound = [row for row in sound if reasons[row] != "repeating an earlier pair"]
    return {
        name: sum(bool(reasons[row]) for row in rows) / len(rows) for name, rows in (faults | {"sound": sound}).items()
    }


def main():
    data = Path(sys.argv[1])

    def flores(*names):
        return [
            [
                line
                for s in ("dev", "devtest")
                for line in (data / f"flores200/{s}/{n}.{s}").read_text("utf-8").split("\n")[:-1]
            ]
            for n in names
        ]

    def ntrex(*names):
        return [(data / f"ntrex/newstest2019-{name}.txt").read_text("utf-8").split("\n")[:-1] for name in names]

    def pairs(files, *codes, stranger):
        corpus = lowres.load_corpus(files, *codes, ledger=lowres.Ledger())
        return corpus["source"][:2000], corpus["target"][:2000], flores(stranger)[0]

    corpora = {
        "FLORES English, Spanish; French": lambda: flores("eng_Latn", "spa_Latn", "fra_Latn"),
        "FLORES French, Lingala; Javanese": lambda: flores("fra_Latn", "lin_Latn", "jav_Latn"),
        "FLORES Hindi, Chinese; English": lambda: flores("hin_Deva", "zho_Hans", "eng_Latn"),
        "Tatoeba English, Spanish; Italian": lambda: pairs(data / "tatoeba/eng-spa", "en", "es", stranger="ita_Latn"),
    }
    if "--final" in sys.argv:
        corpora = {
            "NTREX English, Swahili; Afrikaans": lambda: ntrex("src.eng", "ref.swa", "ref.afr"),
            "NTREX English, Swahili; Zulu": lambda: ntrex("src.eng", "ref.swa", "ref.zul"),
            "NTREX Chinese, Tibetan; Uyghur": lambda: ntrex("ref.zho-CN", "ref.bod", "ref.uig"),
            "TICO-19 English, Lingala; French": lambda: pairs(
                data / "tico19/all.en-ln.tmx", "en", "ln", stranger="fra_Latn"
            ),
            "WMT English, Spanish; Indonesian": lambda: pairs(
                data / "wmt_news_spa_eng", "en", "es", stranger="ind_Latn"
            ),
        }
    found = {name: shares_flagged(*load()) for name, load in corpora.items()}
    rows = [[name, *(f"{share:.1%}" for share in shares.values())] for name, shares in found.items()]
    print(markdown_table([["Corpus; third language", "Shifted", "Swapped", "Third language", "Sound rows"], *rows]))


if __name__ == "__main__":
    lowres.run_script(main)
