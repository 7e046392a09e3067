"""Which way of extending flan-t5-small's vocabulary gives the best AVENUE model for the same training work?

    python benchmarks/extension.py AVENUE_DIR                  # every variant, on validation data
    python benchmarks/extension.py AVENUE_DIR --final          # the default against characters only, on test data

Every run sees the same number of tokens, and characters-only runs a tenth more, so that they are never short of time.
Finished runs are kept and not repeated; `--only` shares the work among processes.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table

PLAIN_ADAMW = {"optimizer": "stock", "learning_rate": 2e-3, "dropout": 0.1}
MAPUDUNGUN = {"new_tokens": 700, "learn_from": "source"}
# Arguments for extend_vocabulary, and for the trainer.
VARIANTS = {
    "characters only": ({}, {}),
    "characters only, plain AdamW": ({}, PLAIN_ADAMW),
    "2,000 pieces, mean rows, plain AdamW": ({"new_tokens": 2000, "init": "mean"}, PLAIN_ADAMW),
    "1,000 pieces, mean rows": ({"new_tokens": 1000, "init": "mean"}, {}),
    "1,000 pieces, rescaled rows": ({"new_tokens": 1000, "init": "rescaled"}, {}),
    "1,000 pieces, aligned rows": ({"new_tokens": 1000}, {}),
    "1,000 pieces, aligned rows, full dropout": ({"new_tokens": 1000}, {"dropout": 0.1}),
    "700 source pieces, aligned rows": (MAPUDUNGUN, {}),
}
FINAL = ("characters only", "700 source pieces, aligned rows")


def run(splits, held_out, name, steps, seed):
    extension, training = VARIANTS[name]
    if "learn_from" in extension:
        extension = extension | {"learn_from": splits["train"][extension["learn_from"]]}
    started = time.process_time()
    model, tokenizer = lowres.load_pretrained("google/flan-t5-small")
    model, tokenizer = lowres.extend_vocabulary(model, tokenizer, splits["train"], seed=seed, **extension)
    model, tokenizer = lowres.trim_vocabulary(model, tokenizer, splits["train"])
    with tempfile.TemporaryDirectory() as folder:
        steps = steps if extension else round(1.1 * steps)
        args = lowres.LowResArguments(
            folder, max_steps=steps, batch_tokens=1500, seed=seed, save_strategy="no", **training
        )
        trainer = lowres.LowResTrainer(model, args, train_dataset=splits["train"], processing_class=tokenizer)
        trainer.train()
    seconds = time.process_time() - started
    translations = lowres.Translator(model, tokenizer).translate_corpus(splits[held_out], num_beams=1, length_ratio=2.5)
    return {"epochs": trainer.state.epoch, "seconds": seconds, "translations": translations}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("avenue")
    parser.add_argument("--final", action="store_true")
    parser.add_argument("--only", nargs="+", choices=VARIANTS)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--results", type=Path, default=Path("runs/extension"))
    options = parser.parse_args()
    held_out, names = ("test", FINAL) if options.final else ("validation", VARIANTS)
    splits = lowres.load_avenue(options.avenue, lowercase=True)
    splits = {name: lowres.sample_corpus(rows, 10_000 if name == "train" else 1250) for name, rows in splits.items()}
    options.results.mkdir(parents=True, exist_ok=True)
    rows, baseline = [["Vocabulary", "Epochs", "CPU seconds", "BLEU", "chrF", "chrF gain"]], None
    for name in options.only or names:
        file = options.results / f"{held_out}, {options.steps} steps, seed {options.seed}, {name}.json"
        if not file.exists():
            file.write_text(json.dumps(run(splits, held_out, name, options.steps, options.seed)))
        result = json.loads(file.read_text())
        scores = lowres.score(result["translations"], splits[held_out]["target"])
        gain, baseline = str(scores.compare(baseline)) if baseline else "", baseline or scores
        rows.append(
            [name, f"{result['epochs']:.1f}", f"{result['seconds']:.0f}", f"{scores.bleu:.1f}", scores.describe(), gain]
        )
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
