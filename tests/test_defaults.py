"""The defaults that follow the corpus and the length of the run."""

import json
from collections import defaultdict

import pytest
import torch
from datasets import Dataset
from helpers import TINY, fitted, trainer_for
from tiny import tiny_parent

import hf_lowres as lowres
from hf_lowres.families import family_of
from hf_lowres.trainers.loss import summed_loss


def from_scratch(corpus, **options):
    return lowres.build_from_scratch([*corpus["source"], *corpus["target"]], **TINY | options)


@pytest.mark.parametrize(
    ("epochs", "is_new", "expected"),
    [(1, False, 0), (6, False, 0.05), (12, False, 0.1), (4, True, 0.05), (9, True, 0.1)],
)
def test_dropout_sets_in_with_the_epochs_and_is_saved_as_it_was(epochs, is_new, expected, sample, tmp_path):
    model, tokenizer = from_scratch(sample) if is_new else fitted(tiny_parent("marian"), sample)
    model.config.dropout, rates = 0.1, set()
    model.model.encoder.layers[0].fc1.register_forward_hook(lambda *_: rates.add(model.config.dropout))
    trainer_for(model, tokenizer, sample.select(range(2)), tmp_path, max_steps=epochs, save_steps=epochs).train()
    assert rates == {expected} and model.config.dropout == 0.1
    assert json.loads((tmp_path / f"checkpoint-{epochs}/config.json").read_text())["dropout"] == 0.1


@pytest.mark.parametrize(
    ("is_new", "rows", "settings", "expected"),
    [
        (True, 200, {"learning_rate": 1e-3}, 1 / 0.6),
        (True, 20, {}, 1 / 0.9),
        (True, 20, {"weight_decay": 0.0}, 0),
        (True, 20, {"optimizer": "stock"}, 0.01),
        (False, 20, {"optimizer": "muon"}, 0.01),
    ],
)
def test_only_a_new_model_under_muon_gets_strong_weight_decay(is_new, rows, settings, expected, sample, tmp_path):
    pair = from_scratch(sample) if is_new else fitted(tiny_parent("marian"), sample)
    one_row_a_step = {"batch_tokens": None, "per_device_train_batch_size": 1}
    optimizer = trainer_for(*pair, sample.select([0] * rows), tmp_path, **one_row_a_step | settings).create_optimizer()
    assert max(group["weight_decay"] for group in optimizer.param_groups) == pytest.approx(expected)


def test_a_resumed_run_keeps_its_weight_decay(sample, tmp_path):
    trainer_for(*from_scratch(sample), sample, tmp_path, save_steps=1, weight_decay=0.01).train()
    (trainer := trainer_for(*from_scratch(sample), sample, tmp_path)).train(str(tmp_path / "checkpoint-1"))
    assert max(group["weight_decay"] for group in trainer.optimizer.param_groups) == 0.01


@pytest.mark.parametrize("name", ["t5", "flan", "mt5"])
def test_t5s_attention_scores_and_norms_move_slowly(name, sample, tmp_path):
    model, tokenizer = fitted(tiny_parent(name), sample)
    for weight in model.parameters():
        weight.data.fill_(0.05)
    groups = trainer_for(model, tokenizer, sample, tmp_path).create_optimizer().param_groups
    rates, kinds = {group["params"][0]: group["lr"] for group in groups}, defaultdict(set)
    for weight_name, weight in model.named_parameters():
        kinds[round(7e-4 / rates[weight])].add(weight_name.split(".")[-2])
    assert kinds.keys() == {1, 20}
    assert kinds[20] == {"q", "k", "layer_norm", "final_layer_norm", "relative_attention_bias"}


def test_a_resumed_run_keeps_its_rates(sample, tmp_path, monkeypatch):
    def rates(checkpoint=None):
        trainer = trainer_for(*fitted(tiny_parent("t5"), sample), sample, tmp_path, save_steps=1)
        trainer.train(checkpoint)
        return trainer.lr_scheduler.base_lrs

    with monkeypatch.context() as patch:
        patch.setattr("hf_lowres.families.t5.T5.delicate", ())
        earlier = rates()
    assert rates(str(tmp_path / "checkpoint-1")) == earlier != rates()


def test_a_head_start_puts_words_beside_their_translations():
    words = {"perro": "trewa", "casa": "ruka", "agua": "lewfu", "sol": "antü", "luna": "küyen", "fuego": "kütral"}
    rows = [(f"{a} {b}", f"{words[b]} {words[a]}") for a in words for b in words]
    corpus = Dataset.from_list([{"source": source, "target": target} for source, target in rows])

    def matched(**options):
        model, tokenizer = from_scratch(corpus, **options)
        sources, targets = (
            model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids([f"▁{word}" for word in side])]
            for side in (words, words.values())
        )
        return (sources @ targets.T).argmax(1).tolist() == list(range(len(words)))

    assert matched(pairs=corpus) and not matched()


def test_a_head_start_takes_a_single_pair(sample):
    model, _ = from_scratch(one := sample.select([0]), pairs=one)
    assert all(weight.isfinite().all() for weight in model.parameters())


def test_the_loss_in_bf16_is_near_the_exact_one(parent, sample):
    model, tokenizer = fitted(parent, sample)
    batch = lowres.TextPairCollator(tokenizer, model)(sample.to_list()[:6])
    exact = summed_loss(model, family_of(model, tokenizer), 0.1, batch)
    with torch.autocast("cpu", torch.bfloat16):
        rough = summed_loss(model, family_of(model, tokenizer), 0.1, batch)
    assert rough != exact and rough.item() == pytest.approx(exact.item(), rel=0.01)
    gradients = (torch.autograd.grad(loss, model.get_input_embeddings().weight)[0].flatten() for loss in (rough, exact))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98


def test_a_run_that_has_begun_keeps_its_length(sample, tmp_path):
    def trainer(steps):
        return trainer_for(*fitted(tiny_parent("t5"), sample), sample.select(range(2)), tmp_path, max_steps=steps)

    assert trainer(-1).train().global_step == 10
    trainer(20).train()
    assert trainer(-1).train(str(tmp_path / "checkpoint-16")).global_step == 20


@pytest.mark.parametrize(("minutes", "validations"), [(1, 2), (1000, 5)])
def test_a_short_budget_validates_less_and_a_rerun_keeps_to_that(minutes, validations, sample, tmp_path, monkeypatch):
    for row_seconds in (2.0, 0.0):
        monkeypatch.setattr("hf_lowres.trainers.budget._row_seconds", lambda _, own=row_seconds: own)
        monkeypatch.setattr("hf_lowres.trainers.budget._step_seconds", lambda _: 0.01)
        rows, settings = sample.select(range(2)), {"max_steps": -1, "minutes": minutes, "early_stopping_patience": 0}
        trainer = trainer_for(*fitted(tiny_parent("t5"), sample), rows, tmp_path, rows, **settings)
        trainer.train()
        assert sum("eval_chrf" in entry for entry in trainer.state.log_history) == validations
