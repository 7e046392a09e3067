"""Report how well a model spells your text, change its vocabulary, and report again."""

import argparse
from pathlib import Path

from hf_lowres.cli.corpora import add_corpus_flags, read_corpus
from hf_lowres.errors import InputError
from hf_lowres.files import staged, writing
lazy import hf_lowres as lowres
lazy from hf_lowres.corpus.columns import directions, texts_by_language
lazy from hf_lowres.corpus.load import is_table
lazy from hf_lowres.corpus.seen import Sentences
lazy from hf_lowres.corpus.textfile import existing_file, read_lines
lazy from hf_lowres.recipes.folder import refuse_to_replace, remove_model
lazy from hf_lowres.recipes.vocabulary_report import before_and_after


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub id")
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="text with a sentence on each line, or a corpus if languages are given"
    )
    parser.add_argument("--output-dir", metavar="DIR", help="where to save the result; without it, only report")
    parser.add_argument(
        "--new-tokens", type=int, default=0, metavar="N", help="pieces to add beyond missing characters"
    )
    parser.add_argument("--remap", metavar="FILE", help="text in the parent's language, to map rows by frequency")
    parser.add_argument("--trim", action="store_true", help="drop the pieces that the files do not use")
    parser.add_argument("--add-language", nargs="+", default=[], metavar="CODE", help="add a token for each language")
    parser.add_argument("--like", nargs="+", default=[], metavar="CODE", help="known languages to start those from")
    parser.add_argument("--overwrite", action="store_true", help="replace a model in the output folder")
    add_corpus_flags(parser)


def run(options: argparse.Namespace) -> None:
    def lines(name: str) -> list[str]:
        return list(read_lines(existing_file(name), options.encoding))

    if options.output_dir and not options.overwrite:
        refuse_to_replace(Path(options.output_dir))
    if options.like and not options.add_language:
        raise InputError("--like goes with --add-language.")
    is_text = not options.source_lang and not options.target_lang
    if is_text and all(Path(name).is_file() and not is_table(Path(name), options.encoding) for name in options.files):
        texts = corpus = {name: lines(name) for name in options.files}
        written = set()
    else:
        corpus = read_corpus(options.files, options)
        texts, written = texts_by_language(corpus), {target for _, target in directions(corpus)}
    before = after = lowres.load_pretrained(options.model)
    parent_texts = lines(options.remap) if options.remap else []
    if options.remap:
        after = lowres.remap_by_frequency(*after, texts, parent_texts, pieces=options.new_tokens or 16_000)
    else:
        after = lowres.extend_vocabulary(*after, corpus, options.new_tokens)
    if options.trim:
        after = lowres.trim_vocabulary(*after, {**texts, "": parent_texts} if parent_texts else corpus)
    for code in options.add_language:
        after = lowres.add_language(*after, code, like=options.like)
    print(before_and_after(before, after, texts, written))
    if options.output_dir:
        with writing(folder := Path(options.output_dir)), staged(folder) as draft:
            for part in after:
                part.save_pretrained(draft)
            Sentences.seen_by(options.model).save(draft)
            remove_model(folder)
        print(f"\nSaved in {folder}")
