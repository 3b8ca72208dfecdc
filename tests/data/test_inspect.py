import numpy as np
import pytest
from scipy import sparse

import bench
from bench.cli import main
from tests.data.samples import CLASSES, WORDS, A, B, N, frame


@pytest.fixture
def inspected(tmp_path, capsys):
    def inspect(**arrays):
        np.savez(tmp_path / "set.npz", **arrays)
        assert main(["inspect", str(tmp_path / "set.npz")]) == 0
        return " ".join(capsys.readouterr().out.split())

    return inspect


def test_views_scaling_and_classes_are_shown(inspected):
    shown = inspected(audio=A, video=B, labels=WORDS)
    assert "audio 30 4 dense float64 standard video 30 7" in shown
    assert "not sorted by class class sizes: ant (10), bee (10), red fox (10)" in shown
    assert "Suspect: nothing" in shown


def test_sorted_rows_and_missing_labels_are_pointed_out(inspected):
    assert "; sorted by class" in inspected(audio=A, labels=np.sort(CLASSES)[::-1])
    assert "--clusters" in inspected(audio=A)


def test_repeats_and_constants_are_counted(inspected):
    values = np.hstack([A, np.ones((N, 2))])[[0, 0, *range(N)]]
    shown = inspected(one=values, two=values)
    assert all(
        part in shown for part in ("'one' and 'two' are the same", "2 constant columns", "2 rows repeat")
    )


@pytest.mark.parametrize(
    ("view", "warning"),
    [
        (np.eye(3)[CLASSES], "view 'b' merely repeats the labels"),
        (sparse.csr_array(np.eye(3)[CLASSES]), "view 'b' merely repeats the labels"),
        (frame(B, "b").assign(dose=CLASSES * 2.5), "column 'dose' of view 'b' merely repeats the labels"),
        (np.column_stack([B, np.arange(N) / 7]), "column 8 of view 'b' merely repeats the row number"),
        (
            frame(B, "b").assign(n=np.arange(N) * 7 % N),
            "column 'n' of view 'b' merely repeats the row number",
        ),
    ],
)
def test_what_repeats_the_labels_or_the_row_number_is_a_warning_on_every_load(view, warning):
    assert bench.load({"a": A, "b": view}, labels=CLASSES).warnings == [warning]


def test_labels_under_a_strange_name_are_pointed_out_and_can_be_named():
    assert "--labels kind" in bench.load({"a": A, "kind": CLASSES}).warnings[0]
    assert bench.load({"a": A, "kind": CLASSES}, labels="kind").train.labels.tolist() == CLASSES.tolist()


@pytest.mark.parametrize("cells", [np.s_[7], np.s_[7, 2]], ids=["row", "cell"])
def test_an_outlying_row_is_named(inspected, cells):
    values = A.copy()
    values[cells] = 9999
    shown = inspected(audio=values, video=B, ids=[f"s{row}" for row in range(N)])
    assert "Suspect: view 'audio' has 1 outlying row" in shown and "('s7')" in shown
    # A run prints and records the warning, but ids are not for sharing.
    (warning,) = bench.load({"audio": frame(values, "a", [f"s{row}" for row in range(N)])}).warnings
    assert "1 outlying row" in warning and "s7" not in warning


def test_a_view_that_is_just_others_joined_is_named(inspected):
    assert "'both' is just 'audio', 'video' joined" in inspected(
        audio=A, video=B, both=np.hstack([B, A]).astype("f4")
    )
    assert "joined" not in inspected(audio=A, video=B, more=np.hstack([A, B, B * 2]))


def test_control_characters_in_names_are_spelt_out(inspected):
    shown = inspected(**{"a\x1b[0m": A}, ids=[f"\x1b[31m{row}" for row in range(N)])
    assert "\x1b" not in shown and r"a\x1b[0m 30 4" in shown and r"id: \x1b[31m0" in shown
