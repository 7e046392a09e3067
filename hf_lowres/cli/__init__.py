"""The `hf-lowres` command. Each subcommand imports the heavy libraries only when it runs."""

import argparse
import os
import sys
from collections.abc import Sequence

from hf_lowres import __version__
from hf_lowres.cli import back_translate, corpus, evaluate, pretrain, push, ratings, serve, train, translate, vocab
from hf_lowres.cli.script import run_script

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
    joined: list[str] = []
    for word in words:
        awaits_value = bool(joined) and joined[-1] in unknown and joined[-1].startswith("--") and "=" not in joined[-1]
        is_file = os.path.exists(word.rpartition("=")[2])  # noqa: PTH110 (Path raises on a long word)
        if awaits_value and not word.startswith("--") and not is_file:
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
    options, others = parser.parse_known_args(argv)
    if "settings_kind" in options:
        options, others = parser.parse_known_args(_with_values_attached(sys.argv[1:] if argv is None else argv, others))
    options.others = others
    if options.others and "settings_kind" not in options:
        commands.choices[options.command].error(f"unrecognized arguments: {' '.join(options.others)}")
    run_script(lambda: _COMMANDS[options.command].run(options))
