import io
import logging
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from benchmarks import postgres as postgresql
from qindex import Index
from qindex.cli.app import main
from qindex.training.dataset import DataFiles
from qindex.training.run import train, train_seeds
from tests import tiny

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "data" / "sample.csv"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("torch sees no CUDA device")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QINDEX_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("QINDEX_INDEX", raising=False)
        patch.delenv("QINDEX_BACKBONE", raising=False)
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbone")
    tiny.write_backbone(folder)
    return folder


@pytest.fixture(scope="session")
def pairs_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs") / "pairs.csv"
    return tiny.write_csv(path, ["question1", "question2", "label"], tiny.pairs())


@pytest.fixture(scope="session")
def model(tmp_path_factory, own_cache, backbone, pairs_file):
    """The folder of a tiny trained model."""
    folder = tmp_path_factory.mktemp("models") / "tiny"
    train(DataFiles([pairs_file]), folder, tiny.recipe(backbone), device="cpu")
    return folder


@pytest.fixture(scope="session")
def paper_seeds(tmp_path_factory, own_cache, backbone, pairs_file):
    """The folder of three tiny models of the paper's recipe, too briefly trained to agree."""
    folder = tmp_path_factory.mktemp("models") / "paper"
    recipe = tiny.task_recipe("paper", backbone, epochs=4, learning_rate=0.01)
    train_seeds(DataFiles([pairs_file], [pairs_file]), folder, recipe, [1, 2, 3], device="cpu")
    return folder


@pytest.fixture(scope="session")
def sample_index(tmp_path_factory, model):
    """Shared between tests, so for reading only."""
    with Index.build(SAMPLE, tmp_path_factory.mktemp("index"), model=model, device="cpu") as index:
        yield index


@pytest.fixture(scope="session")
def postgres():
    if not postgresql.programs():
        pytest.skip(postgresql.MISSING)
    with postgresql.postgres() as server:
        yield server


@pytest.fixture(params=["folder", "postgres"])
def place(request):
    """Somewhere with no index yet, in each kind of store."""
    if request.param == "folder":
        return "فهرس الأسئلة"
    return f"{request.getfixturevalue('postgres').url}?index={uuid.uuid4().hex}"


@pytest.fixture
def small_limits(monkeypatch):
    """So that some hundreds of rows meet every kind of FAISS file, and of filter."""
    monkeypatch.setattr("qindex.stores.snapshots.EXACT_UP_TO", 100)
    monkeypatch.setattr("qindex.stores.snapshots.DELTA_TEXTS", 3)
    monkeypatch.setattr("qindex.stores.neighbours.FEW_TEXTS", 2)
    monkeypatch.setattr("qindex.stores.postgres_session.FEW_TEXTS", 2)


@pytest.fixture
def qindex():
    """Runs the real command, and checks its exit status."""

    def run(*arguments, status=0, stdin=None, **variables):
        done = subprocess.run(
            [sys.executable, ROOT / "cli.py", *map(str, arguments)],
            env=os.environ | variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def cli():
    """As `qindex`, but in this process, which is far quicker."""

    def run(*arguments, status=0):
        log, level = logging.getLogger("qindex"), logging.getLogger("qindex").level
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "12")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["qindex", *map(str, arguments)])
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            patch.setattr(log, "handlers", [])
            with pytest.raises(SystemExit) as ended:
                main()
            printed = [stream.buffer.getvalue().decode() for stream in (out, err)]
        log.setLevel(level)
        assert (ended.value.code or 0) == status, printed[1]
        return subprocess.CompletedProcess(arguments, status, *printed)

    return run
