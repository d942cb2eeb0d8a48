"""A GPU's searches give what a CPU's do. Without one, a stand-in has faiss-gpu's limits."""

import threading
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest

from qindex import Index
from qindex.stores import gpu_search
from qindex.stores.store import store_at
from tests import tiny

ROWS = [
    {"id": row, "question": question, "half": row % 2}
    for row, question in enumerate(tiny.questions(300))
]
ASKED = tiny.questions(64, seed=1)
NO_GPU = pytest.mark.skipif(not faiss.get_num_gpus(), reason="FAISS sees no CUDA device")


class Card:
    """It takes no selector, few neighbours, one search at a time, and only so many queries."""

    def __init__(self):
        self.room, self.searched, self._busy = 10**9, [], threading.Lock()

    def hold(self, index):
        self._index = index
        return self

    def search(self, vectors, count):
        assert count <= 2048
        if len(vectors) > self.room:
            raise RuntimeError("alloc fail")
        assert self._busy.acquire(blocking=False)
        found = self._index.search(vectors, count)
        self.searched.append(len(vectors))
        self._busy.release()
        return found


@pytest.fixture
def card(monkeypatch):
    card = Card()
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    monkeypatch.setattr(gpu_search, "to_gpu", card.hold)
    return card


@pytest.fixture
def index(model, monkeypatch):
    monkeypatch.setattr("qindex.stores.neighbours.FEW_TEXTS", 2)
    with Index.build(ROWS, "./index", model=model, device="cpu") as built:
        yield built


def searching(index, device):
    return Index(store_at("./index", device=device), index.matcher)


def ids(index, **options):
    return [[match.id for match in result] for result in index.query_many(ASKED, 1, **options)]


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=[pytest.mark.gpu, NO_GPU])])
def test_filters_removals_many_neighbours_and_threads(index, real, request):
    card = None if real else request.getfixturevalue("card")
    on_gpu = searching(index, "cuda")
    assert ids(on_gpu, where={"half": "1"}) == ids(index, where={"half": "1"})
    index.remove({found[0] for found in ids(index)})
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(ids, [on_gpu] * 3)) == [ids(index)] * 3
    with store_at("./index", device="cuda").reading() as session:
        nearest = session.nearest(index.matcher.embed(ASKED), 3000, {})
    assert set((nearest >= 0).sum(axis=1)) == {index.info().distinct}
    assert real or card.searched


@pytest.mark.parametrize(("room", "searched"), [(20, [16] * 4), (3, [])])
def test_a_full_gpu_takes_smaller_batches_or_none(index, card, room, searched):
    card.room = room
    assert ids(searching(index, "cuda")) == ids(index)
    assert card.searched == searched


def test_auto_waits_until_the_queries_repay_the_copy(index, card, monkeypatch):
    monkeypatch.setattr(gpu_search, "WORTH_QUERIES", 100)
    monkeypatch.setattr(gpu_search, "WORTH_TEXTS", 300)
    vectors = index.matcher.embed(ASKED)
    with store_at("./index", device="auto").reading() as session:
        first = session.nearest(vectors, 1, {})
        assert card.searched == []
        np.testing.assert_array_equal(session.nearest(vectors, 1, {}), first)
        session.nearest(vectors[:1], 1, {})
    assert card.searched == [64]
