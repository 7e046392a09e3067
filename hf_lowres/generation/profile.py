"""All that translating needs to know about a model, apart from its weights and its tokenizer."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

lazy from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.errors import InputError
from hf_lowres.languages.codes import match_code
from hf_lowres.languages.framing import Framer
lazy from hf_lowres.collators.codec import Codec
lazy from hf_lowres.families.notes import ModelNotes

PROFILE_FILE = "profile.json"


@dataclass(frozen=True)
class Profile:
    framer: Framer
    directions: list[list[str]]
    lowercase: bool
    ascii_fold: bool
    max_length: int
    unknown: int | None
    settings: dict[str, Any]  # the saved generation settings
    translates: bool  # sentence by sentence, as a summariser or a model that follows prompts does not
    generates: bool
    prefixes: list[str]  # that ask T5 for a translation

    @classmethod
    def of(cls, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Profile:
        codec, notes = Codec(tokenizer, model), ModelNotes.of(model.config)
        tasks = getattr(model.config, "task_specific_params", None) or {}
        settings = model.generation_config.to_diff_dict()
        return cls(
            codec.framer,
            notes.directions,
            notes.lowercase,
            notes.ascii_fold,
            codec.max_length,
            tokenizer.unk_token_id,
            {name: value for name, value in settings.items() if name[0] != "_" and name != "transformers_version"},
            not notes.generates and bool(notes.directions or codec.family.translates),
            notes.generates,
            [task["prefix"] for name, task in tasks.items() if name.startswith("translation") and "prefix" in task],
        )

    @classmethod
    def load(cls, folder: Path) -> Profile:
        stored = json.loads((folder / PROFILE_FILE).read_bytes())
        return cls(**stored | {"framer": Framer.from_dict(stored["framer"])})

    def direction(self, source_lang: str | None, target_lang: str | None) -> tuple[str | None, str | None]:
        """Fill in the languages from the first direction that the model was trained on and that fits."""
        if not self.directions:
            return source_lang, target_lang
        if self.generates:
            source_lang = source_lang or target_lang or self.directions[0][0]
            return source_lang, target_lang or source_lang
        fitting = [pair for pair in self.directions if not target_lang or match_code(target_lang, pair[1:])]
        # Another source language is allowed: reading a related language is what zero-shot translation is.
        exact = [pair for pair in fitting if source_lang and match_code(source_lang, pair[:1])]
        if not fitting and not self.framer.languages:
            trained = ", ".join(f"{source} to {target}" for source, target in self.directions)
            raise InputError(f"This model does not write {target_lang}. It translates {trained}.")
        source, target = (exact or fitting or self.directions)[0]
        return source_lang or source, target_lang or target

    def save(self, folder: Path) -> None:
        (folder / PROFILE_FILE).write_text(json.dumps(asdict(self)), "utf-8")
