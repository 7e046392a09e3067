import copy
import json
from random import Random

import numpy as np
import pytest
import torch
import transformers as hf
from helpers import fitted, run_one_process, run_two_processes, same_weights, trainer_for, weights
from test_noise import SCRIPTS
from test_pretraining import monolingual
from tiny import tiny_model, tiny_parent

import hf_lowres as lowres
from hf_lowres.corpus.columns import from_columns, with_constant
from hf_lowres.families.base import vocabulary_matrices
from hf_lowres.families.notes import ModelNotes
from hf_lowres.languages.sentences import split_sentences
from hf_lowres.trainers.averaging import read_weights
from hf_lowres.trainers.episodes import EpisodeSampler


def arguments(folder, **settings):
    usual = {"max_steps": 2, "bf16": False, "disable_tqdm": True, "warmup_steps": 0, "weight_decay": 0.1}
    return lowres.LowResArguments(str(folder), **usual | settings)


def test_squad_race_and_articles_become_pairs(tmp_path):
    context = "Early words. " * 200 + "The answer is Lima here. " + "Late words. " * 200
    question = {"question": "Where?", "answers": [{"text": "Lima", "answer_start": context.index("Lima")}]}
    paragraph = {"context": context, "qas": [question, {"question": "Unknown?", "answers": []}]}
    (tmp_path / "squad.json").write_text(json.dumps({"data": [{"title": "T", "paragraphs": [paragraph]}]}, indent=1))
    ledger = lowres.Ledger()
    [row] = lowres.load_task(tmp_path / "squad.json", "question", "en", max_characters=80, ledger=ledger)
    assert row["source"].startswith("Lima | ") and "is Lima here" in row["source"] and len(row["source"]) < 88
    assert (row["target"], row["group"], ledger.read, ledger.kept) == ("Where?", "T", 2, 1)
    (tmp_path / "race.json").write_text(
        json.dumps({"article": "P.", "questions": ["Q?"], "options": [["w", "x", "y"]], "answers": ["B"]})
    )
    rows = lowres.load_task(tmp_path / "race.json", "distractor", "en")
    assert rows["source"] == ["x | Q? | P."] * 2 and rows["target"] == ["w", "y"]
    (tmp_path / "news.csv").write_text('Title,Text,summary\nH,"A,\nb",S\n')
    assert [lowres.load_task(tmp_path / "news.csv", task, "en")[0]["target"] for task in ("headline", "summary")] == [
        "H",
        "S",
    ]
    with pytest.raises(lowres.InputError, match=r"race.json:1: not in SQuAD's layout"):
        lowres.load_task(tmp_path / "race.json", "question", "en")


@pytest.mark.parametrize("pattern", ["Frase {} aquí. ", "वाक्य {} है। ", "第{}句。", "ཚིག་{}་ཡིན། "])
def test_rand_summary_takes_a_fifth_of_the_sentences_in_order(pattern):
    corpus = lowres.rand_summary(
        monolingual(["".join(map(pattern.format, range(300))), *map(pattern.format, range(300, 312))])
    )
    for row in corpus:
        source, target = ([part.strip() for part in split_sentences(row[side])] for side in ("source", "target"))
        assert (
            5 <= len(source) <= 25
            and len(target) == round(len(source) / 5)
            and target == [s for s in source if s in target]
        )
    assert len(corpus) > 12


def test_the_tag_and_the_answer_survive_a_long_passage(parent):
    model, tokenizer = lowres.add_tags(*lowres.extend_vocabulary(*parent, ["lima |"]), ["hin", "en"])
    row = {"source": "lima | " + "el perro " * 900, "target": "a", "source_lang": "hi", "target_lang": "hi"}
    with pytest.warns(UserWarning, match="are cut"):
        [ids] = lowres.TextPairCollator(tokenizer, model)([row])["input_ids"].tolist()
    assert tokenizer.convert_ids_to_tokens(ids[:2]) in (["<fhi>", "<2hi>"], ["<fhi>", tokenizer.bos_token or "[CLS]"])
    assert "<2hi>" in tokenizer.convert_ids_to_tokens(ids[:3]) and tokenizer.decode(
        ids, skip_special_tokens=True
    ).strip().startswith("lima |")


@pytest.mark.parametrize("new_rows", [True, False])
def test_exactly_the_intended_tensors_change(parent, sample, tmp_path, new_rows):
    model, tokenizer = fitted(parent, sample)
    model, tokenizer = lowres.add_tags(model, tokenizer, ["es", "qaa"])
    before = weights(model)
    trainer = lowres.FrozenDecoderTrainer(
        model, arguments(tmp_path, train_new_rows=new_rows), None, sample, None, tokenizer
    )
    trainable = {name for name, weight in model.named_parameters() if weight.requires_grad}
    trainer.train()
    new, after = ModelNotes.of(model.config).new_ids(), model.state_dict()
    matrices = {matrix.data_ptr() for matrix in vocabulary_matrices(model)}
    assert after.keys() == before.keys()
    for name, tensor in after.items():
        changed = tensor.cpu() != before[name]
        if tensor.data_ptr() in matrices:
            rows = set(changed.any(1).nonzero()[:, 0].tolist())
            assert rows <= set(new) and bool(rows) == new_rows, name
        else:
            is_fixed = name == "final_logits_bias" or (model.config.model_type == "marian" and "positions" in name)
            is_frozen = is_fixed or "decoder.layers" in name or "decoder.block" in name
            assert (name in trainable) != is_frozen and (changed.any() != is_frozen or "k_proj.bias" in name), name
    held = sum(
        state["exp_avg" if "exp_avg" in state else "momentum"].numel() for state in trainer.optimizer.state.values()
    )
    assert held == sum(before[name].numel() for name in trainable) + new_rows * len(matrices) * len(new) * 16


def test_new_rows_get_the_gradient_that_the_whole_matrix_would(parent, sample, tmp_path):
    model, tokenizer = fitted(parent, sample, 20)
    batch, other = (
        lowres.TextPairCollator(tokenizer, model, source_lang="es")(sample.to_list()[:8]),
        copy.deepcopy(model),
    )
    trainer_for(other, tokenizer, sample, tmp_path).accumulate_gradients(batch)
    trainer = trainer_for(model, tokenizer, sample, tmp_path, freeze="embeddings")
    with trainer.new_rows.attached():
        trainer.accumulate_gradients(batch)
        for owner, matrix in zip(trainer.new_rows.owners, vocabulary_matrices(other), strict=True):
            assert owner.weight.grad is None and torch.allclose(
                owner.new_rows.grad, matrix.grad[trainer.new_rows.ids], atol=1e-6
            )


def test_a_checkpoint_with_state_for_whole_matrices_resumes(sample, tmp_path):
    def run(checkpoint=None):
        torch.manual_seed(0)
        model, tokenizer = fitted(tiny_parent("flan"), sample)
        trainer = trainer_for(model, tokenizer, sample, tmp_path, max_steps=4, save_steps=2, lora_rank=2)
        trainer.train(checkpoint)
        return weights(model), trainer.new_rows

    whole, rows = run()
    stored = torch.load(file := tmp_path / "checkpoint-2/optimizer.pt")
    for index in stored["param_groups"][1]["params"]:
        for name in ("exp_avg", "exp_avg_sq"):
            stored["state"][index][name] = torch.zeros_like(rows.matrices[0]).index_copy(
                0, torch.tensor(rows.ids, device=rows.matrices[0].device), stored["state"][index][name]
            )
    torch.save(stored, file)
    assert same_weights(run(str(file.parent))[0], whole)


def two_languages(sample):
    return lowres.mix_corpora(
        [
            with_constant(sample.select(range(at, at + 12)), "source_lang", code)
            for at, code in ((0, "es"), (12, "fr"), (24, "it"))
        ]
    )


def test_support_and_query_are_disjoint_and_of_one_language(sample):
    corpus = two_languages(sample).select(range(27))
    for episodes in EpisodeSampler(corpus, 8, 0, 1, 0, 1):
        rows = [[key[0] for key in support + query] for support, query in episodes]
        assert [len(set(own)) for own in rows] == [8, 8, 3] and all(
            len({row // 12 for row in own}) == 1 for own in rows
        )


@pytest.mark.parametrize(
    ("family", "settings"),
    [("mbart", {}), ("scratch", {"freeze": "nothing"}), ("marian", {"lora_rank": 2, "freeze": "nothing"})],
)
def test_the_meta_gradient_matches_finite_differences(family, settings, sample, tmp_path):
    model, tokenizer = fitted(tiny_parent(family), sample)
    trainer = lowres.MAMLTrainer(
        model.double(), arguments(tmp_path, **settings), None, sample, None, tokenizer, inner_learning_rate=0.3
    )
    support, query = trainer._prepare_inputs(next(iter(trainer.get_train_dataloader())))["episodes"][0]
    with trainer.new_rows.attached():
        trained = list(trainer._trainable().values())
        direction = [torch.randn_like(weight) for weight in trained]
        if family == "marian":  # its padding row is kept still
            direction = [
                step * (weight.shape[0] != len(tokenizer)) for weight, step in zip(trained, direction, strict=True)
            ]

        def slope():
            gradients = torch.autograd.grad(trainer.meta_loss(support, query), trained)
            return float(sum((gradient * step).sum() for gradient, step in zip(gradients, direction, strict=True)))

        def loss_after(shift):
            torch._foreach_add_([weight.data for weight in trained], direction, alpha=shift)
            return float(trainer.meta_loss(support, query).detach())

        exact, trainer.first_order = slope(), True
        first = slope()
        trainer.inner_learning_rate = 1e-7
        small, trainer.first_order = slope(), False
        assert small == pytest.approx(slope(), rel=1e-4) and first != pytest.approx(exact, rel=0.01)
        trainer.inner_learning_rate = 0.3
        assert (loss_after(1e-7) - loss_after(-2e-7)) / 2e-7 == pytest.approx(exact, rel=1e-5)


def test_maml_runs_in_every_family_in_bf16_and_resumes(parent, sample, tmp_path):
    pair, corpus = fitted(parent, sample), two_languages(sample)

    def run(checkpoint=None):
        args = arguments(tmp_path, max_steps=3, save_steps=1, save_total_limit=9, bf16=True, dropout=0.1)
        trainer = lowres.MAMLTrainer(
            copy.deepcopy(pair[0]), args, None, corpus, None, pair[1], task_examples=2, inner_steps=1
        )
        trainer.train(checkpoint)
        return weights(trainer.model)

    whole = run()
    assert not same_weights(whole, weights(pair[0])) and same_weights(whole, run(str(tmp_path / "checkpoint-2")))


def test_two_processes_and_accumulation_equal_one(sample, tmp_path):
    for part in fitted(tiny_parent("t5"), sample):
        part.save_pretrained(tmp_path / "parent")
    two_languages(sample).to_json(tmp_path / "pairs.jsonl")
    (tmp_path / "train.py").write_text(
        "import sys, hf_lowres as lowres\n"
        "for kind, rounds in ((lowres.MAMLTrainer, 2), (lowres.FrozenDecoderTrainer, 1)):\n"
        "    rounds = 1 if sys.argv[1] == 'one' else rounds\n"
        "    args = lowres.LowResArguments(sys.argv[1] + kind.__name__, max_steps=3, bf16=False, optimizer='stock',\n"
        "        optim='sgd', learning_rate=0.1, gradient_accumulation_steps=rounds, save_strategy='no')\n"
        "    trainer = kind('parent', args, train_dataset=lowres.load_corpus('pairs.jsonl'))\n"
        "    trainer.train(); trainer.save_model()\n"
    )
    run_one_process("train.py", "one", cwd=tmp_path)
    run_two_processes("train.py", "two", cwd=tmp_path)
    for kind in ("MAMLTrainer", "FrozenDecoderTrainer"):
        one, two = (read_weights(tmp_path / (name + kind)) for name in ("one", "two"))
        assert same_weights(one, two, 1e-5) and not same_weights(one, read_weights(tmp_path / "parent"), 1e-3)


def test_meta_training_adapts_better_than_joint_training(tmp_path):
    """Each language names three things with its own choice of six words."""
    chance, words = Random(0), list("uvwxyz")

    def language(code, size):
        names = dict(zip("abc", chance.sample(words, 3), strict=True))
        sources = [*"abc"] * (size // 3)
        return from_columns(
            {
                "source": sources,
                "target": [names[s] for s in sources],
                "source_lang": [code] * size,
                "target_lang": ["en"] * size,
            }
        )

    corpus, held_out = (
        lowres.mix_corpora([language(f"qa{letter}", 24) for letter in "abcdef"]),
        [language("qba", 6) for _ in range(8)],
    )
    tokenizer = lowres.build_from_scratch(["a b c u v w x y z"] * 2)[1]
    settings = {
        "max_steps": 60,
        "learning_rate": 5e-3,
        "optimizer": "stock",
        "freeze": "nothing",
        "save_strategy": "no",
        "label_smoothing_factor": 0,
    }
    inner, losses = {"inner_learning_rate": 0.2, "task_examples": 12}, []
    meta, joint = tiny_model("scratch", tokenizer), tiny_model("scratch", tokenizer)
    lowres.MAMLTrainer(meta, arguments(tmp_path, **settings), None, corpus, None, tokenizer, **inner).train()
    lowres.LowResTrainer(
        joint, arguments(tmp_path, per_device_train_batch_size=72, **settings), None, corpus, None, tokenizer
    ).train()
    for model in (meta, joint):
        trainer = lowres.MAMLTrainer(model, arguments(tmp_path, **settings), None, corpus, None, tokenizer, **inner)
        batches = [trainer._prepare_inputs(trainer.clean_collator(task.to_list())) for task in held_out]
        # Each model adapts at the rate that suits it best.
        losses.append(
            min(
                np.mean(
                    [
                        trainer.adapt(task, learning_rate=rate)(**batch).loss.item()
                        for task, batch in zip(held_out, batches, strict=True)
                    ]
                )
                for rate in (0.05, 0.2, 0.5)
            )
        )
    assert losses[0] < 0.8 * losses[1]


def test_clusters_and_their_medoids(tmp_path):
    (tmp_path / "v.csv").write_text("language;x;y\nes;10;0\nit;1;0,1\npt;1;-0,1\nhi;0;1\nur;0,1;1\nbn;0,2;1\n")
    found = lowres.cluster_languages(lowres.read_vectors(tmp_path / "v.csv"), n_clusters=2)
    assert (found.clusters, found.centroids) == ([["es", "it", "pt"], ["hi", "ur", "bn"]], ["es", "ur"])
    found.save_dendrogram(tmp_path / "tree.png")
    (tmp_path / "v.csv").write_text("Spanish!,1,2\nit,3,4\n")
    with pytest.raises(lowres.InputError, match=r"v\.csv:1: expected a language code"):
        lowres.read_vectors(tmp_path / "v.csv")
    assert (tmp_path / "tree.png").stat().st_size > 1000


def test_fusion_places_a_language_that_one_view_lacks():
    random, codes = np.random.default_rng(0), [f"qa{letter}" for letter in "abcdefghijkl"]
    hidden = random.normal(size=(12, 3))
    first, second = (dict(zip(codes, hidden @ random.normal(size=(3, size)), strict=True)) for size in (5, 9))
    fused = lowres.fuse_views(first | {"es": first["qaa"]}, second | {"it": second["qaa"]}, variance=1)
    assert np.allclose(fused["es"], fused["it"]) and not np.allclose(fused["es"], fused["qab"])


def test_uriel_and_a_models_own_vectors(data, sample):
    vectors = lowres.uriel_vectors(data / "lang2vec_uriel/feature_predictions.npz", ["es", "it", "hi", "ur"])
    assert vectors["es"].shape == (103,) and lowres.cluster_languages(vectors, 2).clusters == [
        ["es", "it"],
        ["hi", "ur"],
    ]
    texts = {
        "a": sample["source"][:50],
        "b": sample["target"][:50],
        "c": sample["source"][50:99],
        "d": sample["target"][50:99],
    }
    assert lowres.cluster_languages(lowres.encoder_vectors(*fitted(tiny_parent("t5"), sample), texts), 2).clusters == [
        ["a", "c"],
        ["b", "d"],
    ]


@pytest.mark.parametrize("text", [*SCRIPTS, "我们去", "สวัสดีครับ"])
def test_rouge_l_is_right_in_every_script(text):
    assert lowres.score([text], [text]).rouge_l == 100 > 70 > lowres.score([f"{text} {text}"], [text]).rouge_l > 66
    assert lowres.score(["the cat sat down"], ["The dog, down, sat"]).rouge_l == 50


def test_bert_score_ranks_by_likeness(tmp_path):
    tokenizer = tiny_parent("chinese_bart")[1]
    for part in (
        hf.BertModel(
            hf.BertConfig(vocab_size=len(tokenizer), hidden_size=24, num_hidden_layers=2, intermediate_size=32)
        ),
        tokenizer,
    ):
        part.save_pretrained(tmp_path)
    values = [
        lowres.bert_score([text], ["el perro come pan"], str(tmp_path), 1).value
        for text in ("el perro come pan", "el perro come", "中文", "")
    ]
    assert values[0] == pytest.approx(100) and values == sorted(values, reverse=True) and values[-1] == 0
