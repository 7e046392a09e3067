"""How the trainers save and publish."""

from pathlib import Path
from typing import Any

from peft import PeftModel
from safetensors.torch import save_file

from hf_lowres.corpus.columns import directions, is_generation
from hf_lowres.errors import InputError
from hf_lowres.files import writing
from hf_lowres.hub.card import write_card
from hf_lowres.hub.upload import push_model
from hf_lowres.trainers.durable import DurableTrainer
from hf_lowres.trainers.lora import merged
from hf_lowres.trainers.new_rows import NEW_ROWS
from hf_lowres.trainers.results import complete_results, training_results


class Saving(DurableTrainer):
    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save a stock model, with any adapters merged, and its tokenizer. Never the arguments, which hold tokens."""
        if not self.args.should_save:
            return
        folder = Path(output_dir or self.args.output_dir)
        folder.mkdir(parents=True, exist_ok=True)
        if _internal_call and isinstance(self.model, PeftModel):
            changing = {
                *self.new_rows.matrices,
                *(weight for weight in self.model.parameters() if weight.requires_grad),
            }
            trained = {
                n: w.detach() for n, w in self.model.named_parameters() if w in changing and not n.endswith(NEW_ROWS)
            }
            save_file(trained, folder / "model.safetensors")
            return
        with writing(folder):
            (merged(self.model) if isinstance(self.model, PeftModel) else self.model).save_pretrained(folder)
            self.processing_class.save_pretrained(folder)

    def push_to_hub(
        self, repo_id: str | None = None, *, private: bool = True, token: str | None = None, ctranslate2: bool = False
    ) -> str | None:
        """Save, and upload the model, its tokenizer and any card and results. Nothing else in the folder goes up."""
        if not (repo_id := repo_id or self.args.hub_model_id):
            raise InputError("Name the repository, as in trainer.push_to_hub('your-name/your-model').")
        self.save_model()
        if not self.is_world_process_zero():
            return None
        if not Path(self.args.output_dir, "README.md").exists() and self.train_dataset is not None:
            self.create_model_card()
        return push_model(
            self.args.output_dir, repo_id, private=private, token=token or self.args.hub_token, ctranslate2=ctranslate2
        )

    def create_model_card(self, license: str | None = None, dataset: str | None = None, **_: Any) -> None:
        """Write `README.md`. `license` and `dataset` are the corpus's licence and credit."""
        seconds, size = sum(entry.get("train_runtime", 0) for entry in self.state.log_history), len(self.train_dataset)
        task = (
            "pretraining"
            if not self.translates
            else "generation"
            if is_generation(self.train_dataset)
            else "translation"
        )
        corpus = {"read": size, "train": size, "validation": 0, "dropped": {}, "license": license, "credit": dataset}
        results: dict[str, Any] = training_results(self, seconds) | {"task": task, "corpus": corpus}
        results["train"]["examples"] = size
        results["languages"] = list(dict.fromkeys(code for pair in directions(self.train_dataset) for code in pair))
        complete_results(results, self, self.stock_model.name_or_path)
        write_card(Path(self.args.output_dir), self.stock_model, self.processing_class, results, None)

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """Tied and frozen weights are missing by design. The stock method would tie an untied output layer."""
        if load_result.unexpected_keys:
            raise InputError(f"The checkpoint is of another model: it holds {load_result.unexpected_keys[0]}.")
