"""The model card."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2
import yaml
from huggingface_hub import ModelCard
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.collators.codec import Codec
from hf_lowres.evaluation.classification import F1_NAMES
from hf_lowres.evaluation.corpus_scores import score_table, signatures
from hf_lowres.evaluation.scores import ALL_METRICS
from hf_lowres.families.notes import ModelNotes
from hf_lowres.generation.settings import language_options
from hf_lowres.hub.citations import CITATIONS
from hf_lowres.hub.licenses import combined_license
from hf_lowres.languages.codes import canonical_code, language_name

_PIPELINES = {
    "translation": "translation",
    "generation": "text-generation",
    "fill-mask": "fill-mask",
    "text-classification": "text-classification",
}
_TITLES = {
    "translation": "Translation",
    "pretraining": "Pretrained",
    "generation": "Generation",
    "fill-mask": "Adapted encoder",
    "text-classification": "Classifier",
}


def describe_parent(name: str) -> dict[str, Any]:
    """A parent's name, licence and methods. A folder's path stays on this machine.

    For an earlier stage that hf_lowres trained, `base` is the Hub model that it all started from.
    """
    is_folder, earlier = Path(name).is_dir(), {}
    if is_folder and (file := Path(name, "results.json")).is_file() and b'"hf_lowres":' in file.read_bytes():
        earlier = json.loads(file.read_bytes())
    try:
        license_name = ModelCard.load(Path(name, "README.md") if is_folder else name).data.get("license")
    except Exception:  # no card, or no network
        license_name = None
    above = earlier.get("parent") or {}
    return {
        "name": Path(name).resolve().name if is_folder else name,
        "on_hub": not is_folder,
        "license": license_name if isinstance(license_name, str) else None,
        "base": (above["name"] if above.get("on_hub") else above.get("base")) if is_folder else name,
        "methods": earlier.get("methods", []),
        "synthetic": earlier.get("synthetic", 0),
    }


def _as_text(text: object) -> str:
    """Users' text, kept from acting as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|#&~$]", r"\\\g<0>", " ".join(str(text).split()))


def _usage(codec: Codec, directions: list[Any]) -> dict[str, Any]:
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
    codes, parent = dict.fromkeys(canonical_code(code).split("_")[0] for code in languages), results["parent"]
    metadata = {
        "library_name": "transformers",
        "pipeline_tag": _PIPELINES.get(results["task"]),
        "language": list(codes),
        "tags": ["hf_lowres"],
        "license": combined_license([results["corpus"]["license"], *([parent["license"]] if parent else [])]),
        "base_model": parent and parent["base"],
    }
    if test := results.get("test"):
        entries = [
            {
                "task": {"type": metadata["pipeline_tag"]},
                "dataset": {"type": "held-out", "name": ", ".join(filter(None, ["held-out test set", direction]))},
                "metrics": [
                    {"type": metric, "name": label, "value": scores[metric]}
                    for metric, label in (ALL_METRICS | F1_NAMES).items()
                    if metric in scores
                ],
            }
            for direction, scores in test.get("directions", {"": test}).items()
        ]
        metadata["model-index"] = [{"name": name, "results": entries}]
    return {name: value for name, value in metadata.items() if value}


def render(template: str, metadata: dict[str, Any], **values: Any) -> str:
    loader = jinja2.PackageLoader("hf_lowres", "hub")
    environment = jinja2.Environment(
        loader=loader, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"text": _as_text, "thousands": "{:,}".format}
    header = yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)
    return (
        f"---\n{header}---\n\n{environment.get_template(template).render(license=metadata.get('license'), **values)}\n"
    )


def write_card(
    folder: Path,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    results: dict[str, Any],
    command: str | None,
) -> str:
    """Write `README.md`, and return its title. It quotes no sentence of the corpus."""
    notes, task = ModelNotes.of(model.config), results["task"]
    languages = results.get("languages") or list(dict.fromkeys(code for pair in notes.directions for code in pair))
    title = f"{_TITLES.get(task)}: {', '.join(map(language_name, languages))}".removesuffix(": ")
    values: dict[str, Any] = {"validation": {}, "test": None, "synthetic": 0, **results, "usage": None}
    if task == "translation" and notes.directions:
        title = ", ".join(f"{language_name(source)} to {language_name(target)}" for source, target in notes.directions)
    if task in ("translation", "generation"):
        pairs = notes.directions + [
            name.split("-") for name in results.get("test", {}).get("directions", ()) if name.count("-") == 1
        ]
        values |= {
            "usage": _usage(Codec(tokenizer, model), pairs or [[None, None]]),
            "beams": model.generation_config.num_beams or 1,
        }
        if "test" in results:
            values |= {"table": score_table(results["test"]), "signatures": signatures(results["test"])}
    values |= {
        "title": title,
        "notes": notes,
        "command": command,
        "citations": [CITATIONS[name] for name in results["methods"]],
    }
    (folder / "README.md").write_text(render("card.md.jinja", _metadata(title, languages, results), **values), "utf-8")
    return title
