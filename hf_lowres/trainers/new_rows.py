"""Training the rows of new tokens in a frozen matrix, with gradients and optimiser state for those rows alone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, TrainerCallback

from hf_lowres.families.base import vocabulary_matrices
from hf_lowres.families.notes import ModelNotes

NEW_ROWS = "new_rows"


def rows_in_use(layer: nn.Module) -> tuple[Tensor, Tensor] | None:
    """The token ids and the trainable rows that stand in for the layer's own, if any do."""
    owner, ids = getattr(layer, "row_source", (None, None))
    return None if owner is None or ids is None else (ids, getattr(owner, NEW_ROWS))


def _substitute(layer: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    ids, rows = rows_in_use(layer)  # type: ignore[misc]
    if isinstance(layer, nn.Linear):
        return output.index_copy(-1, ids, (inputs[0] @ rows.T).to(output.dtype))
    slots = torch.searchsorted(ids, inputs[0].contiguous()).clamp(max=len(ids) - 1)
    own = nn.functional.embedding(slots, rows) * getattr(layer, "embed_scale", 1.0)
    return torch.where((ids[slots] == inputs[0])[..., None], own.to(output.dtype), output)


class NewRows(TrainerCallback):
    """Within `attached`, each frozen matrix's new rows are a small parameter, copied back after every step.

    peft's own options damage an untied output layer or untie a tied one.
    """

    def __init__(self, model: PreTrainedModel, wanted: bool = True) -> None:
        self.model, self.ids = model, ModelNotes.of(model.config).new_ids() if wanted else []
        self.matrices = [matrix for matrix in vocabulary_matrices(model) if self.ids and not matrix.requires_grad]
        self.owners: list[Any] = []

    @torch.no_grad()
    def on_optimizer_step(self, *_: Any, **__: Any) -> None:
        for owner in self.owners:
            owner.weight[self.ids] = getattr(owner, NEW_ROWS)

    @torch.no_grad()
    def _read_back(self) -> None:
        for owner in self.owners:
            getattr(owner, NEW_ROWS).copy_(owner.weight[self.ids])

    def fit_state(self, optimizer: torch.optim.Optimizer) -> None:
        """A checkpoint may hold the optimiser's state for whole matrices."""
        for rows in (getattr(owner, NEW_ROWS) for owner in self.owners):
            for name, value in optimizer.state.get(rows, {}).items():
                if value.dim() == 2 and value.shape != rows.shape:
                    optimizer.state[rows][name] = value[self.ids]

    @contextmanager
    def attached(self) -> Iterator[None]:
        def hide(_module: nn.Module, state: dict[str, Tensor], prefix: str, _metadata: Any) -> None:
            del state[prefix + NEW_ROWS]

        with ExitStack() as undo:
            undo.callback(self.owners.clear)
            undo.enter_context(self.model.register_load_state_dict_post_hook(lambda *_: self._read_back()))
            for matrix in self.matrices:
                layers = [layer for layer in self.model.modules() if getattr(layer, "weight", None) is matrix]
                owner, ids = layers[0], torch.tensor(self.ids, device=matrix.device)
                self.owners.append(owner)
                owner.register_parameter(NEW_ROWS, nn.Parameter(matrix[ids].clone()))
                undo.callback(delattr, owner, NEW_ROWS)
                undo.enter_context(owner.register_state_dict_post_hook(hide))
                for layer in layers:
                    layer.row_source = owner, ids
                    undo.callback(delattr, layer, "row_source")
                    undo.enter_context(layer.register_forward_hook(_substitute))
            yield
