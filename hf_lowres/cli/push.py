"""Upload a trained model to the Hub, privately unless asked."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="DIR", help="the folder that `train` wrote")
    parser.add_argument("repository", metavar="REPO", help="as in your-name/your-model")
    parser.add_argument("--public", action="store_true", help="let anyone download it")


def run(options: argparse.Namespace) -> None:
    from hf_lowres.hub.upload import push_model

    print(push_model(options.model, options.repository, private=not options.public))
