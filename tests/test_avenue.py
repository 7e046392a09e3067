import io
import tarfile

import pytest
from helpers import reloaded, round_trip
from standin import stand_in
from tiny import tiny_model
from transformers import AutoTokenizer

import hf_lowres as lowres
from hf_lowres.corpus import avenue_download
from hf_lowres.corpus.avenue import AvenueLedger, clean_utterance
from hf_lowres.corpus.overlap import overlapping

# Model-written, in the transcripts' format.
TRANSCRIPT = """\
; a comment
one_x_0001_speaker_00:
M : <uh> Aaa <*SPA>bbb..
C. Ñandú <Noise
  y más.

M: ccc
M: ddd
C: <Noise>
"""


@pytest.fixture
def miniature(tmp_path):
    root = tmp_path / "corpus"
    (root / "translation-clean").mkdir(parents=True)
    (root / "dataset_splits/mt").mkdir(parents=True)
    for name, text in (
        ("training", TRANSCRIPT),
        ("dev", "M: eee\nC: fff\n"),
        ("test", "M: ggg\nC: h\nM: AAA bbb\nC: i\n"),
    ):
        (root / f"translation-clean/{name}.txt").write_text(text, "utf-8")
        (root / f"dataset_splits/mt/{name}_files.txt").write_text(name.upper() + "\n")
    return root


def test_transcripts_are_parsed_and_accounted_for(miniature):
    ledger = AvenueLedger()
    splits = lowres.load_avenue(miniature, ledger=ledger)
    assert (splits["train"][0]["source"], splits["train"][0]["target"]) == ("Aaa bbb.", "Ñandú y más.")
    assert [(row.place, row.reason) for row in ledger.dropped] == [
        ("training.txt:7", "without a translation"),
        ("training.txt:8", "with an empty side"),
        ("test.txt:3", "also in another split"),
    ]
    assert ledger.kept == 3 and ledger.lines.total() == 15
    folded = lowres.load_avenue(miniature, source_lang="es", lowercase=True, ascii_fold=True)["train"][0]
    assert (folded["source"], folded["source_lang"]) == ("nandu y mas.", "es")


def test_repeated_punctuation_becomes_one_mark():
    assert clean_utterance("¿¿ ah ?? ?") == "¿ah?"


def test_a_download_with_other_content_is_refused_and_not_cached(miniature, tmp_path, monkeypatch):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(miniature, "corpus")
    monkeypatch.setattr(avenue_download, "cached_assets_path", lambda *_: tmp_path / "cache")
    (tmp_path / "cache").mkdir()
    with stand_in(tmp_path) as hub:
        hub.files["/avenue.tar.gz"] = archive.getvalue()
        for name in ("HF_LOWRES_AVENUE_URL", "no_proxy"):
            monkeypatch.setenv(name, hub.env[name])
        with pytest.raises(lowres.InputError, match="content differs"):
            lowres.load_avenue()
        assert not list((tmp_path / "cache").iterdir())
        monkeypatch.setattr(avenue_download, "CONTENT_SHA256", avenue_download.content_digest(miniature))
        assert len(lowres.load_avenue()["train"]) == len(lowres.load_avenue()["train"]) == 1
        assert len(hub.requests) == 2


def test_the_real_corpus_is_whole_and_its_splits_are_apart(data):
    ledger = AvenueLedger()
    splits = lowres.load_avenue(data / "avenue", ledger=ledger)
    files = (data / "avenue/translation-clean").glob("*.txt")
    assert ledger.lines.total() == sum(len(file.read_bytes().splitlines()) for file in files)
    assert ledger.kept == sum(map(len, splits.values())) > 250_000
    assert not overlapping(splits["test"], [splits["train"], splits["validation"]]).any()
    assert not set(splits["test"]["group"][:]) & set(splits["train"]["group"][:])


@pytest.mark.parametrize("name", ["t5", "marian"])
def test_all_of_avenue_survives_an_extended_tokenizer(name, avenue, data, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained("google/flan-t5-small" if name == "t5" else data / "marian_fr_pl")
    corpus = lowres.mix_corpora(list(avenue.values()))
    pair = lowres.extend_vocabulary(tiny_model(name, tokenizer), tokenizer, corpus, 1000)
    _, tokenizer = reloaded(*lowres.trim_vocabulary(*pair, corpus), tmp_path)
    for side in ("source", "target"):
        texts = corpus[side][:]
        joined = [" ".join(texts[start : start + 200]) for start in range(0, len(texts), 200)]
        assert round_trip(tokenizer, joined, target=side == "target") == joined
