"""`report.html`: one self-contained page about a run. It quotes test sentences, so it is never uploaded."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import fastchrf
import jinja2
import numpy as np
import regex
from datasets import Dataset

from hf_lowres.corpus.audit import Audit
from hf_lowres.corpus.columns import column
from hf_lowres.evaluation.scores import ALL_METRICS, score
from hf_lowres.files import replacing
from hf_lowres.languages.scripts import text_direction
from hf_lowres.languages.sentences import WORD

REPORT_FILE = "report.html"
_EXAMPLES = 5
_PIECE = regex.compile(rf"{WORD.pattern}་?|\X")  # whole letters and syllables, so that marks do not break their shaping


def _chart(title: str, series: Mapping[str, list[tuple[int, float]]]) -> dict[str, Any] | None:
    """Lines in a box of 300 by 150."""
    if not (points := [point for own in series.values() for point in own]):
        return None
    last, low, high = max(x for x, _ in points), min(y for _, y in points), max(y for _, y in points)
    lines = {
        name: [(round(300 * x / last, 1), round(150 * (high - y) / (high - low or 1), 1)) for x, y in own]
        for name, own in series.items()
        if own
    }
    return {"title": title, "lines": lines, "last": last, "low": low, "high": high}


def _charts(results: Mapping[str, Any]) -> list[dict[str, Any]]:
    def curve(part: str, name: str) -> list[tuple[int, float]]:
        return [(point["step"], point[name]) for point in results.get(part, {}).get("curve", ()) if name in point]

    charts = [_chart("Loss", {"training": curve("train", "loss"), "validation": curve("validation", "loss")})]
    charts += [_chart(label, {"validation": curve("validation", name)}) for name, label in ALL_METRICS.items()]
    return [chart for chart in charts if chart]


def marked_differences(first: str, second: str) -> tuple[list[tuple[str, bool]], ...]:
    """Both texts in stretches, each with whether the other text lacks it."""
    left, right = _PIECE.findall(first), _PIECE.findall(second)
    steps = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
    return (
        [("".join(left[a:b]), kind != "equal") for kind, a, b, _, _ in steps if b > a],
        [("".join(right[a:b]), kind != "equal") for kind, _, _, a, b in steps if b > a],
    )


def _examples(test: Dataset, translations: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    sources, references = column(test, "source"), column(test, "target")
    scores = np.reshape(fastchrf.pairwise_chrf([[text] for text in translations], [[text] for text in references]), -1)
    order = np.argsort(-scores, kind="stable").tolist()
    count = min(_EXAMPLES, -(-len(order) // 3))
    starts = {"Best": 0, "Typical": (len(order) - count) // 2, "Worst": len(order) - count}
    return {
        name: [
            {
                "source": sources[row],
                "chrf": scores[row],
                "sides": marked_differences(references[row], translations[row]),
            }
            for row in order[start : start + count]
        ]
        for name, start in starts.items()
    }


def _by_length(test: Dataset, translations: Sequence[str]) -> list[dict[str, Any]]:
    lengths, references = np.array([len(text) for text in column(test, "source")]), column(test, "target")
    quarters = np.searchsorted(np.quantile(lengths, [0.25, 0.5, 0.75]), lengths)
    found = []
    for rows in (np.flatnonzero(quarters == quarter) for quarter in np.unique(quarters)):
        scores = score([translations[row] for row in rows.tolist()], [references[row] for row in rows])
        found.append({"range": (lengths[rows].min(), lengths[rows].max()), "rows": len(rows), "scores": scores})
    return found


def write_report(
    folder: Path,
    title: str,
    results: Mapping[str, Any],
    test: Dataset | None,
    translations: Sequence[str],
    audit: Audit | None,
) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hf_lowres", "evaluation"), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"thousands": "{:,}".format, "direction": text_direction}
    values = {"title": title, "charts": _charts(results), "audit": audit, **results}
    values["metrics"] = {name: label for name, label in ALL_METRICS.items() if name in results.get("test", ())}
    if test is not None and values["metrics"]:
        values |= {"examples": _examples(test, translations), "by_length": _by_length(test, translations)}
    with replacing(folder / REPORT_FILE) as file:
        file.write(environment.get_template("report.html.jinja").render(values))
