"""Score models or files of translations on a corpus, beside the score of copying the source."""

import argparse
import json
import logging
from pathlib import Path
from typing import Any

lazy from datasets import Dataset

from hf_lowres.cli import corpora
from hf_lowres.cli.decoding import add_decoding_flags, chosen_decoding, load_translator
from hf_lowres.cli.script import is_main_process
from hf_lowres.errors import InputError
lazy from hf_lowres.corpus.clean import restyle_corpus
lazy from hf_lowres.corpus.columns import column, reverse_corpus
lazy from hf_lowres.corpus.mix import concatenate
lazy from hf_lowres.corpus.seen import Sentences
lazy from hf_lowres.corpus.tasks import load_task
lazy from hf_lowres.corpus.textfile import read_lines
lazy from hf_lowres.evaluation import corpus_scores as scoring
lazy from hf_lowres.evaluation.bertscore import bert_score
lazy from hf_lowres.evaluation.ratings import check_rating_sheet, write_rating_sheet
lazy from hf_lowres.generation.translator import Translator

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder, a Hub id, or a file with a translation on each line")
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=corpora.CORPUS_HELP)
    parser.add_argument("--compare", nargs="+", default=[], metavar="MODEL", help="others, each tested against MODEL")
    parser.add_argument("--both-directions", action="store_true", help="also score every pair the other way round")
    parser.add_argument("--task", choices=("headline", "summary", "question", "distractor"), help="in --source-lang")
    parser.add_argument("--bertscore", action="store_true", help="also give BERTScore, which downloads an encoder")
    parser.add_argument("--rating-sheet", metavar="FILE.xlsx", help="write a blind sheet for speakers to rate")
    parser.add_argument("--rated-sentences", type=int, default=100, metavar="N", help="in that sheet (100)")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    corpora.add_monolingual_flags(parser, "text in the languages that output might stray into")
    corpora.add_corpus_flags(parser)
    add_decoding_flags(parser, precision="float32")


def _test_set(options: argparse.Namespace, translators: list[Translator]) -> Dataset:
    if translators:
        options.source_lang, options.target_lang = translators[0].direction(options.source_lang, options.target_lang)
    if options.task and not options.source_lang:
        raise InputError("Give the task's language as --source-lang.")
    if options.task:
        layout = {name: getattr(options, name) for name in ("source_column", "target_column", "encoding")}
        corpus = load_task(options.corpus, options.task, options.source_lang, **layout)
    else:
        corpus = corpora.read_corpus(options.corpus, options)
    styles = {(translator.profile.lowercase, translator.profile.ascii_fold) for translator in translators}
    if len(styles) > 1:
        raise InputError("Some of these models were trained on lower-cased or folded text, so they cannot be compared.")
    if any(style := next(iter(styles), ())):
        logger.info("The references are lower-cased or folded as the model's training text was.")
        corpus = restyle_corpus(corpus, *style)
    return concatenate([corpus, reverse_corpus(corpus)]) if options.both_directions else corpus


def _lines(name: str, rows: int, encoding: str) -> list[str]:
    lines = list(read_lines(Path(name), encoding))
    while len(lines) > rows and not lines[-1].strip():
        lines.pop()
    if len(lines) != rows:
        raise InputError(f"{name} has {len(lines):,} lines, but the corpus has {rows:,} pairs.")
    return lines


def run(options: argparse.Namespace) -> None:
    if options.rating_sheet:  # before the slow part
        check_rating_sheet(Path(options.rating_sheet))
    names, decoding = list(dict.fromkeys([options.model, *options.compare])), chosen_decoding(options)
    translators = {name: load_translator(name, options) for name in names if not Path(name).is_file()}
    corpus = _test_set(options, list(translators.values()))
    known = concatenate(corpora.read_monolingual(options)) if options.monolingual else None
    outputs = {name: _lines(name, len(corpus), options.encoding) for name in names if name not in translators}
    for name, translator in translators.items():
        outputs[name] = translator.translate_corpus(corpus, shared=True, **decoding)
    if not is_main_process():
        return
    outputs, summaries, remarks = {name: outputs[name] for name in names}, {}, []
    for name in names:
        summary: dict[str, Any] = scoring.summarize(corpus, outputs[name], known)
        if name in translators and (translators[name].precision == "int8" or decoding):
            summary["decoding"] = {"engine": options.engine, "precision": translators[name].precision, **decoding}
            remarks.append("Decoding: " + ", ".join(f"{key} {value}" for key, value in summary["decoding"].items()))
        if seen := int(Sentences.seen_by(name).holds_rows(corpus).sum()):
            summary["seen_in_training"] = seen
            remarks.append(
                f"{name} was trained on {seen:,} of these {len(corpus):,} pairs, so its scores are too high."
            )
        if options.bertscore:
            measure = bert_score(outputs[name], column(corpus, "target"))
            summary["bertscore"] = round(measure.value, 2)
            remarks.append(f"BERTScore of {name}: {measure}, {measure.signature}")
        summaries[name] = summary
    if options.json:
        print(json.dumps(summaries if options.compare else summary, indent=2))
    else:
        table = scoring.compare_outputs(corpus, outputs, summaries) if options.compare else scoring.score_table(summary)
        print(table, "", *(": ".join(pair) for pair in scoring.signatures(summary)), *dict.fromkeys(remarks), sep="\n")
    if options.rating_sheet:
        write_rating_sheet(corpus, outputs, options.rating_sheet, sentences=options.rated_sentences)
        logger.info(
            "Give raters a copy each of %s, and keep the .key.json beside it to yourself.", options.rating_sheet
        )
