"""The `hf-lowres` command. Each subcommand imports the heavy libraries lazily."""

import argparse
import sys
import time
from collections.abc import Sequence

from hf_lowres import __version__
from hf_lowres.cli import back_translate, corpus, evaluate, pretrain, push, ratings, serve, train, translate, vocab
from hf_lowres.cli.script import run_script
from hf_lowres.recipes.settings import takes_value

_COMMANDS = {
    "corpus": corpus,
    "train": train,
    "pretrain": pretrain,
    "translate": translate,
    "back-translate": back_translate,
    "evaluate": evaluate,
    "ratings": ratings,
    "vocab": vocab,
    "push": push,
    "serve": serve,
}


def _with_values_attached(words: Sequence[str], unknown: Sequence[str]) -> list[str]:
    """argparse does not know Trainer's flags, and would take the word after one for a corpus."""
    valued = {word for word in unknown if word.startswith("--") and "=" not in word}
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in valued and takes_value(joined[-1][2:].replace("-", "_"), word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("hf-lowres", description="Translation for languages with little data.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        )
    parser.set_defaults(started=time.monotonic())
    words = sys.argv[1:] if argv is None else argv
    found, unknown = parser.parse_known_args(words)
    if unknown and "settings_kind" not in found:
        commands.choices[found.command].error(f"unrecognized arguments: {' '.join(unknown)}")

    def run() -> None:
        options, others = parser.parse_known_args(_with_values_attached(words, unknown))
        options.others = others
        _COMMANDS[options.command].run(options)

    run_script(run)
