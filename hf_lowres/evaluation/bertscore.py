"""BERTScore (Zhang et al. 2020): F1 of the best matches between two texts' token embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from hf_lowres.corpus.spool import batched
from hf_lowres.errors import InputError, first_line
from hf_lowres.evaluation.bootstrap import Measure, mean_measure
from hf_lowres.families.loading import OWN_LAYERS
from hf_lowres.hardware import best_device

ENCODER, LAYER = "google-bert/bert-base-multilingual-cased", 9


@torch.no_grad()
def bert_score(
    hypotheses: Sequence[str], references: Sequence[str], encoder: str = ENCODER, layer: int = LAYER
) -> Measure:
    """Without idf weights or rescaling. It means little for a language that the encoder does not know."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(encoder)
        model = AutoModel.from_pretrained(encoder, num_hidden_layers=layer, **OWN_LAYERS).to(best_device())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load {encoder}: {first_line(error)}") from None

    def embedded(texts: Sequence[str]) -> list[torch.Tensor]:
        inputs = tokenizer(list(texts), padding=True, truncation=True, max_length=510, return_tensors="pt").to(
            model.device
        )
        states = torch.nn.functional.normalize(model(**inputs).last_hidden_state, dim=-1)
        return [row[mask.bool()] for row, mask in zip(states, inputs["attention_mask"], strict=True)]

    values = []
    for pairs in batched(zip(hypotheses, references, strict=True), 32):
        for said, wanted in zip(*map(embedded, zip(*pairs, strict=True)), strict=True):
            similarity = said @ wanted.T  # the first and last tokens can be matched, but are not scored
            precision, recall = similarity.amax(1)[1:-1].mean(), similarity.amax(0)[1:-1].mean()
            values.append(float((2 * precision * recall / (precision + recall)).nan_to_num()))
    return mean_measure(np.array(values), f"{Path(encoder).name}|layer:{layer}|idf:no|rescaled:no")
