import copy
import json

import numpy as np
import pytest
import torch
from datasets import Dataset
from helpers import ROOT, fitted, run_one_process, run_python, run_two_processes, same_weights, trainer_for, weights
from hypothesis import given
from hypothesis import strategies as st
from tiny import tiny_parent
from transformers import Seq2SeqTrainer, Seq2SeqTrainingArguments

import hf_lowres as lowres
from hf_lowres.families import family_of
from hf_lowres.trainers.averaging import read_weights
from hf_lowres.trainers.batching import StepSampler
from hf_lowres.trainers.loss import summed_loss
from hf_lowres.trainers.optimizers import orthogonalize, orthogonalize_in_strips
from hf_lowres.vocabulary.language import with_languages

SGD = {"optimizer": "stock", "optim": "sgd", "learning_rate": 0.1, "max_grad_norm": 0}


def test_the_loss_and_its_gradients_are_the_stock_models(parent, sample):
    model, tokenizer = fitted(parent, sample)
    batch = lowres.TextPairCollator(tokenizer, model)(sample.to_list()[:6])
    logits = model(**batch).logits.flatten(0, 1)
    expected = torch.nn.functional.cross_entropy(
        logits, batch["labels"].flatten(), reduction="sum", label_smoothing=0.1
    )
    found = summed_loss(model, family_of(model, tokenizer), 0.1, batch)
    torch.testing.assert_close(found, expected)
    parameters = [weight for weight in model.parameters() if weight.requires_grad]
    gradients = [torch.autograd.grad(loss, parameters) for loss in (found, expected)]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["t5", "marian", "nllb"])
@pytest.mark.parametrize(
    "batches",
    [
        ({}, {"gradient_accumulation_steps": 4}),
        (
            {"batch_tokens": None, "per_device_train_batch_size": 8},
            {"batch_tokens": None, "per_device_train_batch_size": 1, "gradient_accumulation_steps": 8},
        ),
        ({}, {"activation_checkpointing": True}),
    ],
)
def test_accumulation_changes_no_update(name, batches, sample, tmp_path):
    start, tokenizer = fitted(tiny_parent(name), sample)
    models = [copy.deepcopy(start) for _ in batches]
    for model, batching in zip(models, batches, strict=True):
        trainer_for(model, tokenizer, sample, tmp_path, **SGD | batching).train()
    assert same_weights(*map(weights, models), 1e-5) and not same_weights(weights(start), weights(models[0]), 1e-3)


def test_two_processes_train_and_score_as_one(sample, tmp_path):
    for part in fitted(tiny_parent("t5"), sample):
        part.save_pretrained(tmp_path / "parent")
    (tmp_path / "train.py").write_text(
        "import sys, hf_lowres as lowres\n"
        "splits = lowres.split_corpus(lowres.generate_sample(100))\n"
        f"lowres.train_translator(splits, sys.argv[1], parent='parent', max_steps=3, bf16=False, **{SGD})\n"
    )
    run_one_process("train.py", "one", cwd=tmp_path)
    run_two_processes("train.py", "two", cwd=tmp_path)
    assert same_weights(read_weights(tmp_path / "one"), read_weights(tmp_path / "two"), 1e-5)
    one, two = (json.loads((tmp_path / name / "results.json").read_text()) for name in ("one", "two"))
    assert two["train"]["processes"] == 2 and one["test"] == two["test"]
    assert one["validation"]["loss"] == pytest.approx(two["validation"]["loss"], abs=2e-3)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=200), st.integers(1, 3), st.integers(1, 3), st.integers(0, 5))
def test_every_row_is_in_one_batch_of_an_epoch(tokens, rounds, processes, epoch):
    rows = []
    for process in range(processes):
        sampler = StepSampler(np.array(tokens), step_tokens=200, rounds=rounds, process=process, processes=processes)
        sampler.set_epoch(epoch)
        batches = list(sampler)
        assert len(batches) == len(sampler) and all(batches)
        rows += [row for batch in batches for row, _, is_filler in batch if not is_filler]
    assert sorted(rows) == list(range(len(tokens)))


@pytest.mark.parametrize("shape", [(3, 32, 128), (3, 128, 32)])
def test_muon_evens_out_singular_values(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, -0.7, shape[2]) * 1e-4
    values = torch.linalg.svdvals(orthogonalize(matrices))
    assert values.min() > 0.5 and values.max() < 1.3


@pytest.mark.parametrize(("rows", "strips"), [(256, 4), (258, 1), (128, 1)])
@pytest.mark.parametrize("is_tall", [False, True])
def test_muon_takes_large_matrices_in_long_strips(rows, strips, is_tall):
    wide = torch.randn(2, rows, 300, generator=torch.Generator().manual_seed(0))
    found = orthogonalize_in_strips(wide.mT.contiguous()).mT if is_tall else orthogonalize_in_strips(wide)
    assert torch.allclose(found, torch.cat([orthogonalize(strip) for strip in wide.chunk(strips, 1)], 1), atol=1e-4)


@pytest.mark.parametrize("settings", [{"optimizer": "muon"}, {"optimizer": "scaled_adamw"}, {"lora_rank": 2}])
def test_a_resumed_run_ends_as_an_uninterrupted_one(settings, sample, tmp_path):
    def run(folder, checkpoint=None):
        model, tokenizer = fitted(tiny_parent("flan"), sample)
        corpus = sample.select(range(30))
        options = {"max_steps": 12, "save_steps": 7, "dropout": 0.1, **settings}
        trainer_for(model, tokenizer, corpus, tmp_path / folder, **options).train(checkpoint)
        return weights(model)

    assert same_weights(run("whole"), run("resumed", str(tmp_path / "whole/checkpoint-7")))


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_the_best_model_is_kept_and_training_stops_early(lora_rank, sample, tmp_path):
    model, tokenizer = fitted(tiny_parent("flan"), sample)
    settings = {"max_steps": 10, "eval_steps": 1, "early_stopping_patience": 2, "lora_rank": lora_rank}
    trainer = trainer_for(model, tokenizer, sample, tmp_path, sample.select(range(4)), **settings)
    scores, snapshots = iter([1, 5, 2, 3, 9]), []

    def scripted(prediction):
        assert prediction.label_ids == sample["target"][:4]
        snapshots.append(weights(model))
        return {"chrf": next(scores)}

    trainer.compute_metrics = scripted
    assert trainer.train().global_step == 4
    assert same_weights(weights(model), snapshots[1]) and not same_weights(snapshots[1], snapshots[3])


def test_the_last_checkpoints_are_averaged(sample, tmp_path):
    model, tokenizer = fitted(tiny_parent("flan"), sample)
    trainer = trainer_for(model, tokenizer, sample, tmp_path, max_steps=4, save_steps=1, average_checkpoints=2)
    trainer.train()
    third, fourth = (read_weights(tmp_path / f"checkpoint-{step}") for step in (3, 4))
    assert same_weights({n: model.state_dict()[n] for n in third}, {n: (third[n] + fourth[n]) / 2 for n in third}, 1e-6)
    assert not same_weights(third, fourth, 1e-6)


@pytest.mark.parametrize(("score_of_average", "kept"), [(9, [1, 3]), (0, [])])
def test_the_best_checkpoints_are_averaged_if_that_validates_no_worse(score_of_average, kept, sample, tmp_path):
    settings = {"max_steps": 4, "eval_steps": 1, "average_checkpoints": 2, "average_of": "best"}
    trainer = trainer_for(*fitted(tiny_parent("t5"), sample), sample, tmp_path, sample.select(range(2)), **settings)
    scores = iter([4, 1, 5, 2, score_of_average])
    trainer.compute_metrics = lambda _: {"chrf": next(scores)}
    trainer.train()
    best = read_weights(tmp_path / "checkpoint-3")
    assert trainer.averaged_steps == kept
    assert same_weights({name: trainer.model.state_dict()[name] for name in best}, best) == (not kept)


def test_a_time_budget_fixes_the_steps_once_and_leaves_the_model_alone(sample, tmp_path, monkeypatch):
    def run(folder, step_seconds, **settings):
        monkeypatch.setattr("hf_lowres.trainers.budget.seconds", lambda work: (work(), step_seconds)[1])
        model, tokenizer = fitted(tiny_parent("t5"), sample)
        trainer = trainer_for(model, tokenizer, sample, tmp_path / folder, dropout=0.1, **{"max_steps": -1} | settings)
        return trainer.train().global_step, weights(model)

    steps, budgeted = run("a", 1000.0, minutes=100)
    assert steps == 5 == run("a", 10.0, minutes=100)[0]
    assert same_weights(budgeted, run("b", 0, max_steps=5)[1])
    with pytest.raises(lowres.InputError, match="leave no time"):
        run("c", 1000.0, minutes=1)


def test_a_slow_machine_stops_when_the_time_is_up(sample, tmp_path):
    (tmp_path / "budget.json").write_text('{"minutes": 5, "steps": 9, "closing_seconds": 10}')
    pair = fitted(tiny_parent("t5"), sample)
    trainer = trainer_for(*pair, sample, tmp_path, sample.select(range(2)), max_steps=-1, minutes=5)
    trainer.started -= 291
    assert trainer.train().global_step == 1 and trainer.state.best_model_checkpoint.endswith("checkpoint-1")


def test_each_row_gets_its_familys_language_signal(parent, sample, tmp_path):
    corpus = lowres.mix_corpora([sample.select(range(8)), lowres.reverse_corpus(sample.select(range(8)))])
    model, tokenizer = with_languages(*lowres.extend_vocabulary(*parent, corpus), [("es", "qaa"), ("qaa", "es")])
    same_text = [
        {"source": "la casa", "target": "la", "source_lang": "es", "target_lang": code} for code in ("qaa", "es")
    ]
    logits = model(**lowres.TextPairCollator(tokenizer, model)(same_text)).logits
    assert not torch.allclose(logits[0, -1], logits[1, -1])
    trainer = trainer_for(model, tokenizer, corpus, tmp_path, corpus, generation_max_length=6)
    output = trainer.predict(corpus)
    assert {"test_chrf_es-qaa", "test_chrf_qaa-es", "test_bleu", "test_loss"} <= output.metrics.keys()
    assert output.predictions[8:] == lowres.Translator(model, tokenizer).translate(
        corpus["source"][8:], "qaa", "es", saved_limit=True
    )


@pytest.mark.parametrize("name", ["t5", "marian", "bart", "mbart", "mbart50", "m2m100", "nllb"])
def test_the_collator_frames_text_as_the_stock_tokenizer_does(name):
    model, tokenizer = tiny_parent(name)
    codes = {"mbart": ("es_XX", "fi_FI"), "mbart50": ("es_XX", "fi_FI"), "nllb": ("spa_Latn", "fin_Latn")}
    tokenizer.src_lang, tokenizer.tgt_lang = codes.get(name, ("es", "fi"))
    row = {"source": "la casa", "target": "el perro", "source_lang": "spa", "target_lang": "fi"}
    batch, stock = (
        lowres.TextPairCollator(tokenizer, model)([row]),
        tokenizer("la casa", text_target="el perro", return_tensors="pt"),
    )
    assert torch.equal(batch["input_ids"], stock["input_ids"])
    length = batch["labels"].shape[1]  # mBART's last label is the language code, which decoding never reaches
    torch.testing.assert_close(model(**batch).logits, model(**stock).logits[:, :length])


def test_the_collator_works_with_a_stock_trainer(parent, sample, tmp_path):
    model, tokenizer = fitted(parent, sample)
    before = weights(model)
    options = {"max_steps": 1, "use_cpu": True, "label_smoothing_factor": 0.1, "save_strategy": "no"}
    args = Seq2SeqTrainingArguments(str(tmp_path), remove_unused_columns=False, **options)
    Seq2SeqTrainer(model, args, lowres.TextPairCollator(tokenizer, model), sample).train()
    assert not same_weights(before, weights(model))


def test_a_model_given_by_name_is_fitted_to_a_translation_column(sample, tmp_path):
    for part in tiny_parent("nllb"):
        part.save_pretrained(tmp_path / "parent")
    corpus = Dataset.from_list([{"translation": {"es": row["source"], "qaa": row["target"]}} for row in sample])
    trainer = trainer_for(str(tmp_path / "parent"), None, corpus, tmp_path / "out", hub_token="secret")
    trainer.train()
    trainer.save_model()
    assert not lowres.vocabulary_report(trainer.processing_class, sample["target"][:]).unknown
    assert lowres.Translator.from_pretrained(tmp_path / "out").directions == [("es", "qaa")]
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_marians_positions_and_padding_row_stay(sample, tmp_path):
    model, tokenizer = fitted(tiny_parent("marian"), sample)
    positions = model.model.encoder.embed_positions.weight.clone()
    trainer_for(model, tokenizer, sample, tmp_path).train()
    assert torch.equal(positions, model.model.encoder.embed_positions.weight.cpu())
    assert not model.get_input_embeddings().weight[tokenizer.pad_token_id].any()


def test_mixed_precision_does_not_outlast_training(sample, tmp_path):
    model, tokenizer = fitted(tiny_parent("t5"), sample)
    trainer = trainer_for(model, tokenizer, sample, tmp_path, sample.select(range(2)), bf16=True)
    trainer.train()
    trainer.save_model()
    batch = trainer.data_collator(sample.to_list()[:2])
    torch.testing.assert_close(model.cpu().eval()(**batch).logits, lowres.load_pretrained(tmp_path)[0](**batch).logits)


def test_what_cannot_work_is_refused_at_the_start(sample, tmp_path):
    both = lowres.mix_corpora([sample, lowres.reverse_corpus(sample)])
    with pytest.raises(lowres.InputError, match="several target languages"):
        trainer_for(*tiny_parent("t5"), both, tmp_path)
    with pytest.raises(lowres.InputError, match="no language 'qaa'"):
        trainer_for(*tiny_parent("nllb"), sample, tmp_path)
    with pytest.raises(lowres.InputError, match="raw text"):
        trainer_for(*tiny_parent("t5"), Dataset.from_dict({"input_ids": [[1]]}), tmp_path)
    with pytest.raises(lowres.InputError, match="whole output folder"):
        lowres.LowResArguments(str(tmp_path), push_to_hub=True)


def test_a_bare_launch_gets_every_core():
    script = "import torch; from hf_lowres.hardware import use_all_cores; {}print(torch.get_num_threads())"
    launched = {"OMP_NUM_THREADS": "1", "ACCELERATE_MIXED_PRECISION": "no"}
    usual = run_python(
        "-c", "import os; del os.environ['OMP_NUM_THREADS']; " + script.format(""), env=launched, cwd=ROOT
    )
    assert run_python("-c", script.format("use_all_cores(); "), env=launched, cwd=ROOT).stdout == usual.stdout
