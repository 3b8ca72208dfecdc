import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import bench
from tests.data.samples import CLASSES, IDS, WORDS, A, B, N, assert_reads, frame

KNOWN = np.arange(N) % 8 > 0
EXPECTED = np.where(KNOWN, CLASSES, -1)


def assert_partly_labelled(data, ids=None):
    assert_reads(data.train, [A], EXPECTED, ids)
    assert len(data.class_names) == 3
    assert "4 of 30 rows have no label" in data.warnings[-1]


@pytest.mark.parametrize("mark", ["", "Unknown", "unlabeled", "N/A", "NA", "?", "not assigned", "-1"])
@pytest.mark.parametrize("names", [WORDS, CLASSES.astype(str)], ids=["words", "numbers"])
def test_a_label_that_says_unknown_is_none(folder, names, mark):
    table = frame(A, "a", IDS).assign(label=np.where(KNOWN, names, mark))
    assert_partly_labelled(bench.load(folder({"a.csv": table})), IDS)


@pytest.mark.parametrize("mark", [np.nan, -1, -999, None])
def test_arrays_mark_it_with_nan_or_a_negative_code(mark):
    assert_partly_labelled(bench.load(A, labels=np.where(KNOWN, CLASSES + 1, mark)))


@pytest.mark.parametrize("labels", [CLASSES - 1, np.array(["K", "Na", "none"])[CLASSES]])
def test_what_may_well_be_a_class_stays_one(labels):
    assert_reads(bench.load(A, labels=labels).train, [A])


def test_labels_may_cover_some_rows_and_others_besides(folder):
    labels = pd.DataFrame({"id": [*IDS, "x1", "x2"], "label": [*WORDS, "ant", "yak"]})[[*KNOWN, True, True]]
    path = folder({"a.csv": frame(A, "a", IDS), "labels.csv": labels[::-1]})
    assert_partly_labelled(data := bench.load(path), IDS)
    assert "2 ids that are in no view" in data.warnings[0]
    savemat(path / "set.mat", {"X": A, "ids": IDS})
    assert_partly_labelled(bench.load(path / "set.mat", samples_in="rows", labels=path / "labels.csv"), IDS)


def test_each_table_may_label_the_rows_that_it_has():
    views = [frame(A, "a", IDS).assign(label=WORDS), frame(B, "b", IDS).assign(label=WORDS)[KNOWN]]
    assert bench.load(views).train.labels.tolist() == CLASSES.tolist()


def test_a_list_of_class_names_may_call_one_unknown(tmp_path):
    np.savez(tmp_path / "set.npz", a=A, y=np.where(KNOWN, CLASSES, 3), class_names=["a", "b", "c", "Unknown"])
    assert_partly_labelled(bench.load(tmp_path / "set.npz"))
