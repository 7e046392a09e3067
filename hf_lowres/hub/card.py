"""The model card."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import yaml
from huggingface_hub import ModelCard
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.collators.codec import Codec
from hf_lowres.evaluation.corpus_scores import score_table, signatures
from hf_lowres.evaluation.scores import METRICS
from hf_lowres.families.notes import ModelNotes
from hf_lowres.generation.settings import language_options
from hf_lowres.languages.codes import canonical_code, language_name


def describe_parent(name: str) -> dict[str, Any]:
    """A parent's name and the licence on its card. A folder's path stays on this machine."""
    is_folder = Path(name).is_dir()
    try:
        license_name = ModelCard.load(Path(name, "README.md") if is_folder else name).data.get("license")
    except Exception:  # no card, or no network
        license_name = None
    return {"name": Path(name).resolve().name if is_folder else name, "on_hub": not is_folder, "license": license_name}


def _as_text(text: object) -> str:
    """Users' text, kept from acting as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|#&~$]", r"\\\g<0>", " ".join(str(text).split()))


def _usage(codec: Codec, directions: list[list[str]]) -> dict[str, Any]:
    """What a snippet in plain transformers needs. `plain` says that the tokenizer frames a source by itself."""
    framings = {f"{source}-{target}": codec.framing(source, target) for source, target in directions}
    first = next(iter(framings.values()))
    framed = [*first.source_prefix, *codec.encode(["a"])[0], *first.source_suffix]
    by_direction = {
        name: (list(framing.source_prefix), list(framing.source_suffix), language_options(framing))
        for name, framing in framings.items()
    }
    return {
        "plain": len(set(framings.values())) == 1 and codec.tokenizer("a")["input_ids"] == framed,
        "directions": by_direction,
    }


def _metadata(name: str, languages: list[str], results: dict[str, Any]) -> dict[str, Any]:
    codes = dict.fromkeys(canonical_code(code).split("_")[0] for code in languages)
    metadata: dict[str, Any] = {"library_name": "transformers", "language": list(codes)}
    metadata |= {} if "languages" in results else {"pipeline_tag": "translation"}
    metadata["tags"] = ["hf_lowres"]
    if re.fullmatch(r"[a-z0-9.-]+", results["corpus"]["license"] or ""):
        metadata["license"] = results["corpus"]["license"]
    if results["parent"] and results["parent"]["on_hub"]:
        metadata["base_model"] = results["parent"]["name"]
    if "test" in results:
        entries = [
            {
                "task": {"type": "translation"},
                "dataset": {"type": "held-out", "name": f"held-out test set, {direction}"},
                "metrics": [
                    {"type": metric, "name": label, "value": scores[metric]} for metric, label in METRICS.items()
                ],
            }
            for direction, scores in results["test"]["directions"].items()
        ]
        metadata["model-index"] = [{"name": name, "results": entries}]
    return metadata


def write_card(
    folder: Path,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    results: dict[str, Any],
    command: str | None,
) -> None:
    """Write `README.md`. It quotes no sentence of the corpus."""
    notes, codec = ModelNotes.of(model.config), Codec(tokenizer, model)
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"text": _as_text, "thousands": "{:,}".format}
    title = ", ".join(f"{language_name(source)} to {language_name(target)}" for source, target in notes.directions)
    languages = results.get("languages") or [code for pair in notes.directions for code in pair]
    title = title or "Pretrained on " + ", ".join(map(language_name, languages))
    card = environment.from_string(files(__package__).joinpath("card.md.jinja").read_text("utf-8")).render(
        metadata=yaml.safe_dump(_metadata(title, languages, results), sort_keys=False, allow_unicode=True),
        title=title,
        notes=notes,
        usage=_usage(codec, notes.directions) if notes.directions else None,
        beams=model.generation_config.num_beams or 1,
        table=score_table(results["test"]) if "test" in results else None,
        signatures=signatures(results["test"]) if "test" in results else [],
        command=command,
        **{"validation": {}} | results,
    )
    (folder / "README.md").write_text(card + "\n", "utf-8")
