"""What a finished trainer has to say for `results.json` and the card."""

from typing import Any

import transformers
from transformers import Trainer

from hf_lowres import __version__
from hf_lowres.hardware import describe_hardware
from hf_lowres.hub.card import describe_parent
from hf_lowres.hub.citations import CITATIONS


def training_results(trainer: Trainer, seconds: float) -> dict[str, Any]:
    args, state = trainer.args, trainer.state
    curve = [
        {"step": entry["step"]}
        | {
            name[5:]: round(entry[name], 3)
            for name in entry
            if name.startswith(("eval_loss", "eval_chrf", "eval_bleu", "eval_rouge", "eval_weighted", "eval_macro"))
        }
        for entry in state.log_history
        if "eval_loss" in entry
    ]
    best = next((point for point in curve if point["step"] == state.best_global_step), curve[-1] if curve else None)
    train = {
        "seconds": round(seconds, 1),
        "steps": state.global_step,
        "epochs": round(state.epoch or 0, 2),
        "optimizer": getattr(trainer, "optimizer_name", "stock"),
        "learning_rate": args.learning_rate,
        "lora_rank": args.lora_rank,
        "averaged_steps": getattr(trainer, "averaged_steps", []),
        "precision": "bf16" if args.bf16 else "fp16" if args.fp16 else "fp32",
        "hardware": describe_hardware(args.device),
        "processes": args.world_size,
        "seed": args.seed,
        "curve": [{"step": e["step"], "loss": round(e["loss"], 3)} for e in state.log_history if "loss" in e],
    }
    return {"train": train} | ({"validation": {**best, "curve": curve}} if best else {})


def complete_results(results: dict[str, Any], trainer: Trainer, parent: str | None) -> dict[str, Any]:
    """Add what is known of the model, its parent, and the methods behind both."""
    results["parent"] = (describe_parent(parent) | results.get("parent", {})) if parent else None
    used = [results["train"]["optimizer"], *["lora"] * bool(trainer.args.lora_rank), *getattr(trainer, "methods", ())]
    used += [*results.get("methods", ()), *(results["parent"] or {}).get("methods", ())]
    results["methods"] = [name for name in CITATIONS if name in used]
    parameters = sum(weight.numel() for name, weight in trainer.model.named_parameters() if "lora_" not in name)
    results["model"] = {"parameters": parameters, "pieces": len(trainer.processing_class)}
    results["versions"] = {"hf_lowres": __version__, "transformers": transformers.__version__}
    return results
