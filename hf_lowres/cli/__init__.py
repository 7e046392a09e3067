"""The `hf-lowres` command. Each subcommand imports the heavy libraries only when it runs."""

import argparse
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


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("hf-lowres", description="Translation for languages with little data.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        )
    options, others = parser.parse_known_args(argv)
    options.others = others
    if options.others and "settings_kind" not in options:
        commands.choices[options.command].error(f"unrecognized arguments: {' '.join(options.others)}")
    run_script(lambda: _COMMANDS[options.command].run(options))
