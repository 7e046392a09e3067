"""Vectors that say how alike languages are."""

import json
import os
import re
from collections.abc import Iterable, Mapping

import numpy as np

from hf_lowres.corpus.tables import read_table
from hf_lowres.corpus.textfile import existing_file, read_lines
from hf_lowres.errors import InputError, first_line
from hf_lowres.languages.codes import canonical_code, long_code

Vectors = dict[str, np.ndarray]


def uriel_vectors(file: str | os.PathLike[str], languages: Iterable[str], features: str = "S_") -> Vectors:
    """From lang2vec's `feature_predictions.npz`, the features whose names start so: by default those of syntax."""
    try:
        with np.load(existing_file(file)) as stored:
            rows, values = (
                stored["langs"].tolist(),
                stored["data"][:, np.char.startswith(stored["feats"], features), -1],
            )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file}: not URIEL's feature_predictions.npz ({first_line(error)})") from None
    vectors = {}
    for code in languages:
        names = [name for name in (code, long_code(code).split("_")[0]) if name in rows]
        if not names:
            raise InputError(f"URIEL does not list {code}. encoder_vectors works for any language that has text.")
        vectors[code] = values[rows.index(names[0])]
    return vectors


def read_vectors(file: str | os.PathLike[str], encoding: str = "utf-8") -> Vectors:
    """From a JSON object of lists, or a table with a language code and its numbers in each row."""
    path, vectors = existing_file(file), {}
    try:
        if path.suffix.lower() == ".json":
            rows = list(
                enumerate(
                    ([code, *values] for code, values in json.loads("\n".join(read_lines(path, encoding))).items()), 1
                )
            )
        else:
            rows = list(read_table(path, encoding))
    except AttributeError, TypeError, json.JSONDecodeError:
        raise InputError(f"{path}: expected a list of numbers under each language's code.") from None
    for number, (code, *cells) in rows:
        try:
            canonical_code(code)
            vectors[code.strip()] = np.array([float(str(cell).replace(",", ".")) for cell in cells if cell != ""])
        except ValueError:
            is_header = not re.search(r"\d", "".join(map(str, cells))) or re.match(r"(?i)\s*($|lang|code|iso)", code)
            if vectors or not is_header:
                raise InputError(f"{path}:{number}: expected a language code and numbers.") from None
    if len({len(vector) for vector in vectors.values()}) != 1:
        raise InputError(f"{path}: expected rows of a language code and then the same number of values.")
    return vectors


def _whitening(view: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the map onto the leading singular directions, each with unit variance."""
    mean = view.mean(0)
    _, values, directions = np.linalg.svd(view - mean, full_matrices=False)
    kept = int(np.searchsorted(np.cumsum(values**2), (variance - 1e-9) * (values**2).sum())) + 1
    return mean, directions[:kept].T / values[:kept]


def fuse_views(first: Mapping[str, np.ndarray], second: Mapping[str, np.ndarray], variance: float = 0.75) -> Vectors:
    """SVCCA (Oncevay et al. 2020), fitted on the languages in both views. One that a view lacks comes from the other.

    `variance` is the share that each view keeps. The result has the codes' shortest spellings.
    """
    views = [
        {canonical_code(code): np.asarray(vector, float) for code, vector in view.items()} for view in (first, second)
    ]
    shared = [code for code in views[0] if code in views[1]]
    if len(shared) < 3:
        raise InputError(f"Fusing takes three languages or more that are in both views, and there are {len(shared)}.")
    matrices = [np.stack([view[code] for code in shared]) for view in views]
    means, maps = zip(*(_whitening(matrix, variance) for matrix in matrices), strict=True)
    left, right = ((matrix - mean) @ onto for matrix, mean, onto in zip(matrices, means, maps, strict=True))
    turn_left, correlations, turn_right = np.linalg.svd(left.T @ right, full_matrices=False)
    sides = list(zip(views, means, (maps[0] @ turn_left, maps[1] @ turn_right.T), strict=True))
    return {
        code: correlations * np.mean([(view[code] - mean) @ onto for view, mean, onto in sides if code in view], axis=0)
        for code in views[0] | views[1]
    }
