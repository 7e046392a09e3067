import io
import json
import shutil
import tarfile

import torch
from helpers import ROOT, run_python
from standin import stand_in
from tiny import tiny_model, tiny_parent
from transformers import AutoConfig, BertTokenizer, MarianMTModel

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
