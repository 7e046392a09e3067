import csv
import json
import unicodedata

import openpyxl
import pytest
from datasets import Dataset
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hf_lowres as lowres
from hf_lowres.corpus.columns import directions, from_columns
from hf_lowres.corpus.overlap import overlapping
from hf_lowres.languages.codes import canonical_code, match_code
from hf_lowres.languages.text import normalize_text

PAIRS = [("mañana, sí", "wüle"), ('"Hola', "mari mari"), ("nan", "007"), ("NA", "null"), ("a; b", 'dice "no"')]


def pairs_of(corpus):
    return list(zip(corpus["source"], corpus["target"], strict=True))


def load(*paths, **options):
    return lowres.load_corpus(list(paths), source_lang="es", target_lang="arn", **options)


def corpus_of(pairs, source="es", target="arn", **others):
    sources, targets = zip(*pairs, strict=True)
    languages = {"source_lang": [source] * len(pairs), "target_lang": [target] * len(pairs)}
    return from_columns({"source": sources, "target": targets, **languages, **others})


def write_csv(path, rows, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def as_tsv(rows, end="\n"):
    return "".join("\t".join(row) + end for row in rows)


SAVED_FORMS = {
    "plain": as_tsv(PAIRS).encode(),
    "header": as_tsv([("es", "arn"), *PAIRS]).encode(),
    "names": as_tsv([(" Mapuche ", "ESPAÑOL"), *(pair[::-1] for pair in PAIRS)]).encode(),
    "title": ("My corpus\n\n" + as_tsv([("Source", "Target"), *PAIRS], "\n\n")).encode(),
    "windows": as_tsv(PAIRS, "\r\n").encode("utf-8-sig"),
    "utf-16": as_tsv(PAIRS, "\r\n").encode("utf-16"),
    "trailing tab": as_tsv([("spa", "arn"), *PAIRS], "\t\n").encode(),
    "decomposed": unicodedata.normalize("NFD", as_tsv(PAIRS)).encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_tsv_reads_the_same_however_it_was_saved(form, tmp_path):
    (tmp_path / "a.tsv").write_bytes(SAVED_FORMS[form])
    assert pairs_of(load(tmp_path / "a.tsv")) == PAIRS


def test_every_format_gives_the_same_corpus(tmp_path):
    rows = [("es", "arn"), *PAIRS]
    (tmp_path / "a.jsonl").write_text(
        "".join(json.dumps({"translation": {"arn": b, "es": a}}) + "\n" for a, b in PAIRS)
    )
    (tmp_path / "a.json").write_text(json.dumps([{"source": a, "target": b} for a, b in PAIRS]))
    corpus_of(PAIRS).to_parquet(tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    units = "".join(
        f'<tu><tuv xml:lang="es"><seg>{a}</seg></tuv><tuv xml:lang="arn"><seg>{b}</seg></tuv></tu>' for a, b in PAIRS
    )
    (tmp_path / "a.tmx").write_text(f"<tmx><body>{units}</body></tmx>", "utf-8")
    write_csv(tmp_path / "a.csv", rows)
    write_csv(tmp_path / "semicolons.csv", rows, delimiter=";")
    write_csv(tmp_path / "quoted.tsv", rows, delimiter="\t")
    for path in tmp_path.iterdir():
        assert pairs_of(load(path)) == PAIRS, path.name


def test_aligned_files_split_at_line_ends_only(tmp_path):
    (tmp_path / "a.es").write_text("uno\u2028dos\ntres\x85y\x0cmás\n", "utf-8")
    (tmp_path / "a.arn").write_text("kiñe\r\nküla", "utf-8")
    expected = [("uno dos", "kiñe"), ("tres y más", "küla")]
    assert pairs_of(load(tmp_path / "a.es", tmp_path / "a.arn")) == expected
    assert pairs_of(load(tmp_path / "a.arn", tmp_path / "a.es")) == expected


sentences = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cf"]) | st.sampled_from(' ",;\n'), min_size=1, max_size=12
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[sentences.filter(str.strip)] * 2), min_size=1, max_size=6), st.sampled_from(",;"))
def test_any_csv_comes_back_as_written(tmp_path, pairs, delimiter):
    path = write_csv(tmp_path / "a.csv", [("source", "target"), *pairs], delimiter=delimiter)
    assert pairs_of(load(path)) == [tuple(map(normalize_text, pair)) for pair in pairs]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.tsv": "sí\tmay\n".encode("cp1252")}, r"a.tsv:1: not utf-8 .* --encoding"),
        ({"a.tsv": b"one\ttwo\tthree\n1\t2\t3\n"}, r"a.tsv:1: no columns .* --source-column"),
        ({"a.csv": b'es,arn\nuno,a\n"dos,b\n'}, r"a.csv:3: a quotation mark"),
        ({"a.jsonl": b'{"es": "a", "arn": "b"}\n{"es"\n'}, r"a.jsonl:2: not valid JSON"),
        ({"a.tsv": b""}, r"a.tsv: the file is empty"),
        ({"a.es": b"1\n2\n", "a.arn": b"1\n"}, r"a.es has 2 lines and .*a.arn has 1"),
        ({"a.txt": b"uno\n"}, r"needs a second, line-aligned file"),
    ],
)
def test_bad_files_are_named_with_the_cause(files, message, tmp_path):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(lowres.InputError, match=message):
        load(*(tmp_path / name for name in files))


def test_every_row_is_accounted_for(tmp_path):
    rows = [(f"frase {n}", f"dungu {n}") for n in range(40)] + [("frase 1", "dungu 1"), ("sola", ""), ("a\x00", "b")]
    (tmp_path / "a.tsv").write_text(as_tsv(rows))
    ledger = lowres.Ledger()
    corpus = lowres.clean_corpus(load(tmp_path / "a.tsv", ledger=ledger), ledger=ledger)
    splits = lowres.split_corpus(corpus, test=corpus_of([("FRASE 7!", "otra")]), ledger=ledger)
    assert ledger.read == 43 == len(splits["train"]) + len(splits["validation"]) + len(ledger.dropped)
    assert {row.place.rsplit(":")[-1]: row.reason for row in ledger.dropped} == {
        "8": "also in the test set",
        "41": "repeating an earlier pair",
        "42": "with an empty side",
        "43": "with control or replacement characters",
    }
    assert pairs_of(splits["test"]) == [("FRASE 7!", "otra")]


def test_case_and_diacritics_stay_unless_asked():
    corpus = corpus_of([("¿Mañana?", "Wüle हिंदी")])
    assert pairs_of(lowres.clean_corpus(corpus)) == [("¿Mañana?", "Wüle हिंदी")]
    assert pairs_of(lowres.clean_corpus(corpus, lowercase=True, ascii_fold=True)) == [("manana?", "wule हिंदी")]


def test_overlap_ignores_case_and_punctuation_but_not_apostrophes():
    corpus = corpus_of([("¡Hola, amigo!", "a"), ("ta'a", "b"), ("taa", "c"), ("x", "HOLA amigo")])
    assert overlapping(corpus, [corpus_of([("hola amigo", "ta’a")])]).tolist() == [True, True, False, True]


@given(st.integers(0, 1000), st.booleans())
def test_splits_are_seeded_and_share_no_sentence_or_group(seed, grouped):
    pairs = [(f"Frase {n % 170}" + "!" * (n // 170), f"dungu {n}") for n in range(200)]
    corpus = corpus_of(pairs, **{"group": [str(n // 10) for n in range(200)]} if grouped else {})
    try:
        splits = lowres.split_corpus(corpus, validation=40, test=40, seed=seed)
    except lowres.InputError:
        assert grouped
        return
    assert pairs_of(splits["test"]) == pairs_of(lowres.split_corpus(corpus, validation=40, test=40, seed=seed)["test"])
    for name in ["source", "group"] if grouped else ["source"]:
        kinds = [{cell.rstrip("!") for cell in split[name]} for split in splits.values()]
        assert sum(map(len, kinds)) == len(set().union(*kinds))


def test_a_sentence_is_held_out_in_all_its_languages():
    def direction(source, target):
        return corpus_of([(f"{source} {n}", f"{target} {n}") for n in range(50)], source, target)

    corpus = lowres.mix_corpora([direction("bo", "zh"), direction("ug", "zh"), direction("bo", "ug")])
    splits = lowres.split_corpus(corpus)
    numbers = [{text.split()[1] for text in split["source"]} for split in splits.values()]
    assert sum(map(len, numbers)) == 50 and len(directions(splits["test"])) == 3
    given = lowres.split_corpus(corpus, validation=0, test=corpus_of([("mn 3", "zh 3")], "mn", "zh"))
    assert len(given["train"]) == 147


def test_temperature_repeats_the_smaller_corpus():
    large, small = (
        corpus_of([(f"{code} {n}", "x") for n in range(size)], code) for code, size in (("es", 800), ("en", 100))
    )
    assert len(lowres.mix_corpora([large, small])) == 900
    mixed = lowres.mix_corpora([large, small], temperature=3)
    assert list(mixed["source_lang"]).count("en") == 400 and len(set(mixed["source"])) == 900


def test_translation_columns_are_accepted():
    corpus = Dataset.from_list([{"translation": {"es": f"a {n}", "arn": f"b {n}"}} for n in range(20)])
    assert directions(lowres.split_corpus(lowres.clean_corpus(corpus))["train"]) == [("es", "arn")]


def test_language_codes_in_any_spelling():
    assert {canonical_code(code) for code in ("es", "spa", "spa_Latn", "es_XX")} == {"es"}
    assert match_code("zh", ["zho_Hant", "zho_Hans"]) == "zho_Hans"
    assert match_code("arn", ["spa_Latn"]) is None
    with pytest.raises(lowres.InputError, match="not a language code"):
        canonical_code("Spanish!")
