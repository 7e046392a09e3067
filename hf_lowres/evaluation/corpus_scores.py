"""Scores of a corpus's translations, for each direction and beside copying the source."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from datasets import Dataset

from hf_lowres.corpus.columns import column, directions
from hf_lowres.evaluation.scores import METRICS, Scores, score


def score_directions(corpus: Dataset, hypotheses: Sequence[str]) -> dict[str, Scores]:
    """Scores by direction, named like `es-arn`. Scripts differ, so directions are never pooled."""
    references = column(corpus, "target")
    if len(directions(corpus)) < 2 or len(hypotheses) != len(references):
        return {"-".join(next(iter(directions(corpus)), ())): score(hypotheses, references)}
    rows: dict[str, list[int]] = {}
    for index, pair in enumerate(zip(column(corpus, "source_lang"), column(corpus, "target_lang"), strict=True)):
        rows.setdefault("-".join(pair), []).append(index)
    return {name: score([hypotheses[i] for i in ids], [references[i] for i in ids]) for name, ids in rows.items()}


def summarize(corpus: Dataset, hypotheses: Sequence[str]) -> dict[str, Any]:
    """The `test` entry of `results.json`. With several directions, the top-level scores are their mean."""
    scores, copies = score_directions(corpus, hypotheses), score_directions(corpus, column(corpus, "source"))
    entries = {name: {**scores[name].to_dict(), "copy": copies[name].to_dict()} for name in scores}
    if len(entries) == 1:
        return {**next(iter(entries.values())), "directions": entries}
    means = {metric: round(fmean(entry.value(metric) for entry in scores.values()), 2) for metric in METRICS}
    return {"examples": len(corpus), **means, "directions": entries}


def score_table(summary: dict[str, Any]) -> str:
    """A summary as a Markdown table, which also reads well in a terminal."""

    def cells(entry: dict[str, Any]) -> list[str]:
        return ["{:.1f} ({:.1f} to {:.1f})".format(entry[name], *entry["intervals"][name]) for name in METRICS]

    rows = [["Direction", "System", "Sentences", *METRICS.values()]]
    for name, entry in summary["directions"].items():
        rows.append([name, "model", f"{entry['examples']:,}", *cells(entry)])
        rows.append([name, "copy the source", f"{entry['examples']:,}", *cells(entry["copy"])])
    return markdown_table(rows)


def signatures(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """The distinct (metric, signature) pairs behind a summary."""
    entries = summary["directions"].values()
    return list(dict.fromkeys((METRICS[name], entry["signatures"][name]) for entry in entries for name in METRICS))


def comparison_table(systems: Mapping[str, Mapping[str, Scores]]) -> str:
    """Each system's scores by direction, and its gain over the first system that has the direction."""
    rows = [["Direction", "System", "BLEU", "chrF", "BLEU gain", "chrF gain"]]
    for direction in dict.fromkeys(direction for scores in systems.values() for direction in scores):
        found = {name: scores[direction] for name, scores in systems.items() if direction in scores}
        first = next(iter(found.values()))
        for name, scores in found.items():
            gains = ["" if scores is first else str(scores.compare(first, metric)) for metric in ("bleu", "chrf")]
            rows.append([direction, name, scores.describe("bleu"), scores.describe("chrf"), *gains])
    return markdown_table(rows)


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(c.ljust(w) for c, w in zip(line, widths, strict=True)) + " |" for line in lines)
