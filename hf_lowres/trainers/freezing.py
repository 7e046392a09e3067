"""Freezing parts of a model."""

from torch import Tensor, nn
from transformers import PreTrainedModel

from hf_lowres.errors import InputError, require_choice
from hf_lowres.families.base import Family, vocabulary_matrices

PARTS = ("embeddings", "encoder", "decoder", "decoder_but_cross_attention", "nothing")


def _weights(model: PreTrainedModel, family: Family, part: str) -> list[Tensor]:
    if part in ("embeddings", "nothing"):
        return vocabulary_matrices(model) if part == "embeddings" else []
    stack = model.get_encoder() if part == "encoder" else model.get_decoder()
    [layers] = [child for child in stack.children() if isinstance(child, nn.ModuleList)]
    spared = family.cross_attention if part == "decoder_but_cross_attention" else None
    return [weight for name, weight in layers.named_parameters() if not (spared and spared in name)]


def freeze(model: PreTrainedModel, family: Family, parts: str) -> None:
    """`embeddings` is every matrix with a row for each token, the output layer too, whether tied or not.

    The other parts are a stack's layers, without its position table, its outer norms and anything tied.
    """
    for part in parts.split(","):
        for weight in _weights(model, family, require_choice("freeze", part.strip(), PARTS)):
            weight.requires_grad_(False)


def describe_training(model: PreTrainedModel, new_rows: int) -> str:
    """What trains, in words."""
    matrices = set(vocabulary_matrices(model))
    groups = {"embeddings": matrices}
    groups |= {
        name: set(stack.parameters()) - matrices
        for name, stack in (("encoder", model.get_encoder()), ("decoder", model.get_decoder()))
    }
    counts = {
        name: [sum(w.numel() for w in weights if w.requires_grad), sum(w.numel() for w in weights)]
        for name, weights in groups.items()
    }
    if not new_rows and not any(trained for trained, _ in counts.values()):
        raise InputError("Every weight is frozen, so there is nothing to train.")
    described = [f"{trained:,} of {total:,} in the {name}" for name, (trained, total) in counts.items()]
    return "; ".join(described + [f"the rows of {new_rows:,} new tokens"] * bool(new_rows))
