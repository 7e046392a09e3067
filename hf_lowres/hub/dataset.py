"""Publishing a parallel corpus."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset, DatasetDict, Features, Translation, Value
from pyarrow import parquet

from hf_lowres.corpus.columns import DICTIONARY, PAIR_COLUMNS, SYNTHETIC, as_parallel, directions, group_rows
from hf_lowres.corpus.spool import batches
from hf_lowres.errors import InputError
from hf_lowres.hub.card import render
from hf_lowres.hub.licenses import combined_license
from hf_lowres.hub.upload import upload
from hf_lowres.languages.codes import canonical_code, language_name


def _write(rows: Dataset, pair: tuple[str, str], path: Path) -> Counter[str]:
    """Only the texts and their origin: other columns may name files or people."""
    schema, origins = (
        Features(translation=Translation(sorted(pair)), origin=Value("string")).arrow_schema,
        Counter[str](),
    )
    path.parent.mkdir(exist_ok=True)
    with parquet.ParquetWriter(path, schema) as writer:
        for batch in map(pa.Table.to_pylist, batches(rows)):
            texts = [{pair[0]: row["source"], pair[1]: row["target"]} for row in batch]
            kinds = [row["origin"] if row.get("origin") in (*SYNTHETIC, DICTIONARY) else "real" for row in batch]
            writer.write_table(pa.table({"translation": texts, "origin": kinds}, schema=schema))
            origins.update(kinds)
    return origins


def push_dataset(
    corpus: Dataset | DatasetDict,
    repo_id: str,
    *,
    private: bool = True,
    license: str | None = None,
    credit: str | None = None,
    token: str | None = None,
    dry_run: bool = False,
) -> str:
    """Upload pairs with the Hub's `translation` feature, a configuration for each direction, and a card."""
    splits = {
        name: as_parallel(rows)
        for name, rows in (corpus if isinstance(corpus, DatasetDict) else {"train": corpus}).items()
    }
    pairs = list(dict.fromkeys(pair for rows in splits.values() for pair in directions(rows)))
    if not pairs or any(source == target for source, target in pairs):
        raise InputError("Only pairs in two named languages can be published as translations.")
    codes = list(dict.fromkeys(canonical_code(code) for pair in pairs for code in pair))
    with tempfile.TemporaryDirectory() as folder:
        files, counts, configs = {}, [], {}  # type: ignore[var-annotated]
        for split, whole in splits.items():
            for pair, rows in group_rows(whole, PAIR_COLUMNS[2:]).items():
                name = f"{'-'.join(pair)}/{split}.parquet"
                files[name] = Path(folder, name)
                counts.append(("-".join(pair), split, _write(rows, pair, files[name])))
                configs.setdefault("-".join(pair), []).append({"split": split, "path": name})
        metadata: dict[str, Any] = {
            "language": [code.split("_")[0] for code in codes],
            "task_categories": ["translation"],
            "tags": ["hf_lowres"],
        }
        metadata |= {"license": found} if (found := combined_license([license])) else {}
        metadata["configs"] = [{"config_name": name, "data_files": own} for name, own in configs.items()]
        files["README.md"] = Path(folder, "README.md")
        card = render(
            "dataset.md.jinja", metadata, names=map(language_name, codes), counts=counts, credit=credit, terms=license
        )
        files["README.md"].write_text(card, "utf-8")
        return upload(files, ["*-*/*.parquet"], repo_id, "dataset", private, token, dry_run)
