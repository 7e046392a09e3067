"""LoRA that also trains the rows of new tokens."""

import copy
import warnings

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import PreTrainedModel

from hf_lowres.families.base import vocabulary_matrices
from hf_lowres.families.notes import ModelNotes


def with_lora(model: PreTrainedModel, rank: int) -> PeftModel:
    """Adapters on every hidden linear layer."""
    config = LoraConfig(task_type="SEQ_2_SEQ_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    return get_peft_model(model, config)


def train_new_rows(model: PreTrainedModel) -> list[torch.Tensor]:
    """Unfreeze just the new rows of frozen embedding matrices. An optimiser must not decay the matrices returned.

    peft's own options damage an untied output layer or untie a tied one.
    """
    new_ids = ModelNotes.of(model.config).new_ids()
    matrices = [matrix for matrix in vocabulary_matrices(model) if new_ids and not matrix.requires_grad]
    for matrix in matrices:
        is_new = torch.zeros(len(matrix), 1, dtype=torch.bool)
        is_new[new_ids] = True
        matrix.requires_grad_(True)
        matrix.register_hook(lambda gradient, is_new=is_new: gradient * is_new.to(gradient.device))
    return matrices


def merged(model: PeftModel) -> PreTrainedModel:
    """A stock copy of the model with its adapters folded in."""
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Input and output embeddings are no longer tied"
        )  # in Flan-T5 they never were
        return copy.deepcopy(model).merge_and_unload()
