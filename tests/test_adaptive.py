import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
import transformers as hf
from datasets import DatasetDict
from helpers import cli_error, run_cli, run_two_processes
from sklearn.metrics import f1_score
from test_pretraining import monolingual
from tiny import tiny_parent

import hf_lowres as lowres
from hf_lowres.corpus.columns import from_columns, texts_by_language
from hf_lowres.corpus.seen import Sentences
from hf_lowres.evaluation.classification import f1_scores
from hf_lowres.generation.filters import SyntheticFilter
from hf_lowres.trainers.encoders import EncoderTrainer


@pytest.fixture(scope="module")
def spanish():
    return lowres.generate_sample(3000)["source"][1200:]


def test_languages_are_identified_and_close_ones_are_not_judged(sample, spanish):
    identifier = lowres.LanguageIdentifier(texts_by_language(sample))
    assert (
        identifier.off_target(spanish[:200], "spa").mean() < 0.02
        and identifier.off_target(spanish[:200], "qaa").mean() > 0.95
    )
    assert identifier.identify([spanish[0], sample["target"][0]]) == ["es", "qaa"]
    mixed = [f"{text} el" for text in sample["target"][:50]]
    assert identifier.code_mixed(mixed, "qaa", [""] * 50).mean() > 0.9
    assert not identifier.code_mixed(mixed, "qaa", ["el"] * 50).any()
    assert lowres.LanguageIdentifier({"es": spanish[:300], "gl": spanish[300:600]}).off_target(spanish, "es") is None


def test_real_languages(data):
    def lines(name, split):
        return (data / f"flores200/{split}/{name}.{split}").read_text("utf-8").split("\n")[:400]

    names = {"es": "spa_Latn", "gl": "glg_Latn", "hi": "hin_Deva", "zh": "zho_Hans"}
    identifier = lowres.LanguageIdentifier({code: lines(name, "dev") for code, name in names.items()})
    assert all(identifier.off_target(lines(name, "devtest"), code).mean() < 0.04 for code, name in names.items())
    assert identifier.off_target(lines("spa_Latn", "devtest"), "gl").mean() > 0.9


def test_filters_catch_faults_and_stand_down_for_close_languages(sample, spanish):
    [good, secret] = sample["target"][:2]
    outputs = [(good, ()), (spanish[0], ()), (spanish[9], ()), (good, ("loop",)), (secret.upper(), ())]
    found = [lowres.Translation(text, flags=flags, source=spanish[0]) for text, flags in outputs]
    held_out = Sentences.of([monolingual([secret])])
    faults = SyntheticFilter(sample, monolingual(spanish), held_out).faults(found, "qaa")
    assert [fault and fault.split()[-1] for fault in faults] == [None, "copy", "language", "loop", "set"]
    close = from_columns(
        {"source": spanish[:300], "target": spanish[:300], "source_lang": ["es"] * 300, "target_lang": ["qaa"] * 300}
    )
    assert SyntheticFilter(close, monolingual(spanish), held_out).faults(found[1:3], "qaa") == [None, None]


def test_back_translation_marks_its_pairs_and_spares_held_out_sentences(trained, spanish):
    tested = [
        json.loads(line)["source"] for line in (trained[0] / "test_translations.jsonl").read_text("utf-8").splitlines()
    ]
    text, ledger = monolingual([*spanish[:60], *tested, spanish[0]]), lowres.Ledger()
    translator = lowres.Translator.from_pretrained(trained[0])
    pairs = lowres.back_translate(translator, text, tag="<BT>", both_ways=True, ledger=ledger)
    assert ledger.kept * 2 == len(pairs) > 100 and ledger.reasons()["also in a held-out set"] >= len(tested)
    back, forward = pairs[0], pairs[1]
    assert (back["origin"], back["source_lang"], back["source"]) == (
        "back-translated",
        "qaa",
        "<BT> " + forward["target"],
    )
    assert forward["origin"] == "forward-translated" and forward["source"] == back["target"] in spanish
    splits = lowres.split_corpus(lowres.mix_corpora([lowres.generate_sample(100), pairs]))
    assert not any(splits["test"]["origin"] if "origin" in splits["test"].column_names else []) and any(
        splits["train"]["origin"]
    )
    with pytest.raises(lowres.InputError, match="does not read qaa"):
        lowres.back_translate(translator, monolingual(["a"], "qaa"))


def test_a_killed_or_shared_run_gives_the_same_lines(trained, spanish, tmp_path):
    (tmp_path / "es.txt").write_text("\n".join(spanish), "utf-8")

    def words(name):
        files = f"es={tmp_path / 'es.txt'}", "--output", tmp_path / f"{name}.jsonl"
        return ["back-translate", trained[0], *files, "--device", "cpu"]

    run_cli(*words("whole"))
    with subprocess.Popen([sys.executable, "-m", "hf_lowres", *words("killed")]) as process:
        while not list(tmp_path.glob("killed.jsonl.parts/0.part.json")) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "killed.jsonl").exists()
    assert "differs in decoding" in cli_error(*words("killed"), "--num-beams", 2)
    run_cli(*words("killed"))
    run_two_processes("-m", "hf_lowres", *words("shared"))
    whole, killed, shared = ((tmp_path / f"{name}.jsonl").read_bytes() for name in ("whole", "killed", "shared"))
    assert whole == killed == shared and whole.count(b"\n") > 1200 and not list(tmp_path.glob("*.parts"))
    assert "exists already" in cli_error(*words("whole"))


def test_task_adaptive_training_in_one_command(trained, sample, spanish, tmp_path):
    (tmp_path / "es.txt").write_text("\n".join(spanish[:80]), "utf-8")
    inputs = [
        f"es-qaa={trained[1]}",
        "--monolingual",
        f"spa={tmp_path / 'es.txt'}",
        "--parent",
        trained[0],
        "--rounds",
        2,
    ]
    run_cli(
        "train",
        *inputs,
        "--output-dir",
        tmp_path / "m",
        "--max-steps",
        2,
        "--synthetic-steps",
        3,
        "--eval-steps",
        2,
        "--validation-examples",
        8,
        "--learning-rate",
        1e-5,
        "--generation-num-beams",
        1,
    )
    stages = sorted(path.name for path in (tmp_path / "m/stages").iterdir() if path.is_dir())
    assert stages == ["0-translator", "1-adapted", "1-translator", "2-adapted"]
    results, adapted = (
        json.loads((tmp_path / name / "results.json").read_text("utf-8")) for name in ("m", "m/stages/2-adapted")
    )
    assert adapted["parent"]["name"] == "model" and adapted["synthetic"] == adapted["train"]["examples"] > 20
    assert results["parent"]["name"] == "2-adapted" and results["synthetic"] == 0 and results["test"]["off_target"] < 5
    assert (
        "machine-translated pairs" in (card := (tmp_path / "m/README.md").read_text("utf-8"))
        and "Nigerian Pidgin" in card
    )
    (tmp_path / "es.txt").write_text("\n".join(spanish[:70]), "utf-8")
    shutil.copytree(tmp_path / "m/stages", tmp_path / "unfinished/stages")
    assert "the monolingual text was" in cli_error("train", *inputs, "--output-dir", tmp_path / "unfinished")


def test_f1_is_scikit_learns():
    predicted, wanted = np.random.default_rng(0).integers([[4], [3]], size=(2, 200))
    assert list(f1_scores(predicted, wanted).values()) == pytest.approx(
        [100 * f1_score(wanted, predicted, average=kind) for kind in ("weighted", "macro")]
    )


@pytest.fixture(params=["bert", "roberta"])
def encoder(request, tmp_path):
    tokenizer = tiny_parent("chinese_bart" if request.param == "bert" else "bart")[1]
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = hf.AutoConfig.for_model(
        request.param, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **shape
    )
    for part in (hf.AutoModelForMaskedLM.from_config(config), tokenizer):
        part.save_pretrained(tmp_path / "parent")
    return tmp_path / "parent"


def test_masked_logits_alone_give_the_stock_loss(encoder, tmp_path):
    model, tokenizer = hf.AutoModelForMaskedLM.from_pretrained(encoder), hf.AutoTokenizer.from_pretrained(encoder)
    batch = hf.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.5)(
        [tokenizer("el perro come pan"), tokenizer("la casa")]
    )
    trainer = EncoderTrainer(
        model, lowres.LowResArguments(str(tmp_path), eval_strategy="no", label_smoothing_factor=0, bf16=False)
    )
    assert torch.allclose(trainer.compute_loss(model, dict(batch)), model(**batch).loss)


def test_an_adapted_encoder_learns_to_classify_without_the_test_texts(encoder, spanish, tmp_path):
    def labelled(texts):
        return from_columns({"text": texts, "label": ["question" if "?" in text else "statement" for text in texts]})

    splits = DatasetDict(
        train=labelled(spanish[:500]),
        validation=labelled(spanish[500:540]),
        test=labelled(spanish[480:500] + spanish[600:660]),
    )
    quick = {"bf16": False, "learning_rate": 5e-3, "disable_tqdm": True}
    adapted = lowres.adapt_encoder(
        monolingual(spanish[:660]),
        tmp_path / "a",
        held_out=[splits["test"], splits["validation"]],
        parent=encoder,
        max_steps=6,
        **quick,
    )
    losses = [point["loss"] for point in adapted.results["validation"]["curve"]]
    assert losses[-1] < losses[0] and adapted.results["corpus"]["dropped"]["also in a held-out set"] >= 120
    run = lowres.train_classifier(splits, tmp_path / "b", parent=adapted.folder, max_steps=150, **quick)
    assert run.results["corpus"]["dropped"]["also in a held-out set"] >= 20 and len(run.test) == 80
    assert run.results["test"]["macro_f1"] > 90 > run.results["test"]["majority"]["macro_f1"]
    assert [
        found["label"] for found in hf.pipeline("text-classification", run.folder)(list(run.test["text"]))
    ] == run.translations
    assert not list(tmp_path.rglob("training_args.bin"))


def test_held_out_text_is_known_in_a_models_folded_spelling():
    assert Sentences.of([monolingual(["El niño comió."])], ascii_fold=True).holds(["el nino comio"]).all()
