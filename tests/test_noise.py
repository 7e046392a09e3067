import math
import unicodedata
from collections import Counter
from random import Random

import pytest
import regex
import torch
from helpers import TINY_FLAGS, fitted, run_cli, same_weights, weights, write_tsv
from hypothesis import given
from hypothesis import strategies as st
from tiny import tiny_parent
from transformers import Seq2SeqTrainer, Seq2SeqTrainingArguments

import hf_lowres as lowres
from hf_lowres.collators.sampling import SubwordSampler
from hf_lowres.noise.subwords import unigram_sample
from hf_lowres.vocabulary.encoding import token_ids

NOISES = [lowres.CharSpanNoise, lowres.CharUnigramNoise]
# Model-written.
SCRIPTS = ["Mañana, 12 niños irán.", "कल 12 बच्चे जाएँगे।", "غَداً 12 طِفلاً، نعم.", "སང་ཉིན་ ༡༢ ཕྲུ་གུ་འགྲོ།", "a", "sí"]
DISTINCT = "".join(map(chr, range(0x4E00, 0x4E00 + 400)))  # no letter twice, so that every edit shows


def characters(text):
    return regex.findall(r".\p{M}*", text)


@pytest.mark.parametrize("text", SCRIPTS)
def test_the_budget_holds_on_average_in_any_script(text):
    noise, original = lowres.CharSpanNoise("ж"), Counter(characters(text))
    spent = sum((original - Counter(characters(noise(text)))).total() for _ in range(8000))
    assert 0.09 < spent / 8000 / original.total() < 0.11


def test_spans_are_uniform_in_length_and_operation():
    noise, lengths, replaced = lowres.CharSpanNoise("ж", budget=(0.03, 0.03)), Counter(), 0
    long = "".join(map(chr, range(0x4E00, 0x4E00 + 4000)))
    for _ in range(60):
        noised = noise(long)
        kept = set(noised)
        lengths.update(map(len, "".join(" " if letter in kept else "x" for letter in long).split()))
        replaced += noised.count("ж")
    assert all(lengths[length] / lengths.total() == pytest.approx(1 / 3, abs=0.04) for length in (1, 2, 3))
    assert replaced / lengths.total() == pytest.approx(0.5, abs=0.04)
    assert all(36 <= len(set(DISTINCT) - set(lowres.CharSpanNoise("ж", seed)(DISTINCT))) <= 44 for seed in range(50))


def test_unigram_operations_have_equal_shares():
    noise = lowres.CharUnigramNoise("ж")
    outputs = [noise(DISTINCT) for _ in range(200)]
    gone, new = sum(len(set(DISTINCT) - set(out)) for out in outputs), sum(out.count("ж") for out in outputs)
    # Deleting and replacing each remove a letter; inserting and replacing each add one.
    assert gone / 200 == pytest.approx(40 * 2 / 3, rel=0.03) and new / 200 == pytest.approx(40 * 2 / 3, rel=0.03)


@pytest.mark.parametrize("kind", NOISES)
@given(st.lists(st.sampled_from([*SCRIPTS, " ", "", "😀\u200d", "3,5%"]), max_size=6).map("".join), st.integers(0, 99))
def test_only_whole_letters_change(kind, text, seed):
    noised = kind(seed=seed, budget=(0.3, 0.9))(text)
    assert noised == kind(seed=seed, budget=(0.3, 0.9))(text)
    assert regex.sub(r"\p{L}\p{M}*", "", noised) == regex.sub(r"\p{L}\p{M}*", "", text)
    marked = {character for character in characters(noised) if unicodedata.category(character[-1])[0] == "M"}
    assert marked <= set(characters(text))


def test_spelling_rules(tmp_path):
    assert lowres.SpellingVariation(rate=1)("Carry he different water, see") == "Karry e diffrent wata, si"
    (tmp_path / "my.rules").write_text("# both ways\r\nü -> v | ɨ\r\nv -> ü\r\n", "utf-8-sig")
    noise = lowres.SpellingVariation(tmp_path / "my.rules", rate=0.5)
    assert {noise("üv") for _ in range(200)} == {a + b for a in "üvɨ" for b in "vü"}
    (tmp_path / "my.rules").write_text("a -> b\n( -> c\n")
    with pytest.raises(lowres.InputError, match=r"my.rules:2: \( is not a regular"):
        lowres.SpellingVariation(tmp_path / "my.rules")


def test_unigram_sampling_follows_the_probabilities():
    chance, scores = Random(0), {"a": math.log(0.4), "b": math.log(0.4), "ab": math.log(0.04)}
    whole = sum(unigram_sample("ab", scores, 0.5, chance) == ["ab"] for _ in range(3000))
    assert whole / 3000 == pytest.approx(1 / 3, abs=0.03)


def test_subword_sampling_varies_the_pieces_and_never_the_text(parent, sample):
    model, tokenizer = fitted(parent, sample, 80)
    texts = sample["source"][:30]
    usual, chances = token_ids(tokenizer, texts), [Random(0)] * 30
    sampled = SubwordSampler(tokenizer, model, 0.2)(texts, chances)
    assert tokenizer.batch_decode(sampled) == texts and sampled != usual == token_ids(tokenizer, texts)
    assert SubwordSampler(tokenizer, model, 1e-9)(texts, chances) == usual


def sources_seen(model, tokenizer):
    seen = {True: [], False: []}
    model.encoder.embed_tokens.register_forward_hook(lambda layer, ids, _: seen[layer.training].append(ids[0].tolist()))
    return seen


def test_a_stock_trainer_is_noised_in_training_only(sample, tmp_path):
    model, tokenizer = fitted(tiny_parent("t5"), sample)
    rows, seen = sample.select([0] * 4), sources_seen(model, tokenizer)
    options = {"max_steps": 2, "eval_strategy": "steps", "eval_steps": 1, "use_cpu": True, "save_strategy": "no"}
    args = Seq2SeqTrainingArguments(str(tmp_path), remove_unused_columns=False, **options)
    Seq2SeqTrainer(model, args, lowres.CharSpanCollator(tokenizer, model=model), rows, rows).train()
    clean = [tokenizer(rows[0]["source"]).input_ids] * 4
    assert seen[False] == [clean, clean] and clean not in seen[True] and seen[True][0] != seen[True][1]
    with pytest.raises(lowres.InputError, match="remove_unused_columns=False"):
        lowres.CharSpanCollator(tokenizer, model=model)([{"input_ids": [1]}])


def test_noise_is_new_each_epoch_and_the_same_with_workers_or_a_resume(sample, tmp_path):
    def run(folder, checkpoint=None, **settings):
        model, tokenizer = fitted(tiny_parent("t5"), sample, 40)
        rows, seen = sample.select([0]), sources_seen(model, tokenizer)
        args = lowres.LowResArguments(
            str(tmp_path / folder), max_steps=4, save_steps=2, save_total_limit=9, bf16=False, **settings
        )
        noise = [lowres.SpellingVariation(), lowres.CharSpanNoise()]
        lowres.NoisyCollatorTrainer(model, args, None, rows, rows, tokenizer, noise=noise, subword_sampling=0.1).train(
            checkpoint
        )
        assert len(set(map(tuple, seen[True]))) == len(seen[True])
        assert {tuple(torch.tensor(ids).flatten().tolist()) for ids in seen[False]} == {
            tuple(tokenizer(rows[0]["source"]).input_ids)
        }
        return seen[True], weights(model)

    sources, final = run("a")
    assert run("b", dataloader_num_workers=1)[0] == sources != run("c", seed=1)[0]
    resumed = run("a", str(tmp_path / "a/checkpoint-2"))
    assert resumed[0] == sources[2:] and same_weights(resumed[1], final)


def test_each_source_language_has_its_own_alphabet():
    rows = [
        {"source": text * 9, "target": "a", "source_lang": code, "target_lang": "es"}
        for code, text in (("en", "abc "), ("ru", "где "))
    ]
    model, tokenizer = lowres.extend_vocabulary(*tiny_parent("t5"), ["abc где"])
    texts = tokenizer.batch_decode(
        lowres.CharSpanCollator(tokenizer, model)(rows * 20)["input_ids"], skip_special_tokens=True
    )
    assert set("".join(texts[::2])) == set("abc ") and set("".join(texts[1::2])) == set("где ") and len(set(texts)) > 30


def test_the_command_trains_with_noise_and_a_noisy_vocabulary(sample, tmp_path):
    corpus, models = write_tsv(tmp_path / "a.tsv", sample.select(range(60))), []
    noisy = ["--noise", "charspan,pcm", "--subword-sampling", "0.1"]
    for number, flags in enumerate([[], noisy, [*noisy, "--noisy-vocabulary"]]):
        options = ["--max-steps", "2", "--no-score-test", "--eval-strategy", "no", *TINY_FLAGS, *flags]
        run_cli("train", f"es-qaa={corpus}", "--output-dir", tmp_path / str(number), *options)
        models.append(lowres.load_pretrained(tmp_path / str(number)))
    assert models[0][1].get_vocab() == models[1][1].get_vocab() != models[2][1].get_vocab()
    assert not same_weights(weights(models[0][0]), weights(models[1][0]))
