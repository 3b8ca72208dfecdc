"""AnnData and MuData files."""

import shutil
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bench
from tests.data.samples import CLASSES, IDS, WORDS, N, assert_reads, new_rows, refusal

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
RNA = np.random.default_rng(0).poisson(0.2, (N, 120)).astype(np.float32)
PROTEIN = np.random.default_rng(1).poisson(50, (N, 6)).astype(np.float32)


@pytest.fixture
def cells():
    anndata = pytest.importorskip("anndata", reason="needs the extra omics")
    about = pd.DataFrame({"cell_type": pd.Categorical(WORDS), "depth": RNA.sum(axis=1)}, index=IDS)
    rna = anndata.AnnData(sparse.csr_matrix(RNA), about, pd.DataFrame(index=[f"g{at}" for at in range(120)]))
    return rna, anndata.AnnData(PROTEIN, pd.DataFrame(index=IDS))


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.h5"])
def test_x_and_obsm_are_the_views(cells, tmp_path, name):
    rna, _ = cells
    rna.obsm.update(protein=pd.DataFrame(PROTEIN, IDS, list("abcdef")), X_umap=PROTEIN[:, :2] / 7)
    rna.write_h5ad(path := tmp_path / name)
    data = bench.load(path, labels="cell_type")
    assert_reads(data.train, [RNA, PROTEIN], ids=IDS)
    assert [(facts.name, facts.scaling, facts.columns[0]) for facts in data.view_facts] == [
        ("X", "log_counts", "g0"),
        ("protein", "clr", "a"),
    ]
    assert data.train.views[0].is_sparse
    np.testing.assert_array_equal(np.hstack(new_rows(path, data).views), np.hstack(data.train.views))
    assert_reads(bench.load(path, views="X_umap").train, [PROTEIN[:, :2] / 7], None, IDS)
    assert "did you mean cell_type" in refusal(path, labels="celltype")


@pytest.mark.parametrize("labels", ["cell_type", "rna:cell_type"])
def test_modalities_are_joined_by_barcode(cells, tmp_path, labels):
    mudata = pytest.importorskip("mudata", reason="needs the extra omics")
    mudata.MuData({"rna": cells[0], "prot": cells[1][:4:-1].copy()}).write(path := tmp_path / "cells.h5mu")
    data = bench.load(path, labels=labels, views="rna,prot")
    assert_reads(data.train, [RNA, PROTEIN * (np.arange(N) > 4)[:, None]], ids=IDS)
    assert data.train.present.sum(axis=0).tolist() == [N, N - 5]
    assert_reads(
        bench.load(path, labels=labels, views="prot").train, [PROTEIN[:4:-1]], CLASSES[:4:-1], IDS[:4:-1]
    )


def test_a_file_a_modality(cells, tmp_path):
    for name, own in zip("ab", cells):
        own.write_h5ad(tmp_path / f"{name}.h5ad")
    (tmp_path / "mine.toml").write_text(
        'labels = "cell_type"\nviews = [{ name = "a", file = "a.h5ad" }, { name = "b", file = "b.h5ad" }]'
    )
    for source in (tmp_path, tmp_path / "mine.toml"):
        assert_reads(bench.load(source, labels="cell_type").train, [RNA, PROTEIN], ids=IDS)


@pytest.mark.parametrize("name", ["cbmc.h5ad", "cbmc.h5mu"])
def test_real_files_keep_their_rna_under_any_name(cells, real_data, tmp_path, name):
    for path in (
        real_data / "applied" / name,
        shutil.copy(real_data / "applied" / name, tmp_path / "cbmc.h5"),
    ):
        data = bench.load(path, labels="cell_type")
        assert sorted(view.shape for view in data.train.views) == [(1182, 10), (1182, 1000)]
        assert len(data.class_names) == 6


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.h5"])
def test_without_the_libraries_the_extra_is_named(tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "anndata", None)
    with h5py.File(tmp_path / name, "w") as file:
        file["obsm/protein"], file.attrs["encoding-type"] = PROTEIN, "anndata"
    assert "[omics]" in refusal(tmp_path / name)
