import json
from collections import Counter
from random import Random
from statistics import fmean

import pytest
from helpers import TINY, TINY_FLAGS, cli_error, run_cli, trainer_for, write_tsv
from hypothesis import given
from hypothesis import strategies as st
from test_noise import SCRIPTS
from tiny import tiny_parent
from transformers import Seq2SeqTrainer, Seq2SeqTrainingArguments

import hf_lowres as lowres
from hf_lowres.corpus.columns import from_columns, group_rows
from hf_lowres.corpus.seen import Sentences
from hf_lowres.languages.sentences import split_sentences
from hf_lowres.noise.tokens import even_spans, masked, poisson_spans, span_targets
from hf_lowres.recipes.pretraining_data import mixed, task_rows
from hf_lowres.vocabulary.language import with_languages

QUICK = {"max_steps": 2, "bf16": False, "architecture": TINY, "disable_tqdm": True}


def monolingual(texts, lang="es"):
    return from_columns({"text": list(texts), "lang": [lang] * len(texts)})


@pytest.mark.parametrize("size", [1, 2, 7, 200])
def test_mask_rates_hold_on_average_at_any_length(size):
    chance = Random(0)
    for rate, draw in (
        (0.3, lambda: poisson_spans(size, 0.3, 3.5, chance)),
        (0.15, lambda: even_spans(size, 0.15, 3, 99, chance)),
    ):
        assert fmean(sum(b - a for a, b in draw()) / size for _ in range(4000)) == pytest.approx(rate, abs=0.015)


def test_span_lengths_follow_their_distributions():
    chance = Random(0)
    lengths = [b - a for _ in range(30) for a, b in poisson_spans(4000, 0.3, 3.5, chance)]
    assert fmean(lengths) == pytest.approx(3.5, abs=0.1) and lengths.count(0) / len(lengths) == pytest.approx(
        0.03, abs=0.008
    )
    assert [len(even_spans(400, 0.15, 3, most, chance)) for most in (99, 5)] == [20, 5]


@given(st.integers(0, 60), st.floats(0, 1), st.integers(0, 99))
def test_span_corruption_loses_nothing(size, rate, seed):
    ids, sentinels = list(range(size)), list(range(-1, -101, -1))
    spans = even_spans(size, rate, 3, 99, Random(seed))
    source, target = masked(ids, spans, sentinels), span_targets(ids, spans, sentinels)
    hidden = {mark: target[target.index(mark) + 1 : target.index(mark - 1)] for mark in source if mark < 0}
    assert [token for item in source for token in hidden.get(item, [item])] == ids


@pytest.mark.parametrize("text", [*SCRIPTS, ""])
@pytest.mark.parametrize(("family", "rate"), [("scratch", 0.3), ("t5", 0.15)])
def test_the_collator_masks_its_share_in_any_script(text, family, rate):
    model, tokenizer = lowres.extend_vocabulary(*tiny_parent(family), SCRIPTS)
    collator, ids = lowres.DenoisingCollator(tokenizer, model), tokenizer(text).input_ids
    batch = collator([{"text": text}] * 1500)
    gone = [(Counter(ids) - Counter(row)).total() for row in batch["input_ids"].tolist()]
    assert fmean(gone) == pytest.approx(rate * (len(ids) - 1), rel=0.15)
    assert (
        (batch["labels"] == batch["labels"].new_tensor(ids)).all()
        if family == "scratch"
        else batch["labels"][0, 0] in collator.sentinels
    )


def test_a_tenth_of_the_masks_are_random_tokens_and_sentences_are_permuted():
    model, tokenizer = tiny_parent("bart")
    sources = lowres.DenoisingCollator(tokenizer, model)([{"text": "X" * 300}] * 100)["input_ids"]
    random = (sources > 3) & (sources != tokenizer.mask_token_id) & (sources != tokenizer.convert_tokens_to_ids("X"))
    assert random.sum() / (random.sum() + (sources == tokenizer.mask_token_id).sum()) == pytest.approx(0.1, abs=0.02)
    batch = lowres.DenoisingCollator(tokenizer, model, mask_rate=0)(
        [{"text": "Uno va. Dos va. Tres va.", "lang": "es"}] * 60
    )
    assert len(set(tokenizer.batch_decode(batch["input_ids"], skip_special_tokens=True))) == 6
    assert set(tokenizer.batch_decode(batch["labels"], skip_special_tokens=True)) == {"Uno va. Dos va. Tres va."}


@given(st.lists(st.sampled_from([*SCRIPTS, " ", "\n", "Mr. X", "。", '"', "..."]), max_size=8).map("".join))
def test_sentences_join_to_the_text(text):
    assert "".join(split_sentences(text, "bo")) == text


@pytest.mark.parametrize("sentence", [SCRIPTS[0] + " ", SCRIPTS[1] + " ", SCRIPTS[3] + " །", "我们去。", "هل ذهب؟ "])
def test_sentences_are_found_in_any_script(sentence):
    assert split_sentences(sentence * 3) == [sentence] * 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "water mai\r\nhouse ndako\r\nstray\r\n"),
        ("a.tsv", "water\tmai\nhouse\tndako"),
        ("a.csv", "Lingala;English\nmai;water\nndako;house\n"),
    ],
)
def test_dictionaries_are_read(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8-sig")
    entries = lowres.load_dictionary(tmp_path / name, "en", "ln")
    assert (entries["source"], entries["target"]) == (["water", "house"], ["mai", "ndako"])


def test_dictionary_noise_prefers_phrases_and_keeps_its_rate():
    entries = [("new", "sika"), ("New York", "NY"), ("中文", "zh"), ("ཕྲུ་གུ་", "child")]
    assert lowres.DictionaryNoise(entries, 1)("new york, New renew 说中文 ཕྲུ་གུ་འགྲོ") == "NY, sika renew 说zh child་འགྲོ"
    assert lowres.DictionaryNoise(entries)("new " * 3000).count("sika") == pytest.approx(1200, abs=70)


def test_each_task_has_its_source_and_a_clean_target():
    model, tokenizer = tiny_parent("bart")
    entries = from_columns({"source": ["dog"], "target": ["perro"], "source_lang": ["en"], "target_lang": ["es"]})
    collator = lowres.DenoisingCollator(tokenizer, model, mask_rate=0, dictionary=entries, dictionary_rate=1)

    def sides(row):
        batch = collator([row])
        return [tokenizer.decode(batch[side][0], skip_special_tokens=True) for side in ("input_ids", "labels")]

    assert sides({"text": "el perro", "lang": "spa", "task": "dictionary"}) == ["el dog", "el perro"]
    assert sides({**entries[0], "task": "concatenated"}) == ["dog perro", "perro"]
    assert Counter(sides({"text": "dog", "lang": "en"})[0] for _ in range(400))["perro"] == pytest.approx(200, abs=30)
    collator.mask_rate = 1
    assert "dog" not in sides(entries[0])[0] and sides({**entries[0], "task": "translation"}) == ["dog", "perro"]


def test_every_family_learns_to_denoise(parent, sample, tmp_path):
    text = monolingual(sample["source"][:40])
    model, tokenizer = with_languages(*lowres.extend_vocabulary(*parent, text), [("es", "es")])
    collator = lowres.DenoisingCollator(tokenizer, model)
    trainer = trainer_for(
        model, tokenizer, text, tmp_path, text, collator, max_steps=8, learning_rate=1e-2, eval_strategy="no"
    )
    before = trainer.evaluate()["eval_loss"]
    assert trainer.evaluate()["eval_loss"] == before
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before


def test_a_stock_trainer_takes_the_collator(sample, tmp_path):
    model, tokenizer = tiny_parent("t5")
    args = Seq2SeqTrainingArguments(str(tmp_path), remove_unused_columns=False, max_steps=1, use_cpu=True)
    trainer = Seq2SeqTrainer(model, args, lowres.DenoisingCollator(tokenizer, model), monolingual(sample["source"]))
    assert trainer.train().training_loss > 1


def test_shares_follow_the_temperatures():
    def rows(size, source, target, *tasks):
        texts = [str(number) for number in range(size)]
        return task_rows(
            from_columns(
                {"source": texts, "target": texts, "source_lang": [source] * size, "target_lang": [target] * size}
            ),
            tasks,
        )

    texts = [rows(900, "sw", "sw", "denoising", "dictionary"), rows(100, "ln", "ln", "denoising")]
    mix = mixed(texts, [rows(250, "en", "ln", "bitext")], lowres.PretrainingSettings(task_temperature=2), 0)
    shares = {kind[:2]: len(part) / len(mix) for kind, part in group_rows(mix, ["task", "source_lang"]).items()}
    wanted = {
        ("denoising", "sw"): 1 / 4,
        ("dictionary", "sw"): 1 / 4,
        ("denoising", "ln"): 1 / 6,
        ("bitext", "en"): 1 / 6,
        ("bitext", "ln"): 1 / 6,
    }
    assert shares == pytest.approx(wanted, abs=0.001)


def test_a_pretrained_model_is_a_parent_and_is_never_scored_on_what_it_saw(sample, tmp_path, capsys):
    pairs, text = write_tsv(tmp_path / "pairs.tsv", sample), tmp_path / "text.txt"
    text.write_text("\n".join(lowres.generate_sample(900)["target"][400:]) + " ŋ", "utf-8")
    (tmp_path / "words.txt").write_text("perro wau\n")
    inputs = [f"es-qaa={pairs}", "--monolingual", f"qaa={text}", "--dictionary", f"es-qaa={tmp_path / 'words.txt'}"]
    run_cli("pretrain", *inputs, "--output-dir", tmp_path / "parent", "--max-steps", 2, "--eval-steps", 2, *TINY_FLAGS)
    printed = capsys.readouterr().out
    assert all(task in printed for task in ("denoising-qaa", "dictionary-qaa", "bitext-es-qaa", "bitext-qaa-es"))
    assert "ŋ" in lowres.load_pretrained(tmp_path / "parent")[1].get_vocab()
    quick = ["--parent", tmp_path / "parent", "--max-steps", 1, "--generation-max-length", 4]
    run_cli("train", f"es-qaa={pairs}", "--output-dir", tmp_path / "child", *quick)
    lines = (tmp_path / "child/test_translations.jsonl").read_text("utf-8").splitlines()
    seen = Sentences.seen_by(tmp_path / "parent")
    assert len(lines) > 20 and not seen.holds([json.loads(line)["reference"] for line in lines]).any()
    assert 0.7 < seen.holds(sample["source"]).mean() < 0.81
    leaked = write_tsv(tmp_path / "leaked.tsv", [row for row in sample if seen.holds([row["source"]])[0]][:9])
    flags = ["--test", f"es-qaa={leaked}", "--output-dir", tmp_path / "other", *quick]
    assert "was trained on every row of the test set" in cli_error("train", f"es-qaa={pairs}", *flags)


def test_held_out_sentences_leave_the_documents(sample, tmp_path):
    texts = [text for text in dict.fromkeys(sample["source"]) if len(text) > 30 and text.endswith(".")]
    documents, ledger = monolingual([" ".join(texts[at : at + 5]) for at in range(0, 100, 5)]), lowres.Ledger()
    run = lowres.pretrain(documents, tmp_path, held_out=[monolingual([texts[7].upper()])], ledger=ledger, **QUICK)
    assert ledger.read == 100 and ledger.reasons() == {"also in a held-out set": 1}
    assert (
        Sentences.seen_by(tmp_path).holds(texts[:100]).sum() > 80
        and not Sentences.seen_by(tmp_path).holds([texts[7]])[0]
    )
    again = lowres.pretrain(documents, tmp_path, held_out=[monolingual([texts[7]])], reuse=True, **QUICK)
    assert again.results["seconds"] == run.results["seconds"]
    with pytest.raises(lowres.InputError, match="mask_rate was None, not 0"):
        lowres.pretrain(documents, tmp_path, held_out=[monolingual([texts[7]])], reuse=True, mask_rate=0.5, **QUICK)


def test_monolingual_tables_and_text_agree(tmp_path):
    files = {
        "a.txt": "Uno, dos\r\n\r\ntres\r\n",
        "a.csv": 'id,Spanish\n1,"Uno,\ndos"\n2,tres',
        "a.jsonl": '{"text": "Uno, dos"}\n{"text": "tres"}',
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, "utf-16")
        assert lowres.load_monolingual(tmp_path / name, "es")["text"] == ["Uno, dos", "tres"]
    (tmp_path / "b.csv").write_text("text\nUno\nDos, tres\n")
    with pytest.raises(lowres.InputError, match=r"b\.csv:3: more cells"):
        lowres.load_monolingual(tmp_path / "b.csv", "es")
    with pytest.raises(lowres.InputError, match="no column is called body"):
        lowres.load_monolingual(tmp_path / "a.csv", "es", text_column="body")


def test_the_command_takes_text_alone(sample, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("\n".join(sample["source"]), "utf-8")
    run_cli(
        "pretrain",
        "--max-steps",
        1,
        "--monolingual",
        f"es={tmp_path / 'a.txt'}",
        "--output-dir",
        tmp_path / "m",
        *TINY_FLAGS,
    )
    assert "denoising-es" in capsys.readouterr().out
