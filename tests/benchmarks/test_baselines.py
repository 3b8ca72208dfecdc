"""k-means on a large sparse view, against concord."""

import numpy as np
import pytest
from scipy import sparse

from methods.base import Context, Task
from methods.catalogue import catalogue

ROWS, COLUMNS, WORDS, K = 50_000, 20_000, 400, 10


@pytest.fixture(scope="module")
def documents():
    """One word in 25 is from the 300 of the document's topic."""
    rng = np.random.default_rng(0)
    topics = rng.integers(COLUMNS, size=(K, 300))[rng.integers(K, size=ROWS)]
    words = rng.integers(COLUMNS, size=(ROWS, WORDS))
    words[:, : WORDS // 25] = rng.permuted(topics, axis=1)[:, : WORDS // 25]
    cells = (np.arange(ROWS).repeat(WORDS), words.ravel())
    return Task.of([sparse.csr_array((np.ones(words.size, np.float32), cells), (ROWS, COLUMNS))], K)


@pytest.mark.parametrize(
    ("name", "contender", "target"), [("kmeans_concat", "ours", ""), ("concord", "concord", "2x ours")]
)
def test_sparse(measure, documents, name, contender, target):
    method, work = catalogue()[name].load()(), "kmeans_concat, sparse 50,000 x 20,000"
    measure(work, contender, lambda: method.run(documents, Context()), rounds=1, warm_up=False, target=target)
