import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import hf_lowres as lowres
from hf_lowres.cli import main
from hf_lowres.vocabulary.encoding import token_ids
from hf_lowres.vocabulary.language import with_languages

ROOT = Path(__file__).parents[1]
TINY = {
    "d_model": 64,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
}
TINY_FLAGS = ["--architecture", str(TINY), "--bf16", "false"]
NO_GPU = {"ACCELERATE_USE_CPU": "true"}


def run_cli(*words):
    main([str(word) for word in words])


def cli_error(*words):
    with pytest.raises(SystemExit) as stop:
        run_cli(*words)
    assert isinstance(stop.value.code, str)
    return stop.value.code


def run_python(*words, env=None, check=True, **options):
    done = subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, env=os.environ | (env or {}), **options
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def run_one_process(*words, **options):
    """On the CPU, as the two are that it is compared with."""
    return run_python(*words, env=NO_GPU, **options)


def run_two_processes(*words, **options):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    launch += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    return run_python(*launch, *words, env=NO_GPU | {"GLOO_SOCKET_IFNAME": "lo"}, **options)


def write_tsv(path, corpus):
    path.write_text("".join(f"{row['source']}\t{row['target']}\n" for row in corpus), "utf-8")
    return path


def reloaded(model, tokenizer, folder):
    """Through the stock classes only."""
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return AutoModelForSeq2SeqLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def round_trip(tokenizer, texts, target=False):
    return tokenizer.batch_decode(token_ids(tokenizer, list(texts), target))


def fitted(parent, corpus, new_tokens=0):
    return with_languages(*lowres.extend_vocabulary(*parent, corpus, new_tokens), [("es", "qaa")])


def weights(model):
    return {name: tensor.detach().cpu().clone() for name, tensor in model.state_dict().items()}


def same_weights(first, second, tolerance=0.0):
    return first.keys() == second.keys() and all(
        torch.allclose(first[name].cpu(), second[name].cpu(), 0, tolerance) for name in first
    )


def trainer_for(model, tokenizer, corpus, folder, validation=None, collator=None, **settings):
    usual = {"max_steps": 2, "bf16": False, "disable_tqdm": True, "warmup_steps": 0, "batch_tokens": 400}
    args = lowres.LowResArguments(str(folder), **usual | settings)
    return lowres.LowResTrainer(model, args, collator, corpus, validation, tokenizer)
