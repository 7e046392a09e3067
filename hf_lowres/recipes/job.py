"""What every training job does around its trainer: claim a folder, resume, save, and record."""

import json
import logging
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import Trainer

from hf_lowres.corpus.audit import Audit
from hf_lowres.corpus.columns import column
from hf_lowres.corpus.ledger import Ledger
from hf_lowres.corpus.seen import HELD_OUT_FILE, Sentences, fingerprint
from hf_lowres.corpus.textfile import read_lines
from hf_lowres.corpus.writing import write_json_lines
from hf_lowres.errors import InputError
from hf_lowres.evaluation.report import write_report
from hf_lowres.families.notes import ModelNotes
from hf_lowres.files import claim_folder
from hf_lowres.hardware import use_all_cores
from hf_lowres.hub.card import write_card
from hf_lowres.recipes import folder as output
from hf_lowres.recipes.settings import SCRATCH, BaseSettings, ModelSettings, split_settings
from hf_lowres.trainers.arguments import LowResArguments
from hf_lowres.trainers.results import complete_results, training_results

logger = logging.getLogger(__name__)


@dataclass
class Run:
    """A finished job. `results` is what `results.json` holds."""

    folder: Path
    results: dict[str, Any]
    test: Dataset | None = None
    translations: list[str] = field(default_factory=list)


class Job[Settings: BaseSettings]:
    def __init__(
        self, kind: type[Settings], output_dir: str | os.PathLike[str], given: Mapping[str, Any], started: float | None
    ) -> None:
        self.started, self.folder = started or time.monotonic(), Path(output_dir)
        use_all_cores()
        self.settings, self.arguments = split_settings(given, kind)
        architecture = getattr(self.settings, "architecture", None) or {}
        arguments: dict[str, Any] = {"dropout": architecture.get("dropout"), **self.arguments}
        try:
            self.args = LowResArguments(str(self.folder), **arguments)
        except ValueError as error:
            raise InputError(str(error)) from None
        parent = self.settings.parent
        if Path(parent).is_dir() and Path(parent).resolve() == self.folder.resolve():
            raise InputError(f"{self.folder} holds the parent. Choose another output folder.")
        self.seen_by_parent = Sentences() if parent == SCRATCH else Sentences.seen_by(parent)
        self.checkpoint: str | None = None
        self.description: dict[str, Any] = {}

    def claim(self, corpora: Iterable[Dataset], reuse: bool) -> dict[str, Any] | None:
        """Refuse a folder that holds anything but an unfinished run of this same job.

        With `reuse`, a finished run of it is welcome too, and its results are returned.
        """
        if self.folder.is_dir() and self.args.should_save:
            claim_folder(self.folder).release()
        public = {name: value for name, value in self.arguments.items() if name != "hub_token"}
        self.description = asdict(self.settings) | public
        self.description |= {"overwrite": False, "the corpus": fingerprint(corpora)}
        if self.settings.overwrite:
            return None
        defaults = asdict(type(self.settings)())
        if reuse and all((self.folder / name).is_file() for name in (output.RESULTS_FILE, output.SETTINGS_FILE)):
            if change := output.changed_setting(self.folder, self.description, defaults):
                raise InputError(
                    f"{self.folder} holds a model for which {change}. Choose another folder, or give --overwrite."
                )
            logger.info("%s is finished already.", self.folder)
            return output.read_json(self.folder / output.RESULTS_FILE)
        self.checkpoint = output.checkpoint_to_resume(self.folder, self.description, defaults)
        return None

    def finished_run(self, results: dict[str, Any], test: Dataset | None) -> Run:
        lines = [] if test is None else read_lines(self.folder / output.TRANSLATIONS_FILE)
        return Run(self.folder, results, test, [json.loads(line)["translation"] for line in lines])

    def train(
        self, trainer: Trainer, ledger: Ledger, seen: Iterable[Dataset], held_out: Iterable[Dataset] = ()
    ) -> dict[str, Any]:
        """Train and save. `seen` is the training text, which later jobs must not score on, nor train on `held_out`."""
        if isinstance(self.settings, ModelSettings):
            trainer.started, notes = self.started, ModelNotes.of(trainer.stock_model.config)
            notes.lowercase, notes.ascii_fold = self.settings.lowercase, self.settings.ascii_fold
            notes.store(trainer.stock_model.config)
        if ledger.dropped:
            logger.info("Dropped %s. All are listed in %s.", ledger.summary(), self.folder / output.DROPPED_FILE)
        self.lock = claim_folder(self.folder) if self.args.should_save else None
        trainer.accelerator.wait_for_everyone()
        if self.checkpoint:
            logger.info("Resuming from %s.", self.checkpoint)
        elif self.args.should_save:
            if not self.settings.overwrite:
                output.refuse_other_jobs(self.folder)  # another run may have finished here since the claim
            output.start_afresh(self.folder, self.description)
            ledger.write(self.folder / output.DROPPED_FILE)
        trainer.accelerator.wait_for_everyone()
        training_started = time.monotonic()
        trainer.train(self.checkpoint)
        results = training_results(trainer, time.monotonic() - training_started)
        if self.args.should_save:
            output.remove_model(self.folder)
            (self.seen_by_parent | Sentences.of(seen)).save(self.folder)
            Sentences.of(held_out).save(self.folder, HELD_OUT_FILE)
        trainer.save_model()
        trainer.accelerator.wait_for_everyone()
        return results

    def finish(
        self,
        trainer: Trainer,
        run: Run,
        ledger: Ledger,
        sizes: dict[str, int],
        command: str | None,
        audit: Audit | None = None,
    ) -> Run:
        """Write the card and the report, and last the results, which mark the job as finished."""
        settings, results, model = self.settings, run.results, getattr(trainer, "stock_model", trainer.model)
        results["train"]["examples"] = sizes["train"]
        results["corpus"] = {"read": ledger.read, **sizes, "dropped": ledger.reasons()}
        results["corpus"] |= {"license": settings.data_license, "credit": settings.data_credit}
        results.setdefault("task", "translation")
        complete_results(results, trainer, None if settings.parent == SCRATCH else settings.parent)
        results["seconds"] = round(time.monotonic() - self.started, 1)
        if self.args.should_save:
            if run.test is not None:
                sides = ("source", "target") if "source" in run.test.column_names else ("text", "label")
                rows = zip(*(column(run.test, side) for side in sides), run.translations, strict=True)
                names = ("source", "reference", "translation")
                write_json_lines(
                    self.folder / output.TRANSLATIONS_FILE, (dict(zip(names, row, strict=True)) for row in rows)
                )
            title = write_card(self.folder, model, trainer.processing_class, results, command)
            write_report(self.folder, title, results, run.test, run.translations, audit)
            output.write_json(self.folder / output.RESULTS_FILE, results)
        if self.lock:
            self.lock.release(force=True)
        trainer.accelerator.wait_for_everyone()
        return run
