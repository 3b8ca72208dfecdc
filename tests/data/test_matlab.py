import struct
import uuid
import zlib

import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat

import bench
from tests.data.samples import CLASSES, IDS, WORDS, A, B, N, assert_reads, cell, refusal, stored

Y = CLASSES[:, None] + 1.0
SQUARE = np.random.default_rng(1).normal(size=(N, N))
DRAWS = SQUARE[:, :4].argsort(axis=0) + 1
CLASSIC = "100Leaves 3-sources BBC4view BBCSport HW Handwritten_fea MSRC_v1 NGs ORL Scene-15 WebKB"
CLASSIC += " cora_formated my_UCI"


def save_v73(path, content):
    """As MATLAB writes it: HDF5 behind a 512-byte header, with axes reversed."""

    def write(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for key, member in value.items():
                write(node, key, member)
        elif sparse.issparse(value):
            node, kind, matrix = group.create_group(name), "double", sparse.csc_array(value)
            node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
            node.update(data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8"))
        elif isinstance(value, str):
            node, kind = group.create_dataset(name, data=np.array([[*map(ord, value)]], "u2").T), "char"
        elif (value := np.atleast_2d(value)).dtype == object:
            refs = group.file.require_group("#refs#")
            members = [write(refs, uuid.uuid4().hex, member).ref for member in value.T.ravel()]
            data = np.array(members, h5py.ref_dtype).reshape(value.T.shape)
            node, kind = group.create_dataset(name, data=data), "cell"
        else:
            node, kind = group.create_dataset(name, data=value.T if value.size else value.shape), "double"
            node.attrs.update({} if value.size else {"MATLAB_empty": 1})
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in content.items():
            write(file, name, value)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.fixture(params=["v5", "v7.3"])
def saved(request, tmp_path):
    def save(content):
        (savemat if request.param == "v5" else save_v73)(tmp_path / "set.mat", content)
        return tmp_path / "set.mat"

    return save


LAYOUTS = {
    "cell": {"X": cell(A, B), "Y": Y},
    "column cell, d x n, row of labels from 0": {"fea": cell(A.T, B.T).T, "gnd": Y.T - 1},
    "mixed orientation": {"X": cell(A.T, B), "gt": Y},
    "sparse": {"data": cell(sparse.csc_array(A.T), sparse.csc_array(B.T)), "truelabel": cell(Y.T, Y.T)},
    "numbered past nine": {"X10": B, "X2": A, "Y": Y},
    "free names": {"audio": A, "video": B, "true_labels": Y, "note": "made up", "n_views": 2},
    "struct": {"set": {"audio": A, "video": B, "Label": Y}},
    "cell in a struct": {"data": {"X": cell(A, B), "y": Y, "about": {"year": 2020}}},
    "struct of views": {"views": {"audio": A.T, "video": B.T}, "groundTruth": Y},
    "labels inside the cell": {"data": cell(A, B, Y)},
    "labels under a strange name": {"audio": A, "video": B, "species": Y},
    "numbered copies of the labels": {"X1": A, "X2": B, "Y1": Y, "Y2": Y},
    "one-hot labels": {"X": cell(A, B), "Y": np.eye(3)[CLASSES]},
    "text labels": {"X": cell(A, B), "labels": cell(*map(str, WORDS))},
    "nested cells": {"X": cell(cell(A), cell(B)), "Y": cell(Y)},
    "masks and indexes": {"X": cell(A, B), "Y": Y, "folds": cell(*np.ones((3, N, 2))), "idx": np.arange(N)},
    "rows of random splits": {"X": cell(A, B), "Y": Y, "perm_train": DRAWS[:15], "perm_test": DRAWS[15:]},
    "random orders": {"audio": A, "video": B, "Y": Y, "trainIdx": DRAWS.T - 1.0, "testIdx": DRAWS.T - 1.0},
    "flags of random splits": {"X": cell(A, B), "Y": Y, "is_train": DRAWS < 9, "is_test": DRAWS >= 9},
    "joined copy": {"X1": A, "X2": B, "all": np.hstack([A, B]), "Y": Y},
    "joined copy of the same name": {"X1": A, "X2": B, "X": np.hstack([A, B]), "Y": Y},
    "a cell and its members": {"X1": A, "X2": B, "X": cell(A, B), "Y": Y},
    "cell of structs": {"X": cell({"fea": A, "gnd": Y}, {"fea": B, "gnd": Y})},
    "a logical flag": {"X": cell(A, B), "Y": Y, "chosen": np.arange(N) < 9},
    "class centres and sizes": {"audio": A, "video": B, "y": Y, "centres": A[:3], "lenSmp": [10, 10, 10]},
    "a matrix called Y": {"X": A, "Y": B, "labels": Y},
    "a list of the classes": {"X": cell(A, B), "Y": Y, "classes": [1, 2, 3]},
    "a list of the labels": {"X": cell(A, B), "Y": Y, "labels": cell("a", "b", "c")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_views_and_classes(saved, layout):
    assert_reads(bench.load(saved(LAYOUTS[layout])).train)


def test_a_struct_array_holds_a_view_an_element(tmp_path):
    views = np.array([(A, "first", Y), (B, "second", Y)], [("data", object), ("name", object), ("y", object)])
    savemat(tmp_path / "set.mat", {"view": views})
    assert_reads(bench.load(tmp_path / "set.mat").train)


@pytest.mark.parametrize("turn", [np.array, np.transpose])
def test_a_square_view_lies_as_the_others_do(saved, turn):
    assert_reads(bench.load(saved({"X": cell(turn(A), turn(SQUARE)), "Y": Y})).train, [A, SQUARE])


def test_square_views_alone_need_the_flag_unless_they_are_symmetric(saved):
    path = saved({"X": cell(SQUARE, SQUARE + 1), "Y": Y})
    assert "--samples-in" in refusal(path)
    assert_reads(bench.load(path, samples_in="columns").train, [SQUARE.T, SQUARE.T + 1])
    assert_reads(bench.load(saved({"K": SQUARE + SQUARE.T, "Y": Y})).train, [SQUARE + SQUARE.T])


def test_equal_shapes_without_labels_need_the_flag(saved):
    path = saved({"X": cell(A, A + 1)})
    assert "--samples-in" in refusal(path)
    assert_reads(bench.load(path, samples_in="rows").train, [A, A + 1], None)
    assert_reads(bench.load(saved({"X": cell(A.T, B.T)})).train, labels=None)


def test_single_integer_and_one_column_views_are_read(saved):
    counts = np.abs(A * 10).astype(np.uint8)
    assert_reads(bench.load(saved({"fea": counts.T, "gnd": Y})).train, [counts])
    assert_reads(bench.load(saved({"X": cell(A.T, B[:, :1].T), "Y": Y})).train, [A, B[:, :1]])


def test_a_column_of_counts_in_the_cell_is_a_view_when_the_labels_are_named(saved):
    flag = np.arange(N)[:, None] % 2.0
    assert_reads(bench.load(saved({"X": cell(A, flag), "Y": Y})).train, [A, flag])


def test_a_binary_view_called_y_is_a_view_when_the_labels_are_elsewhere(saved):
    assert_reads(bench.load(saved({"X": A, "Y": (B > 0) * 1.0, "gt": Y})).train, [A, B > 0])


def test_stacks_and_images_are_told_apart(saved):
    assert_reads(bench.load(saved({"X": np.stack([A, A + 1]), "Y": Y})).train, [A, A + 1])
    assert_reads(bench.load(saved({"X": np.stack([A, A + 1], axis=2), "Y": Y})).train, [A, A + 1])
    images = np.random.default_rng(0).random((N, 9, 8))
    data = bench.load(saved({"X1": images[..., None], "X2": np.moveaxis(images, 0, 2), "Y": Y}))
    assert_reads(data.train, [images.reshape(N, -1)] * 2)
    assert [view.image_shape for view in data.train.views] == [(1, 9, 8)] * 2


@pytest.mark.parametrize(
    "names", ["X_train X_test y_train y_test", "Xtr Xte Ytr Yte", "X XTe trainLabel testLabel"]
)
def test_training_and_test_arrays_become_splits(saved, names):
    data = bench.load(saved(dict(zip(names.split(), [cell(A, B), cell(A[:9], B[:9]), Y, Y[:9]]))))
    assert_reads(data.train)
    assert_reads(data.test, [A[:9], B[:9]], CLASSES[:9])


def test_ids_and_class_names_are_kept(saved):
    data = bench.load(saved({"X": cell(A, B), "Y": Y, "ids": cell(*IDS), "class_names": cell("x", "y", "z")}))
    assert_reads(data.train, ids=IDS)
    assert data.class_names == ["x", "y", "z"]


def test_two_readings_get_a_question_and_its_flag_settles_it(saved):
    path = saved({"X": cell(A, B), "Y": Y, "gt": Y[::-1]})
    assert "--labels" in refusal(path)
    assert_reads(bench.load(path, labels="GT").train, labels=CLASSES[::-1])
    assert_reads(bench.load(path, labels="none").train, labels=None)
    path = saved({"raw": cell(A, B), "scaled": cell(A / 2, B / 2), "Y": Y})
    assert "--views raw" in refusal(path)
    assert_reads(bench.load(path, views=["raw"]).train)
    assert_reads(bench.load(path, views=["scaled2", "raw1"]).train, [B / 2, A])


def test_a_matrix_that_is_left_out_is_named(saved):
    assert "W (30 x 30)" in bench.load(saved({"X": cell(A, B), "W": SQUARE, "Y": Y})).warnings[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"X": cell(A, B[1:]), "Y": Y}, "different row counts"),
        ({"X": cell(A, B[1:])}, "different row counts"),
        ({"X": cell(A, A[1:]), "Y": Y}, "different row counts"),
        ({"X": cell(A, A[1:])}, "different row counts"),
        ({"audio": A, "video": B[:12], "Y": Y}, "different row counts"),
        ({"X": cell(A, B), "Y": Y[1:]}, "29"),
        ({"X": cell(A, np.zeros((0, 0))), "Y": Y}, "X2 is empty"),
        ({"X": cell(A, np.where(B[4, 2] == B, np.nan, B).T), "Y": Y}, "NaN in row 5, column 3"),
        ({"X": sparse.csc_array(np.where(B[4, 2] == B, np.inf, B)), "Y": Y}, "infinity in row 5, column 3"),
        ({"X": cell(A, B), "Y": Y * np.nan}, "no row that is scored has a label"),
        ({"X": cell(A, B), "Y": A[:, :1]}, "no classes"),
        ({"X": A * 1j, "Y": Y}, "complex"),
        ({"note": "nothing here"}, "no matrix"),
    ],
)
def test_faulty_content_is_refused_with_its_cause(saved, content, cause):
    message = refusal(saved(content))
    assert "set.mat" in message
    assert cause in message


@pytest.mark.parametrize("kept", [0, 0.01, 0.03, 0.5, 0.99])
def test_a_cut_file_is_refused(saved, kept):
    path = saved({"X": cell(A, B), "Y": Y})
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert "set.mat" in refusal(path)


def test_stray_bytes_at_the_end_are_left_out_with_a_warning(tmp_path):
    savemat(path := tmp_path / "set.mat", {"X": cell(A, B), "Y": Y}, do_compression=True)
    path.write_bytes(path.read_bytes() + b"stray bytes")
    data = bench.load(path)
    assert_reads(data.train)
    assert "last 11 bytes" in data.warnings[0]


def test_sizes_past_the_limits_are_refused_from_the_headers(tmp_path):
    savemat(path := tmp_path / "set.mat", {"X": A})
    packed = zlib.compress(struct.pack("<II", 14, 2**32 - 1))
    path.write_bytes(path.read_bytes()[:128] + (struct.pack("<II", 15, len(packed)) + packed) * 20)
    assert "limit is 64 GiB" in refusal(path)
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file.create_dataset("X", (10**7, 10**4), "f8", chunks=True)
    assert "limit is 64 GiB" in refusal(tmp_path / "set.h5")
    savemat(path, {"X": sparse.csc_array((10**9, 2))})
    assert "limit is 20,000,000" in refusal(path)
    savemat(path, {"X": cell(*[A] * 65), "Y": Y})
    assert "limit is 64" in refusal(path)


@pytest.mark.parametrize("stem", CLASSIC.split())
def test_a_classic_file_is_the_same_by_path_and_by_card(real_data, stem):
    by_path = bench.load(real_data / "mat" / f"{stem}.mat")
    by_card = bench.load(stem.lower(), data_dir=real_data)
    assert (by_path.digest, by_path.view_facts) == (by_card.digest, by_card.view_facts)
    assert not by_card.warnings


def test_real_files_in_both_formats_and_orientations_agree(real_data):
    plain = loadmat(real_data / "mat" / "HW.mat")
    views, labels = [plain[f"X{number}"] for number in range(1, 7)], plain["Y"].ravel() - 1
    assert_reads(bench.load(real_data / "mat" / "Handwritten_fea.mat").train, views, labels)
    np.testing.assert_array_equal(
        stored(bench.load(real_data / "mat" / "my_UCI.mat").train.views[0]), views[4]
    )
    assert all(view.is_sparse for view in bench.load(real_data / "mat" / "BBCSport.mat").train.views)
