"""A vocabulary before and after surgery."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from hf_lowres.corpus.columns import directions, texts_by_language
from hf_lowres.corpus.split import sample_corpus
from hf_lowres.evaluation.corpus_scores import markdown_table
from hf_lowres.families.loading import load_config, load_tokenizer
from hf_lowres.languages.text import show_characters
from hf_lowres.vocabulary.report import Loss, vocabulary_report
from hf_lowres.vocabulary.surgery import Pair

_EXAMPLES = 8


def _examples(losses: list[Loss]) -> str:
    def shown(loss: Loss) -> str:
        change = "" if loss.becomes is None else f" → {loss.becomes or 'nothing'}"
        return f"{show_characters(loss.character)}{change} ({loss.count:,}×, as in {loss.example})"

    return ", ".join(map(shown, losses[:_EXAMPLES])) + (", …" if len(losses) > _EXAMPLES else "")


def before_and_after(
    before: Pair, after: Pair, texts: Mapping[str, Sequence[str]], written: Collection[str] = ()
) -> str:
    """`written` names the texts that the model writes rather than reads."""
    rows = [["", "Before", "After"]]
    rows.append(["Pieces", *(f"{len(tokenizer):,}" for _, tokenizer in (before, after))])
    rows.append(["Parameters", *(f"{model.num_parameters():,}" for model, _ in (before, after))])
    notes = []
    for name, sentences in texts.items():
        reports = [vocabulary_report(tokenizer, sentences, name in written) for _, tokenizer in (before, after)]
        rows.append([f"{name}: tokens a word", *(f"{report.tokens_per_word:.2f}" for report in reports)])
        for kind in ("unknown", "rewritten"):
            rows.append([f"{name}: {kind} characters", *(str(len(getattr(report, kind))) for report in reports)])
            for when, report in zip(("before", "after"), reports, strict=True):
                if losses := getattr(report, kind):
                    notes.append(f"{name}, {kind} {when}: {_examples(losses)}")
    return "\n\n".join([markdown_table(rows), *notes])


def vocabulary_figures(parent: str | None, tokenizer: PreTrainedTokenizerBase, corpus: Dataset) -> dict[str, Any]:
    """For the report: how the parent's tokenizer and the model's spell a sample of the corpus."""
    texts, written = texts_by_language(sample_corpus(corpus, 1000)), {target for _, target in directions(corpus)}

    def figures(tokenizer: PreTrainedTokenizerBase) -> dict[str, float]:
        found: dict[str, float] = {"Pieces": len(tokenizer)}
        for code, own in texts.items():
            report = vocabulary_report(tokenizer, own, code in written)
            found[f"{code}: tokens a word"] = round(report.tokens_per_word, 2)
            found[f"{code}: characters lost"] = len(report.unknown) + len(report.rewritten)
        return found

    before = {"before": figures(load_tokenizer(parent, load_config(parent)))} if parent else {}
    return before | {"after": figures(tokenizer)}
