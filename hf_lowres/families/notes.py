"""What hf_lowres records about a model. It lives in `config.json`, which stock loaders carry along unread."""

from dataclasses import asdict, dataclass, field

from transformers import PreTrainedConfig

from hf_lowres.errors import InputError

FORMAT = 1


@dataclass
class ModelNotes:
    format: int = FORMAT
    # [source, target] codes that the model was trained on. The first is the default.
    directions: list[list[str]] = field(default_factory=list)
    # [start, stop) ranges of token ids whose rows were added by surgery.
    new_rows: list[list[int]] = field(default_factory=list)
    # True until a new model's first training.
    from_scratch: bool = False
    # True for a task such as summarising, which takes a text whole and answers in its language.
    generates: bool = False
    # How the training text was restyled, and so how input must be.
    lowercase: bool = False
    ascii_fold: bool = False

    @classmethod
    def of(cls, config: PreTrainedConfig) -> ModelNotes:
        stored = getattr(config, "hf_lowres", {})
        if stored.get("format", FORMAT) > FORMAT:
            raise InputError(f"This model was saved in format {stored['format']}. Upgrade hf_lowres to open it.")
        return cls(**stored)

    def store(self, config: PreTrainedConfig) -> None:
        config.hf_lowres = asdict(self)

    def new_ids(self) -> list[int]:
        return [token_id for start, stop in self.new_rows for token_id in range(start, stop)]

    def set_new_ids(self, ids: list[int]) -> None:
        present = set(ids)
        starts, stops = (i for i in sorted(present) if i - 1 not in present), sorted(present)
        self.new_rows = [[a, b + 1] for a, b in zip(starts, (i for i in stops if i + 1 not in present), strict=True)]
