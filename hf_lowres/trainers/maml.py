"""`MAMLTrainer`: Meta-XNLG's meta-training, in which languages are tasks (Maurya and Desarkar 2022)."""

import copy
from functools import cached_property
from typing import Any

import torch
from datasets import Dataset
from peft import PeftModel
from torch import Tensor
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

from hf_lowres.collators.text_pair import IGNORED_LABEL
from hf_lowres.corpus.columns import directions
from hf_lowres.errors import InputError
from hf_lowres.trainers.batching import StepLoader
from hf_lowres.trainers.episodes import EpisodeSampler, episode_loader
from hf_lowres.trainers.frozen import FrozenDecoderTrainer
from hf_lowres.trainers.lora import merged
from hf_lowres.trainers.loss import loss_as_forward
from hf_lowres.trainers.new_rows import NEW_ROWS

Weights = dict[str, Tensor]
Batch = dict[str, Tensor]


class MAMLTrainer(FrozenDecoderTrainer):
    """Learns weights from which `inner_steps` of SGD on a language's support set do well on its query set.

    Each step takes `task_examples` rows of every language, half for each set, and sums the query gradients.
    """

    methods = ("zmbart", "maml")

    def __init__(
        self,
        *arguments: Any,
        inner_steps: int = 2,
        inner_learning_rate: float = 1e-5,
        first_order: bool = False,
        task_examples: int = 8,
        **options: Any,
    ) -> None:
        if inner_steps < 1 or inner_learning_rate <= 0 or task_examples < 2:
            raise InputError("inner_steps and inner_learning_rate must be above zero, and task_examples 2 or more.")
        self.inner_steps, self.inner_learning_rate = inner_steps, inner_learning_rate
        self.first_order, self.task_examples = first_order, task_examples
        super().__init__(*arguments, **options)
        if self.args.fp16 or self.args.gradient_checkpointing or self.stock_model.is_activation_checkpointing:
            raise InputError("MAML works with neither fp16 nor gradient checkpointing. Try bf16, or first_order.")
        if self.args.batch_tokens or self.args.per_device_train_batch_size:
            raise InputError("MAML's batch is task_examples rows of each language, so give no other batch size.")

    def get_train_dataloader(self) -> StepLoader:
        args = self.args
        shares = args.gradient_accumulation_steps, args.process_index, args.world_size
        sampler = EpisodeSampler(self.train_dataset, self.task_examples, self.data_seed, *shares)
        return episode_loader(self.train_dataset, self.data_collator, sampler, args.dataloader_num_workers)

    def _trainable(self) -> Weights:
        return {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}

    def _loss(self, weights: Weights, batch: Batch, twice_differentiable: bool = False) -> Tensor:
        forward = loss_as_forward(self.model, self.stock_model, self.codec.family, self.args.label_smoothing_factor)
        with (
            self.accelerator.autocast(),
            sdpa_kernel(SDPBackend.MATH),
            forward,
        ):  # fused attention has no second derivative
            total = functional_call(self.model, weights, (batch, twice_differentiable))
        return total / (batch["labels"] != IGNORED_LABEL).sum()

    def _adapted(self, weights: Weights, support: Batch, steps: int, rate: float, second_order: bool) -> Weights:
        for _ in range(steps):
            loss = self._loss(weights, support, second_order)
            gradients = torch.autograd.grad(
                loss, list(weights.values()), create_graph=second_order, materialize_grads=True
            )
            weights = {
                name: weights[name].add(step, alpha=-rate) for name, step in zip(weights, gradients, strict=True)
            }
        return weights

    def meta_loss(self, support: Batch, query: Batch) -> Tensor:
        """The query loss after adapting to the support set, as a function of the model's own weights."""
        inner = self.inner_steps, self.inner_learning_rate, not self.first_order
        return self._loss(self._adapted(self._trainable(), support, *inner), query)

    def accumulate_gradients(self, inputs: dict[str, Any]) -> Tensor:
        total = torch.zeros((), device=self.args.device)
        for support, query in self._prepare_inputs(inputs)["episodes"]:
            loss = self.meta_loss(support, query)
            loss.backward()
            total += loss.detach()
        return total

    def training_step(self, model: torch.nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Tensor:
        model.train()
        total = self.accumulate_gradients(inputs)
        if self.args.world_size > 1 and self.accelerator.sync_gradients:  # `functional_call` goes around DDP
            for weight in self._trainable().values():
                weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
                torch.distributed.all_reduce(weight.grad)
        return total * self.args.world_size / self._tasks  # what is logged is the mean over languages

    @cached_property
    def _tasks(self) -> int:
        return max(1, len(directions(self.train_dataset)))

    def adapt(self, examples: Dataset, steps: int | None = None, learning_rate: float | None = None) -> PreTrainedModel:
        """A stock copy of the model after the inner loop on a few examples of a new language."""
        support = self._prepare_inputs(self.clean_collator(self._corpus(examples).to_list()))
        inner = steps or self.inner_steps, learning_rate or self.inner_learning_rate
        self.model.eval()
        with self.new_rows.attached():
            weights = self._adapted(self._trainable(), support, *inner, second_order=False)
        model = copy.deepcopy(self.model)
        with torch.no_grad():
            for name, weight in weights.items():
                layer, _, kind = name.rpartition(".")
                if kind == NEW_ROWS:
                    model.get_submodule(layer).weight[self.new_rows.ids] = weight
                else:
                    model.get_parameter(name).copy_(weight)
        return merged(model) if isinstance(model, PeftModel) else model
