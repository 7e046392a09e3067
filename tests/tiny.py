"""Tiny random models of every family, with small trained tokenizers of the real classes."""

import atexit
import copy
import io
import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers as hf
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M100_CODES
from transformers.models.mbart.tokenization_mbart import FAIRSEQ_LANGUAGE_CODES as MBART_CODES
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART50_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

import hf_lowres as lowres

FAMILIES = ["marian", "t5", "flan", "mt5", "bart", "chinese_bart", "mbart", "mbart50", "m2m100", "nllb", "scratch"]
# The parents' own language: Spanish without its accents, so that there is something to add.
PARENT_TEXTS = [text.encode("ascii", "ignore").decode().lower() for text in lowres.generate_sample(300)["source"]]
FAIRSEQ_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]


def _sentencepiece(kind, size=90):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(PARENT_TEXTS),
        model_writer=model,
        model_type=kind,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
    )
    proto = ModelProto.FromString(model.getvalue())
    return proto, [(piece.piece, piece.score) for piece in proto.pieces[3:]]


def _bpe(pre_tokenizer, **options):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizer
    trainer = tokenizers.trainers.BpeTrainer(special_tokens=FAIRSEQ_SPECIALS, show_progress=False, **options)
    tokenizer.train_from_iterator(PARENT_TEXTS, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return {"vocab": model["vocab"], "merges": [tuple(merge) for merge in model["merges"]]}


def _vocab_file(folder, tokens):
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(dict.fromkeys(tokens))}))
    return str(folder / "vocab.json")


def _tokenizer(name, folder):
    proto, pieces = _sentencepiece("bpe" if name == "m2m100" else "unigram")
    charsmap = {"_spm_precompiled_charsmap": proto.normalizer_spec.precompiled_charsmap}
    (folder / "a.spm").write_bytes(proto.SerializeToString())
    if name == "marian":
        other, other_pieces = _sentencepiece("unigram", 60)
        (folder / "b.spm").write_bytes(other.SerializeToString())
        vocab = _vocab_file(folder, ["</s>", "<unk>", *(piece for piece, _ in pieces + other_pieces), "<pad>"])
        return hf.MarianTokenizer(str(folder / "a.spm"), str(folder / "b.spm"), vocab)
    if name == "m2m100":
        vocab = _vocab_file(folder, [*FAIRSEQ_SPECIALS, *(piece for piece, _ in pieces)])
        codes = [f"__{code}__" for code in M2M100_CODES["m2m100"]]
        return hf.M2M100Tokenizer(vocab, str(folder / "a.spm"), additional_special_tokens=codes)
    if name in ("t5", "flan", "mt5"):
        sentinels = [(f"{'▁' * (name == 'mt5')}<extra_id_{i}>", 0.0) for i in reversed(range(100))]
        vocab = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *pieces, *sentinels]
        return hf.T5Tokenizer(vocab, extra_ids=0 if name == "mt5" else 100, **charsmap)
    if name in ("mbart", "mbart50"):
        kind, codes = (hf.MBartTokenizer, MBART_CODES) if name == "mbart" else (hf.MBart50Tokenizer, MBART50_CODES)
        vocab = [*((token, 0.0) for token in FAIRSEQ_SPECIALS), *pieces, *((code, 0.0) for code in [*codes, "<mask>"])]
        return kind(vocab, **charsmap)
    if name == "nllb":  # its codes are added tokens, outside the model's vocabulary
        bpe = _bpe(tokenizers.pre_tokenizers.Metaspace(), vocab_size=120)
        return hf.NllbTokenizer(**bpe, additional_special_tokens=list(NLLB_CODES), **charsmap)
    if name == "bart":
        byte_level = tokenizers.pre_tokenizers.ByteLevel
        return hf.RobertaTokenizer(**_bpe(byte_level(False), vocab_size=340, initial_alphabet=byte_level.alphabet()))
    letters = sorted(set("".join(PARENT_TEXTS)) - {" "})
    words = sorted({word for text in PARENT_TEXTS[:20] for word in text.split() if word.isalpha()})
    tokens = ["[PAD]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"我们的中文，。", *letters, *words]
    tokens += ["##" + letter for letter in letters] + ["##os", "##as"]
    return hf.BertTokenizer({token: i for i, token in enumerate(dict.fromkeys(tokens))})


def tiny_model(name, tokenizer, width=16):
    torch.manual_seed(0)
    size = len(tokenizer) + {"t5": 28, "flan": 28, "mt5": 12, "m2m100": 8, "nllb": 2}.get(name, 0)
    if name in ("t5", "flan", "mt5"):
        shape = {"d_model": width, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0}
        shape |= {} if name == "t5" else {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        config = (hf.MT5Config if name == "mt5" else hf.T5Config)(vocab_size=size, decoder_start_token_id=0, **shape)
        model = hf.AutoModelForSeq2SeqLM.from_config(config)
        if name != "t5":
            model.lm_head.weight = torch.nn.Parameter(torch.randn(size, width))
        return model.eval()
    shape = {"vocab_size": size, "d_model": width, "max_position_embeddings": 512, "dropout": 0.0, "init_std": 0.2}
    for stack in ("encoder", "decoder"):
        shape |= {
            f"{stack}_layers": 1,
            f"{stack}_attention_heads": 2,
            f"{stack}_ffn_dim": 32,
            f"{stack}_layerdrop": 0.0,
        }
    shape |= {"attention_dropout": 0.0, "pad_token_id": tokenizer.pad_token_id}
    if name == "marian":
        config = hf.MarianConfig(**shape, decoder_start_token_id=tokenizer.pad_token_id, scale_embedding=True)
    elif name == "chinese_bart":
        begin, end = tokenizer.cls_token_id, tokenizer.sep_token_id
        ends = dict.fromkeys(("eos_token_id", "decoder_start_token_id", "forced_eos_token_id"), end)
        config = hf.BartConfig(**shape, bos_token_id=begin, **ends)
    elif name in ("mbart", "mbart50"):
        config = hf.MBartConfig(**shape, scale_embedding=True, decoder_start_token_id=2)
    else:
        config = (hf.BartConfig if name == "bart" else hf.M2M100Config)(**shape)
    model = hf.AutoModelForSeq2SeqLM.from_config(config)
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_(std=0.1)
    return model.eval()


@cache
def _saved(name):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "parts").mkdir()
    tokenizer = lowres.build_from_scratch(PARENT_TEXTS)[1] if name == "scratch" else _tokenizer(name, folder / "parts")
    model = tiny_model(name, tokenizer)
    model.generation_config.bad_words_ids = [[tokenizer.pad_token_id]]
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return lowres.load_pretrained(folder)


def tiny_parent(name):
    model, tokenizer = _saved(name)
    return copy.deepcopy(model), copy.deepcopy(tokenizer)
