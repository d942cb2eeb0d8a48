from contextlib import ExitStack, closing

import numpy as np
import pytest

from qindex.stores.session import About, StoredModel, StoredRow
from qindex.stores.store import store_at

SIZE = 8


def put(session, texts, metadata=lambda number: {}):
    """Each with a random vector, and with its text's id as its own."""
    vectors = np.random.default_rng(session.about.next_text).random((len(texts), SIZE), "f4")
    numbers = session.add_texts(texts, vectors)
    session.put_rows(
        StoredRow(n + 1, str(n), text, None, metadata(n), n) for text, n in numbers.items()
    )
    return vectors


def remove(session, *numbers):
    session.delete_rows(map(str, numbers))
    session.drop_unused(numbers)


@pytest.fixture
def store_of():
    """Makes a store of texts, with no model."""

    def make(place, texts, metadata=lambda number: {}):
        store = stores.enter_context(closing(store_at(place)))
        with store.rebuilding() as draft:
            about = About("first", "today", "none", columns='["shop"]', vector_size=SIZE)
            draft.create(about, StoredModel("{}", b""))
            with draft.writing() as session:
                put(session, texts, metadata)
        return store

    with ExitStack() as stores:
        yield make
