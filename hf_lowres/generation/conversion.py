"""Converting a model for CTranslate2, which can convert wrongly without complaint."""

from pathlib import Path
from random import Random
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.errors import first_line
from hf_lowres.families import family_of
from hf_lowres.generation.ctranslate2_engine import CTranslate2Engine
from hf_lowres.generation.profile import Profile
from hf_lowres.generation.transformers_engine import TransformersEngine
from hf_lowres.languages.framing import SOURCE, TARGET

_TOLERANCE = 0.01  # in a token's log probability


class ConversionError(RuntimeError):
    pass


def _spec(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, profile: Profile) -> Any:
    spec, rows = family_of(model, tokenizer).ctranslate2_spec(model), len(model.get_output_embeddings().weight)
    names = {index: token for token, index in tokenizer.get_vocab().items()}
    tokens = [names.get(index, f"<spare_row_{index}>") for index in range(rows)]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    template = profile.framer.template
    spec.config.bos_token = spec.config.eos_token = tokens[template.target_suffix[-1]]
    spec.config.unk_token = tokens[tokenizer.unk_token_id]
    spec.config.decoder_start_token = tokens[template.decoder_start] if template.decoder_start >= 0 else None
    spec.config.layer_norm_epsilon = getattr(model.config, "layer_norm_epsilon", None)
    spec.validate()
    return spec


def _check(model: PreTrainedModel, profile: Profile, folder: Path) -> None:
    """Both models must give the same probabilities to random tokens."""
    template, chance = profile.framer.template, Random(0)
    ordinary = [
        token for token in range(len(model.get_output_embeddings().weight)) if token != model.config.pad_token_id
    ]
    end = template.target_suffix[-1]
    start = chance.choice(ordinary) if template.decoder_start in (SOURCE, TARGET) else template.decoder_start
    source, output = [*chance.choices(ordinary, k=20), end], [start, *chance.choices(ordinary, k=20), end]
    was_training = model.training
    with torch.autocast(model.device.type, enabled=False):
        wanted = TransformersEngine(model.eval()).log_probabilities(source, output).cpu()
    model.train(was_training)
    found = torch.tensor(CTranslate2Engine(folder, {}, precision="float32").log_probabilities(source, output))
    if not torch.allclose(found, wanted, rtol=_TOLERANCE / 10, atol=_TOLERANCE):
        raise ConversionError(f"its log probabilities differ from the original's by {(found - wanted).abs().max():.2f}")


def convert(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, profile: Profile, folder: Path, spend: bool = False
) -> None:
    """Write a checked copy at full precision. With `spend`, write it in int8, which ruins the weights in memory."""
    try:
        spec = _spec(model, tokenizer, profile)
        spec.optimize()
        spec.save(str(folder))
        _check(model, profile, folder)
        if spend:
            spec = _spec(model, tokenizer, profile)
            spec.optimize("int8")
            spec.save(str(folder))
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ConversionError(first_line(error)) from error
