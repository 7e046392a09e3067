"""Summarise the rating sheets that speakers filled in."""

import argparse

lazy from hf_lowres.evaluation.ratings import summarize_ratings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sheets", nargs="+", metavar="SHEET", help="one for each rater")
    parser.add_argument("--key", required=True, metavar="FILE", help="the .key.json that `evaluate` wrote")


def run(options: argparse.Namespace) -> None:
    print(summarize_ratings(options.sheets, options.key))
