"""Surgery on published tokenizers, at their real sizes, with tiny random models."""

import base64
import json

import pytest
import transformers as hf
from helpers import reloaded, round_trip
from tiny import MBART_CODES, tiny_model

import hf_lowres as lowres
from hf_lowres.languages.text import normalize_text


def real_tokenizer(name, data):
    if name == "chinese_bart":
        return hf.BertTokenizer.from_pretrained(data / "bart_base_chinese")
    if name == "mbart":  # XLM-R has mBART's pieces
        spec = json.loads(hf.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base").backend_tokenizer.to_str())
        pieces = [tuple(piece) for piece in spec["model"]["vocab"][:-1]] + [
            (code, 0.0) for code in [*MBART_CODES, "<mask>"]
        ]
        steps = spec["normalizer"].get("normalizers", [spec["normalizer"]])
        return hf.MBartTokenizer(pieces, _spm_precompiled_charsmap=base64.b64decode(steps[0]["precompiled_charsmap"]))
    return hf.AutoTokenizer.from_pretrained("facebook/bart-large-cnn" if name == "bart" else data / "marian_fr_pl")


def flores(data, language):
    return [
        normalize_text(line) for line in (data / f"flores200/dev/{language}.dev").read_text("utf-8").split("\n")[:150]
    ]


@pytest.mark.parametrize("name", ["chinese_bart", "mbart", "bart", "marian"])
def test_every_operation_at_full_size(name, data, tmp_path):
    tokenizer = real_tokenizer(name, data)
    texts = {language: flores(data, language) for language in ("bod_Tibt", "uig_Arab")}
    chinese, hindi = flores(data, "zho_Hans"), flores(data, "hin_Deva")
    everything = [*chinese, *hindi, *texts["bod_Tibt"], *texts["uig_Arab"]]
    pair = lowres.extend_vocabulary(tiny_model(name, tokenizer), tokenizer, hindi, 200)
    pair = lowres.trim_vocabulary(*pair, everything)
    pair = lowres.add_language(*lowres.remap_by_frequency(*pair, texts, chinese, pieces=300), "bo")
    _, edited = reloaded(*pair, tmp_path)
    assert round_trip(edited, everything) == everything
    assert lowres.vocabulary_report(edited, texts["bod_Tibt"]).tokens_per_word < sum(map(len, texts["bod_Tibt"])) / sum(
        2 * len(text.split()) for text in texts["bod_Tibt"]
    )


def test_chinese_bart_loads_with_its_own_tokenizer(data, tmp_path):
    tokenizer = real_tokenizer("chinese_bart", data)
    tiny_model("chinese_bart", tokenizer).save_pretrained(tmp_path)
    (tmp_path / "vocab.txt").write_bytes((data / "bart_base_chinese/vocab.txt").read_bytes())
    assert lowres.load_pretrained(tmp_path)[1].get_vocab() == tokenizer.get_vocab()


@pytest.mark.parametrize("name", ["google/flan-t5-small", "google-t5/t5-small"])
def test_a_real_parent_still_translates_after_surgery(name, tmp_path):
    prompt, sample = "translate English to German: The house is small.", lowres.generate_sample(200)

    def output(model, tokenizer):
        return tokenizer.decode(model.generate(**tokenizer(prompt, return_tensors="pt"))[0], skip_special_tokens=True)

    parent = lowres.load_pretrained(name)
    expected = output(*parent)
    pair = lowres.remap_by_frequency(*parent, {"qaa": sample["target"]}, [prompt, expected], pieces=100)
    pair = lowres.trim_vocabulary(*pair, [prompt, expected, *sample["target"]])
    assert "Haus" in expected and output(*reloaded(*pair, tmp_path)) == expected
