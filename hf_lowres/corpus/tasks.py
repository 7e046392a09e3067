"""Generation tasks as corpora whose source and target are in one language."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import regex
from datasets import Dataset

from hf_lowres.corpus.columns import PAIR_COLUMNS
from hf_lowres.corpus.ledger import Ledger, accounting
from hf_lowres.corpus.monolingual import documents
from hf_lowres.corpus.seen import Sentences
from hf_lowres.corpus.sources import PathLike, Sources, opened
from hf_lowres.corpus.spool import spool_rows
from hf_lowres.corpus.tables import json_records, read_table
from hf_lowres.errors import InputError, require_choice
from hf_lowres.languages.codes import canonical_code
from hf_lowres.languages.text import joined, normalize_text

SEPARATOR = " | "
_ARTICLE = ("article", "text", "document", "maintext", "body", "content", "source")
_TARGETS = {"headline": ("headline", "title", "target"), "summary": ("summary", "highlights", "abstract", "target")}
_BREAK = regex.compile(r"[ ་。，]")
# A place, what goes before the passage, the passage, where in it the answer is, the target, and the group.
Example = tuple[str, list[str], str, int, str, str | None]


def _window(passage: str, centre: int, size: int | None) -> str:
    """At most `size` characters around a position, cut between words."""
    if size is None or len(passage) <= size:
        return passage
    start = min(max(centre - size // 2, 0), len(passage) - size)
    part = passage[start : start + size]
    breaks = [match.end() for match in _BREAK.finditer(part)]
    first = breaks[0] if start and breaks and breaks[0] < size // 4 else 0
    last = breaks[-1] if start + size < len(passage) and breaks and breaks[-1] > 3 * size // 4 else size
    return part[first:last]


def _articles(path: Path, task: str, named: dict[str, str | None], encoding: str) -> Iterator[Example]:
    rows = read_table(path, encoding)
    wanted = [
        [name.casefold()] if name else usual
        for name, usual in zip(named.values(), (_ARTICLE, _TARGETS[task]), strict=True)
    ]
    for _, cells in rows:
        labels = [normalize_text(cell).casefold() for cell in cells]
        found = [next((labels.index(name) for name in names if name in labels), None) for names in wanted]
        if None not in found:
            for number, cells in rows:
                article, target = ("".join(cells[at : at + 1]) for at in found)  # type: ignore[operator]
                yield f"{path}:{number}", [], article, 0, target, None
            return
    raise InputError(
        f"{path}: no columns called {wanted[0][0]} and {wanted[1][0]}. Name them with source_column and target_column."
    )


def _questions(record: dict[str, Any]) -> Iterator[tuple[list[str], str, int, str, str | None]]:
    """From SQuAD's nesting, or from the flat rows that the Hub keeps it in."""
    for article in record.get("data") or [{"title": record.get("title"), "paragraphs": [{**record, "qas": [record]}]}]:
        for paragraph in article["paragraphs"]:
            for entry in paragraph["qas"]:
                answers = entry["answers"]
                first = (
                    {name: values[0] for name, values in answers.items() if values}
                    if isinstance(answers, dict)
                    else next(iter(answers), {})
                )
                text, context = first.get("text", ""), paragraph["context"]
                start = int(float(first.get("answer_start") or context.find(text)))
                yield [text], context, start + len(text) // 2, entry["question"], article.get("title") or context[:80]


def _distractors(record: dict[str, Any]) -> Iterator[tuple[list[str], str, int, str, str | None]]:
    """From RACE's passages with several questions, or its flat rows: one example for each wrong option."""
    is_flat = "question" in record
    names = ("question", "options", "answer") if is_flat else ("questions", "options", "answers")
    for question, options, answer in zip(*([record[n]] if is_flat else record[n] for n in names), strict=True):
        right = (
            options.index(answer)
            if answer in options
            else int(answer)
            if answer.isdigit()
            else "ABCDEFGH".index(answer)
        )
        for wrong in (option for at, option in enumerate(options) if at != right):
            yield [options[right], question], record["article"], 0, wrong, record["article"][:80]


def _examples(path: Path, task: str, named: dict[str, str | None], encoding: str) -> Iterator[Example]:
    if task in _TARGETS:
        yield from _articles(path, task, named, encoding)
        return
    read, layout = (_questions, "SQuAD") if task == "question" else (_distractors, "RACE")
    for line, record in json_records(path, encoding):
        try:
            for number, example in enumerate(read(record), 1):
                yield f"{path}:{line}, example {number}", *example
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path}:{line}: not in {layout}'s layout ({type(error).__name__}: {error}).") from None


def load_task(
    files: PathLike | Sequence[PathLike],
    task: str,
    lang: str,
    *,
    max_characters: int | None = 1500,
    source_column: str | None = None,
    target_column: str | None = None,
    encoding: str = "utf-8",
    ledger: Ledger | None = None,
) -> Dataset:
    """Examples of `headline`, `summary`, `question` or `distractor`; see docs/zero-shot.md.

    A source holds `max_characters` of its passage: those around the answer, or else the first. `passage` holds it all.
    """
    require_choice("task", task, (*_TARGETS, "question", "distractor"))
    canonical_code(lang)

    def rows(sources: Sources, account: Ledger) -> Iterator[tuple[str | None, ...]]:
        for path in sources.files:
            found = _examples(path, task, {"source": source_column, "target": target_column}, encoding)
            for place, leads, passage, centre, target, group in found:
                account.read += 1
                parts = [*leads, _window(passage, centre, max_characters), target, passage]
                *source, target, passage = (normalize_text(part.replace("\ufeff", "")) for part in parts)
                if all(source) and target:
                    yield SEPARATOR.join(source), target, lang, lang, task, passage, group
                else:
                    account.drop(sources.shown(place), "with an empty side")

    with opened(files) as sources, accounting(ledger) as account:
        corpus = spool_rows([*PAIR_COLUMNS, "task", "passage", "group"], rows(sources, account))
        if not len(corpus):
            raise InputError(f"{sources.files[0]}: there is no whole example.")
    return corpus


def rand_summary(
    monolingual: Dataset,
    *,
    sentences: tuple[int, int] = (5, 25),
    share: float = 0.2,
    passes: int = 1,
    held_out: Sequence[Dataset] = (),
    seed: int = 0,
) -> Dataset:
    """ZmBART's auxiliary task: from a passage, write a random fifth of its sentences.

    Short documents are joined and long ones cut. Each of the `passes` over the text draws afresh.
    """
    chance, excluded = Random(seed), Sentences.of(held_out)

    def rows() -> Iterator[tuple[str, ...]]:
        waiting: dict[str, list[str]] = {}
        for texts, lang in documents(monolingual):
            queue = waiting.setdefault(lang, [])
            queue += [text for text, is_held_out in zip(texts, excluded.holds(texts), strict=True) if not is_held_out]
            while len(queue) >= sentences[0]:
                size = len(queue) if len(queue) <= sentences[1] else chance.randint(*sentences)
                chosen = sorted(chance.sample(range(size), max(1, round(share * size))))
                yield joined(queue[:size]), joined([queue[at] for at in chosen]), lang, lang, "rand-summary"
                del queue[:size]

    corpus = spool_rows([*PAIR_COLUMNS, "task"], (row for _ in range(passes) for row in rows()))
    if not len(corpus):
        raise InputError(f"The text has no {sentences[0]} sentences in one language.")
    return corpus
