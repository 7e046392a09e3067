"""The flags that say how to load a model and decode with it."""

import argparse
from typing import Any

lazy from hf_lowres.generation.translator import Translator

_NUMBERS = {
    "num_beams": (int, "the model's saved setting if not given"),
    "mbr": (int, "draw this many samples, and choose their consensus by chrF"),
    "temperature": (float, "sample at this temperature, in place of beam search"),
    "top_k": (int, "sample from this many tokens"),
    "top_p": (float, "sample from this much probability"),
    "seed": (int, "the seed of sampling"),
}


def add_decoding_flags(parser: argparse.ArgumentParser, precision: str = "int8") -> None:
    group = parser.add_argument_group("decoding")
    for name, (kind, text) in _NUMBERS.items():
        group.add_argument("--" + name.replace("_", "-"), type=kind, metavar="N", help=text)
    group.add_argument("--prefix", metavar="TEXT", help="goes before each sentence, as T5's own tasks need")
    group.add_argument("--engine", choices=("ctranslate2", "transformers"), default="ctranslate2", help="(ctranslate2)")
    group.add_argument(
        "--precision", choices=("int8", "float32"), default=precision, help=f"of CTranslate2 ({precision})"
    )
    group.add_argument("--device", help="as in cpu or cuda:1; a GPU if there is one")


def load_translator(name: str, options: argparse.Namespace) -> Translator:
    return Translator.from_pretrained(name, device=options.device, engine=options.engine, precision=options.precision)


def chosen_decoding(options: argparse.Namespace) -> dict[str, Any]:
    chosen = {name: value for name in (*_NUMBERS, "prefix") if (value := getattr(options, name)) is not None}
    samples = not options.mbr and chosen.keys() & {"temperature", "top_k", "top_p"}
    return chosen | ({"do_sample": True} if samples else {})
