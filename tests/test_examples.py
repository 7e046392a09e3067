import io
import json
import re
import runpy
import shutil
import sys
import tarfile
from functools import partial

import pytest
import torch
from helpers import ROOT, run_python, write_tsv
from standin import stand_in
from tiny import tiny_model, tiny_parent
from transformers import AutoConfig, BertTokenizer, MarianMTModel, RobertaConfig, RobertaForMaskedLM

import hf_lowres as lowres

MAPUDUNGUN = ROOT / "examples/mapudungun_transfer.py"
QUICK = ["--max-steps", "2", "--generation-max-length", "4", "--validation-examples", "4", "--bf16", "false"]


def files_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_paper_runs_with_no_corpus_or_parent_flag(data, tmp_path):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        tar.add(data / "avenue", "mapudungun-corpus")
    parent = shutil.copytree(data / "marian_fr_pl", tmp_path / "parent", copy_function=shutil.copyfile)
    parent.chmod(0o755)
    MarianMTModel(AutoConfig.from_pretrained(parent)).to(torch.float16).save_pretrained(tmp_path / "weights")
    shutil.move(tmp_path / "weights/model.safetensors", parent)
    (parent / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    with stand_in(tmp_path) as hub:
        hub.files["/avenue.tar.gz"] = archive.getvalue()
        hub.repositories["Helsinki-NLP/opus-mt-es-fi"] = files_of(parent)
        launch = ["-m", "accelerate.commands.launch", MAPUDUNGUN, *QUICK, "--generation-num-beams", "1"]
        done = run_python(*launch, env=hub.env, cwd=tmp_path)
    folder = tmp_path / "runs/mapudungun-es-arn"
    results = json.loads((folder / "results.json").read_text("utf-8"))
    assert [results["corpus"][name] for name in ("train", "validation", "test")] == [10_000, 1250, 1250]
    assert "copy the source" in done.stdout
    card = (folder / "README.md").read_text("utf-8")
    assert "license: cc-by-nc-sa-3.0" in card and "opus-mt-es-fi. Licence: apache-2.0" in card


def test_what_is_out_of_reach_is_named_with_a_command_that_works(tmp_path):
    with stand_in(tmp_path) as hub:
        done = run_python(MAPUDUNGUN, env=hub.env, cwd=tmp_path, check=False)
    assert done.returncode == 1 and "Traceback" not in done.stderr and not (tmp_path / "runs").exists()
    assert "Cannot load Helsinki-NLP/opus-mt-es-fi" in done.stderr and "Cannot download the AVENUE" in done.stderr
    flags = done.stderr.split("mapudungun_transfer.py")[-1].split()
    with stand_in(tmp_path) as hub:
        done = run_python(MAPUDUNGUN, *flags, *QUICK, "--push-to-hub", "us/sample", env=hub.env, cwd=tmp_path)
    assert "es-qaa" in done.stdout and "validation loss" in done.stderr and "us/sample" in hub.private
    assert b"Mapudungun" not in hub.repositories["us/sample"]["README.md"]


def test_several_parents_are_compared(tmp_path):
    for name in ("marian", "t5"):
        for part in tiny_parent(name):
            part.save_pretrained(tmp_path / name)
    done = run_python(MAPUDUNGUN, "--sample", "--pairs", "50", "--parent", "marian", "t5", *QUICK, cwd=tmp_path)
    assert "(p = " in done.stdout and "Validation chrF by step" in done.stdout
    assert (tmp_path / "runs/sample/validation.png").stat().st_size > 1000


def test_minority_languages_train_jointly_from_the_default_parent(data, tmp_path):
    tokenizer = BertTokenizer.from_pretrained(data / "bart_base_chinese")
    tiny_model("chinese_bart", tokenizer).save_pretrained(tmp_path / "parent")
    shutil.copyfile(data / "bart_base_chinese/vocab.txt", tmp_path / "parent/vocab.txt")
    folders = ["--ntrex", data / "ntrex", "--flores", data / "flores200"]
    with stand_in(tmp_path) as hub:
        hub.repositories["fnlp/bart-base-chinese"] = files_of(tmp_path / "parent")
        run_python(ROOT / "examples/joint_minority_translation.py", *folders, *QUICK, env=hub.env, cwd=tmp_path)
    directions = json.loads((tmp_path / "runs/joint-minority/results.json").read_text("utf-8"))["test"]["directions"]
    assert directions.keys() == {"mn-zh", "bo-zh", "ug-zh"}
    assert all("tok:char" in scores["signatures"]["bleu"] for scores in directions.values())


def saved_parent(name, folder):
    for part in tiny_parent(name):
        part.save_pretrained(folder / "parent")
    return ["--parent", folder / "parent", *QUICK, "--generation-num-beams", "1", "--eval-steps", "2"]


def lines(folder, name, texts):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("\n".join(texts), "utf-8")
    return folder / name


def run_example(name, *words, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return capsys.readouterr().out


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return partial(run_example, monkeypatch=monkeypatch, capsys=capsys)


def test_charspan(example, sample, tmp_path):
    for split, rows in (("dev", sample[:20]), ("devtest", sample[20:40])):
        for code, side in (("spa", "source"), ("cat", "source"), ("glg", "source"), ("eng", "target")):
            lines(tmp_path, f"{split}/{code}_Latn.{split}", rows[side])
    train = write_tsv(tmp_path / "train.tsv", sample)
    table = example(
        "charspan_zero_shot.py", "--train", train, "--flores", ".", "--baseline", *saved_parent("t5", tmp_path)
    )
    assert re.search(r"cat_Latn-en +\| noisy .*p = ", table)


def test_lingala(example, tmp_path):
    text = lowres.generate_sample(1000)
    for name, side in (("src.eng", "source"), ("ref.afr", "target"), ("ref.swa", "target"), ("ref.zul", "target")):
        lines(tmp_path, f"newstest2019-{name}.txt", text[side][800:860])
    files = ["--tico", write_tsv(tmp_path / "t.tsv", text.select(range(800))), "--ntrex", "."]
    files += ["--news", lines(tmp_path, "news.txt", text["target"][860:]), "--pretraining-steps", 1]
    table = example(
        "lingala_pretraining.py", *files, "--mixes", "none", "lingala", "all", *saved_parent("scratch", tmp_path)
    )
    assert re.search(r"en-ln +\| all .*p = ", table)
    steps = [
        json.loads((tmp_path / f"runs/lingala/{name}/results.json").read_bytes())["train"]["steps"]
        for name in ("none", "all-pretrained", "all")
    ]
    assert steps == [3, 1, 2]


def test_pidgin(example, trained, tmp_path):
    text = lowres.generate_sample(1700)[1200:]
    pairs = [
        json.dumps({"translation": {"en": a, "pcm": b}}) for a, b in zip(text["source"], text["target"], strict=True)
    ]
    for name, rows in (("train", pairs[:200]), ("dev", pairs[200:220]), ("test", pairs[220:240])):
        lines(tmp_path, f"{name}.json", rows)
    treebank = lines(tmp_path, "t.conllu", ["# text_en = The dog.", "# text_ortho = Di dog.", "1\tDi", "", ""])
    files = ["--mafand", ".", "--english", lines(tmp_path, "en.txt", text["source"][300:340]), "--treebank", treebank]
    flags = ["--parent", trained[0], "--no-both-directions", "--learning-rate", 1e-6, "--generation-num-beams", 1]
    table = example("pidgin_adaptive_training.py", *files, *flags, *QUICK, "--systems", "treebank", "spelling", "tat")
    assert re.search(r"en-pcm +\| tat .*p = ", table)


def test_sentiment(example, sample, tmp_path):
    tokenizer = tiny_parent("bart")[1]
    config = RobertaConfig(vocab_size=len(tokenizer), hidden_size=24, num_hidden_layers=1, intermediate_size=8)
    for part in (RobertaForMaskedLM(config), tokenizer):
        part.save_pretrained(tmp_path / "parent")
    rows = [f"{text}\t{'negative' if ' no ' in text else 'positive'}" for text in sample["source"]]
    for name, part in (("train", rows[:100]), ("dev", rows[100:120]), ("test", rows[120:150])):
        lines(tmp_path, f"{name}.tsv", ["tweet\tlabel", *part])
    flags = ["--parent", "parent", "--max-steps", 2, "--adaptation-steps", 2, "--systems", "random-weights", "cat"]
    assert re.search(r"\| cat .*p = ", example("pidgin_sentiment.py", "--naijasenti", ".", *flags))


def test_zmbart_and_meta_xnlg(example, tmp_path):
    text, data = lowres.generate_sample(1440), []
    for number, code in enumerate(("en", "es", "de", "qaa")):
        own = text["target" if number % 2 else "source"][360 * number : 360 * (number + 1)]
        rows = [json.dumps({"text": " ".join(own[at : at + 5]), "title": own[at + 5]}) for at in range(0, 360, 6)]
        data.append(f"{code}={lines(tmp_path, code + '.jsonl', rows)}")
    flags = ["headline", *data, "--auxiliary-steps", 1, "--max-characters", 80, "--output-dir", "out"]
    flags += saved_parent("mbart", tmp_path)
    assert re.search(r"\| masking .*p = ", example("zmbart_zero_shot.py", *flags, "--systems", "plain", "masking"))
    table = example("meta_xnlg.py", *flags, "--clusters", 2, "--meta-steps", 2, "--baseline")
    assert re.search(r"\| meta-xnlg .*p = ", table) and "ROUGE-L" in table
    [found] = lowres.Translator.from_pretrained("out/meta").translate_in_detail(["Uno. Dos. " * 400], "qaa")
    assert "cut" in found.flags and len(found.sentences) == 1
