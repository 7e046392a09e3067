import json
import re
import shutil
import socket
import subprocess
import sys
import time

import openpyxl
import pytest
from helpers import cli_error, run_cli, run_python, trainer_for, write_tsv
from huggingface_hub import ModelCard
from playwright.sync_api import expect, sync_playwright
from standin import stand_in
from tiny import tiny_parent

import hf_lowres as lowres
from hf_lowres.corpus.columns import from_columns, with_constant
from hf_lowres.hub.licenses import combined_license

MARKUP = "<img src=x onerror=\"document.title='hacked'\"> <b>bold</b> & =1+1"


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    quiet = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=quiet) as browser:
        page = browser.new_page()
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        yield page


def test_a_model_and_a_corpus_go_up_and_come_back(trained, sample, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "model")
    (folder / ".env").write_text("HF_TOKEN=planted-secret")
    shutil.copy(trained[1], folder / "corpus.tsv")
    synthetic = with_constant(sample.select(range(3)), "origin", "back-translated")
    lowres.mix_corpora([sample.select(range(3, 8)), synthetic]).to_json(tmp_path / "pairs.jsonl")
    snippet = re.search(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.DOTALL)[1]
    tested = json.loads((folder / "test_translations.jsonl").read_text("utf-8").split("\n")[0])
    (tmp_path / "script.py").write_text(
        "import datasets, hf_lowres\nfrom hf_lowres.cli import main\ndatasets.config.USE_PARQUET_EXPORT = False\n"
        "main(['push', 'model', 'us/listed', '--dry-run'])\n"
        "main(['push', 'model', 'us/model', '--ctranslate2'])\n"
        "main(['push', 'pairs.jsonl', 'us/pairs', '--data-license', 'cc-by-4.0'])\n"
        f"MODEL = 'us/model'\n{snippet}\nassert translate({tested['source']!r}) == {tested['translation']!r}\n"
        "translator = hf_lowres.Translator.from_pretrained(MODEL)\n"
        f"assert translator.translate([{tested['source']!r}]) == [{tested['translation']!r}]\n"
        "assert type(datasets.load_dataset('us/pairs', split='train')\n"
        "    .features['translation']) is datasets.Translation\n"
        "back, sent = hf_lowres.load_corpus('us/pairs', 'es', 'qaa'), hf_lowres.load_corpus('pairs.jsonl')\n"
        "assert back['source'] == sent['source'] and back['target'] == sent['target']\n"
        "main(['push', 'us/model', 'us/copy'])\n",
        "utf-8",
    )
    with stand_in(tmp_path) as hub:
        hub.repositories["us/model"], hub.private = {"vocab.json": b"{}", "notes.txt": b"theirs"}, {"us/model"}
        done = run_python("script.py", env=hub.env, cwd=tmp_path)
    assert hub.private == {"us/model", "us/pairs", "us/copy"} and "model.safetensors" in done.stdout
    arrived = hub.repositories["us/model"]
    assert {"ctranslate2/model.bin", "notes.txt"} <= arrived.keys() and not {
        "vocab.json",
        "report.html",
        "seen.npy",
    } & arrived.keys()
    for secret in ("planted-secret", str(tmp_path), tested["source"], trained[1].read_text("utf-8").split("\t")[0]):
        assert not any(secret.encode() in content for content in arrived.values())
    card = hub.repositories["us/pairs"]["README.md"].decode()
    assert "| back-translated | 3 |" in card and "| real | 5 |" in card and "license: cc-by-4.0" in card


@pytest.mark.parametrize(
    ("names", "combined"),
    [
        (["cc-by-nc-sa-3.0", "apache-2.0"], "cc-by-nc-sa-3.0"),
        (["cc0-1.0", "cc-by-nc-4.0"], "cc-by-nc-4.0"),
        ([None, "cc-by-nc-4.0"], "cc-by-nc-4.0"),
        (["cc-by-nc-sa-3.0", "cc-by-nc-4.0"], "cc-by-nc-sa-3.0"),
        (["cc-by-sa-4.0", "cc-by-nc-4.0"], "other"),
        (["cc0-1.0", "apache-2.0"], "apache-2.0"),
        (["Ask the elders first"], "other"),
        ([None, "apache-2.0"], None),
    ],
)
def test_the_licence_respects_both(names, combined):
    assert combined_license(names) == combined


def test_a_bare_trainer_writes_a_valid_card(sample, tmp_path):
    trainer = trainer_for(*tiny_parent("t5"), sample, tmp_path, lora_rank=2)
    trainer.train()
    trainer.create_model_card(license="cc-by-nc-4.0")
    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.pipeline_tag, card.data.language, card.data.license) == (
        "translation",
        ["es", "qaa"],
        "cc-by-nc-4.0",
    )
    assert "Low-Rank Adaptation" in card.text and "/tmp" not in card.content
    assert (
        lowres.portable_flags([f"en={tmp_path}/a.json", "--news", str(tmp_path)])
        == f"en=a.json --news {tmp_path.name} --push-to-hub REPO"
    )


def test_systems_are_compared_and_rated_blind(trained, tmp_path, capsys):
    test = lowres.generate_sample(1230).select(range(1200, 1230))
    (tmp_path / "other.txt").write_text("".join(f"={text[:12]}\r\n" for text in test["target"]), "utf-8-sig")
    words = [
        "evaluate",
        tmp_path / "other.txt",
        f"es-qaa={write_tsv(tmp_path / 't.tsv', test)}",
        "--compare",
        trained[0],
    ]
    run_cli(*words, "--rating-sheet", tmp_path / "s.xlsx", "--rated-sentences", 20, "--precision", "int8")
    printed = capsys.readouterr().out
    assert (
        re.search(r"model +\|.*\+\d+\.\d \(p = 0.001\)", printed)
        and "precision int8" in printed
        and "Off-target" in printed
    )
    workbook = openpyxl.load_workbook(tmp_path / "s.xlsx")
    header, *rows = workbook.active
    assert [cell.value for cell in header] == ["Item", "Source", "Output", "Fluency", "Relatedness", "Correctness"]
    assert len(rows) == 40 and {cell.data_type for row in rows for cell in row[:3]} == {"s"}
    assert 4 < sum(row[2].value.startswith("=") for row in rows[::2]) < 16  # in no fixed order
    for row in rows[:-1]:
        row[3].value = 2 if row[2].value.startswith("=") else 5
    workbook.save(tmp_path / "filled.xlsx")
    run_cli("ratings", tmp_path / "filled.xlsx", "--key", tmp_path / "s.key.json")
    assert re.search(r"Fluency .*model +\| 19 +\| 5.0 .*\+3.0", capsys.readouterr().out)
    rows[2][4].value = "good"
    workbook.save(tmp_path / "filled.xlsx")
    assert "filled.xlsx:4: Relatedness is 'good'" in cli_error(
        "ratings", tmp_path / "filled.xlsx", "--key", tmp_path / "s.key.json"
    )
    run_cli("evaluate", trained[0], write_tsv(tmp_path / "seen.tsv", lowres.generate_sample(10)))
    assert "so its scores are too high" in capsys.readouterr().out


def test_the_report_shows_any_text_as_text(page, trained, sample, tmp_path):
    test = from_columns(
        {
            "source": [MARKUP, "UN غَداً طِفلاً.", "ཕྲུ་གུ་འགྲོ།"],
            "target": [MARKUP, "نعم", "ཕྲུ་གུ"],
            "source_lang": ["es"] * 3,
            "target_lang": ["qaa"] * 3,
        }
    )
    splits = lowres.split_corpus(sample, test=test)
    lowres.train_translator(splits, tmp_path, parent=trained[0], max_steps=5, generation_max_length=8)
    page.goto((tmp_path / "report.html").as_uri())
    headings = page.locator("h2").all_inner_texts()
    assert (
        headings[:5] == ["Scores", "Learning curves", "Scores by length", "Corpus", "Vocabulary"] and len(headings) == 8
    )
    assert page.locator("img, dd b, script").count() == 0 and page.get_by_text(MARKUP, exact=True).count() == 2
    assert page.get_by_text("UN غَداً طِفلاً.").evaluate("node => getComputedStyle(node).direction") == "rtl"
    assert page.locator("mark").count() > 0 and page.locator("polyline").count() == 4
    assert page.get_by_text("parent before training").count() == 1 and page.requested == [page.url]


def test_the_page_translates_and_saves_corrections(page, trained, sample, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    [wanted] = lowres.Translator.from_pretrained(trained[0]).translate(sample["source"][:1])
    with subprocess.Popen(
        [sys.executable, "-m", "hf_lowres", "serve", trained[0], "--port", str(port)], cwd=tmp_path
    ) as server:
        try:
            while socket.socket().connect_ex(("127.0.0.1", port)) and server.poll() is None:
                time.sleep(0.2)
            page.requested.clear()
            page.goto(f"http://127.0.0.1:{port}")
            page.get_by_label("Source").fill(f"{sample['source'][0]}\n{MARKUP}")
            page.get_by_role("button", name="Translate").click()
            expect(page.get_by_label("Translation, which")).to_have_value(
                re.compile(re.escape(wanted) + "\n"), timeout=30_000
            )
            expect(page.locator("#doubts")).to_contain_text(re.compile("unspellable", re.IGNORECASE))
            page.get_by_label("Translation, which").fill(f"first\n{MARKUP}")
            page.get_by_role("button", name="Save correction").click()
            expect(page.get_by_label("Status")).to_have_value("Saved 2 to corrections.jsonl.")
            page.get_by_role("tab", name="File").click()
            page.locator("input[type=file]").set_input_files(
                {"name": "a.txt", "mimeType": "text/plain", "buffer": f"{sample['source'][0]}\r\n".encode("utf-16")}
            )
            with page.expect_download() as download:
                page.locator("a[download='translation.txt']").click()
            assert download.value.path().read_text("utf-8") == wanted + "\n"
            assert page.title() == "hf_lowres" and page.locator("img[src=x]").count() == 0
            assert [url for url in page.requested if not re.match(r"(blob:)?http://127\.0\.0\.1|data:", url)] == []
        finally:
            server.terminate()
    corrections = lowres.load_corpus(tmp_path / "corrections.jsonl")
    assert corrections["target"] == ["first", MARKUP] and corrections["source_lang"] == ["es"] * 2
