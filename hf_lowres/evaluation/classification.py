"""Weighted and macro F1, with bootstrap intervals and paired tests."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from hf_lowres.evaluation.bootstrap import Measure
from hf_lowres.evaluation.corpus_scores import markdown_table

F1_NAMES = {"weighted_f1": "Weighted F1", "macro_f1": "Macro F1"}


def _measures(predicted: Sequence[Any], wanted: Sequence[Any]) -> dict[str, Measure]:
    labels = np.unique([*predicted, *wanted])
    said, true = (np.array(side)[:, None] == labels for side in (predicted, wanted))
    statistics = np.concatenate([said & true, said, true], axis=1).astype(int)

    def f1(totals: np.ndarray, weighted: bool) -> float:
        right, said, true = totals.reshape(3, -1)
        return 100 * float(
            np.average(2 * right / np.maximum(said + true, 1), weights=true if weighted else said + true > 0)
        )

    return {name: Measure(partial(f1, weighted=name == "weighted_f1"), statistics, name) for name in F1_NAMES}


def f1_scores(predicted: Sequence[Any], wanted: Sequence[Any]) -> dict[str, float]:
    """From 0 to 100."""
    return {name: measure.value for name, measure in _measures(predicted, wanted).items()}


def f1_summary(predicted: Sequence[str], wanted: Sequence[str]) -> dict[str, Any]:
    """The `test` entry of a classifier's results, with the scores of always giving the commonest label."""
    measures = _measures(predicted, wanted)
    majority = f1_scores([Counter(wanted).most_common(1)[0][0]] * len(wanted), wanted)
    return {
        "examples": len(wanted),
        **{name: round(measure.value, 2) for name, measure in measures.items()},
        "intervals": {name: [round(end, 2) for end in measure.interval] for name, measure in measures.items()},
        "majority": {name: round(value, 2) for name, value in majority.items()},
    }


def compare_labels(systems: Mapping[str, Sequence[str]], wanted: Sequence[str]) -> str:
    """A Markdown table of each system's F1, and its gain over the first."""
    measured = {name: _measures(predicted, wanted) for name, predicted in systems.items()}
    first = next(iter(measured.values()))
    rows = [["System", *F1_NAMES.values(), *(f"{label} gain" for label in F1_NAMES.values())]]
    for name, measures in measured.items():
        gains = ["" if measures is first else str(measures[metric].compare(first[metric])) for metric in F1_NAMES]
        rows.append([name, *map(str, measures.values()), *gains])
    return markdown_table(rows)
