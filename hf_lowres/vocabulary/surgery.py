"""Opening a tokenizer for editing, and making the model that goes with the result."""

import copy
import json
import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.errors import InputError
from hf_lowres.families import family_of
from hf_lowres.families.base import vocabulary_matrices
from hf_lowres.families.notes import ModelNotes
from hf_lowres.vocabulary.draft import Draft
from hf_lowres.vocabulary.json_draft import ByteLevelDraft, JsonDraft, WordPieceDraft
from hf_lowres.vocabulary.sentencepiece_draft import SentencePieceDraft

Pair = tuple[PreTrainedModel, PreTrainedTokenizerBase]

_SUPPRESSED = ("suppress_tokens", "begin_suppress_tokens")


def open_draft(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, for_editing: bool = True) -> Draft:
    family = family_of(model, tokenizer)
    if for_editing and hasattr(model, "peft_config"):
        raise InputError("Change the vocabulary before adding adapters, or merge them first with merge_and_unload().")
    if model.get_output_embeddings() is None:
        raise InputError("The model has no output layer. Load it with AutoModelForSeq2SeqLM.")
    if getattr(tokenizer, "separate_vocabs", False):
        raise InputError("Models with separate source and target vocabularies cannot be edited.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tokenizer.save_pretrained(folder)
        if (folder / "tokenizer.json").is_file():
            spec = json.loads((folder / "tokenizer.json").read_text("utf-8"))
            kind = ByteLevelDraft if "ByteLevel" in str(spec["decoder"]) else JsonDraft
            draft: Draft = (WordPieceDraft if spec["model"]["type"] == "WordPiece" else kind)(
                tokenizer, family, folder, spec
            )
        elif (folder / "vocab.json").is_file():
            draft = SentencePieceDraft(tokenizer, family, folder)
        else:
            raise InputError(f"A {type(tokenizer).__name__} has no vocabulary that can be edited.")
    rows = len(model.get_output_embeddings().weight)
    if len(draft.original) > rows:
        raise InputError(f"The tokenizer has {len(draft.original):,} tokens, but the model only {rows:,} rows.")
    return draft


def _renumber(settings: Any, new_id: dict[int, int]) -> None:
    """Point a config or generation config at the same tokens as before."""
    for name, value in list(vars(settings).items()):
        if name.endswith("_token_id") and isinstance(value, int):
            setattr(settings, name, new_id.get(value))
        elif (name.endswith("_token_id") or name in _SUPPRESSED) and isinstance(value, list):
            setattr(settings, name, [new_id[token] for token in value if token in new_id] or None)
        elif name == "bad_words_ids" and value:
            words = [[new_id[token] for token in word] for word in value if new_id.keys() >= set(word)]
            setattr(settings, name, words or None)


def resized(model: PreTrainedModel, draft: Draft) -> PreTrainedModel:
    """A copy of the model with a row for each of the draft's tokens. New tokens start with the mean row."""
    old_id = {token: index for index, token in enumerate(draft.original)}
    origins = torch.tensor([old_id.get(token, -1) for token in draft.tokens])
    is_new = origins < 0

    def gathered(rows: torch.Tensor) -> torch.Tensor:
        result = rows.detach()[origins.clamp(min=0)]
        result[is_new] = rows.detach()[: len(draft.original)].mean(0)
        return result

    # Swapping the tensors while copying keeps every layer's class and scale, and what is tied to what.
    matrices = {id(m): torch.nn.Parameter(gathered(m), m.requires_grad) for m in vocabulary_matrices(model)}
    bias = getattr(model, "final_logits_bias", None)
    copied = copy.deepcopy(model, matrices | ({} if bias is None else {id(bias): gathered(bias[0])[None]}))

    new_id = {old: new for new, old in enumerate(origins.tolist()) if old >= 0}
    configs = {id(module.config): module.config for module in copied.modules() if isinstance(module, PreTrainedModel)}
    for config in configs.values():
        _renumber(config, new_id)
        for name in vars(config).keys() & {"vocab_size", "decoder_vocab_size"}:
            setattr(config, name, len(origins))
    _renumber(copied.generation_config, new_id)
    for module in copied.modules():
        if any(getattr(module, "weight", None) is matrix for matrix in matrices.values()):
            setattr(module, "out_features" if isinstance(module, torch.nn.Linear) else "num_embeddings", len(origins))
            if getattr(module, "padding_idx", None) is not None:
                module.padding_idx = copied.config.pad_token_id
    notes = ModelNotes.of(model.config)
    notes.set_new_ids([new_id[old] for old in notes.new_ids() if old in new_id] + is_new.nonzero()[:, 0].tolist())
    notes.store(copied.config)
    return copied
