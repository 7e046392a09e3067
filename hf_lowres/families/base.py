"""What the rest of the library asks of a model family."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.families.packed import Packed
from hf_lowres.languages.codes import canonical_code
from hf_lowres.languages.framing import SOURCE, TARGET, Framer, Framing, Ids, find_language


def vocabulary_matrices(model: PreTrainedModel) -> list[Tensor]:
    """The distinct matrices that have a row for each token. Configs are no guide to which of them are tied."""
    stacks = (model, model.get_encoder(), model.get_decoder())
    layers = [*(stack.get_input_embeddings() for stack in stacks), model.get_output_embeddings()]
    return list(dict.fromkeys(layer.weight for layer in layers))


class Family(ABC):
    """The defaults describe a family without language codes, where a tag on the source can name the target."""

    name: ClassVar[str]
    model_types: ClassVar[tuple[str, ...]]
    # Where families share an architecture, the tokenizer's class tells them apart. Empty means any.
    tokenizer_classes: ClassVar[tuple[str, ...]] = ()
    language_token_pattern: ClassVar[str] = r"<2(\w+)>"
    has_language_codes: ClassVar[bool] = False
    translates: ClassVar[bool] = False  # whether its published models do, unprompted
    overflows_in_fp16: ClassVar[bool] = False
    objective: ClassVar[str] = "infilling"  # how it is pretrained
    cross_attention: ClassVar[str] = "encoder_attn"  # in the names of those weights and their norm
    dropout_setting: ClassVar[str] = "dropout"
    # How a pretrained model of this family is fine-tuned by default.
    optimizer: ClassVar[str] = "stock"
    learning_rate: ClassVar[float] = 1e-4
    delicate: ClassVar[tuple[str, ...]] = ()  # parts of the names of tensors that `scaled_adamw` moves slowly

    @abstractmethod
    def decoder_states(self, model: PreTrainedModel, source: Packed, target: Packed) -> Tensor:
        """What the output layer is applied to, for real target tokens only: (tokens, width)."""

    @abstractmethod
    def ctranslate2_spec(self, model: PreTrainedModel) -> Any:
        """The weights in CTranslate2's layout, with every row of the vocabulary kept."""

    def prepare(self, model: PreTrainedModel) -> None:  # noqa: B027
        """Put right whatever would go wrong in training."""

    def max_length(self, config: PreTrainedConfig) -> int:
        """The longest sequence that the model takes."""
        return int(config.max_position_embeddings)

    def trailing_tokens(self, tokenizer: PreTrainedTokenizerBase) -> list[str]:
        """The tokens that must stay at the end of the vocabulary."""
        return []

    def new_language_token(self, code: str) -> str:
        return f"<2{canonical_code(code)}>"

    def framing(self, config: PreTrainedConfig, source: Ids, target: Ids) -> Framing:
        """The framing, given each language's token (one id, or none where there is no signal)."""
        end = (config.eos_token_id,)
        return Framing(config.decoder_start_token_id, source_prefix=target, source_suffix=end, target_suffix=end)

    def select_languages(self, tokenizer: PreTrainedTokenizerBase, source: str, target: str) -> None:  # noqa: B027
        """Make these language tokens the ones that a plain `tokenizer(text)` uses, if its class allows."""

    def language_tokens(self, tokenizer: PreTrainedTokenizerBase) -> dict[str, str]:
        """The language tokens that the tokenizer has, by their codes."""
        found = (re.fullmatch(self.language_token_pattern, token) for token in self._special_tokens(tokenizer))
        return {match[1]: match[0] for match in found if match}

    def _special_tokens(self, tokenizer: PreTrainedTokenizerBase) -> list[str]:
        return list(tokenizer.get_added_vocab())

    def language_token(self, tokenizer: PreTrainedTokenizerBase, code: str | None) -> str | None:
        """The token for a language, or None if this model takes no language signal. Never `<unk>`."""
        tokens = self.language_tokens(tokenizer)
        if not tokens and not self.has_language_codes:
            return None
        return tokens[find_language(code, tokens, self.name)]

    def framer(self, config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase) -> Framer:
        tokens, added = self.language_tokens(tokenizer), tokenizer.get_added_vocab()
        source = (SOURCE,) if self.has_language_codes else ()
        template = self.framing(config, source, (TARGET,) if tokens or source else ())
        tagged = [m[1] for token in added if (m := re.fullmatch(r"<f(\w+)>", token)) and f"<2{m[1]}>" in added]
        source_tags = {code: added[f"<f{code}>"] for code in tagged}
        target_tags = {code: added[f"<2{code}>"] for code in tagged if f"<2{code}>" not in tokens.values()}
        ids = {code: tokenizer.convert_tokens_to_ids(token) for code, token in tokens.items()}
        return Framer(self.name, template, ids, source_tags, target_tags)
