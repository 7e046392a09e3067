"""A `Trainer` for BERT and RoBERTa encoders."""

import copy
from pathlib import Path
from typing import Any

import torch

from hf_lowres.collators.text_pair import IGNORED_LABEL
from hf_lowres.files import writing
from hf_lowres.trainers.defaults import USUAL_WEIGHT_DECAY
from hf_lowres.trainers.durable import DurableTrainer


class EncoderTrainer(DurableTrainer):
    """Classifies, or predicts masked tokens with logits for those alone, which are a seventh of all."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.model_accepts_loss_kwargs = False  # these models average their own loss
        if self.args.weight_decay is None:
            self.args: Any = copy.copy(self.args)
            self.args.weight_decay = USUAL_WEIGHT_DECAY

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], *arguments: Any, **options: Any) -> Any:
        if inputs["labels"].dim() == 1:
            return super().compute_loss(model, inputs, *arguments, **options)
        is_masked = inputs["labels"] != IGNORED_LABEL
        if not is_masked.any():  # else the mean loss would not be a number
            is_masked[0, 0], inputs["labels"][0, 0] = True, inputs["input_ids"][0, 0]

        def keep_masked(_module: Any, _inputs: Any, output: Any) -> None:
            output["last_hidden_state"] = output["last_hidden_state"][is_masked][None]

        with self.model.base_model.register_forward_hook(keep_masked):
            return super().compute_loss(
                model, {**inputs, "labels": inputs["labels"][is_masked][None]}, *arguments, **options
            )

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Never the arguments, which hold tokens."""
        if self.args.should_save:
            with writing(folder := Path(output_dir or self.args.output_dir)):
                self.model.save_pretrained(folder)
                self.processing_class.save_pretrained(folder)
