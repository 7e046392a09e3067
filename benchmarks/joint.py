"""The minority languages paper's comparisons, in miniature: NTREX for training, FLORES-200 for validation and test.

    python benchmarks/joint.py DATA_DIR

The parent is a small BART with Chinese BART's real vocabulary, pretrained here by text infilling on the Chinese of
NTREX, XQuAD, Tatoeba and OpenPecha. Every run has the same number of epochs. Finished runs are kept and not repeated;
`--only` shares the work among processes.
"""

import argparse
import json
import random
import re
from pathlib import Path

import transformers as hf
from datasets import Dataset, DatasetDict

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import comparison_table, score_directions

NTREX = {"mn": "ref.mon", "bo": "ref.bod", "ug": "ref.uig", "en": "src.eng", "zh": "ref.zho-CN"}
FLORES = {"mn": "khk_Cyrl", "bo": "bod_Tibt", "ug": "uig_Arab", "en": "eng_Latn", "zh": "zho_Hans"}
JOINT = "joint, remapped rows"
RUNS = {
    JOINT: (["mn", "bo", "ug"], "max"),
    "joint, random rows": (["mn", "bo", "ug"], "random"),
    "joint, English for Mongolian": (["en", "bo", "ug"], "max"),
    **{f"{code} alone, remapped rows": ([code], "max") for code in ("mn", "bo", "ug")},
}
TRAINING = {"optimizer": "muon", "learning_rate": 2e-3, "batch_tokens": 2500, "save_strategy": "no"}


def chinese_sentences(data):
    files = [
        data / "ntrex/newstest2019-ref.zho-CN.txt",
        *data.glob("tatoeba/**/*.zho*"),
        *data.glob("openpecha_bo_zh/**/*zh.txt"),
    ]
    texts = [file.read_text("utf-8") for file in sorted(files)]
    for article in json.loads((data / "xquad/xquad.zh.json").read_text("utf-8"))["data"]:
        for paragraph in article["paragraphs"]:
            texts += [paragraph["context"], *(question["question"] for question in paragraph["qas"])]
    found = (" ".join(part.split()) for text in texts for part in re.split(r"\n|(?<=。)", text))
    return list(dict.fromkeys(sentence for sentence in found if 4 <= len(sentence) <= 150))


def infilled(sentence, chance):
    """A third of the characters masked, in spans of one to six."""
    pieces, at = [], 0
    while at < len(sentence):
        span = chance.randint(1, 6) if chance.random() < 0.125 else 0
        pieces.append("[MASK]" if span else sentence[at])
        at += span or 1
    return "".join(pieces)


def pretrain(data, folder):
    sentences, chance = chinese_sentences(data), random.Random(0)
    shape = {"d_model": 256, "dropout": 0.1, "attention_dropout": 0.0, "activation_dropout": 0.0}
    for stack in ("encoder", "decoder"):
        shape |= {f"{stack}_layers": 2, f"{stack}_attention_heads": 4, f"{stack}_ffn_dim": 1024}
    hf.set_seed(0)
    model = hf.BartForConditionalGeneration(hf.BartConfig.from_pretrained(data / "bart_base_chinese", **shape))
    model.generation_config = hf.GenerationConfig()
    pair = model, hf.BertTokenizer.from_pretrained(data / "bart_base_chinese")
    model, tokenizer = lowres.trim_vocabulary(*lowres.extend_vocabulary(*pair, sentences), sentences)
    corpus = Dataset.from_list([{"source": infilled(text, chance), "target": text} for text in sentences * 4])
    args = lowres.LowResArguments(str(folder), num_train_epochs=1, **TRAINING)
    trainer = lowres.LowResTrainer(model, args, train_dataset=corpus, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()


def load(data, sources):
    files = {
        "train": lambda code: data / f"ntrex/newstest2019-{NTREX[code]}.txt",
        "test": lambda code: data / f"flores200/devtest/{FLORES[code]}.devtest",
    }
    return DatasetDict(
        {
            split: lowres.mix_corpora([lowres.load_corpus([file(code), file("zh")], code, "zh") for code in sources])
            for split, file in files.items()
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="*", choices=RUNS, default=RUNS)
    parser.add_argument("--results", type=Path, default=Path("runs/joint"))
    options = parser.parse_args()
    parent, systems = options.results / "parent", {}
    if not (parent / "config.json").exists():
        pretrain(options.data, parent)
    for name in options.only:
        (sources, remap), folder = RUNS[name], options.results / name
        splits = load(options.data, sources)
        if not (folder / "results.json").exists():
            settings = {
                "parent": parent,
                "remap": remap,
                "pieces": 1000,
                "num_train_epochs": 4,
                "generation_num_beams": 1,
            }
            lowres.train_translator(splits, folder, generation_max_length=80, **settings, **TRAINING)
        lines = (folder / "test_translations.jsonl").read_text("utf-8").split("\n")[:-1]
        systems[name] = score_directions(splits["test"], [json.loads(line)["translation"] for line in lines])
    print(comparison_table(systems))


if __name__ == "__main__":
    lowres.run_script(main)
