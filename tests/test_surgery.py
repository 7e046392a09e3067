"""Every operation on every family, checked after a reload with the stock classes."""

import itertools
import unicodedata
from collections import Counter

import pytest
import torch
from datasets import Dataset
from helpers import reloaded, round_trip, same_weights, trainer_for, weights
from hypothesis import given
from hypothesis import strategies as st
from tiny import FAMILIES, PARENT_TEXTS, tiny_parent
from transformers import GPT2Config, GPT2LMHeadModel

import hf_lowres as lowres
from hf_lowres.collators.codec import Codec
from hf_lowres.families import family_of
from hf_lowres.families.notes import ModelNotes
from hf_lowres.languages.text import normalize_text
from hf_lowres.vocabulary.encoding import token_ids
from hf_lowres.vocabulary.language import with_languages

# Model-written strings, chosen for the letters that tokenizers damage.
AWKWARD = [
    "Mañana küley püra, ¿kʷeto ma²¹ ŉ ḻafkeṉ?",
    "क्\u200dष ि हिन्दी می\u200cخواهم a\u200bb ﬁn… ½ ＡＢ",
    "བོད་ཡིག་ནི་ ཡག་པོ། །ཀ་ཁ",
    "我们的 中文，Hello world 。 (x) l'eau - ## #a 'ok' .",
]
SAMPLE = lowres.generate_sample(150)
TEXTS = [*AWKWARD, *SAMPLE["source"], *SAMPLE["target"]]

OPERATIONS = {
    "extend": lambda pair, texts: lowres.extend_vocabulary(*pair, texts, 60),
    "trim": lambda pair, texts: lowres.trim_vocabulary(*pair, texts),
    "remap": lambda pair, texts: lowres.remap_by_frequency(
        *pair, {"a": texts[::2], "b": texts[1::2]}, PARENT_TEXTS, pieces=60
    ),
    "add": lambda pair, texts: lowres.add_language(*pair, "qaa"),
}
CHAINS = ["extend", "remap", "trim add extend", "add remap trim extend add trim", "extend trim remap extend add"]


def is_tied(model):
    return model.get_output_embeddings().weight is model.get_input_embeddings().weight


def token_settings(model, tokenizer):
    """Each id in the configs, as its token."""
    found = {}
    for owner in (model.config, model.generation_config):
        for name, value in vars(owner).items():
            if value is not None and (name.endswith("_token_id") or name == "bad_words_ids"):
                ids = torch.tensor(value).flatten().tolist()
                found[type(owner).__name__, name] = tokenizer.convert_ids_to_tokens(ids)
    return found


def old_logits(model, tokenizer, tokens):
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(tokens)])
    return model(input_ids=ids[:, :40], decoder_input_ids=ids[:, -40:]).logits[..., ids[0]]


@pytest.mark.parametrize("chain", CHAINS)
def test_operations_in_any_order(parent, chain, tmp_path):
    before, vocabulary = weights(parent[0]), parent[1].get_vocab()
    pair = parent
    for name in chain.split():
        pair = OPERATIONS[name](pair, TEXTS)
    model, tokenizer = reloaded(*pair, tmp_path)

    assert same_weights(before, weights(parent[0])) and vocabulary == parent[1].get_vocab()
    assert tokenizer.get_vocab() == pair[1].get_vocab()
    assert sorted(tokenizer.get_vocab().values()) == list(range(len(model.get_output_embeddings().weight)))
    assert round_trip(tokenizer, TEXTS) == TEXTS == round_trip(tokenizer, TEXTS, target=True)
    assert is_tied(model) == is_tied(pair[0]) == is_tied(parent[0])
    assert token_settings(model, tokenizer) == token_settings(*parent)
    assert tokenizer.convert_ids_to_tokens(tokenizer("")["input_ids"]) == parent[1].convert_ids_to_tokens(
        parent[1]("")["input_ids"]
    )
    assert set(parent[1].all_special_tokens) <= set(tokenizer.all_special_tokens)
    if "trim" in chain and "remap" in chain and chain.index("trim") < chain.index("remap"):
        return  # a trimmed piece may have come back with another row
    survivors = sorted(vocabulary.keys() & tokenizer.get_vocab().keys() - {parent[1].pad_token})
    new = set(ModelNotes.of(model.config).new_ids())
    survivors = [token for token in survivors if tokenizer.convert_tokens_to_ids(token) not in new]
    torch.testing.assert_close(old_logits(model, tokenizer, survivors), old_logits(*parent, survivors))


@pytest.mark.parametrize("operation", ["extend", "remap"])
def test_real_text_survives(parent, operation, data, tmp_path):
    texts = [line.split("\t")[-1] for line in (data / "gatitos/en_arn.tsv").read_text("utf-8").split("\n")[:300]]
    for language in ("bod_Tibt", "uig_Arab", "hin_Deva", "zho_Hans"):
        texts += (data / f"flores200/dev/{language}.dev").read_text("utf-8").split("\n")[:60]
    texts = [normalize_text(text) for text in texts]
    pair = OPERATIONS["add"](OPERATIONS["trim"](OPERATIONS[operation](parent, texts), texts), texts)
    _, tokenizer = reloaded(*pair, tmp_path)
    assert round_trip(tokenizer, texts) == texts == round_trip(tokenizer, texts, target=True)


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_training_after_surgery_reloads_equal(parent, lora_rank, tmp_path):
    for name in ("remap", "extend", "trim"):
        parent = OPERATIONS[name](parent, TEXTS)
    model, tokenizer = with_languages(*parent, [("es", "qaa")])
    before, new = weights(model), ModelNotes.of(model.config).new_ids()
    trainer = trainer_for(model, tokenizer, SAMPLE, tmp_path, lora_rank=lora_rank, learning_rate=1e-2, weight_decay=0.5)
    trainer.train()
    trainer.save_model()
    saved, _ = lowres.load_pretrained(tmp_path)
    batch = trainer.data_collator(SAMPLE.to_list()[:4])
    torch.testing.assert_close(saved(**batch).logits, trainer.model.eval()(**batch).logits, atol=1e-4, rtol=1e-4)
    assert is_tied(saved) == is_tied(parent[0])
    name = next(name for name in before if name.endswith("shared.weight"))
    changed = set((saved.state_dict()[name] != before[name]).any(1).nonzero()[:, 0].tolist())
    assert changed & set(new)
    assert changed <= set(new) if lora_rank else changed - set(new)


def test_new_pieces_are_all_reachable_and_shorten_the_text(parent):
    characters = lowres.extend_vocabulary(*parent, SAMPLE)
    _, tokenizer = lowres.extend_vocabulary(*characters, SAMPLE, 50)
    new = tokenizer.get_vocab().keys() - characters[1].get_vocab().keys()

    def counts(tokenizer):
        ids = token_ids(tokenizer, SAMPLE["source"][:]) + token_ids(tokenizer, SAMPLE["target"][:], target=True)
        return Counter(tokenizer.convert_ids_to_tokens(list(itertools.chain(*ids))))

    used = counts(tokenizer)
    assert len(new) == 50 and used.total() < 0.75 * counts(characters[1]).total()
    is_bpe = type(parent[1]).__name__ in ("RobertaTokenizer", "NllbTokenizer", "M2M100Tokenizer", "TokenizersBackend")
    # BPE also needs the steps on the way to a piece.
    assert all(piece in used or (is_bpe and any(piece in longer for longer in used)) for piece in new)


def test_by_default_only_characters_are_added(parent):
    _, tokenizer = lowres.extend_vocabulary(*parent, TEXTS)
    assert {len(token.removeprefix("##")) for token in tokenizer.get_vocab().keys() - parent[1].get_vocab().keys()} <= {
        1
    }


def test_trimming_keeps_the_segmentation_and_spells_unseen_words(parent):
    pair = lowres.extend_vocabulary(*parent, TEXTS, 60)
    _, tokenizer = lowres.trim_vocabulary(*pair, TEXTS[:6])
    assert len(tokenizer) < len(pair[1]) - 30
    assert [tokenizer.tokenize(text) for text in TEXTS[:6]] == [pair[1].tokenize(text) for text in TEXTS[:6]]
    assert round_trip(tokenizer, TEXTS) == TEXTS
    assert sum("extra_id" in t for t in tokenizer.get_vocab()) == sum("extra_id" in t for t in parent[1].get_vocab())


@pytest.mark.parametrize("name", FAMILIES)
def test_any_text_survives(name):
    letters = [
        chr(code) for code in [*range(0x21, 0x250), *range(0x300, 0x370), *range(0x900, 0x980), *range(0xF00, 0xF90)]
    ]
    letters = [
        letter for letter in [*letters, *"\u200c\u200d\ufeff中文😀ʷ²ﬁ"] if not letter.isspace() and letter not in "<>[_"
    ]
    composable = [chr(code) for code in range(0x250, 0x2300) if unicodedata.decomposition(chr(code))[:1].isalnum()]
    _, tokenizer = lowres.extend_vocabulary(*tiny_parent(name), [" ".join(letters + composable), *TEXTS], 40)

    @given(st.text(st.sampled_from(letters + [" "] * 80), min_size=1, max_size=30).map(normalize_text))
    def check(text):
        assert round_trip(tokenizer, [text]) == [text]

    check()


def test_remapping_copies_rows_by_rank_and_spares_the_parent(parent):
    texts = {"bo": ["ཀཁག ཀཁག ཀཁག ངཅ"] * 3, "ug": ["ئەمما ئەمما بۇ ۋە"] * 300}
    base = lowres.extend_vocabulary(*parent, PARENT_TEXTS)
    model, tokenizer = lowres.remap_by_frequency(*parent, texts, PARENT_TEXTS)
    assert [tokenizer.tokenize(text) for text in PARENT_TEXTS] == [base[1].tokenize(text) for text in PARENT_TEXTS]
    counts = Counter(piece for text in PARENT_TEXTS for piece in base[1].tokenize(text))
    if type(tokenizer).__name__ == "MarianTokenizer":
        counts.update(piece for text in PARENT_TEXTS for piece in tokenizer.spm_target.encode(text, out_type=str))
    # The small Tibetan corpus's commonest word has the largest share of its own corpus.
    [commonest] = tokenizer.tokenize("ངཅ ཀཁག")[-1:]
    rows, row_of = model.get_input_embeddings().weight, tokenizer.convert_tokens_to_ids
    assert commonest not in parent[1].get_vocab()
    assert torch.equal(rows[row_of(commonest)], rows[row_of(counts.most_common(1)[0][0])])


def test_remapping_reuses_the_rarest_rows_when_it_runs_out():
    parent = tiny_parent("chinese_bart")
    model, tokenizer = lowres.remap_by_frequency(*parent, {"qaa": TEXTS}, PARENT_TEXTS, combine="mean")
    rows, old = model.get_input_embeddings().weight, len(lowres.extend_vocabulary(*parent, PARENT_TEXTS)[1])
    copies = Counter((rows[old:, None] == rows[None, : len(parent[1])]).all(-1).nonzero()[:, 1].tolist())
    assert copies.total() == len(rows) - old > 2 * old
    assert not copies.keys() & set(tokenizer.all_special_ids)
    assert copies[tokenizer.convert_tokens_to_ids(".")] < max(copies.values())


def test_a_remapped_parent_writes_what_it_wrote(parent):
    pair = lowres.extend_vocabulary(*parent, PARENT_TEXTS)

    def written(model, tokenizer):
        banned = tokenizer.convert_tokens_to_ids([t for t in pair[1].get_vocab() if t not in parent[1].get_vocab()])
        output = model.generate(
            **tokenizer(PARENT_TEXTS[0], return_tensors="pt"), max_new_tokens=8, suppress_tokens=banned or None
        )
        return tokenizer.convert_ids_to_tokens(output[0].tolist())

    assert written(*lowres.remap_by_frequency(*parent, {"bo": [AWKWARD[2]] * 3}, PARENT_TEXTS)) == written(*pair)


@pytest.mark.parametrize("name", ["mbart", "mbart50", "m2m100", "nllb"])
def test_a_new_language_starts_like_its_relatives(name, tmp_path):
    parent = tiny_parent(name)
    model, tokenizer = reloaded(*lowres.add_language(*parent, "arn_Latn", like=["spa_Latn", "fi"]), tmp_path)
    family, rows = family_of(model, tokenizer), model.get_input_embeddings().weight
    arn, es, fi = (
        tokenizer.convert_tokens_to_ids(family.language_token(tokenizer, c)) for c in ("arn", "es_XX", "fin")
    )
    torch.testing.assert_close(rows[arn], (rows[es] + rows[fi]) / 2)
    assert tokenizer.decode([arn], skip_special_tokens=True) == ""
    with pytest.raises(lowres.InputError, match="has no language 'qab'"):
        Codec(tokenizer, model).framing("es", "qab")
    with pytest.raises(lowres.InputError, match="has no language 'qab'"):
        lowres.add_language(*parent, "arn", like=["qab"])


def test_sentencepiece_learns_the_papers_pieces():
    _, tokenizer = lowres.extend_vocabulary(*tiny_parent("marian"), SAMPLE, 80, method="sentencepiece")
    assert round_trip(tokenizer, SAMPLE["target"], target=True) == list(SAMPLE["target"])
    assert any(len(piece) > 3 and "ŋ" in piece for piece in tokenizer.get_vocab())
    assert tokenizer.pad_token_id == len(tokenizer) - 1


def test_an_unsupported_model_is_told_the_supported_ones():
    model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_embd=8, n_head=1, vocab_size=10))
    with pytest.raises(lowres.InputError, match=r"gpt2 .* Marian, T5, mT5, BART, mBART-50, mBART, M2M100, NLLB"):
        lowres.extend_vocabulary(model, tiny_parent("t5")[1], ["a"])


@pytest.mark.parametrize("texts", ["one string", [], ["", " "]])
def test_texts_must_be_sentences(texts):
    with pytest.raises(lowres.InputError, match="texts"):
        lowres.trim_vocabulary(*tiny_parent("t5"), texts)


def test_a_new_source_piece_starts_near_its_translation():
    parent = tiny_parent("flan")
    words = [("ŋaŋa", "casa"), ("ŋiŋi", "perro"), ("ŋuŋu", "libro")] * 20
    corpus = Dataset.from_list([{"source": source, "target": target} for source, target in words])
    model, tokenizer = lowres.extend_vocabulary(*parent, corpus, 30)
    rows = torch.nn.functional.normalize(model.get_input_embeddings().weight)
    sources, targets = ([token_ids(tokenizer, [pair[side]])[0] for pair in words[:3]] for side in (0, 1))
    assert {len(ids) for ids in sources + targets} == {1}
    assert (rows[torch.tensor(sources)[:, 0]] @ rows[torch.tensor(targets)[:, 0]].T).diagonal().min() > 0.99
