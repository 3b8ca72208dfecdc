"""A single-cell file a sample: the cells are stacked, and repeated barcodes are kept apart."""

import gzip
import io

import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

import bench
from tests.data.samples import assert_reads, refusal

COUNTS = np.random.default_rng(0).poisson(3, (2, 12, 20))
BARCODES = [f"AC{letter}G-1" for letter in "ABCDEFGHIJKL"]
GENES = [f"gene{number}" for number in range(20)]
IDS = [f"{sample}:{barcode}" for sample in ("one", "two") for barcode in BARCODES]


def matrix_files(prefix, counts, genes=GENES):
    mmwrite(stream := io.BytesIO(), sparse.coo_array(counts.T))
    features = "".join(f"E{name}\t{name}\tGene Expression\n" for name in genes)
    files = {
        "matrix.mtx": stream.getvalue(),
        "barcodes.tsv": "\n".join(BARCODES).encode(),
        "features.tsv": features.encode(),
    }
    return {f"{prefix}{name}.gz": gzip.compress(content) for name, content in files.items()}


@pytest.mark.parametrize("prefix", ["{}_", "{}/", "{}/outs/filtered_feature_bc_matrix/"])
def test_samples_are_stacked_by_the_names_of_their_genes(folder, prefix):
    files = matrix_files(prefix.format("one"), COUNTS[0])
    data = bench.load(folder(files | matrix_files(prefix.format("two"), COUNTS[1][:, ::-1], GENES[::-1])))
    assert_reads(data.train, [np.vstack(COUNTS)], None, IDS)
    assert data.train.annotations["sample"].tolist() == ["one"] * 12 + ["two"] * 12


def test_genes_that_a_sample_lacks_are_left_out_with_a_warning(folder):
    data = bench.load(
        folder(matrix_files("one_", COUNTS[0]) | matrix_files("two_", COUNTS[1][:, 2:], GENES[2:]))
    )
    assert_reads(data.train, [np.vstack(COUNTS)[:, 2:]], None, IDS)
    assert "left out 2 columns" in data.warnings[0]


def test_files_with_other_features_are_views_of_the_same_cells(folder):
    proteins = matrix_files("two_", COUNTS[1], [f"CD{number}" for number in range(20)])
    path = folder(matrix_files("one_", COUNTS[0]) | proteins)
    assert_reads(bench.load(path).train, list(COUNTS), None, BARCODES)
    assert "a file a sample" in refusal(folder(matrix_files("three_", COUNTS[0])))


def test_of_cell_rangers_output_the_filtered_cells_are_read(folder):
    files = matrix_files("filtered_feature_bc_matrix/", COUNTS[0]) | matrix_files(
        "raw_feature_bc_matrix/", COUNTS[1]
    )
    data = bench.load(folder(files | {"metrics_summary.csv": "cells,reads\n12,500\n"}))
    assert_reads(data.train, [COUNTS[0]], None, BARCODES)


def test_anndata_files_are_stacked_with_their_annotations_unless_views_names_them(tmp_path):
    anndata = pytest.importorskip("anndata", reason="needs the extra omics")
    samples = {}
    for name, counts in zip(("one", "two"), COUNTS):
        samples[name] = cells = anndata.AnnData(
            counts, {"obs_names": BARCODES, "cluster": counts[:, 0] % 2}, {"var_names": GENES}
        )
        cells.write_h5ad(tmp_path / f"{name}.h5ad")
    data = bench.load(tmp_path)
    assert_reads(data.train, [np.vstack(COUNTS)], None, IDS)
    assert data.train.annotations["cluster"].tolist() == list(np.vstack(COUNTS)[:, 0] % 2)
    assert_reads(bench.load(tmp_path, views="one,two").train, list(COUNTS), None, BARCODES)
    assert bench.load(samples).digest == data.digest
    assert_reads(bench.load(cells).train, [COUNTS[1]], None, BARCODES)


def test_files_without_names_of_genes_are_samples_if_their_cells_differ():
    anndata = pytest.importorskip("anndata")
    cells = {name: anndata.AnnData(counts) for name, counts in zip(("one", "two"), COUNTS)}
    cells["one"].obs_names = cells["two"].obs_names = BARCODES
    assert list(bench.load(cells).views) == ["one", "two"]
    cells["two"].obs_names = [*BARCODES[:2], *(f"T{name}" for name in BARCODES[2:])]
    np.testing.assert_array_equal(bench.load(cells).views["X"].stored, np.vstack(COUNTS))


@pytest.mark.parametrize(
    ("column", "kinds"),
    [("Feature_Type", ["GEX", "ADT"]), ("assay", ["gene_expression", "antibody_capture"])],
)
def test_feature_types_are_found_however_they_are_spelt(column, kinds):
    cells = pytest.importorskip("anndata").AnnData(COUNTS[0])
    cells.var[column] = np.repeat(kinds, [15, 5])
    assert_reads(bench.load(cells).train, np.hsplit(COUNTS[0], [15]), None, list(cells.obs_names))
