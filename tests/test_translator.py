import json
import logging
import select
import shutil
import subprocess
import sys

import pytest
import torch
from helpers import fitted, run_cli, run_python, same_weights, weights
from tiny import tiny_parent

import hf_lowres as lowres
from hf_lowres.generation import cache
from hf_lowres.generation.decoding import by_consensus, is_loop
from hf_lowres.generation.documents import fitting_parts
from hf_lowres.generation.spelling import Speller
from hf_lowres.languages.text import joined
from hf_lowres.vocabulary.encoding import token_ids

GREEDY = {"num_beams": 1, "max_new_tokens": 8}


def saved(pair, folder):
    for part in pair:
        part.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def translator(trained):
    return lowres.Translator.from_pretrained(trained[0])


def test_the_engines_agree_after_surgery(parent, sample, tmp_path):
    model, tokenizer = lowres.add_language(*lowres.trim_vocabulary(*fitted(parent, sample, 40), sample), "qab")
    model.generation_config.forced_eos_token_id = model.generation_config.bad_words_ids = None
    folder, texts = saved((model, tokenizer), tmp_path), sample["source"][:8]
    fast = lowres.Translator.from_pretrained(folder, precision="float32")
    slow = lowres.Translator.from_pretrained(folder, engine="transformers")
    assert fast.fast is not None and slow.fast is None
    framing = fast.profile.framer("es", "qab")
    assert framing == slow.profile.framer("es", "qab")
    ids = token_ids(tokenizer, texts)
    assert fast.speller.encode(texts) == ids and fast.speller.decode(ids) == texts
    sources = [[*framing.source_prefix, *row, *framing.source_suffix] for row in ids]
    options = {"num_beams": 1}
    one, other = (t._engine({}).generate(sources, framing, [8] * 8, options, None, True) for t in (fast, slow))
    assert [found.ids for [found] in one] == [found.ids for [found] in other]
    assert [h.log_probability for [h] in one] == pytest.approx([h.log_probability for [h] in other], abs=0.01)
    assert Speller.of(tokenizer).decode([[*framing.source_prefix, *ids[0], *framing.source_suffix]]) == texts[:1]


def test_a_wrong_conversion_is_caught_and_transformers_takes_over(tmp_path, monkeypatch, caplog):
    folder = saved(tiny_parent("mbart"), tmp_path)
    monkeypatch.setattr("hf_lowres.families.mbart.MBart.normalizes_first", False)
    translator = lowres.Translator.from_pretrained(folder)
    assert translator.fast is None and "Using transformers" in caplog.text
    assert len(translator.translate(["el perro"], "es", "en", **GREEDY)) == 1


def test_converting_in_memory_leaves_the_model_alone():
    model, tokenizer = tiny_parent("marian")
    before, config = weights(model), model.config.to_dict()
    assert lowres.Translator(model, tokenizer).accelerate().fast is not None
    assert same_weights(before, weights(model)) and model.config.to_dict() == config


def test_the_cache_follows_the_content(tmp_path):
    model, tokenizer = tiny_parent("t5")
    first = cache.converted(str(saved((model, tokenizer), tmp_path / "a")), "int8")
    assert cache.converted(str(shutil.copytree(tmp_path / "a", tmp_path / "b")), "int8") == first
    with torch.no_grad():
        model.shared.weight[5, 0] += 1
    assert cache.converted(str(saved((model, tokenizer), tmp_path / "a")), "int8") != first


def test_a_warm_command_imports_no_torch(trained, translator):
    code = "import sys; from hf_lowres.cli import main; main(sys.argv[1:]); "
    code += "assert not {'torch', 'datasets'} & set(sys.modules)"
    done = run_python("-c", code, "translate", trained[0], input="El perro.\n\n" * 5)
    assert done.stdout.split("\n") == [*translator.translate(["El perro.", ""] * 5), ""]


def test_a_line_is_answered_while_the_input_stays_open(trained, translator):
    words = [sys.executable, "-m", "hf_lowres", "translate", trained[0]]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        print("El perro.", file=process.stdin, flush=True)
        assert select.select([process.stdout], [], [], 60)[0]
        assert [process.stdout.readline().strip()] == translator.translate(["El perro."])
    assert process.returncode == 0


def test_int8_beams_score_as_generate_does(trained, translator, sample):
    slow = lowres.Translator.from_pretrained(trained[0], engine="transformers")
    fast, exact = (
        lowres.score(t.translate(sample["source"][:100]), sample["target"][:100]).chrf for t in (translator, slow)
    )
    assert exact > 70 and abs(fast - exact) < 1


def test_documents_keep_their_shape(translator, sample):
    a, b = [text for text in sample["source"] if text.endswith(".")][:2]
    x, y = translator.translate([a, b])
    assert x != y and translator.translate([f"{a} {b}\n\n{b}", " ", a]) == [f"{x} {y}\n\n{y}", "", x]
    [long] = translator.translate_in_detail([", ".join([a[:-1].lower()] * 120)], num_beams=1)
    assert "cut" in long.flags and " ".join(part.source for part in long.sentences) == long.source
    assert joined(["你好。", "再见。"]) == "你好。再见。"
    assert fitting_parts("e\u0331" * 8, lambda part: len(part) < 6) == ["e\u0331" * 2] * 4


def test_the_limit_follows_the_input_and_faults_are_flagged(trained, translator, sample, tmp_path, caplog):
    text, folder = max(sample["source"], key=len), shutil.copytree(trained[0], tmp_path / "model")
    settings = json.loads((folder / "generation_config.json").read_text())
    (folder / "generation_config.json").write_text(json.dumps(settings | {"max_length": 4}))
    assert lowres.Translator.from_pretrained(folder).translate([text]) == translator.translate([text])
    assert translator.translate_in_detail([text, "ж"], max_new_tokens=2)[0].flags == ("truncated",)
    assert "lacks these characters: ж" in caplog.text
    assert is_loop([1, 2, 3] * 6, range(9)) and not is_loop([1, 2, 3] * 6, [7, 8] * 9) and not is_loop(range(40), [1])


@pytest.mark.parametrize("engine", ["ctranslate2", "transformers"])
def test_n_best_sampling_mbr_and_confidence(trained, sample, engine):
    translator, texts = lowres.Translator.from_pretrained(trained[0], engine=engine), sample["source"][:6]
    for found in translator.translate_in_detail(texts, n_best=5):
        assert len(found.alternatives) == 5 and found.alternatives[0] == found.text != found.alternatives[-1]
    drawn = [translator.translate(texts, do_sample=True, temperature=2.0, seed=seed) for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]
    chosen = translator.translate(texts, mbr=12, temperature=1.2)
    assert lowres.score(chosen, sample["target"][:6]).chrf > lowres.score(drawn[0], sample["target"][:6]).chrf + 10
    usual, odd = translator.translate_in_detail([texts[0], "la la ve ve el de sopa un"])
    assert 0 < odd.confidence < usual.confidence <= 1
    assert by_consensus(["abc xyz", "the cat sat", "the cat sat down", "cat sat down"])[0] == 2


def test_any_generation_setting_works_by_name(trained, sample, caplog):
    translator = lowres.Translator.from_pretrained(trained[0])
    with caplog.at_level(logging.WARNING):
        assert translator.translate(sample["source"][:1], encoder_repetition_penalty=1.01)[0]
    assert "CTranslate2 lacks encoder_repetition_penalty" in caplog.text
    with pytest.raises(lowres.InputError, match="no generation setting called beams"):
        translator.translate(["a"], beams=2)


def test_the_command_writes_alternatives(trained, sample, tmp_path, capsys):
    (tmp_path / "in.txt").write_text(sample["source"][0] + "\n\n", "utf-8")
    run_cli("translate", trained[0], tmp_path / "in.txt", "--n-best", 3)
    first, blank = map(json.loads, capsys.readouterr().out.splitlines())
    assert len(first["alternatives"]) == 3 and 0 < first["confidence"] < 1 and blank["text"] == ""


def test_t5_repeats_its_own_prefix_for_each_sentence():
    translator = lowres.Translator.from_pretrained("google-t5/t5-small")
    [found] = translator.translate(["translate English to German: The house is small. The dog is old."])
    assert found == "Das Haus ist klein. Der Hund ist alt."
