"""Blind rating by speakers, in a spreadsheet."""

import json
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

import numpy as np
from datasets import Dataset

from hf_lowres.corpus.columns import column
from hf_lowres.corpus.tables import read_table
from hf_lowres.corpus.textfile import existing_file
from hf_lowres.corpus.writing import write_workbook
from hf_lowres.errors import InputError
from hf_lowres.evaluation.bootstrap import mean_measure
from hf_lowres.evaluation.corpus_scores import markdown_table
from hf_lowres.files import replacing

CRITERIA = {
    "Fluency": "How natural is the output?",
    "Relatedness": "How closely does it keep to the source?",
    "Correctness": "How right is its meaning?",
    "Distractibility": "How tempting is it as a wrong answer?",
}


def key_path(sheet: Path) -> Path:
    return sheet.with_suffix(".key.json")


def check_rating_sheet(path: Path, overwrite: bool = False) -> None:
    if path.suffix != ".xlsx":
        raise InputError(f"{path}: a rating sheet's name must end in .xlsx.")
    if not overwrite and (taken := [file for file in (path, key_path(path)) if file.exists()]):
        raise InputError(f"{taken[0]} exists already, and may hold ratings. Choose another name.")


def write_rating_sheet(
    corpus: Dataset,
    systems: Mapping[str, Sequence[str]],
    path: str | os.PathLike[str],
    *,
    sentences: int = 100,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Write a workbook for raters, and beside it the key to its rows, which they must not see."""
    check_rating_sheet(path := Path(path), overwrite)
    chance, sources, key = Random(seed), column(corpus, "source"), {}
    rows: list[list[str]] = []
    distracts = "task" in corpus.column_names and "distractor" in column(corpus, "task")
    criteria = [name for name in CRITERIA if name != ("Correctness" if distracts else "Distractibility")]
    for row in chance.sample(range(len(sources)), min(sentences, len(sources))):
        outputs = sorted({found[row] for found in systems.values()})  # what several systems wrote is rated once
        for output in chance.sample(outputs, len(outputs)):
            item = f"r{len(rows) + 1}-{zlib.crc32((sources[row] + output).encode()) % 4096:03x}"  # of no other sheet
            key[item] = {"row": row, "systems": [name for name in systems if systems[name][row] == output]}
            rows.append([item, sources[row], output])
    with replacing(key_path(path)) as file:
        json.dump({"format": 1, "systems": list(systems), "items": key}, file)
    scales = {name: f"{CRITERIA[name]} 1 is worst and 5 is best." for name in criteria}
    write_workbook(path, ["Item", "Source", "Output", *criteria], rows, scales)


def _ratings(path: Path, items: Mapping[str, object]) -> list[tuple[str, str, float]]:
    rows = list(read_table(path, "utf-8"))
    labelled = ((at, [cell.strip().capitalize() for cell in cells]) for at, (_, cells) in enumerate(rows))
    first, header = next(((at, labels) for at, labels in labelled if "Item" in labels), (0, []))
    if not header:
        raise InputError(f"{path}: there is no Item column, so it is not a rating sheet.")
    found = []
    for number, cells in rows[first + 1 :]:
        row = dict(zip(header, map(str.strip, cells), strict=False))
        if row.get("Item") not in items:
            raise InputError(
                f"{path}:{number}: the item {row.get('Item')!r} is not in the key. Is it of another sheet?"
            )
        for name in (name for name in CRITERIA if row.get(name)):
            if not re.fullmatch(r"[1-4]([.,]\d+)?|5([.,]0+)?", row[name]):
                raise InputError(f"{path}:{number}: {name} is {row[name]!r}, but must be from 1 to 5.")
            found.append((row["Item"], name, float(row[name].replace(",", "."))))
    return found


def summarize_ratings(sheets: Sequence[str | os.PathLike[str]], key: str | os.PathLike[str]) -> str:
    """Each system's mean ratings as a Markdown table, on the sentences rated for every system. Raters are averaged."""
    try:
        stored = json.loads(existing_file(key).read_bytes())
        systems, items = stored["systems"], stored["items"]
    except KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError:
        raise InputError(f"{key}: not the key to a rating sheet.") from None
    marks: dict[str, dict[int, dict[str, list[float]]]] = {}
    for item, criterion, mark in (found for sheet in sheets for found in _ratings(existing_file(sheet), items)):
        for system in items[item]["systems"]:
            marks.setdefault(criterion, {}).setdefault(items[item]["row"], {}).setdefault(system, []).append(mark)
    table = [["Criterion", "System", "Sentences", "Mean rating", "Gain"]]
    for criterion, by_row in marks.items():
        if whole := [found for found in by_row.values() if len(found) == len(systems)]:
            measures = [mean_measure(np.array([np.mean(found[name]) / 100 for found in whole]), "") for name in systems]
            for at, (name, measure) in enumerate(zip(systems, measures, strict=True)):
                table.append(
                    [criterion, name, str(len(whole)), str(measure), str(measure.compare(measures[0])) if at else ""]
                )
    if len(table) == 1:
        raise InputError("No sentence has a rating for every system yet.")
    return markdown_table(table)
