"""Folders of views, archives, feature folders and objects in memory."""

import io
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bench
from tests.data.samples import CLASSES, IDS, WORDS, A, B, N, assert_reads, frame, refusal

SHUFFLE = np.random.default_rng(2).permutation(N)
LABELS = pd.DataFrame({"id": IDS, "label": WORDS})


def test_formats_mix_and_clutter_is_passed_over(folder):
    clutter = ["README.txt", "notes.txt", ".DS_Store", "._a.npy", "~$b.xlsx", "classes.txt", "make.py"]
    path = folder({"a.npy": A, "Labels.TXT": "\n".join(WORDS)} | dict.fromkeys(clutter, "some words"))
    (path / "clusters.csv").write_text("method,dataset,seed,id,cluster\nconcord,x,0,0,1\n")
    sparse.save_npz(path / "b.npz", sparse.csr_array(B))
    data = bench.load(path)
    assert_reads(data.train)
    assert data.class_names == ["ant", "bee", "red fox"]
    assert not data.warnings


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(str, CLASSES + 1)),
        "\n".join(f"{label}.0" for label in CLASSES),
        ",".join(map(str, CLASSES)),
        " ".join(map(str, CLASSES)),
        "species\n" + "\n".join(WORDS),
        "The true classes\n\nlabel\n" + "\n".join(WORDS),
        pd.Series(CLASSES).to_csv(index=False),
        pd.Series(CLASSES).to_csv(),
        pd.Series(WORDS).to_csv(index=False),
        pd.Series(WORDS).to_csv(),
        pd.Series(WORDS).to_csv(header=False),
        pd.Series(CLASSES, name="kind").to_csv(index=False),
        pd.get_dummies(WORDS).to_csv(index=False),
    ],
    ids=range(13),
)
def test_a_labels_file_is_read_however_it_was_saved(folder, text):
    assert_reads(bench.load(folder({"a.npy": A, "b.npy": B, "labels.csv": text})).train)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("ids", [IDS, [str(100 + 3 * row) for row in SHUFFLE]], ids=["text", "numbers"])
def test_rows_are_joined_by_id_whatever_the_column_is_called(folder, ids, header):
    tables = {
        "a": frame(A, "a", ids),
        "b": frame(B, "b", ids).iloc[SHUFFLE],
        "labels": LABELS.assign(id=ids)[::-1],
    }
    names = {"id": "Kennung", "label": "Art"}
    files = {
        f"{name}.csv": table.rename(columns=names).to_csv(index=False, header=header)
        for name, table in tables.items()
    }
    assert_reads(bench.load(folder(files)).train, ids=ids)


def test_a_shuffled_frames_index_is_its_id(folder):
    path = folder(
        {"a.csv": frame(A, "a").to_csv(), "b.csv": frame(B, "b").iloc[SHUFFLE].to_csv(), "y.npy": CLASSES}
    )
    assert "y.npy has no ids" in refusal(path)
    assert_reads(bench.load(path, labels="none").train, labels=None)


def test_samples_numbered_from_0_and_from_1_are_refused(folder):
    tables = {"a.csv": frame(A, "a", range(N)), "b.csv": frame(B, "b", range(1, N + 1))}
    assert "one counts from 0 and one from 1" in refusal(folder(tables))


def test_shuffled_labels_are_never_laid_beside_rows_without_ids(folder):
    assert "a.npy has no ids" in refusal(
        folder({"a.npy": A, "labels.csv": LABELS.assign(id=range(N)).iloc[SHUFFLE]})
    )


def test_a_file_without_ids_follows_the_others_with_a_warning(folder):
    data = bench.load(folder({"a.csv": frame(A, "a", IDS), "b.npy": B, "labels.npy": CLASSES}))
    assert_reads(data.train, ids=IDS)
    assert "no ids in b.npy, labels.npy" in data.warnings[0]


def test_a_label_column_is_never_a_feature(folder):
    files = {"a.csv": frame(A, "a").assign(label=CLASSES), "b.csv": frame(B, "b").assign(Class=WORDS)}
    assert_reads(bench.load(folder(files)).train)
    assert_reads(bench.load(folder({"labels.npy": CLASSES})).train)


def test_views_and_labels_can_be_chosen(folder):
    about = pd.DataFrame({"id": IDS, "site": WORDS, "remark": "none"})[::-1]
    path = folder({"a.csv": frame(A, "a", IDS), "b.csv": frame(B, "b", IDS), "about.csv": about})
    assert bench.load(path).train.annotations["site"].tolist() == WORDS.tolist()
    assert_reads(bench.load(path, views=["b", "A"]).train, [B, A], None, IDS)
    folder({"other/truth.csv": LABELS[::-1]})
    for labels in (path / "other" / "truth.csv", "other/truth.csv"):
        assert_reads(bench.load(path, views="a,b", labels=labels).train, ids=IDS)
    assert_reads(bench.load(path, views="a,b", labels="site").train, ids=IDS)
    assert "does not exist" in refusal(path, views="a,b", labels="absent.csv")


def test_a_list_of_ids_names_the_rows(folder):
    assert_reads(
        bench.load(folder({"a.npy": A, "b.npy": B, "ids.txt": "\n".join(IDS)})).train, labels=None, ids=IDS
    )


@pytest.mark.parametrize("pattern", ["{split}/{name}", "{name}_{split}", "{split}_{name}"])
def test_training_and_test_files_become_splits_with_columns_matched_by_name(folder, pattern):
    content = {
        "train": {"a": frame(A, "a"), "b": frame(B, "b"), "labels": LABELS[["label"]]},
        "test": {"a": frame(A, "a").iloc[:9, ::-1], "b": frame(B[:9], "b"), "labels": LABELS[["label"]][:9]},
    }
    files = {
        pattern.format(split=split, name=name) + ".csv": table
        for split in content
        for name, table in content[split].items()
    }
    data = bench.load(folder(files))
    assert_reads(data.train)
    assert_reads(data.test, [A[:9], B[:9]], CLASSES[:9])


def npy_header(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.npy", B[1:], "a.csv has 30, b.npy has 29"),
        ("labels.npy", CLASSES[1:], "labels.npy has 29"),
        ("b.npy", np.where(B[4, 2] == B, np.nan, B), "NaN in row 5, column 3"),
        ("b.npy", np.array([A, B[0], None], object), "pickled"),
        ("b.npy", WORDS, "not real numbers"),
        ("b.npy", b"", "empty"),
        ("b.npy", npy_header((N, 7)), "truncated"),
        ("b.npy", npy_header((10**9, 7)), "limit is 20,000,000"),
        ("b.npy", npy_header((N, 10**9)), "limit is 5,000,000"),
        *[
            (f"b.{kind}", "not what it says", "another format")
            for kind in ("npy", "npz", "mat", "xlsx", "parquet")
        ],
        ("b.pkl", "anything", "pickle"),
        ("b.xls", "anything", ".xlsx"),
        ("a.npy", A, "share the name"),
        ("b.csv", frame(B, "b", [f"t{row}" for row in range(N)]), "no row is in two views"),
        ("labels.csv", LABELS.assign(id=[f"t{row}" for row in range(N)]), "unmatched ids"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_named_with_the_cause(folder, name, content, cause):
    message = refusal(folder({"a.csv": frame(A, "a", IDS), name: content}))
    assert name in message
    assert cause in message


@pytest.mark.slow
def test_bad_input_exits_2_without_importing_torch(folder):
    path = folder({"a.csv": frame(A, "a"), "b.npy": B[1:]})
    arguments = ["run", "--methods", "all", "--datasets", str(path), "--results", str(path / "out")]
    code = f"import sys, bench.cli; print(bench.cli.main({arguments}), 'torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["2", "False"]
    assert done.stderr.startswith("error: ")


@pytest.mark.parametrize(
    "arrays",
    [
        {"audio": A, "video": B, "labels": WORDS, "about": "text", "seed": 3},
        {"view_0": A.T, "view_1": B.T, "y": CLASSES, "n_views": 2},
        {"arr_0": A, "arr_1": B, "arr_2": CLASSES},
    ],
)
def test_an_npz_archive_is_read_by_shape(tmp_path, arrays):
    np.savez_compressed(tmp_path / "set.npz", **arrays)
    assert_reads(bench.load(tmp_path / "set.npz").train)


def test_an_npz_archive_keeps_a_sample_a_row(tmp_path):
    np.savez(path := tmp_path / "set.npz", a=A, b=A + 1)
    assert_reads(bench.load(path).train, [A, A + 1], None)
    np.savez(path, a=A, b=B[:, :1], weights=B[:, 0])
    assert_reads(bench.load(path).train, [A, B[:, :1]], None)
    np.savez(path, a=A, b=A[1:])
    assert "different row counts" in refusal(path)


def test_a_pickled_or_huge_archive_is_refused_unopened(tmp_path):
    np.savez(path := tmp_path / "set.npz", views=np.array([A, B[0], None], object))
    assert "pickled" in refusal(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.npy", npy_header((10**7, 10**4)))
    assert "limit is 64 GiB" in refusal(path)


@pytest.mark.parametrize(
    ("features", "labels", "test"),
    [
        ("{}/toys_{}_feats.npy", "toys_{}_labels.npy", "test"),
        ("representations/{}/toys_{}.npy", "labels/toys_{}.npy", "val"),
    ],
    ids=["MSRL", "TURTLE"],
)
def test_a_feature_folder_gives_unscaled_held_out_views_read_in_place(folder, features, labels, test):
    for split, rows in (("train", slice(None)), (test, slice(9))):
        views = {features.format(name, split): view[rows] for name, view in (("one", A), ("two", B))}
        path = folder(views | {labels.format(split): CLASSES[rows]})
    data = bench.load(path)
    assert_reads(data.train)
    assert_reads(data.test, [A[:9], B[:9]], CLASSES[:9])
    assert (data.name, data.view_facts[0].scaling) == ("toys", "none")
    assert isinstance(data.train.views[0].stored, np.memmap)
    folder({features.format("one", "train").replace("toys", "cars"): B})
    assert "--subset" in refusal(path)
    assert_reads(bench.load(path, subset="cars").train, [B], None)


def test_a_feature_folder_is_the_same_by_path_and_by_card(real_data):
    assert (
        bench.load(real_data / "features", subset="pets").digest
        == bench.load("pets", data_dir=real_data).digest
    )


def test_arrays_and_frames_load_as_files_do():
    assert_reads(bench.load([A, sparse.coo_matrix(B)], labels=WORDS.tolist()).train)
    assert_reads(bench.load(sparse.dok_array(B)).train, [B], None)
    assert_reads(
        bench.load({"a": A, "b": pd.DataFrame(B), "labels": pd.Series(WORDS, dtype="category")}).train
    )
    views = [frame(A, "a", IDS), frame(B, "b", IDS).set_index("id").iloc[SHUFFLE]]
    assert_reads(bench.load(views, labels=pd.Series(WORDS, IDS)[::-1]).train, ids=IDS)
    assert_reads(bench.load(frame(A, "a").assign(kind=WORDS), labels="kind").train, [A])
    assert "NaN in row 1, column 1" in refusal(np.ma.masked_equal(A, A[0, 0]))
    assert "did you mean header" in refusal(A, heder="yes")


def test_identity_is_by_content_and_not_by_name(folder):
    path = folder({"one/set.npy": A, "two/set.npy": A + 1, "three/set.csv": frame(A, "a")})
    one, two, three = (bench.load(path / name).digest for name in ("one", "two", "three"))
    assert one == three != two


@pytest.mark.slow
def test_arrays_load_without_the_libraries_of_other_formats(folder):
    path = folder({"a.npy": A, "b.npy": B, "labels.npy": CLASSES})
    code = f"import sys, bench; bench.load({str(path)!r}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {"torch", "pandas", "pyarrow", "openpyxl", "h5py", "PIL", "sklearn", "pooch", "scipy.io"}
    assert not heavy & set(done.stdout.split())


def test_a_zip_file_opens_as_the_folder_in_it(folder, tmp_path):
    path = folder({"set/a.npy": A, "set/b.npy": B, "set/labels.npy": CLASSES})
    packed = shutil.make_archive(tmp_path / "packed", "zip", path, "set")
    assert_reads(bench.load(packed).train)
    assert "as a .zip file" in refusal(folder({"other.zip": "not what it says"}) / "other.zip")


@pytest.mark.parametrize("name", ["{}/a.csv", "a_{}.csv"])
def test_the_scored_split_must_have_the_column_of_labels(folder, name):
    plain, labelled = frame(A, "a"), frame(A, "a").assign(kind=CLASSES)
    path = folder({name.format("train"): plain, name.format("test"): labelled})
    assert_reads(bench.load(path, labels="kind").test, [A])
    folder({name.format("train"): labelled, name.format("test"): plain})
    assert "column of labels" in refusal(path, labels="kind")
    assert_reads(bench.load(path, labels="kind", split="train").train, [A])
