import errno
import json
import os
import re
import shutil

import pytest
from helpers import ROOT, TINY_FLAGS, cli_error, run_cli, run_python, same_weights, write_tsv
from huggingface_hub import ModelCard
from standin import stand_in
from tiny import FAMILIES, tiny_parent

import hf_lowres as lowres
from hf_lowres.recipes.settings import JobSettings, read_settings, split_settings
from hf_lowres.trainers.averaging import read_weights

LANGUAGES = ["--source-lang", "es", "--target-lang", "qaa"]
QUICK = [*LANGUAGES, *TINY_FLAGS, "--max-steps", "4", "--generation-max-length", "6"]


def results_of(folder):
    return json.loads((folder / "results.json").read_text("utf-8"))


def rows_translated(folder):
    return [json.loads(line) for line in (folder / "test_translations.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture
def corpus(tmp_path):
    return write_tsv(tmp_path / "pairs.tsv", lowres.generate_sample(60))


def test_help_and_import_load_nothing_heavy():
    script = "import sys, hf_lowres.cli\ntry: hf_lowres.cli.main(['train', '--help'])\nfinally: print(*sys.modules)"
    words = run_python("-c", script).stdout.split()
    assert "--minutes" in words and not {"torch", "transformers", "datasets", "numpy"} & set(words)


def test_every_public_name_imports():
    assert all(getattr(lowres, name) is not None for name in lowres.__all__)


def test_a_tiny_model_really_learns(trained):
    results = results_of(trained[0])
    assert results["test"]["chrf"] > 80 and results["test"]["copy"]["chrf"] < 15
    corpus = results["corpus"]
    assert (
        corpus["read"]
        == 1200
        == corpus["train"] + corpus["validation"] + corpus["test"] + sum(corpus["dropped"].values())
    )
    assert results["train"]["examples"] == corpus["train"] and results["train"]["seconds"] > 0


def test_the_card_has_the_scores_and_no_sentence_or_markup(trained):
    card = ModelCard.load(trained[0] / "README.md")
    assert card.data.eval_results[1].metric_value == results_of(trained[0])["test"]["chrf"]
    assert "copy the source" in card.text and r"\<b\>Us\</b\> \| \[x\](y)" in card.text
    assert not any(row["source"] in card.content for row in rows_translated(trained[0]))
    assert str(trained[0].parent) not in card.content + (trained[0] / "results.json").read_text("utf-8")


def test_the_cards_code_reproduces_the_scored_output_without_hf_lowres(trained, tmp_path):
    splits = lowres.split_corpus(lowres.generate_sample(60), validation=0, test=3)
    folders = [trained[0]]
    for name in FAMILIES:
        for part in tiny_parent(name):
            part.save_pretrained(tmp_path / f"{name}-parent")
        settings = {"max_steps": 1, "bf16": False, "generation_max_length": 8, "both_directions": len(folders) % 2 == 1}
        folders.append(
            lowres.train_translator(splits, tmp_path / name, parent=tmp_path / f"{name}-parent", **settings).folder
        )
    script = "import sys\nsys.modules['hf_lowres'] = None\n"
    for folder in folders:
        code = re.search(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.DOTALL)[1]
        script += f"MODEL = {str(folder)!r}\n{code}"
        for row in rows_translated(folder)[: 30 if folder == trained[0] else 3]:
            script += f"assert ' '.join(translate({row['source']!r}).split()) == {row['translation']!r}, MODEL\n"
    (tmp_path / "plain.py").write_text(script, "utf-8")
    run_python(tmp_path / "plain.py")


def test_translate_keeps_the_lines_and_reports_what_it_cannot_spell(trained):
    first, second = rows_translated(trained[0])[:2]
    text = f"\ufeff{first['source']}\r\n\r\n{second['source']}\nЖ\u2028b"
    done = run_python("-m", "hf_lowres", "translate", trained[0], input=text, encoding="utf-8")
    lines = done.stdout.split("\n")
    assert lines[:3] == [first["translation"], "", second["translation"]] and len(lines) == 5
    assert "lacks these characters: Ж" in done.stderr


def test_evaluate_repeats_the_test_score(trained, tmp_path, capsys):
    rows = [{"source": row["source"], "target": row["reference"]} for row in rows_translated(trained[0])]
    run_cli("evaluate", trained[0], write_tsv(tmp_path / "test.tsv", rows), "--json")
    assert json.loads(capsys.readouterr().out) == results_of(trained[0])["test"]


def test_a_language_that_the_model_does_not_write_is_an_error(trained):
    assert "does not write fr" in cli_error("translate", trained[0], trained[1], "--target-lang", "fr")


def test_flags_override_the_file_and_the_test_can_be_skipped(corpus, tmp_path):
    (tmp_path / "a.yaml").write_text("learning-rate: 2e-3\nseed: 1\nscore_test: no\nlowercase: true\n")
    run_cli("train", corpus, "--output-dir", tmp_path / "out", "--config", tmp_path / "a.yaml", "--seed", "7", *QUICK)
    results = results_of(tmp_path / "out")
    assert (results["train"]["learning_rate"], results["train"]["seed"]) == (2e-3, 7) and "test" not in results
    translator = lowres.Translator.from_pretrained(tmp_path / "out")
    assert translator.translate(["EL PERRO"]) == translator.translate(["el perro"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--learning-rat", "1"], "Did you mean learning_rate"),
        (["--minutes", "soon"], "minutes is 'soon', but must be a number"),
        (["--optimizer", "sgd"], "must be one of auto, muon"),
        (["--row-init", "algined"], "must be one of aligned, rescaled"),
        (["--piece-method", "bpe"], "must be one of continued, sentencepiece"),
        (["--lr-scheduler-type", "wavy"], "wavy is not a valid"),
        (["--config", "missing.yaml"], "missing.yaml: No such file"),
        (["--new-tokens", "5"], "From scratch, set pieces"),
        (["--test", "missing.tsv"], "missing.tsv: no such file"),
        (["--source-lang", "Spanish!"], "not a language code"),
    ],
)
def test_bad_settings_get_one_message_and_leave_nothing(flags, message, corpus, tmp_path):
    assert message in cli_error("train", corpus, "--output-dir", tmp_path / "out", *QUICK, *flags)
    assert not (tmp_path / "out").exists()


def test_nothing_is_replaced_unasked_and_an_unfinished_run_resumes(corpus, tmp_path):
    out = tmp_path / "out"
    command = ["train", corpus, "--output-dir", out, *QUICK, "--save-total-limit", "9"]
    run_cli(*command)
    finished = read_weights(out)
    assert "--overwrite" in cli_error(*command)
    for name in ("results.json", "model.safetensors", "checkpoint-3/trainer_state.json"):
        (out / name).unlink()
    shutil.rmtree(out / "checkpoint-4")
    assert "seed was None, not 1" in cli_error(*command, "--seed", "1")
    written = (out / "checkpoint-1/model.safetensors").stat().st_mtime_ns
    run_cli(*command)
    assert (
        same_weights(read_weights(out), finished)
        and (out / "checkpoint-1/model.safetensors").stat().st_mtime_ns == written
    )
    run_cli(*command, "--seed", "1", "--overwrite")
    assert results_of(out)["train"]["seed"] == 1
    for name in ("settings.json", "README.md"):
        (tmp_path / name).write_text("mine")
        assert name in cli_error("train", corpus, "--output-dir", tmp_path, *QUICK)


def test_several_corpora_train_jointly_and_are_scored_apart(corpus, tmp_path):
    other = write_tsv(
        tmp_path / "other.tsv", [{"source": f"n {n} </s>"[: 4 if n else 9], "target": f"m {n}"} for n in range(90)]
    )
    files = [f"es-qaa={corpus}", f"en-qab={other}"]
    run_cli("train", *files, "--output-dir", tmp_path / "out", *QUICK[4:], "--both-directions", "--temperature", "2")
    results = results_of(tmp_path / "out")
    assert results["test"]["directions"].keys() == {"es-qaa", "en-qab", "qaa-es", "qab-en"}
    assert results["corpus"]["dropped"] == {"holding one of the tokenizer's special tokens": 1}


def test_vocab_reports_before_and_after_and_saves(corpus, tmp_path, capsys):
    for part in tiny_parent("nllb"):
        part.save_pretrained(tmp_path / "parent")
    corpus.write_text(corpus.read_text("utf-8") + "la\tlaª\n", "utf-8")
    flags = ["--new-tokens", "40", "--trim", "--add-language", "qaa", "--like", "es", "--output-dir", tmp_path / "out"]
    run_cli("vocab", tmp_path / "parent", corpus, *LANGUAGES, *flags)
    report = capsys.readouterr().out
    assert re.search(r"qaa: rewritten characters +\| 1 +\| 0", report) and "ª → a (1×, as in laª)" in report
    assert re.search(r"qaa: unknown characters +\| [1-9]\d* +\| 0", report)
    assert "qaa_Latn" in lowres.load_pretrained(tmp_path / "out")[1].all_special_tokens
    assert "--overwrite" in cli_error("vocab", tmp_path / "parent", corpus, *LANGUAGES, *flags)


def test_vocab_on_a_full_disk_keeps_the_model_that_it_was_to_replace(corpus, tmp_path, monkeypatch):
    for part in tiny_parent("nllb"):
        part.save_pretrained(folder := tmp_path / "parent")
    before = {file: file.read_bytes() for file in folder.iterdir()}

    def fill_up(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("numpy.save", fill_up)
    assert "disk is full" in cli_error("vocab", folder, corpus, *LANGUAGES, "--output-dir", folder, "--overwrite")
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_uploads_are_private_and_hold_only_the_model(trained, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "model")
    (folder / ".env").write_text("secret")
    with stand_in(tmp_path) as hub:
        run_python("-m", "hf_lowres", "push", folder, "us/model", env=hub.env)
        hub.repositories["us/public"] = {}
        refused = run_python("-m", "hf_lowres", "push", folder, "us/public", env=hub.env, check=False)
        assert "is public" in refused.stderr and not hub.repositories["us/public"]
        run_python("-m", "hf_lowres", "push", folder, "us/public", "--public", env=hub.env)
    assert hub.private == {"us/model"} and hub.repositories["us/public"] == hub.repositories["us/model"]
    model = ["model.safetensors", "config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"]
    assert hub.repositories["us/model"].keys() == {*model, "README.md", "results.json"}


@pytest.mark.parametrize("path", sorted((ROOT / "trainers").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_published_settings_run(path, tmp_path):
    if "sentiment" in path.stem:
        assert split_settings(read_settings(path, lowres.EncoderSettings), lowres.EncoderSettings)[1]
        return
    kind = lowres.PretrainingSettings if "pretraining" in path.stem else JobSettings
    settings = read_settings(path, kind)
    assert split_settings(settings, kind)[1]
    if settings.get("parent") == "scratch":
        settings["architecture"] |= {"d_model": 120, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    else:
        settings["parent"] = tmp_path / "parent"
        for part in tiny_parent("chinese_bart" if "bart" in path.stem else "marian"):
            part.save_pretrained(settings["parent"])
    settings |= {"max_steps": 2, "bf16": False, "generation_max_length": 5}
    if kind is not JobSettings:
        assert lowres.pretrain(lowres.generate_sample(40), tmp_path / "out", **settings).results["train"]["steps"] == 2
        return
    run = lowres.train_translator(lowres.split_corpus(lowres.generate_sample(40)), tmp_path / "out", **settings)
    assert run.results["train"]["steps"] == 2 and len(run.translations) == len(run.test) >= 4
