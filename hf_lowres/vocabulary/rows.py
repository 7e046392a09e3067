"""First values for the embedding rows of new tokens."""

from collections.abc import Mapping
from itertools import accumulate

import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_lowres.families.base import vocabulary_matrices

# Token ids, and how much each one's row counts.
Mixture = Mapping[int, float]


def _mixed(matrix: Tensor, mixtures: list[Mixture]) -> Tensor:
    ids = torch.tensor([token for mixture in mixtures for token in mixture], device=matrix.device)
    shares = [weight / sum(mixture.values()) for mixture in mixtures for weight in mixture.values()]
    starts = ids.new_tensor([0, *accumulate(map(len, mixtures[:-1]))])
    return torch.nn.functional.embedding_bag(
        ids, matrix, starts, mode="sum", per_sample_weights=matrix.new_tensor(shares)
    )


def is_output_only(model: PreTrainedModel, matrix: Tensor) -> bool:
    return matrix is model.get_output_embeddings().weight and matrix is not model.get_decoder().embed_tokens.weight


@torch.no_grad()
def mix_rows(
    model: PreTrainedModel, mixtures: Mapping[int, Mixture], keep_length: bool = False, inputs_only: bool = False
) -> None:
    """Set rows to weighted means of other rows. `inputs_only` spares an output layer that is not tied."""
    if not mixtures:
        return
    tokens, parts = list(mixtures), list(mixtures.values())
    for matrix in vocabulary_matrices(model):
        if not (inputs_only and is_output_only(model, matrix)):
            rows = _mixed(matrix, parts)
            if keep_length:  # a mean of unlike rows is shorter than any real one
                rows *= _mixed(matrix.norm(dim=1, keepdim=True), parts) / rows.norm(dim=1, keepdim=True).clamp(min=1e-6)
            matrix[tokens] = rows
    if (bias := getattr(model, "final_logits_bias", None)) is not None and not inputs_only:
        bias[0, tokens] = _mixed(bias.T, parts)[:, 0]


@torch.no_grad()
def scatter_rows(model: PreTrainedModel, tokens: list[int], spread: float, seed: int) -> None:
    """Add noise to input rows, as a share of the spread of all rows, so that the tokens start out distinct."""
    random = torch.Generator().manual_seed(seed)
    for matrix in vocabulary_matrices(model):
        if tokens and not is_output_only(model, matrix):
            noise = torch.randn(len(tokens), matrix.shape[1], generator=random).to(matrix)
            matrix[tokens] += spread * noise * matrix[:: max(1, len(matrix) // 5000)].std(0)
