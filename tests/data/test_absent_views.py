"""However a file marks the rows that lack a view, the data is the same."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat
from sklearn.preprocessing import scale

import bench
from bench.cli import main
from tests.data.samples import CLASSES, IDS, A, B, N, assert_reads, cell, frame, new_rows, refusal

PRESENT = np.column_stack([np.arange(N) % 5 != 0, np.arange(N) % 10 != 3])
ZEROS = [np.where(has[:, None], view, 0) for view, has in zip((A, B), PRESENT.T)]
NANS = [np.where(has[:, None], view, np.nan) for view, has in zip((A, B), PRESENT.T)]
INDEX = [np.flatnonzero(has) for has in PRESENT.T]
WHOLE = PRESENT.all(axis=1)
Y = CLASSES[:, None] + 1


def assert_incomplete(data, ids=None):
    np.testing.assert_array_equal(data.train.present, PRESENT)
    assert_reads(data.train, ZEROS, ids=ids)
    for view, values, has in zip(data.train.views, (A, B), PRESENT.T):
        np.testing.assert_allclose(np.asarray(view)[has], scale(values[has]), atol=1e-5)
        assert not np.asarray(view)[~has].any()
    assert "9 of 30 rows lack a view" in data.warnings[-1]


ARCHIVES = {
    "NaN": {"X": cell(*NANS)},
    "NaN and lists of rows": {"X": cell(NANS[0].T, NANS[1].T), "index": cell(*[rows + 1 for rows in INDEX])},
    "mask": {"X": cell(*ZEROS), "mask": PRESENT},
    "sparse views": {"X": cell(*map(sparse.csc_array, ZEROS)), "mask": PRESENT * 1.0},
    "turned mask beside free names": {"audio": ZEROS[0], "video": ZEROS[1], "Mask": PRESENT.T * 1},
    "mask over other values": {"audio": A, "video": B, "view_mask": PRESENT * 1},
    "mask of the absent": {"X1": ZEROS[0], "X2": ZEROS[1], "missing": ~PRESENT},
    "a name that misleads": {"X": cell(*ZEROS), "missing": PRESENT},
    "no telling name": {"X": cell(*ZEROS), "W": PRESENT * 1},
    "no telling name among views": {"audio": ZEROS[0], "video": ZEROS[1], "M": PRESENT * 1},
    "rows from 1": {"X": cell(*ZEROS), "index": cell(*[rows[:, None] + 1.0 for rows in INDEX])},
    "rows from 0": {"X1": ZEROS[0], "X2": ZEROS[1], "idx1": INDEX[0], "idx2": INDEX[1]},
    "absent rows": {"X": cell(*ZEROS), "gone": cell(*[np.flatnonzero(~has) + 1 for has in PRESENT.T])},
    "flags by name": {"a": ZEROS[0], "b": ZEROS[1], "mask_a": PRESENT[:, 0], "mask_b": PRESENT[:, 1]},
    "a flag a view": {"X": cell(*ZEROS), "mask": cell(*PRESENT.T * 1)},
}


@pytest.mark.parametrize("marking", ARCHIVES)
def test_an_archives_markings(tmp_path, marking):
    savemat(tmp_path / "set.mat", ARCHIVES[marking] | {"Y": Y})
    assert_incomplete(bench.load(tmp_path / "set.mat"))


FOLDERS = {
    "NaN": {"a.npy": NANS[0], "b.csv": frame(NANS[1], "b").to_csv(index=False, na_rep="NA")},
    "rows of separators": {"a.csv": frame(NANS[0], "a"), "b.csv": frame(NANS[1], "b")},
    "mask": {"a.npy": ZEROS[0], "b.npy": ZEROS[1], "mask.npy": PRESENT},
    "columns in another order": {"a.npy": ZEROS[0], "b.npy": ZEROS[1], "mask.npy": PRESENT[:, ::-1]},
    "no telling name": {"a.npy": ZEROS[0], "b.npy": ZEROS[1], "sn.npy": PRESENT * 1},
    "a flag a view": {
        "a.npy": ZEROS[0],
        "b.npy": ZEROS[1],
        "a_mask.npy": PRESENT[:, 0],
        "b_mask.npy": PRESENT[:, 1],
    },
    "table": {"a.npy": A, "b.npy": B, "present.csv": pd.DataFrame(PRESENT[:, ::-1], columns=["B", "A"])},
}


@pytest.mark.parametrize("marking", FOLDERS)
def test_a_folders_markings(folder, marking):
    assert_incomplete(bench.load(folder(FOLDERS[marking] | {"labels.npy": CLASSES})))


def test_a_card_finds_an_absent_view_in_a_block_of_empty_cells(folder):
    card = 'path = "all.csv"\nviews = [{ name = "a", columns = ["a*"] }, { name = "b", columns = ["b*"] }]'
    table = frame(NANS[0], "a").join(frame(NANS[1], "b")).assign(label=CLASSES)
    assert_incomplete(bench.load(folder({"all.csv": table, "mine.toml": card}) / "mine.toml"))


def test_ids_that_overlap_in_part_give_all_rows_or_the_shared_ones(folder):
    tables = {"a.csv": frame(A, "a", IDS)[PRESENT[:, 0]], "b.csv": frame(B, "b", IDS)[PRESENT[:, 1]][::-1]}
    path = folder(tables | {"labels.csv": pd.DataFrame({"id": IDS, "label": CLASSES})})
    every = bench.load(path).train
    rows = [IDS.index(name) for name in every.ids]
    assert sorted(rows) == list(range(N))
    assert_reads(every, [view[rows] for view in ZEROS], CLASSES[rows], every.ids)
    np.testing.assert_array_equal(every.present, PRESENT[rows])

    shared = bench.load(path, rows="shared").train
    assert_reads(shared, [A[WHOLE], B[WHOLE]], CLASSES[WHOLE], np.array(IDS)[WHOLE].tolist())
    assert shared.present is None


def test_shared_rows_keep_their_numbers():
    assert bench.load(NANS, rows="shared").train.ids == [str(row) for row in np.flatnonzero(WHOLE)]


def test_published_masks_are_used_with_their_data(tmp_path):
    savemat(data := tmp_path / "set.mat", {"X": cell(A.T, B.T), "truth": Y})
    savemat(masks := tmp_path / "set_30percent.mat", {"folds": cell(PRESENT * 1, PRESENT[::-1] * 1)})
    assert_incomplete(bench.load(tmp_path))
    assert "first of 2 masks" in bench.load(data, mask=masks).warnings[0]
    assert_incomplete(bench.load(data, mask=str(masks), fold=1))
    np.testing.assert_array_equal(bench.load(data, mask=masks, fold=2).train.present, PRESENT[::-1])
    assert bench.load(tmp_path, mask="none").train.present is None
    assert "there are 2 masks" in refusal(data, mask=masks, fold=3)
    assert "--fold needs --mask" in refusal(data, fold=2)
    assert "30 rows of 2 views" in refusal(data, mask=masks, views="X1")
    assert "should hold masks" in refusal(data, mask=data)


def test_a_mask_beside_a_whole_series_is_applied_on_request(tmp_path):
    savemat(path := tmp_path / "set.mat", {"X": cell(A, B), "Y": Y, "mask": PRESENT})
    assert_reads((data := bench.load(path)).train)
    assert "--mask mask" in data.warnings[0]
    assert_incomplete(bench.load(path, mask="mask"))
    np.testing.assert_array_equal(
        bench.load(path, mask="mask", views="X2,X1").train.present, PRESENT[:, ::-1]
    )


def test_rows_of_zeros_without_a_mask_stay_data_with_a_warning_if_the_view_is_dense():
    data = bench.load([ZEROS[0], B])
    assert data.train.present is None
    assert "20% of the rows of view 'view1' are all zeros" in data.warnings[0]
    assert not bench.load([ZEROS[0] * (A > 4), B]).warnings


def test_rows_in_no_view_and_views_that_never_meet_are_refused():
    assert "row 1, have no view" in refusal([NANS[0], NANS[0]])
    assert "no row is in two views" in refusal([NANS[0], np.where(PRESENT[:, :1], np.nan, B)])


def test_inspect_shows_the_pattern(folder, capsys):
    assert main(["inspect", str(folder({"a.npy": NANS[0], "b.npy": NANS[1]}))]) == 0
    assert "21 have all views 6 have only b 3 have only a" in " ".join(capsys.readouterr().out.split())


def test_new_rows_may_lack_a_view():
    fitted = bench.load({"a": frame(A, "a", IDS), "b": frame(B, "b", IDS)})
    some = new_rows({"a": frame(A, "a", IDS)[:2], "b": frame(B, "b", IDS)[1:3]}, fitted)
    assert some.present.tolist() == [[True, False], [True, True], [False, True]]
    for source in ({"b": B[:3]}, frame(B[:3], "b")):
        only = new_rows(source, fitted)
        assert only.present.tolist() == [[False, True]] * 3
        np.testing.assert_allclose(np.hstack(only.views), np.hstack([0 * A, scale(B)])[:3], atol=1e-5)


def test_one_view_of_new_rows_never_stands_in_for_another_with_the_same_column_names():
    fitted = bench.load({"a": frame(A, "f"), "b": frame(B, "f")})
    assert new_rows({"b": frame(B[:1], "f")}, fitted).present.tolist() == [[False, True]]


def test_real_incomplete_files_open_as_they_are(real_data):
    for name, counts in {"3sourceIncomplete": [352, 302, 294], "bbcsportIncomplete": [644, 637]}.items():
        assert (
            bench.load(real_data / "incomplete" / f"{name}.mat").train.present.sum(axis=0).tolist() == counts
        )
    assert bench.load("tcga_breast", data_dir=real_data).train.present.sum(axis=0).tolist() == [220, 220, 150]
    masks = real_data / "incomplete" / "bbcsport4vbigRnSp_55percent_all_missing.mat"
    data = bench.load(real_data / "incomplete" / "bbcsport4vbigRnSp.mat", mask=masks, fold=10)
    np.testing.assert_array_equal(data.train.present, loadmat(masks)["folds"][0, 9])


def test_a_table_of_masks_is_matched_by_id_and_by_the_views_names(folder):
    mask = pd.DataFrame({"id": IDS, "remark": "checked", "b": PRESENT[:, 1] * 1, "a": PRESENT[:, 0] * 1})
    files = {"a.csv": frame(A, "a", IDS).assign(label=CLASSES), "b.csv": frame(B, "b", IDS)}
    assert_incomplete(bench.load(path := folder(files | {"has.csv": mask[::-1]}), mask="has.csv"), IDS)
    folder({"has.csv": mask.assign(a=[None, *mask.a[1:]])})
    assert "0 or 1 in every cell" in refusal(path, mask="has.csv")


def test_a_mask_that_leaves_one_view_whole_still_hides_the_others_values():
    mask = PRESENT | [True, False]
    np.testing.assert_array_equal(bench.load({"a": A, "b": B, "mask": mask}).train.present, mask)


def test_a_view_of_zeros_and_ones_is_no_mask_for_its_name_alone(tmp_path):
    np.savez(tmp_path / "set.npz", **(views := {"a": A, "b": B, "species_present": B > 0}))
    for source in (views, tmp_path / "set.npz"):
        assert_reads(bench.load(source).train, list(views.values()), None)
    assert "no mask of 30 rows and 2 views" in refusal({"a": A, "b": B, "mask": B > 0})


def test_numbers_under_any_name_are_ids_though_one_table_lacks_many():
    tables = [
        frame(view, name, range(101, 101 + N)).rename(columns={"id": "Kennung"})
        for view, name in zip((A, B), "ab")
    ]
    halved = tables[1][::2].reset_index(drop=True)
    assert bench.load([tables[0], halved]).train.present[:, 1].tolist() == [True, False] * 15
