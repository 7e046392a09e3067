"""How the trainers evaluate: on raw text, against raw references."""

import contextlib
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from peft import PeftModel
from transformers import (
    Seq2SeqTrainer,
)
from transformers.trainer_utils import EvalLoopOutput, EvalPrediction

from hf_lowres.collators.text_pair import IGNORED_LABEL
from hf_lowres.corpus.columns import column, group_rows, is_generation
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.errors import InputError
from hf_lowres.evaluation.corpus_scores import score_directions
from hf_lowres.generation.translator import Translator
from hf_lowres.trainers.batching import StepLoader, estimate_tokens, step_loader
from hf_lowres.trainers.lora import merged
from hf_lowres.trainers.loss import summed_loss


class Validation(Seq2SeqTrainer):
    def _evaluation_loader(self, corpus: Dataset) -> StepLoader:
        tokens = estimate_tokens(corpus, self.evaluation_collator).sum(axis=1)
        sampler = self._sampler(tokens, step_tokens=2000 * self.args.world_size)
        return step_loader(corpus, self.evaluation_collator, sampler)

    def get_eval_dataloader(self, eval_dataset: Dataset | str | None = None) -> StepLoader:
        if eval_dataset is None or isinstance(eval_dataset, str):
            eval_dataset = self.eval_dataset if eval_dataset is None else self.eval_dataset[eval_dataset]
        if eval_dataset is None:
            raise InputError("Evaluation needs an eval_dataset.")
        rows = self.args.validation_examples if self.is_in_train else None
        return self._evaluation_loader(sample_corpus(self._corpus(eval_dataset), rows))

    def get_test_dataloader(self, test_dataset: Dataset) -> StepLoader:
        return self._evaluation_loader(self._corpus(test_dataset))

    def converts_for(self, rows: int) -> bool:
        """Whether converting the model for CTranslate2 repays its time."""
        return self.args.device.type == "cpu" and rows > 64 * self.args.world_size

    def translate(self, corpus: Dataset, quick: bool, **options: Any) -> list[str]:
        """`quick` is for validation: greedy, in low precision, and within a length that suits the source."""
        model, converts = self.stock_model, quick and self.converts_for(len(corpus))
        if converts and isinstance(self.model, PeftModel):
            model = merged(self.model)
        translator = Translator(model, self.processing_class, quiet=True)
        if not quick:
            return translator.translate_corpus(corpus, shared=True, **getattr(self, "_gen_kwargs", {}) | options)
        sources, targets = self.row_tokens.sum(axis=0)
        options = {"num_beams": 1, "length_ratio": 1.6 * float(targets / sources)} | options
        if converts:
            translator.accelerate()
        with self.accelerator.autocast():
            return translator.translate_corpus(corpus, shared=True, **options)

    @torch.no_grad()
    def _mean_loss(self, loader: StepLoader) -> float:
        totals = torch.zeros(2, device=self.args.device)
        self.model.eval()
        with self.accelerator.autocast() if self.is_in_train else contextlib.nullcontext():
            for batch in map(self._prepare_inputs, loader):
                totals[0] += summed_loss(self.stock_model, self.codec.family, 0.0, batch)
                totals[1] += (batch["labels"] != IGNORED_LABEL).sum()
        loss, labels = self.accelerator.reduce(totals, "sum").tolist()
        return loss / labels

    def _losses_by_task(self, corpus: Dataset) -> dict[str, float]:
        """The loss of each task in each language, always under the same noise, and their mean."""
        losses = {
            "loss_" + "-".join(dict.fromkeys(filter(None, kind))): self._mean_loss(self._evaluation_loader(rows))
            for kind, rows in group_rows(corpus, ("task", "source_lang", "target_lang")).items()
        }
        return {"loss": fmean(losses.values())} | (losses if len(losses) > 1 or "task" in corpus.column_names else {})

    def evaluation_loop(
        self, dataloader: StepLoader, description: str, metric_key_prefix: str = "eval", **_: Any
    ) -> EvalLoopOutput:
        """Loss, and chrF and BLEU against raw references; with several directions, their mean and each one's."""
        corpus = dataloader.dataset.corpus  # type: ignore[attr-defined]
        metrics = {"loss": self._mean_loss(dataloader)} if self.translates else self._losses_by_task(corpus)
        translations = references = None
        if self.translates and not self.args.prediction_loss_only:
            translations, references = self.translate(corpus, self.is_in_train), column(corpus, "target")
            scores = score_directions(corpus, translations)
            for metric in ("chrf", "bleu", *["rouge_l"] * is_generation(corpus)):
                values = {f"{metric}_{name}": entry.value(metric) for name, entry in scores.items()}
                metrics |= {metric: fmean(values.values())} | (values if len(values) > 1 else {})
            if self.compute_metrics:
                metrics |= self.compute_metrics(EvalPrediction(translations, references))
        named = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        return EvalLoopOutput(translations, references, named, len(corpus))
