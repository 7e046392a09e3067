"""How closely do clusters of Meta-XNLG's 30 languages agree with its Table 1?

python benchmarks/clusters.py DATA_DIR
"""

import sys
from pathlib import Path

from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import hf_lowres as lowres
from hf_lowres.evaluation.corpus_scores import markdown_table


def main():
    data = Path(sys.argv[1])
    published = {code: at for at, cluster in enumerate(lowres.META_XNLG_CLUSTERS.clusters) for code in cluster}
    learned = lowres.read_vectors(data / "multiview_langrep/ted53.json")
    uriel = data / "lang2vec_uriel/feature_predictions.npz"
    syntax = lowres.uriel_vectors(uriel, [*learned, *published])
    fused = lowres.fuse_views(syntax, learned)
    rows = [
        [
            "Vectors",
            "Linkage",
            "Placed as in Table 1",
            "Adjusted Rand index",
            "Centroids (cluster size)",
            "Placed otherwise",
        ]
    ]
    for name, vectors in (("URIEL syntax", syntax), ("fused with TED-53", fused)):
        for linkage in ("ward", "average"):
            found = lowres.cluster_languages({code: vectors[code] for code in published}, 3, linkage)
            own = {code: at for at, cluster in enumerate(found.clusters) for code in cluster}
            labels = list(published.values()), [own[code] for code in published]
            partner = linear_sum_assignment(contingency_matrix(*labels), maximize=True)[1]
            moved = [code for code in published if partner[published[code]] != own[code]]
            centroids = ", ".join(f"{code} ({len(c)})" for code, c in zip(found.centroids, found.clusters, strict=True))
            rows.append(
                [
                    name,
                    linkage,
                    f"{30 - len(moved)} of 30",
                    f"{adjusted_rand_score(*labels):.2f}",
                    centroids,
                    " ".join(moved),
                ]
            )
    print(markdown_table(rows))


if __name__ == "__main__":
    lowres.run_script(main)
