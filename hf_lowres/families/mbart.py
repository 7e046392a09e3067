"""mBART and mBART-50, which put their language codes in different places."""

from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from hf_lowres.families.bart import Bart
from hf_lowres.languages.codes import canonical_code
from hf_lowres.languages.framing import Framing, Ids


class MBart(Bart):
    name = "mBART"
    model_types = ("mbart",)
    language_token_pattern = r"([a-z]{2,3}(?:_\w+)?_[A-Z]{2})"
    has_language_codes = True
    translates = True
    normalizes_first = True

    def new_language_token(self, code: str) -> str:
        return f"{canonical_code(code)}_XX"

    def framing(self, config: PreTrainedConfig, source: Ids, target: Ids) -> Framing:
        end = (config.eos_token_id,)
        return Framing(target[0], source_suffix=end + source, target_suffix=end)

    def select_languages(self, tokenizer: PreTrainedTokenizerBase, source: str, target: str) -> None:
        tokenizer.src_lang, tokenizer.tgt_lang = source, target


class MBart50(MBart):
    name = "mBART-50"
    tokenizer_classes = ("MBart50Tokenizer",)

    def framing(self, config: PreTrainedConfig, source: Ids, target: Ids) -> Framing:
        end = (config.eos_token_id,)
        return Framing(config.eos_token_id, source, end, target, end)

    def select_languages(self, tokenizer: PreTrainedTokenizerBase, source: str, target: str) -> None:
        tokenizer.tgt_lang = target
        # Saved with an added code as its source language, this class cannot be loaded again.
        if source in tokenizer.lang_code_to_id:
            tokenizer.src_lang = source
