"""The systems that hf_lowres's training is compared with. Each writes greedy translations of held-out pairs."""

import json
import subprocess
import sys
import time
from pathlib import Path

import sentencepiece
import torch
import transformers as hf
from datasets import Dataset

import hf_lowres as lowres
from hf_lowres.hardware import best_device, has_fast_bf16

# The Mapudungun paper's settings, and a stock trainer's own means of going faster.
PAPER = {"per_device_train_batch_size": 8, "learning_rate": 3e-4, "weight_decay": 0.01}
TUNED = {
    "per_device_train_batch_size": 16,
    "learning_rate": 1e-3,
    "train_sampling_strategy": "group_by_length",
    "bf16": has_fast_bf16(best_device().type),
}


def stock_trainer(model, tokenizer, corpus, folder, **settings):
    cut = {"truncation": True, "max_length": 256}  # a batch of the longest rows would fill the memory
    rows = Dataset.from_dict(dict(tokenizer(corpus["source"][:], text_target=corpus["target"][:], **cut)))
    use_cpu = best_device().type == "cpu"
    args = hf.Seq2SeqTrainingArguments(folder, save_strategy="no", disable_tqdm=True, use_cpu=use_cpu, **settings)
    trainer = hf.Seq2SeqTrainer(model, args, hf.DataCollatorForSeq2Seq(tokenizer, model), rows)
    trainer.remove_callback(hf.PrinterCallback)
    return trainer


def greedy(model, tokenizer, corpus):
    translator = lowres.Translator(model, tokenizer, quiet=True)
    translator.accelerate()
    return translator.translate_corpus(corpus, num_beams=1, max_new_tokens=200, length_ratio=3)


class Stopwatch(hf.TrainerCallback):
    """Calls `measure(seconds, share of the run)` at each of the moments and at the end, with the clock stopped."""

    def __init__(self, moments, measure):
        self.moments, self.measure = list(moments), measure

    def on_train_begin(self, *_, **__):
        self.started = time.monotonic()

    def on_step_end(self, args, state, control, **_):
        seconds = time.monotonic() - self.started
        if seconds >= self.moments[0] or state.global_step == state.max_steps:
            self.measure(seconds, state.global_step / state.max_steps)
            self.started = time.monotonic() - seconds
            del self.moments[0]
            control.should_training_stop |= not self.moments


def stock_curve(parent, train, held_out, folder, moments, settings, by_clock=False):
    """A stock `Seq2SeqTrainer` on the parent with its missing characters added. Only its steps are on the clock.

    With `by_clock`, its rate falls to zero at the last moment, however many steps that takes.
    """
    model, tokenizer = lowres.extend_vocabulary(*lowres.load_pretrained(parent), train)
    model.generation_config.update(min_length=0, no_repeat_ngram_size=0)
    trainer, points = stock_trainer(model, tokenizer, train, folder, **settings), []

    def measure(seconds, share):
        mixed_precision = vars(model).pop("forward", None)  # which accelerate leaves on the model
        points.append({"seconds": seconds, "share": share, "translations": greedy(model, tokenizer, held_out)})
        if mixed_precision:
            model.forward = mixed_precision

    trainer.add_callback(watch := Stopwatch(moments, measure))
    if by_clock:

        def left(_):
            return max(0.0, 1 - (time.monotonic() - watch.started) / moments[-1]) if hasattr(watch, "started") else 1.0

        trainer.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(trainer.create_optimizer(), left)
    trainer.train()
    return points


def eole_point(program, train, held_out, folder, steps, pieces):
    """Eole's recommended Transformer recipe, with the model and the warm-up scaled down to suit the run.

    The clock covers `eole train` alone: learning the vocabulary, tokenizing and translating are free.
    """
    folder = Path(folder)
    texts = [*train["source"], *train["target"]]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_prefix=folder / "pieces", vocab_size=pieces, model_type="bpe",
        character_coverage=1, normalization_rule_name="identity", minloglevel=2,
    )  # fmt: skip
    splitter = sentencepiece.SentencePieceProcessor(str(folder / "pieces.model"))
    for name, lines in {"source": train["source"], "target": train["target"], "input": held_out["source"]}.items():
        (folder / name).write_text("".join(" ".join(splitter.encode(line, out_type=str)) + "\n" for line in lines))
    (folder / "vocab").write_text("".join(f"{splitter.id_to_piece(n)}\t9\n" for n in range(3, pieces)))
    warmup = steps // 4
    config = {
        "seed": 1,
        "src_vocab": "vocab",
        "share_vocab": True,
        "data": {"train": {"path_src": "source", "path_tgt": "target"}},
        "model": {
            "architecture": "transformer",
            "layers": 3,
            "hidden_size": 256,
            "heads": 4,
            "transformer_ff": 1024,
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "embeddings": {"word_vec_size": 256, "position_encoding_type": "SinusoidalInterleaved"},
        },
        "training": {
            "model_path": "model",
            "train_steps": steps,
            "save_checkpoint_steps": steps,
            "batch_type": "tokens",
            "batch_size": 1024,
            "bucket_size": len(train),
            "num_workers": 0,
            "compute_dtype": "bf16" if has_fast_bf16("cpu") else "fp32",
            "optim": "adamw",
            "adam_beta2": 0.998,
            "decay_method": "noam",
            "warmup_steps": warmup,
            "learning_rate": 2 * (warmup / 4000) ** 0.5,  # the recipe's peak
            "dropout": [0.1],
            "attention_dropout": [0.1],
            "max_grad_norm": 0,
            "label_smoothing": 0.1,
            "param_init_method": "xavier_uniform",
            "normalization": "tokens",
        },
    }
    (folder / "eole.yaml").write_text(json.dumps(config))
    started = time.monotonic()
    subprocess.run([program, "train", "--config", "eole.yaml"], cwd=folder, check=True, stdout=sys.stderr)
    seconds = time.monotonic() - started
    flags = "--model_path model --src input --output output --beam_size 1 --max_length 100"
    subprocess.run([program, "predict", *flags.split()], cwd=folder, check=True, stdout=sys.stderr)
    lines = (folder / "output").read_text().splitlines()
    return {"seconds": seconds, "translations": [splitter.decode(line.split()) for line in lines]}
