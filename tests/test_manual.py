import io
import json
import re
import shlex
import sys

import pytest
from helpers import ROOT, run_cli, write_tsv
from tiny import tiny_parent

from hf_lowres.recipes.train import train_translator

QUICK = {"max_steps": 2, "generation_max_length": 4, "validation_examples": 4, "bf16": False}


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / name).read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def short_runs(tmp_path, monkeypatch):
    """The manual's own code, with each run cut to two steps of a tiny model."""
    for part in tiny_parent("t5"):
        part.save_pretrained(tmp_path / "parent")
    runs = []

    def short(*given, **own):
        runs.append(train_translator(*given, **own | QUICK | {"parent": "parent"}))
        return runs[-1]

    for module in ("hf_lowres", "hf_lowres.cli.train"):
        monkeypatch.setattr(f"{module}.train_translator", short)
    monkeypatch.chdir(tmp_path)
    yield
    assert runs


def test_the_tutorial(monkeypatch, capsys):
    exec(blocks("docs/tutorial.md", "python")[0])
    for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        typed, _, command = line.rpartition(" | ")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(" ".join(shlex.split(typed)[1:]).encode())))
        run_cli(*shlex.split(command)[1:])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("2,000  rows read", "qaa-es", "model.safetensors"))


def test_the_notebook(capsys):
    cells = json.loads((ROOT / "examples/tutorial.ipynb").read_bytes())["cells"]
    exec(
        "\n".join(
            code for cell in cells if cell["cell_type"] == "code" and (code := "".join(cell["source"]))[0] != "%"
        ),
        {},
    )
    assert "These would go to your-name/your-model, privately" in capsys.readouterr().out


def test_the_readme(sample, tmp_path, capsys):
    write_tsv(tmp_path / "pairs.tsv", sample)
    exec(blocks("README.md", "python")[0])
    assert re.fullmatch(r"[\d.]+ \[.*\]\n", capsys.readouterr().out)
