"""Language vectors from a model's own encoding of sample text."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.corpus.spool import batched
from hf_lowres.errors import InputError


@torch.no_grad()
def encoder_vectors(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Mapping[str, Sequence[str]], most: int = 200
) -> dict[str, np.ndarray]:
    """Each language's mean encoder state over up to `most` texts, less the mean of all the languages."""
    encoder, was_training, means = (
        model.get_encoder() if model.config.is_encoder_decoder else model.base_model,
        model.training,
        {},
    )
    if empty := [code for code in texts if not any(texts[code])]:
        raise InputError(f"There is no text in {empty[0]}.")
    model.eval()
    for code, own in texts.items():
        states = []
        for batch in batched(sorted(filter(None, own[:: max(1, len(own) // most)][:most]), key=len), 16):
            inputs = tokenizer(
                batch, add_special_tokens=False, padding=True, truncation=True, max_length=128, return_tensors="pt"
            ).to(model.device)
            output = encoder(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"])
            states.append(output.last_hidden_state[inputs["attention_mask"].bool()])
        means[code] = torch.cat(states).float().mean(0).cpu().numpy()
    model.train(was_training)
    centre = np.mean(list(means.values()), axis=0)
    return {code: mean - centre for code, mean in means.items()}
