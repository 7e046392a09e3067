import gzip
import json
import sys
import zipfile

import openpyxl
import pytest
from helpers import ROOT, TINY_FLAGS, cli_error, run_cli, write_tsv
from hypothesis import given
from hypothesis import strategies as st

import hf_lowres as lowres
from hf_lowres.corpus import sources
from hf_lowres.corpus.arrays import normalized, sentence_hashes
from hf_lowres.corpus.columns import from_columns
from hf_lowres.languages.text import normalize_text

PAIRS = [("Hola, amigo", "mari mari"), ("nan", "007")]
XLIFF_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><file source-language="es-ES" target-language="arn">
<body><trans-unit><source>Hola, <g>amigo</g><ph>%s</ph></source><target>mari mari</target></trans-unit>
<group><trans-unit><source>nan</source><target>007</target></trans-unit></group>
<trans-unit><source>a</source><target state="needs-translation">a</target></trans-unit></body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="es" trgLang="arn"><file><unit>
<segment><source>Hola, <pc>amigo</pc></source><target>mari mari</target></segment>
<segment><source>nan</source><target>007</target></segment></unit></file></xliff>"""
PO = """msgid ""\nmsgstr "Language: arn\\n"\n\nmsgid "Hola, "\n"amigo"\nmsgid_plural "a"\nmsgstr[0] "mari mari"
msgstr[1] "b"\n\nmsgid "nan"
msgstr "007"\n\n#, fuzzy\nmsgid "a"\nmsgstr "b"\n\n#~ msgid "old"\n#~ msgstr "c"\n"""


def pairs_in(*arguments, **options):
    corpus = lowres.load_corpus(*arguments, **options)
    return list(zip(corpus["source"], corpus["target"], strict=True))


@pytest.mark.parametrize(("name", "content"), [("a.xliff", XLIFF_1), ("a.xlf", XLIFF_2), ("a.po", PO)])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_translators_formats_read_either_way(tmp_path, name, content, encoding):
    (tmp_path / name).write_text(content, encoding, newline="\r\n")
    assert pairs_in(tmp_path / name, "es", "arn") == PAIRS
    assert pairs_in(tmp_path / name, "arn", "spa") == [pair[::-1] for pair in PAIRS]
    with pytest.raises(lowres.InputError, match="translated into arn, not qu"):
        pairs_in(tmp_path / name, "es", "qu")


def test_folders_and_archives(tmp_path):
    files = {
        "b/two.es": "nan\n",
        "b/two.arn": "007\n",
        "a.tsv": "\t".join(PAIRS[0]) + "\nx\t\n",
        "README.md": "# Hi",
        ".DS_Store": "\0",
    }
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr("../" + name, content)
            (tmp_path / "folder" / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / "folder" / name).write_text(content)
    ledger = lowres.Ledger()
    assert (
        pairs_in(tmp_path / "folder", "es", "arn")
        == pairs_in(tmp_path / "all.zip", "es", "arn", ledger=ledger)
        == PAIRS
    )
    assert ledger.dropped[0].place == f"{tmp_path}/all.zip/a.tsv:2"
    for code, side in (("es", 0), ("arn", 1)):
        (tmp_path / f"x.{code}.gz").write_bytes(gzip.compress("\n".join(pair[side] for pair in PAIRS).encode()))
    assert pairs_in([tmp_path / "x.arn.gz", tmp_path / "x.es.gz"], "es", "arn") == PAIRS
    (tmp_path / "folder/three.es").write_text("solo")
    with pytest.raises(lowres.InputError, match=r"three\.es: no file of the other language"):
        pairs_in(tmp_path / "folder", "es", "arn")


def test_limits_refuse(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "ALWAYS_ALLOWED", 1000)
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(b"a\tb\n" * 2_000_000))
    (tmp_path / "cut.tsv.gz").write_bytes(gzip.compress(b"a\tb\n" * 100)[:-12])
    (tmp_path / "bad.tsv.gz").write_bytes(gzip.compress(b"a\tb\n\xff\tb"))
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    (tmp_path / "a.tmx").write_text(f'<!DOCTYPE tmx [<!ENTITY e0 "ha">{entities}]><tmx>&e9;</tmx>')
    (tmp_path / "b.tmx").write_text(f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "{tmp_path}/a.tmx">]><tmx>&e;</tmx>')
    messages = {
        "a.tsv.gz": "unpacks to over",
        "cut.tsv.gz": "cannot unpack",
        "bad.tsv.gz": "2: not utf-8",
        "a.tmx": "amplification",
        "b.tmx": "undefined entity",
    }
    for name, message in messages.items():
        with pytest.raises(lowres.InputError, match=f"^{tmp_path / name}.*{message}"):
            pairs_in(tmp_path / name, "es", "arn")


@pytest.mark.parametrize(
    ("name", "languages", "read", "kept"),
    [
        ("mafand/en-pcm/train.json", ("en", "pcm"), 4790, 4790),
        ("mafand/en-swa/dev.tsv", ("en", "sw"), 1791, 1791),
        ("mafand/en-swa/test.tsv", ("en", "sw"), 1835, 1835),
        ("wmt_news_spa_eng", ("es", "en"), 14020, 14020),
        ("tatoeba/uig-zho", ("ug", "zh"), 1929, 1929),
        ("tatoeba/eng-spa", ("en", "es"), 16583, 16583),
        ("flores200", ("bo", "zh"), 2009, 2009),
        ("ntrex", ("en", "zu"), 1997, 1997),
        ("nusax/mt/train.csv", ("id", "jv"), 500, 500),
        ("tico19/all.en-ln.tmx", ("en", "ln"), 3071, 3071),
        ("tico19/all.en-sw.tmx.zip", ("en", "sw"), 3071, 3071),
        ("tico19/f_en-ln_CD.csv", ("en", "ln"), 306, 306),
        ("gatitos/en_arn.tsv", ("en", "arn"), 4004, 4003),
        ("afromt_dictionaries/en-ln.txt", ("en", "ln"), 22492, 21888),  # 20 more lines are blank
        ("openpecha_bo_zh", ("bo", "zh"), 2573, 2573),
        ("xliff_focus_ios/ast", ("en", "ast"), 258, 126),
        ("po_sugar", ("en", "quz"), 529, 505),  # 2 more are translated, but fuzzy
    ],
)
def test_public_corpora_load_with_their_counts(data, name, languages, read, kept):
    ledger = lowres.Ledger()
    assert (len(lowres.load_corpus(data / name, *languages, ledger=ledger)), ledger.read) == (kept, read)


@given(st.lists(st.text(st.sampled_from("aéΣς ,\t\n\xa0\u0301\u2028’'中ཀ་\U00010400"), max_size=8), max_size=6))
def test_operations_on_arrays_agree_with_plain_python(texts):
    assert normalized(from_columns({"a": texts}).data["a"]).to_pylist() == [normalize_text(text) for text in texts]
    keys = [
        normalize_text(t).lower().replace("ς", "σ").replace("’", "'").translate(dict.fromkeys(map(ord, " ,་")))
        for t in texts
    ]
    assert (
        len(set(zip(keys, sentence_hashes(texts), strict=True))) == len(set(keys)) == len(set(sentence_hashes(texts)))
    )


def test_the_audit_finds_planted_faults_and_spares_sound_rows(data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from audit import shares_flagged

    del sys.modules["audit"]
    sides = [
        (data / f"flores200/dev/{name}_Latn.dev").read_text("utf-8").split("\n")[:-1] for name in ("eng", "por", "ind")
    ]
    shares = shares_flagged(*sides)
    assert shares.pop("sound") < 0.02 and min(shares.values()) >= 0.9


def test_the_corpus_command_explains_and_writes(sample, tmp_path, capsys):
    rows = sample.to_list()
    rows[10]["target"], rows[20]["target"], rows[30]["target"] = (
        rows[10]["source"],
        "это не тот язык",
        rows[30]["target"] * 12,
    )
    rows[40] |= {"source": rows[40]["target"], "target": rows[40]["source"]}
    rows[50]["source"], rows[51]["source"] = (
        "=1+1 el pеrro l'agua " + rows[50]["source"][20:],
        rows[51]["source"] + " l’agua",
    )
    for row in rows[100:300:25]:
        row["target"] = "Click here to subscribe"
    corpus, test = write_tsv(tmp_path / "a.tsv", rows), write_tsv(tmp_path / "t.tsv", rows[60:61])
    (tmp_path / "words.tsv").write_text("=perro\twau\n")
    flags = ["--source-lang", "es", "--target-lang", "qaa", "--test", test, "--dictionary", tmp_path / "words.tsv"]
    run_cli("corpus", corpus, *flags, "--output", tmp_path / "clean.xlsx")
    printed = capsys.readouterr().out
    assert "look-alike" in printed and "U+2019" in printed
    dropped = {
        int(row["place"].split(":")[-1]) - 1: row
        for row in map(json.loads, (tmp_path / "clean.dropped.jsonl").read_text("utf-8").splitlines())
    }
    reasons = {10: "copies", 20: "script", 30: "lengths", 40: "swapped", 60: "held-out", 125: "boilerplate"}
    assert all(word in dropped[row]["reason"] for row, word in reasons.items()) and len(dropped) < 20
    assert dropped[20]["target"] == "это не тот язык"
    clean = lowres.load_corpus(tmp_path / "clean.xlsx")
    assert len(clean) == 401 - len(dropped) and (clean[-1]["source"], clean[-1]["origin"]) == ("=perro", "dictionary")
    assert {
        cell.data_type for row in openpyxl.load_workbook(tmp_path / "clean.xlsx").active for cell in row if cell.value
    } == {"s"}
    assert "exists already" in cli_error("corpus", corpus, *flags, "--output", tmp_path / "clean.xlsx")


def test_dictionary_entries_are_trained_on_and_never_tested(sample, tmp_path):
    (tmp_path / "words.txt").write_text("".join(f"word{n} otro{n}\n" for n in range(400)))
    inputs = [
        f"es-qaa={write_tsv(tmp_path / 'a.tsv', sample.select(range(50)))}",
        "--dictionary",
        f"es-qaa={tmp_path / 'words.txt'}",
    ]
    run_cli(
        "train", *inputs, "--output-dir", tmp_path / "m", "--max-steps", 1, "--generation-max-length", 4, *TINY_FLAGS
    )
    corpus = json.loads((tmp_path / "m/results.json").read_bytes())["corpus"]
    assert (corpus["train"], corpus["test"]) == (440, 5) and "word" not in (
        tmp_path / "m/test_translations.jsonl"
    ).read_text("utf-8")
