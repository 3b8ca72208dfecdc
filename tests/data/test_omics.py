"""AnnData and MuData files."""

import json
import shutil
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import bench
from bench.data.annotated import annotate, check_annotated, write_annotated
from tests.data.samples import CLASSES, IDS, WORDS, N, assert_reads, new_rows, refusal

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Writing zarr")
RNA = np.random.default_rng(0).poisson(0.2, (N, 120)).astype(np.float32)
PROTEIN = np.random.default_rng(1).poisson(50, (N, 6)).astype(np.float32)


@pytest.fixture
def cells():
    anndata = pytest.importorskip("anndata", reason="needs the extra omics")
    pytest.importorskip("mudata", reason="needs the extra omics")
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


def test_what_only_describes_the_cells_is_no_view_unless_it_is_named(cells):
    rna, _ = cells
    rna.obs["cluster"] = CLASSES
    numbers = np.random.default_rng(2).normal(size=(N, 8))
    rna.obsm.update(
        X_protein=PROTEIN,
        morphology=numbers,
        spatial=numbers[:, :2],
        unnamed_places=numbers[:, :3],
        HTO_counts=PROTEIN,
        tags=pd.DataFrame(PROTEIN, IDS, [f"Hashtag{at}" for at in range(6)]),
        _scvi_extra_covs=pd.DataFrame({"donor": WORDS}, IDS),
        X_scVI=numbers,
        pca=numbers,
    )
    data = bench.load(rna)
    assert [view.name for view in data.train.views] == ["X", "X_protein", "morphology"]
    assert data.train.labels is None
    assert {"cluster", "spatial:1", "tags:Hashtag0", "_scvi_extra_covs:donor"} <= set(data.train.annotations)
    assert_reads(bench.load(rna, views="pca,spatial").train, [numbers, numbers[:, :2]], None, IDS)
    rna.X = None
    assert {"X_scVI", "pca"} <= {view.name for view in bench.load(rna).train.views}


def test_feature_types_are_views_and_biotypes_are_not(cells):
    rna, _ = cells
    rna.var["feature_type"] = ["protein_coding"] * 110 + ["lncRNA"] * 10
    assert_reads(bench.load(rna).train, [RNA], None, IDS)
    rna.var["feature_types"] = ["Gene Expression"] * 110 + ["Antibody Capture"] * 10
    assert_reads(bench.load(rna).train, [RNA[:, :110], RNA[:, 110:]], None, IDS)
    assert_reads(bench.load(rna, views="X").train, [RNA], None, IDS)


def test_a_layer_is_read_and_a_model_remembers_it(cells):
    rna, _ = cells
    rna.raw = rna.copy()
    rna.layers["spliced"] = 2 * RNA
    rna.X = rna.X / 7
    assert_reads(bench.load(rna, layer="raw").train, [RNA], None, IDS)
    assert_reads(new_rows(rna, bench.load(rna, layer="spliced")), [2 * RNA], None, IDS)
    assert "did you mean spliced" in refusal(rna, layer="splice")


def test_a_slice_a_backed_file_and_zarr_are_the_same_data(cells, tmp_path):
    rna, _ = cells
    rna.write_h5ad(tmp_path / "cells.h5ad")
    rna.write_zarr(tmp_path / "cells.zarr")
    backed = sys.modules["anndata"].read_h5ad(tmp_path / "cells.h5ad", backed="r")
    for source in (rna[:], backed, tmp_path / "cells.zarr"):
        assert_reads(bench.load(source).train, [RNA], None, IDS)


def test_a_zarr_store_is_never_unpickled(cells, tmp_path, monkeypatch):
    cells[1].write_zarr(path := tmp_path / "cells.zarr")
    if not (about := path / "obs" / "_index" / ".zarray").exists():
        pytest.skip("this anndata writes Zarr's format 3, which has no such codec")
    about.write_text(json.dumps(json.loads(about.read_text()) | {"compressor": {"id": "pickle"}}))
    (path / ".zmetadata").unlink(missing_ok=True)
    opened = []
    monkeypatch.setattr("numcodecs.Pickle.decode", lambda *given: opened.append(given))
    assert "codec" in refusal(path) and not opened


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("joined", [False, True])
def test_repeated_barcodes_are_known_by_their_sample(cells, joined):
    for own in cells:
        own.obs_names = IDS[:15] * 2
    cells[0].obs["well"] = np.repeat(["A1", "B1"], 15)
    source = sys.modules["mudata"].MuData(dict(zip("ab", cells))) if joined else cells[0]
    ids = [f"{well}:{barcode}" for well in ("A1", "B1") for barcode in IDS[:15]]
    assert_reads(bench.load(source).train, [RNA, PROTEIN][: 1 + joined], None, ids)


def test_clusters_are_written_into_the_object_by_id(cells):
    rna, _ = cells
    rna.obs["cluster"] = "mine"
    for labels in (CLASSES[::-1], CLASSES):
        annotate(rna, IDS[:0:-1], labels[:0:-1], np.arange(N - 1.0), PROTEIN[:0:-1])
    assert rna.obs["cluster"].cat.codes.tolist() == [-1, *CLASSES[1:]]
    np.testing.assert_array_equal(rna.obs["cluster_confidence"], [np.nan, *range(N - 2, -1, -1)])
    np.testing.assert_array_equal(rna.obsm["X_multiview"][1:], PROTEIN[1:])
    assert set(rna.obs["cluster_original"]) == {"mine"} and len(rna.obs.columns) == 5


@pytest.mark.parametrize(
    ("name", "suffix"), [("in.h5ad", ".h5ad"), ("in.h5mu", ".h5mu"), ("in.npz", ".h5ad"), ("in.npz", ".h5mu")]
)
def test_an_annotated_copy_holds_the_same_views_and_the_input_stays(cells, tmp_path, name, suffix):
    source, copy = tmp_path / name, tmp_path / f"out{suffix}"
    cells[0].obsm["protein"] = PROTEIN
    for own in cells:
        own.obs["cluster"] = np.arange(N) % 2
    if name == "in.npz":
        np.savez(source, rna=RNA, zprotein=PROTEIN, ids=IDS)
    else:
        (cells[0] if suffix == ".h5ad" else sys.modules["mudata"].MuData(dict(zip("ab", cells)))).write(
            source
        )
    before, data = source.read_bytes(), bench.load(source)

    write_annotated(data, source, copy, CLASSES, np.ones(N), PROTEIN / 7)

    assert_reads(bench.load(copy, labels="cluster").train, [RNA, PROTEIN], ids=IDS)
    with pytest.raises(bench.InputError, match="will not replace"):
        check_annotated(source, source)
    assert source.read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "options", "least"),
    [
        ("feature_types_in_one_matrix", {}, 0.53),
        ("bookkeeping_in_obsm_becomes_views", {}, 0.95),
        ("batches_become_clusters", {"batch": "batch"}, 0.95),
        ("antibodies_absent_in_some_batches", {"batch": "batch"}, 0.95),
        ("hashtags_among_antibodies", {"drop": "Hashtag*", "clusters": "auto"}, 0.95),
        ("binary_peaks_follow_depth", {}, 0.85),
        ("cell_ranger_matrix", {}, 0.95),
        ("barcodes_repeat_across_samples", {}, 0.95),
    ],
)
def test_three_planted_types_are_found_in_the_layouts_that_users_have(cells, real_data, case, options, least):
    if not (folder := real_data.parent / "cases" / case).is_dir():
        pytest.skip(f"needs the folder cases/{case} beside the third-party data")
    found = bench.cluster(folder, **{"clusters": 3} | options)
    assert adjusted_rand_score(np.arange(180) % 3, found.labels) >= least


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
