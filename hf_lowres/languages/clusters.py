"""`cluster_languages`: groups of like languages, and the one that stands for each."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster import hierarchy

from hf_lowres.errors import InputError, import_extra, require_choice


@dataclass(frozen=True)
class LanguageClusters:
    clusters: list[list[str]]
    centroids: list[str]  # one for each cluster
    languages: list[str] = field(default_factory=list, repr=False)
    linkage: np.ndarray | None = field(default=None, repr=False, compare=False)

    def save_dendrogram(self, path: str | os.PathLike[str]) -> None:
        """Centroids are starred."""
        if self.linkage is None:
            raise InputError("These clusters are a list, with no tree behind them.")
        figure = import_extra("matplotlib.figure", "plot").Figure(
            figsize=(6, 1 + len(self.languages) / 5), layout="constrained"
        )
        labels = [code + " *" * (code in self.centroids) for code in self.languages]
        height = self.linkage[1 - len(self.clusters), 2] if len(self.clusters) > 1 else np.inf
        hierarchy.dendrogram(
            self.linkage, labels=labels, orientation="right", color_threshold=height, ax=figure.subplots()
        )
        figure.savefig(path, dpi=120)


# Meta-XNLG's Table 1, with its centroids for XL-Sum. Its `np` is Nepali.
META_XNLG_CLUSTERS = LanguageClusters(
    [
        names.split()
        for names in ("hi ur te tr ja fi ko gu bn mr ne ta pa sw", "es it pt ro nl de en fr", "ru cs vi th zh id el ar")
    ],
    ["pa", "es", "vi"],
)


def cluster_languages(
    vectors: Mapping[str, np.ndarray], n_clusters: int = 3, linkage: str = "ward"
) -> LanguageClusters:
    """Agglomerative clusters of the vectors' directions. Each centroid is its cluster's cosine medoid."""
    if not 1 <= n_clusters <= len(vectors) or len(vectors) < 2:
        raise InputError(f"{len(vectors)} languages cannot make {n_clusters} clusters.")
    for code, vector in vectors.items():
        if (
            not np.isfinite(vector).all()
            or not np.any(vector)
            or np.shape(vector) != np.shape(next(iter(vectors.values())))
        ):
            raise InputError(f"The vector of {code} is zero, not finite, or of another length than the first.")
    codes, points = list(vectors), np.array(list(vectors.values()), float)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    metric = "euclidean" if require_choice("linkage", linkage, ("ward", "average", "complete")) == "ward" else "cosine"
    tree = hierarchy.linkage(points, linkage, metric)
    labels = hierarchy.cut_tree(tree, n_clusters)[:, 0]
    members = [np.flatnonzero(labels == label) for label in range(n_clusters)]
    centroids = [codes[rows[(points[rows] @ points[rows].T).sum(1).round(9).argmax()]] for rows in members]
    return LanguageClusters([[codes[row] for row in rows] for rows in members], centroids, codes, tree)
