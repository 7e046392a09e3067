"""A vocabulary before and after surgery, as text."""

from collections.abc import Collection, Mapping, Sequence

from hf_lowres.evaluation.corpus_scores import markdown_table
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
