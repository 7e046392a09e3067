"""Scores of a corpus's translations, for each direction and beside copying the source."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from datasets import Dataset

from hf_lowres.corpus.columns import column, directions, is_generation, row_kinds, texts_by_language
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.evaluation.bootstrap import mean_measure
from hf_lowres.evaluation.scores import ALL_METRICS, METRICS, Scores, score
from hf_lowres.languages.identification import LanguageIdentifier


def _rows_by_direction(corpus: Dataset) -> dict[str, list[int]]:
    pairs, kinds = row_kinds(corpus, ("source_lang", "target_lang"))
    return {"-".join(pair): np.flatnonzero(kinds == number).tolist() for number, pair in enumerate(pairs)}


def score_directions(corpus: Dataset, hypotheses: Sequence[str]) -> dict[str, Scores]:
    """Scores by direction, named like `es-arn`. Scripts differ, so directions are never pooled."""
    references, rows = column(corpus, "target"), _rows_by_direction(corpus)
    if len(hypotheses) != len(references) or not references:
        return {"": score(hypotheses, references)}  # which says what is wrong
    return {name: score([hypotheses[i] for i in ids], [references[i] for i in ids]) for name, ids in rows.items()}


def language_rates(
    corpus: Dataset, hypotheses: Sequence[str], identifier: LanguageIdentifier
) -> dict[str, dict[str, Any]]:
    """Each direction's percentage of output that is in the wrong language, and that mixes one in. None: cannot tell."""
    sources, rates = column(corpus, "source"), {}
    for (name, rows), (_, lang) in zip(_rows_by_direction(corpus).items(), directions(corpus), strict=False):
        texts = [hypotheses[row] for row in rows]
        found = identifier.off_target(texts, lang), identifier.code_mixed(texts, lang, [sources[row] for row in rows])
        shares = [None if flags is None else round(100 * float(flags.mean()), 2) for flags in found]
        rates[name] = dict(zip(("off_target", "code_mixed"), shares, strict=True))
    return rates


def summarize(corpus: Dataset, hypotheses: Sequence[str], known_text: Dataset | None = None) -> dict[str, Any]:
    """The `test` entry of `results.json`. With several directions, the top-level scores are their mean.

    Languages are told apart by what `corpus` and `known_text` show of them.
    """
    scores, copies = score_directions(corpus, hypotheses), score_directions(corpus, column(corpus, "source"))
    texts = texts_by_language(corpus) if directions(corpus) else {}
    for code, more in (texts_by_language(sample_corpus(known_text, 5000)) if known_text else {}).items():
        texts[code] = texts.get(code, []) + more
    metrics = ALL_METRICS if is_generation(corpus) else METRICS
    rates = language_rates(corpus, hypotheses, LanguageIdentifier(texts))
    entries = {
        name: {**scores[name].to_dict(metrics), **rates.get(name, {}), "copy": copies[name].to_dict(metrics)}
        for name in scores
    }
    if len(entries) == 1:
        return {**next(iter(entries.values())), "directions": entries}
    means = {metric: round(fmean(entry.value(metric) for entry in scores.values()), 2) for metric in metrics}
    return {"examples": len(corpus), **means, "directions": entries}


def score_table(summary: dict[str, Any]) -> str:
    """A summary as a Markdown table, which also reads well in a terminal."""
    metrics = {name: label for name, label in ALL_METRICS.items() if name in summary}

    def cells(entry: dict[str, Any]) -> list[str]:
        return ["{:.1f} ({:.1f} to {:.1f})".format(entry[name], *entry["intervals"][name]) for name in metrics]

    rows = [["Direction", "System", "Sentences", *metrics.values(), "Off-target"]]
    for name, entry in summary["directions"].items():
        wrong = "cannot tell" if entry.get("off_target") is None else f"{entry['off_target']:.1f}%"
        rows.append([name, "model", f"{entry['examples']:,}", *cells(entry), wrong])
        rows.append([name, "copy the source", f"{entry['examples']:,}", *cells(entry["copy"]), ""])
    return markdown_table(rows)


def signatures(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """The distinct (metric, signature) pairs behind a summary."""
    entries = summary["directions"].values()
    return list(
        dict.fromkeys((ALL_METRICS[name], text) for entry in entries for name, text in entry["signatures"].items())
    )


def comparison_table(
    systems: Mapping[str, Mapping[str, Scores]],
    metrics: Sequence[str] = ("bleu", "chrf"),
    off_target: Mapping[tuple[str, str], float | None] | None = None,
) -> str:
    """Each system's scores by direction, and its gain over the first system that has the direction."""
    labels, rates = (
        [ALL_METRICS[metric] for metric in metrics],
        {k: v for k, v in (off_target or {}).items() if v is not None},
    )
    rows = [["Direction", "System", *labels, *(f"{label} gain" for label in labels), *["Off-target"] * bool(rates)]]
    for direction in dict.fromkeys(direction for scores in systems.values() for direction in scores):
        found = {name: scores[direction] for name, scores in systems.items() if direction in scores}
        first = next(iter(found.values()))
        for name, scores in found.items():
            gains = ["" if scores is first else str(scores.compare(first, metric)) for metric in metrics]
            rate = [f"{rates[direction, name]:.1f}%" if (direction, name) in rates else ""]
            rows.append([direction, name, *map(scores.describe, metrics), *gains, *rate * bool(rates)])
    return markdown_table(rows)


def compare_outputs(corpus: Dataset, outputs: Mapping[str, Sequence[str]], summaries: Mapping[str, Any]) -> str:
    """The comparison of systems on one test set, with copying the source and the off-target rates."""
    systems = {
        name: score_directions(corpus, texts)
        for name, texts in {**outputs, "copy the source": column(corpus, "source")}.items()
    }
    rates = {
        (way, name): entry.get("off_target")
        for name in summaries
        for way, entry in summaries[name]["directions"].items()
    }
    return comparison_table(systems, ("rouge_l", "bleu") if is_generation(corpus) else ("bleu", "chrf"), rates)


def zero_shot_table(test: Dataset, systems: Mapping[str, Sequence[str]], trained: Collection[str]) -> str:
    """Each system's outputs in the languages that none was trained in, and its gains over the first system."""
    identifier, sources, references = (
        LanguageIdentifier(texts_by_language(test)),
        column(test, "source"),
        column(test, "target"),
    )
    by_language = {name.split("-")[-1]: rows for name, rows in _rows_by_direction(test).items()}
    by_language = {code: rows for code, rows in by_language.items() if code not in trained} or by_language
    judged = {code: rows for code, rows in by_language.items() if identifier.off_target([], code) is not None}
    every = [row for rows in by_language.values() for row in rows]
    first: Any = None
    header = ["System", "ROUGE-L", "BLEU", "ROUGE-L gain"]
    table = [header + [*(f"Off-target {code}" for code in judged), "Off-target", "Change", "Code-mixed"] * bool(judged)]
    for name, outputs in systems.items():
        scores = score([outputs[row] for row in every], [references[row] for row in every])
        texts = {code: ([outputs[r] for r in rows], code, [sources[r] for r in rows]) for code, rows in judged.items()}
        wrong: list[Any] = [identifier.off_target(*found[:2]) for found in texts.values()]
        mixed: list[Any] = [identifier.code_mixed(*found) for found in texts.values()]
        rate = mean_measure(np.concatenate(wrong), "") if judged else None
        row = [
            name,
            scores.describe("rouge_l"),
            f"{scores.bleu:.1f}",
            str(scores.compare(first[0], "rouge_l")) if first else "",
        ]
        if rate:
            row += [*(f"{flags.mean():.0%}" for flags in wrong), f"{rate.value:.1f}%"]
            row += [str(rate.compare(first[1])) if first else "", f"{np.concatenate(mixed).mean():.1%}"]
        table.append(row)
        first = first or (scores, rate)
    return markdown_table(table)


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(c.ljust(w) for c, w in zip(line, widths, strict=True)) + " |" for line in lines)
