"""The scores as `evaluate` metrics. Unlike `evaluate.load`, they need no download."""

from typing import Any, ClassVar

import datasets
import evaluate

from hf_lowres.evaluation.scores import METRICS, score


class _ScoreMetric(evaluate.Metric):
    metric: ClassVar[str]

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=f"Corpus-level {METRICS[self.metric]} with a 95% bootstrap interval.",
            citation="Post 2018, A Call for Clarity in Reporting BLEU Scores",
            inputs_description="predictions and references: one string each for every sentence",
            features=[
                datasets.Features({"predictions": text, "references": text}),
                datasets.Features({"predictions": text, "references": datasets.List(text)}),
            ],
        )

    def _compute(self, predictions: list[str], references: list[Any], **options: Any) -> dict[str, Any]:
        if any(isinstance(reference, list) and len(reference) != 1 for reference in references):
            raise ValueError("Give exactly one reference for each prediction.")
        scores = score(predictions, [r[0] if isinstance(r, list) else r for r in references], **options)
        name = self.metric
        return {"score": scores.value(name), "interval": scores.interval(name), "signature": scores.signature(name)}


class Bleu(_ScoreMetric):
    metric = "bleu"


class Chrf(_ScoreMetric):
    metric = "chrf"


class ChrfPlusPlus(_ScoreMetric):
    metric = "chrf_pp"
