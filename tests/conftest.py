import atexit
import os
import shutil
import tempfile

os.environ["HF_ASSETS_CACHE"] = tempfile.mkdtemp()
atexit.register(shutil.rmtree, os.environ["HF_ASSETS_CACHE"], ignore_errors=True)
os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already use every core
    os.environ["OMP_NUM_THREADS"] = "1"

from pathlib import Path

import pytest
from hypothesis import settings
from tiny import FAMILIES, tiny_parent

import hf_lowres as lowres

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public corpora in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def avenue(data):
    return lowres.load_avenue(data / "avenue")


@pytest.fixture(scope="session")
def sample():
    return lowres.generate_sample(400)


@pytest.fixture(params=FAMILIES)
def parent(request):
    """A tiny random model of each family, with a small tokenizer of the family's own class."""
    return tiny_parent(request.param)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder written by `hf-lowres train`, and the corpus that it was given."""
    from helpers import TINY_FLAGS, run_cli, write_tsv

    root = tmp_path_factory.mktemp("trained")
    corpus = write_tsv(root / "pairs.tsv", lowres.generate_sample(1200))
    flags = ["--source-lang", "es", "--target-lang", "qaa", "--data-credit", "<b>Us</b> | [x](y)", "--pieces", "260"]
    training = ["--max-steps", "300", "--learning-rate", "1e-2", "--dropout", "0", "--validation-examples", "30"]
    run_cli("train", corpus, "--output-dir", root / "model", *flags, *TINY_FLAGS, *training)
    return root / "model", corpus
