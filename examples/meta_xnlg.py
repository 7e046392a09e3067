"""Meta-XNLG: meta-train on one language of each cluster, and generate in the others without examples.

accelerate launch examples/meta_xnlg.py question en=xquad.en.json es=… de=… tr=… vi=… --uriel feature_predictions.npz
"""

import sys

from datasets import DatasetDict
from zmbart_zero_shot import load_splits, make_parser, report, rows_in, train_task

import hf_lowres as lowres


def choose_centroids(languages, splits, options, parent):
    if options.uriel:
        vectors = lowres.uriel_vectors(options.uriel, languages)
    else:
        texts = {code: rows_in(splits["train"], [code])["passage"][:] for code in languages}
        vectors = lowres.encoder_vectors(*lowres.load_pretrained(parent), texts)
    return lowres.cluster_languages(vectors, options.clusters).centroids


def main():
    parser = make_parser(__doc__, "meta-xnlg")
    parser.add_argument("--uriel", metavar="FILE", help="lang2vec's features; else the model's own view of the text")
    parser.add_argument("--clusters", type=int, default=3, metavar="N")
    parser.add_argument("--centroids", nargs="+", metavar="CODE", help="in place of clustering")
    parser.add_argument("--meta-steps", type=int, metavar="N", help="else 10 epochs")
    parser.add_argument("--meta-learning-rate", type=float, default=1e-4, metavar="N")
    parser.add_argument("--baseline", action="store_true", help="also fine-tune on the centroids, and compare")
    options, others = parser.parse_known_args()
    settings = lowres.chosen_settings(options, others, parent="google/mt5-base", new_tokens=0)  # step 1
    settings["command"] = f"accelerate launch examples/meta_xnlg.py {lowres.portable_flags(sys.argv[1:])}"
    languages, splits = load_splits(options)

    english = train_task("zmbart", languages, splits, options, settings)  # steps 2 and 3
    centroids = options.centroids or choose_centroids(languages[1:], splits, options, english.folder)
    data = DatasetDict(
        train=rows_in(splits["train"], centroids, 1000),
        validation=rows_in(splits["validation"], centroids),
        test=english.test,
    )
    common = settings | {"parent": english.folder, "freeze": "embeddings,decoder", "trim": False, "batch_tokens": None}
    common |= {"max_steps": options.meta_steps, "num_train_epochs": 10, "learning_rate": options.meta_learning_rate}
    common |= {"reuse": True, "per_device_train_batch_size": None}
    runs = {}
    if options.baseline:
        same_rows = {"per_device_train_batch_size": settings.get("task_examples", 8) * len(centroids)}
        runs["fine-tuning"] = lowres.train_translator(data, options.output_dir / "centroids", **common | same_rows)
    runs["zmbart"] = english
    runs["meta-xnlg"] = lowres.train_translator(data, options.output_dir / "meta", **common | {"maml": True})  # 4 and 5
    report(runs, options)


if __name__ == "__main__":
    lowres.run_script(main)
