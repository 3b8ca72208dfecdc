"""Cell Ranger's files, which need no extra."""

import gzip
import io

import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

import bench
from tests.data.samples import IDS, N, assert_reads, refusal

RANDOM = np.random.default_rng(0)
KINDS = {"Gene Expression": 120, "Antibody Capture": 4, "Peaks": 150, "Multiplexing Capture": 2}
COUNTS = {kind: RANDOM.poisson(0.5 if width > 9 else 40, (N, width)) for kind, width in KINDS.items()}
TYPES = np.repeat(list(KINDS), list(KINDS.values())).tolist()
KEYS = [f"ENS{at}" for at in range(len(TYPES))]
NAMES = ["NA", "twin", "twin", *(f"g{at}" for at in range(3, len(TYPES)))]
MATRIX = sparse.csc_array(np.hstack(list(COUNTS.values())).T)


def write_folder(folder, prefix="", packed="", matrix=MATRIX):
    folder.mkdir(exist_ok=True)
    mmwrite(stream := io.BytesIO(), matrix)
    for name, content in {
        "matrix.mtx": stream.getvalue(),
        "barcodes.tsv": "\n".join(IDS).encode(),
        "features.tsv": "\n".join(map("\t".join, zip(KEYS, NAMES, TYPES))).encode(),
    }.items():
        (folder / f"{prefix}{name}{packed}").write_bytes(gzip.compress(content) if packed else content)
    return folder


def write_h5(path, group="matrix", **lists):
    lists = lists or {"features/id": KEYS, "features/name": NAMES, "features/feature_type": TYPES}
    with h5py.File(path, "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"{group}/{name}"] = getattr(MATRIX, name)
        for name, texts in (lists | {"barcodes": IDS}).items():
            file[f"{group}/{name}"] = np.array(texts, "S")
    return path


def test_each_layout_gives_a_view_for_each_feature_type(tmp_path):
    sources = [
        write_folder(tmp_path / "plain"),
        write_folder(tmp_path / "packed", packed=".gz"),
        write_folder(tmp_path / "geo", "GSM1_day.2_", ".gz"),
        write_h5(tmp_path / "filtered_feature_bc_matrix.h5"),
    ]
    loaded = list(map(bench.load, sources))
    for data in loaded:
        assert [(facts.name, facts.scaling) for facts in data.view_facts] == list(
            zip(KINDS, ["log_counts", "clr", "lsi"])
        )
        for view in data.train.views:
            np.testing.assert_array_equal(view.measured.stored.toarray(), COUNTS[view.name])
        assert data.view_facts[0].columns[:4] == ["NA", "twin (ENS1)", "twin (ENS2)", "g3"]
        np.testing.assert_array_equal(data.train.annotations, COUNTS["Multiplexing Capture"])
        assert (data.train.ids, data.digest) == (IDS, loaded[0].digest)


def test_version_2_has_genes_alone(tmp_path):
    data = bench.load(write_h5(tmp_path / "old.h5", "GRCh38", genes=KEYS, gene_names=NAMES))
    assert_reads(data.train, [MATRIX.T.toarray()], None, IDS)


def test_samples_are_stacked_with_their_barcodes_kept_apart(tmp_path):
    write_folder(write_folder(tmp_path, "GSM1_", ".gz"), "GSM2_", ".gz", 2 * MATRIX)
    data = bench.load(tmp_path, views="Gene Expression")
    genes = COUNTS["Gene Expression"]
    ids = [f"{sample}:{barcode}" for sample in ("GSM1", "GSM2") for barcode in IDS]
    assert_reads(data.train, [np.vstack([genes, 2 * genes])], None, ids)


def test_a_matrix_of_empty_droplets_gets_a_warning(tmp_path):
    data = bench.load(write_folder(tmp_path, matrix=sparse.csc_array(MATRIX.toarray() * (np.arange(N) < 12))))
    assert any("raw matrix" in warning for warning in data.warnings)


@pytest.mark.parametrize(
    ("barcodes", "message"), [(None, "needs barcodes.tsv"), ("AAAC\nAAAG\n", "276 features and 2 barcodes")]
)
def test_a_list_that_is_lacking_or_too_short_is_named(barcodes, message, tmp_path):
    (write_folder(tmp_path) / "barcodes.tsv").unlink()
    if barcodes:
        (tmp_path / "barcodes.tsv").write_text(barcodes)
    assert message in refusal(tmp_path / "matrix.mtx")
