import pytest
import sacrebleu

import hf_lowres as lowres

REFERENCES = lowres.generate_sample(60)["source"][:]
HYPOTHESES = [text.replace("a ", "e ", 1) for text in REFERENCES]


def test_scores_are_sacrebleus():
    scores = lowres.score(HYPOTHESES, REFERENCES)
    assert scores.bleu == pytest.approx(sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score)
    assert scores.chrf == pytest.approx(sacrebleu.corpus_chrf(HYPOTHESES, [REFERENCES]).score)
    assert scores.chrf_pp == pytest.approx(sacrebleu.corpus_chrf(HYPOTHESES, [REFERENCES], word_order=2).score)
    low, high = scores.interval("bleu")
    assert low < scores.bleu < high and "tok:13a" in scores.signature("bleu")


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("我们今天去市场", "char"),
        ("ང་ཚོ་དེ་རིང་ཁྲོམ་ལ་འགྲོ།", "tibetan-syllable"),
        ("วันนี้เราไปตลาด", "char"),
        ("きょうは市場へ行く", "char"),
    ],
)
def test_bleu_suits_the_script(text, unit):
    scores = lowres.score([text], [text])
    assert scores.bleu == pytest.approx(100) and f"tok:{unit}" in scores.signature("bleu")


def test_the_paired_test_tells_a_gain_from_noise():
    scores = lowres.score(HYPOTHESES, REFERENCES)
    assert lowres.score(REFERENCES, REFERENCES).compare(scores).p_value < 0.01
    assert lowres.score([REFERENCES[0], *HYPOTHESES[1:]], REFERENCES).compare(scores).p_value > 0.05
    with pytest.raises(lowres.InputError, match="same references"):
        lowres.score(HYPOTHESES, HYPOTHESES).compare(scores)


def test_the_evaluate_metrics_agree(tmp_path):
    scores = lowres.score(HYPOTHESES, REFERENCES)
    for metric, expected in (
        (lowres.Bleu, scores.bleu),
        (lowres.Chrf, scores.chrf),
        (lowres.ChrfPlusPlus, scores.chrf_pp),
    ):
        assert (
            metric(cache_dir=str(tmp_path)).compute(predictions=HYPOTHESES, references=REFERENCES)["score"] == expected
        )


def test_unequal_lists_are_refused():
    with pytest.raises(lowres.InputError, match="1 translations against 2"):
        lowres.score(["a"], ["a", "b"])


def test_scores_can_ignore_diacritics():
    sides = ["el nino comio pan"], ["el niño comió pan"]
    assert lowres.score(*sides).chrf < 100 == lowres.score(*sides, ascii_fold=True).chrf
