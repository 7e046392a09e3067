"""The speed of frozen training and of a meta-step, with flan-t5-small on XQuAD's questions.

    python benchmarks/zero_shot.py DATA_DIR [frozen] [meta]

Each system runs alone in a fresh process. The meta-step's baseline needs `pip install higher`.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import torch
import transformers as hf
from datasets import Dataset
from throughput import alone

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table
from hf_lowres.families.t5 import T5
from hf_lowres.hardware import has_fast_bf16
from hf_lowres.trainers.freezing import freeze

PARENT, LANGUAGES = "google/flan-t5-small", ("en", "es", "de", "ro", "tr", "vi")
QUIET = {"save_strategy": "no", "disable_tqdm": True, "use_cpu": True}


def prepared(data, trim):
    hf.logging.disable_progress_bar()
    corpora = {
        code: lowres.load_task(data / f"xquad/xquad.{code}.json", "question", code, max_characters=250)
        for code in LANGUAGES
    }
    text = {code: list(set(corpus["passage"])) for code, corpus in corpora.items()}
    pair = lowres.extend_vocabulary(*lowres.load_pretrained(PARENT), text)
    return *(lowres.trim_vocabulary(*pair, text) if trim else pair), corpora


def measured(work, count):
    started = time.monotonic()
    work()
    return count / (time.monotonic() - started), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def frozen(data, system):
    model, tokenizer, corpora = prepared(data, system.endswith(", trimmed"))
    corpus = lowres.sample_corpus(corpora["en"], 384)
    with tempfile.TemporaryDirectory() as folder:
        if "stock" in system:
            freeze(model, T5(), "embeddings,decoder")
            tuned = {"per_device_train_batch_size": 32, "train_sampling_strategy": "group_by_length"}
            args = hf.Seq2SeqTrainingArguments(folder, num_train_epochs=1, bf16=has_fast_bf16("cpu"), **tuned, **QUIET)
            rows = Dataset.from_dict(dict(tokenizer(corpus["source"][:], text_target=corpus["target"][:])))
            trainer = hf.Seq2SeqTrainer(model, args, hf.DataCollatorForSeq2Seq(tokenizer, model), rows)
            trainer.remove_callback(hf.PrinterCallback)
        else:  # with the stock trainer's batch, and its dropout, which a run this short would go without
            args = lowres.LowResArguments(
                folder, num_train_epochs=1, per_device_train_batch_size=32, dropout=0.1, **QUIET
            )
            trainer = lowres.FrozenDecoderTrainer(model, args, None, corpus, None, tokenizer)
        return measured(trainer.train, len(corpus))


def on_higher(trainer, steps):
    import higher

    model = trainer.model.train()
    model.set_attn_implementation("eager")
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    outer, inner = torch.optim.AdamW(weights, 1e-4), torch.optim.SGD(weights, trainer.inner_learning_rate)
    for _, batch in zip(range(steps), trainer.get_train_dataloader(), strict=False):
        for support, query in batch["episodes"]:
            with higher.innerloop_ctx(model, inner, copy_initial_weights=False) as (fast, optimizer):

                def loss(rows, fast=fast):
                    with torch.autocast("cpu", enabled=has_fast_bf16("cpu")):
                        return fast(**rows, use_cache=False).loss

                for _ in range(trainer.inner_steps):
                    optimizer.step(loss(support))
                loss(query).backward()
        outer.step()
        outer.zero_grad()


def meta(data, system, steps=2):
    model, tokenizer, corpora = prepared(data, False)
    corpus = lowres.mix_corpora([corpora[code] for code in ("es", "de", "ro")])
    with tempfile.TemporaryDirectory() as folder:
        args = lowres.LowResArguments(folder, max_steps=steps, dropout=0.1, train_new_rows=False, **QUIET)
        trainer = lowres.MAMLTrainer(model, args, None, corpus, None, tokenizer, first_order="first" in system)
        return measured((lambda: on_higher(trainer, steps)) if "higher" in system else trainer.train, 60 * steps)


def main():
    for work, unit, systems in (
        (
            frozen,
            "Pairs a second",
            ["tuned stock: batch 32, grouped by length, bf16", "hf_lowres", "hf_lowres, trimmed"],
        ),
        (meta, "Meta-steps a minute", ["higher, second order", "hf_lowres, second order", "hf_lowres, first order"]),
    ):
        if sys.argv[2:] and work.__name__ not in sys.argv[2:]:
            continue
        found = [alone(work, Path(sys.argv[1]), system) for system in systems]
        rows = [
            [name, f"{speed:.1f}", f"{speed / found[0][0]:.1f}", f"{peak:.1f}"]
            for name, (speed, peak) in zip(systems, found, strict=True)
        ]
        print(markdown_table([["System", unit, "Ratio", "Peak GB"], *rows]), end="\n\n", flush=True)


if __name__ == "__main__":
    lowres.run_script(main)
