"""`cluster` on 50,000 cells x 20,000 genes, which would take 4 GB as a dense matrix."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

GENES, TYPES, BATCHES, CELLS_EACH = 20_000, 10, 4, 1250
# A child inherits its parent's ru_maxrss, so it reads its own peak.
MEASURED = """
import sys, time
from pathlib import Path
from bench.cli import main
assert main(sys.argv[1:]) == 0
print(time.process_time(), Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """About 1,100 genes are seen in a cell."""
    anndata = pytest.importorskip("anndata", reason="needs the extra omics")
    random, blocks = np.random.default_rng(0), []
    kinds = random.lognormal(0, 1.5, GENES) * random.lognormal(0, 1.0 * (random.random((TYPES, GENES)) < 0.1))
    batches = random.lognormal(0, 0.3, (BATCHES, GENES))
    for rates in (kinds[:, None] * batches).reshape(-1, GENES):
        ends = np.cumsum(random.lognormal(np.log(1250), 0.4, CELLS_EACH).astype(int))
        reads = random.permutation(
            np.repeat(np.arange(GENES), random.multinomial(ends[-1], rates / rates.sum()))
        )
        blocks.append(
            sparse.csr_matrix((np.ones(len(reads), "f4"), reads, np.r_[0, ends]), (CELLS_EACH, GENES))
        )
        blocks[-1].sum_duplicates()
    types, batch = np.divmod(np.arange(TYPES * BATCHES).repeat(CELLS_EACH), BATCHES)
    obs = pd.DataFrame({"batch": pd.Categorical(batch)}, [f"c{row}" for row in range(len(batch))])
    protein = random.poisson(random.lognormal(3, 1, (TYPES, 20))[types]).astype("f4")
    path = tmp_path_factory.mktemp("cells") / "cells.h5ad"
    anndata.AnnData(sparse.vstack(blocks), obs, obsm={"protein": protein}).write_h5ad(path)
    return path, types


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("options", [[], ["--batch", "batch"]], ids=["plain", "batch"])
def test_cluster_stays_sparse(cells, options, tmp_path):
    command = [sys.executable, "-c", MEASURED, "cluster", cells[0], "--output", tmp_path / "out", *options]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds, kibibytes = map(float, printed.split()[-2:])
    score = adjusted_rand_score(cells[1], pd.read_csv(tmp_path / "out" / "clusters.csv")["cluster"])
    print(f"\n{seconds:.0f} CPU-s (target 60), {kibibytes * 1024 / 1e9:.2f} GB (target 2), ARI {score:.2f}")
    assert kibibytes * 1024 < 2e9
