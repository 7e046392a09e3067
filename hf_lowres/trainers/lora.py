"""LoRA."""

import copy
import warnings

from peft import LoraConfig, PeftModel, get_peft_model
from transformers import PreTrainedModel


def with_lora(model: PreTrainedModel, rank: int) -> PeftModel:
    """Adapters on every hidden linear layer."""
    config = LoraConfig(task_type="SEQ_2_SEQ_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    return get_peft_model(model, config)


def merged(model: PeftModel) -> PreTrainedModel:
    """A stock copy of the model with its adapters folded in."""
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Input and output embeddings are no longer tied"
        )  # in Flan-T5 they never were
        return copy.deepcopy(model).merge_and_unload()
