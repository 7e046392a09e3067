from types import SimpleNamespace

import pytest
from datasets import Dataset
from tiny import tiny_parent

import hf_lowres as lowres
from hf_lowres.recipes.parents import choose_parent
from hf_lowres.recipes.settings import JobSettings, split_settings


def test_auto_chooses_by_hardware_and_language(monkeypatch, caplog):
    monkeypatch.setattr("hf_lowres.recipes.parents.load_config", lambda name: None)
    caplog.set_level("INFO", "hf_lowres")

    def pairs(source, target, size, text="mari mari"):
        row = {"source": "good day", "target": text, "source_lang": source, "target_lang": target}
        return Dataset.from_list([row]).select([0] * size)

    cases = [
        (pairs("es", "arn", 10**4), False, "google/flan-t5-small"),
        (pairs("es", "arn", 10**5), False, "scratch"),
        (pairs("en", "bo", 10**4, "བཀྲ་ཤིས"), False, "scratch"),
        (pairs("eng", "pcm", 10**4), False, "google-t5/t5-small"),
        (pairs("es", "arn", 10**5), True, "facebook/m2m100_418M"),
        (pairs("es", "arn", 5 * 10**5), True, "scratch"),
    ]
    for corpus, has_gpu, parent in cases:
        assert choose_parent(corpus, has_gpu, JobSettings(), {}) == parent
    assert "242 MB" in caplog.text and "nllb" in caplog.text


@pytest.mark.parametrize(
    ("given", "parent"),
    [
        ({"minutes": 1}, "scratch"),
        ({"minutes": 1, "lora_rank": 8}, "small"),
        ({"minutes": 1, "new_tokens": 100}, "small"),
        ({"minutes": 2, "cores": 16}, "small"),
        ({"minutes": 0.5, "pairs": 1000}, "small"),
        ({"minutes": 8}, "small"),
        ({"minutes": 8, "bf16": False}, "scratch"),
        ({"minutes": 15}, "base"),
        ({"minutes": 15, "bf16": False}, "small"),
        ({"minutes": 15, "memory": 8e9}, "small"),
        ({"minutes": 15, "target_lang": "qu"}, "small"),
        ({"minutes": 60, "both_directions": True}, "small"),
    ],
)
def test_auto_chooses_what_the_time_allows(given, parent, monkeypatch):
    given = dict(given)
    cores, bf16, memory = given.pop("cores", 2), given.pop("bf16", True), given.pop("memory", 16e9)
    monkeypatch.setattr("hf_lowres.recipes.parents.load_config", lambda name: None)
    monkeypatch.setattr("hf_lowres.recipes.parents.own_cores", lambda: cores)
    monkeypatch.setattr("hf_lowres.recipes.parents.has_fast_bf16", lambda _: bf16)
    monkeypatch.setattr("hf_lowres.recipes.parents.virtual_memory", lambda: SimpleNamespace(total=memory))
    row = {"source": "a" * 20, "target": "b" * 25, "source_lang": "arn", "target_lang": given.pop("target_lang", "es")}
    corpus = Dataset.from_list([row]).select([0] * given.pop("pairs", 10_000))
    assert choose_parent(corpus, False, *split_settings(given, JobSettings)).endswith(parent)


def test_the_best_of_several_parents_goes_on(trained, tmp_path):
    for part in tiny_parent("t5"):
        part.save_pretrained(tmp_path / "random")
    splits = lowres.split_corpus(lowres.generate_sample(1260).select(range(1200, 1260)))
    run = lowres.train_translator(
        splits, tmp_path / "m", parent=f"{tmp_path / 'random'},{trained[0]}", trial_steps=1, max_steps=1
    )
    assert run.results["parent"]["name"] == "model" and run.results["test"]["chrf"] > 50
