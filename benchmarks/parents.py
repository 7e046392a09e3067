"""Parents for the speed benchmarks. Speed does not depend on the weights, so two of them have random ones."""

import base64
import json

import torch
import transformers as hf


def t5_small(data):
    name = "google-t5/t5-small"
    return hf.AutoModelForSeq2SeqLM.from_pretrained(name), hf.AutoTokenizer.from_pretrained(name)


def marian(data):
    """OPUS-MT's config and tokenizer."""
    folder = data / "marian_fr_pl"
    return hf.MarianMTModel(hf.AutoConfig.from_pretrained(folder)), hf.AutoTokenizer.from_pretrained(folder)


def mt5_small(data):
    """mT5-small's shape, with XLM-R's 250,000 pieces."""
    spec = json.loads(hf.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base").backend_tokenizer.to_str())
    pieces = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *map(tuple, spec["model"]["vocab"][4:-1])]
    charsmap = hf.AutoTokenizer.from_pretrained("google-t5/t5-small").backend_tokenizer.normalizer.__getstate__()
    charsmap = base64.b64decode(json.loads(charsmap)["precompiled_charsmap"])
    model = hf.MT5ForConditionalGeneration(hf.MT5Config())
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) / 20)  # untied, as in mT5
    return model, hf.T5Tokenizer(pieces, extra_ids=0, _spm_precompiled_charsmap=charsmap)


PARENTS = {"t5-small": t5_small, "marian": marian, "mt5-small": mt5_small}
