"""Several runs side by side."""

import logging
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from hf_lowres.corpus.columns import column, is_generation
from hf_lowres.errors import InputError
from hf_lowres.evaluation.corpus_scores import comparison_table, markdown_table, score_directions, zero_shot_table
from hf_lowres.recipes.job import Run

logger = logging.getLogger(__name__)


def _plot_curves(runs: Mapping[str, Run], path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        logger.warning("To have the validation curves drawn too, install matplotlib.")
        return
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    for axes, (metric, label) in zip(
        figure.subplots(1, 3), {"loss": "loss", "chrf": "chrF", "bleu": "BLEU"}.items(), strict=True
    ):
        for name, run in runs.items():
            curve = run.results["validation"]["curve"]
            axes.plot(
                [point["step"] for point in curve], [point.get(metric) for point in curve], marker="o", label=name
            )
        axes.set(xlabel="step", ylabel=f"validation {label}")
    axes.legend()
    figure.savefig(path, dpi=120)


def compare_runs(runs: Mapping[str, Run], folder: Path | None = None) -> str:
    """Markdown tables of test scores, each tested against the first run's, and of validation curves.

    With a `folder`, they are saved there as `comparison.md`, and the curves as `validation.png`.
    """
    tables = []
    scored = {name: run for name, run in runs.items() if run.test is not None}
    test = next((run.test for run in scored.values()), None)
    if test is not None and is_generation(test):
        if any(column(run.test, "source") != column(test, "source") for run in scored.values()):
            raise InputError("The runs were scored on different test sets.")
        trained = {code for run in scored.values() for code in run.results["trained_languages"]}
        tables.append(zero_shot_table(test, {name: run.translations for name, run in scored.items()}, trained))
    elif scored:
        systems = {name: score_directions(run.test, run.translations) for name, run in scored.items()}
        copies = ChainMap(*(score_directions(run.test, column(run.test, "source")) for run in scored.values()))
        tables.append(comparison_table(systems | {"copy the source": copies}))
    validated = {name: run for name, run in runs.items() if "chrf" in run.results.get("validation", ())}
    if validated:
        curves = [
            [name, ", ".join(f"{point['chrf']:.1f} at {point['step']}" for point in run.results["validation"]["curve"])]
            for name, run in validated.items()
        ]
        tables.append(markdown_table([["System", "Validation chrF by step"], *curves]))
    text = "\n\n".join(tables)
    if folder:
        (folder / "comparison.md").write_text(text + "\n", "utf-8")
        if validated:
            _plot_curves(validated, folder / "validation.png")
    return text
