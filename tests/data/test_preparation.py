"""Filling, encoding and counts: fitted on the training rows, and the same for new rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import scale

import bench
from bench.data.prepare import with_absent
from bench.data.prepare.encoding import Encoding
from methods.view import View
from tests.data.samples import CLASSES, IDS, WORDS, A, B, N, frame, new_rows, refusal

HOLES = np.where(np.arange(A.size).reshape(A.shape) % 17 == 3, np.nan, A)
COUNTS = np.random.default_rng(0).poisson(2, (N, 12))
COLOURS = np.array(["red", "green", "blue"])[np.arange(N) % 3]
TEXTS = [
    f"{colour} chair of {word}, model {row // 2}x" for row, (colour, word) in enumerate(zip(COLOURS, WORDS))
]
MIXED = frame(A[:, :1], "a", IDS).assign(colour=COLOURS, label=WORDS)


def values(split, position=0):
    return np.asarray(split.views[position])


def test_empty_cells_are_counted_and_the_flag_is_named():
    message = refusal({"a": HOLES, "b": frame(B, "b").assign(b2=[None, *B[1:, 2]])})
    assert all(
        part in message for part in ("row 1, column 4", "8 empty cells (7 in a, 1 in b)", "--fill median")
    )


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, pd.DataFrame])
def test_filling_agrees_with_scikit_learn_and_is_noted(store):
    data = bench.load({"a": store(HOLES)}, fill="median")
    np.testing.assert_allclose(
        values(data.train), scale(SimpleImputer(strategy="median").fit_transform(HOLES)), atol=1e-5
    )
    assert "medians: 7 in a" in data.note


def test_a_row_with_no_value_is_filled_with_a_warning():
    data = bench.load(np.vstack([A, np.full(4, np.nan)]), fill="median", scaling="none")
    np.testing.assert_allclose(values(data.train)[-1], np.median(A, axis=0), atol=1e-6)
    assert "no value at all" in data.warnings[0]


def test_filling_leaves_whole_data_as_it_is():
    data = bench.load(A, fill="median")
    assert (data.digest, data.note) == (bench.load(A).digest, "")


def test_test_rows_and_new_rows_get_the_fitted_rows_medians(tmp_path):
    np.savez(tmp_path / "set.npz", X_train=A[10:], X_test=HOLES[:10])
    data = bench.load(tmp_path / "set.npz", fill="median", scaling="none")
    expected = SimpleImputer(strategy="median").fit(A[10:]).transform(HOLES[:10])
    np.testing.assert_allclose(values(data.test), expected, atol=1e-6)
    np.testing.assert_allclose(values(new_rows(HOLES[:10], data)), expected, atol=1e-6)
    whole = bench.load(frame(A[10:], "a"), scaling="none")
    np.testing.assert_allclose(
        values(new_rows(frame(HOLES[:10], "a"), whole, fill="median")), expected, atol=1e-6
    )


def test_a_hidden_value_moves_neither_a_median_nor_the_automatic_rule():
    present = np.column_stack([np.arange(N) > 11, np.arange(N) > 11, np.ones(N, bool)])
    words = np.random.default_rng(0).poisson(0.05, (N, 300))
    first, second = (
        with_absent(
            bench.load(
                [*(np.where(present[:, :1], view, hidden) for view in (HOLES, words)), B], fill="median"
            ),
            [present],
        )
        for hidden in (0, 99)
    )
    np.testing.assert_array_equal(np.hstack(first.train.views), np.hstack(second.train.views))


def test_categories_become_indicators_beside_standardised_numbers():
    data = bench.load(MIXED.assign(colour=[None, " GREEN", *COLOURS[2:]]), encode="auto")
    assert data.view_facts[0].columns == ["a0", "colour=blue", "colour=GREEN", "colour=red"]
    indicators = pd.get_dummies(COLOURS).to_numpy() * (np.arange(N) > 0)[:, None]
    np.testing.assert_allclose(values(data.train), np.hstack([scale(A[:, :1]), indicators]), atol=1e-5)
    assert (data.train.ids, data.train.labels.tolist()) == (IDS, CLASSES.tolist())


def test_free_text_becomes_tf_idf():
    data = bench.load(pd.DataFrame({"about": TEXTS}), encode="about")
    reference = TfidfVectorizer(min_df=2)
    np.testing.assert_allclose(values(data.train), reference.fit_transform(TEXTS).toarray(), atol=1e-5)
    assert "about:chair" in data.view_facts[0].columns


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("实木餐桌", {"实木", "木餐", "餐桌"}),
        ("木のテーブル USB", {"木の", "のテ", "テー", "ーブ", "ブル", "usb"}),
        ("โต๊ะไม้", {"โต๊", "ต๊ะ", "ะไ", "ไม้"}),
        ("लकड़ी की मेज़", {"लकड़ी", "की", "मेज़"}),
        ("Дубовый стол", {"дубовый", "стол"}),
    ],
)
def test_text_in_any_script_gives_words_or_pairs_of_letters(text, terms):
    table = pd.DataFrame(
        {"about": [f"{text}，{100 + row}" if row else "?" for row in range(N)], "a": A[:, 0]}
    )
    data = bench.load(table, encode="about")
    assert set(data.view_facts[0].columns) == {"a", *(f"about:{term}" for term in terms)}
    np.testing.assert_allclose(values(new_rows(table[:3], data)), values(data.train)[:3], atol=1e-6)
    assert data.train.texts["about"][1] == f"{text},101"


def test_an_encoding_that_was_stored_with_whole_runs_of_characters_keeps_them():
    stored = '{"columns": [{"name": "about", "terms": ["实木餐桌", "餐桌"], "weights": [1, 1]}]}'
    view = Encoding.model_validate_json(stored).apply(View.of([[0]]), {0: np.array(["实木餐桌"])})
    assert view[:].tolist() == [[1, 0]]


def test_new_rows_get_the_fitted_encoding_and_an_unseen_category_is_no_error():
    table = MIXED.assign(about=TEXTS, year=2020 + CLASSES)
    data = bench.load(table, encode="colour,about,year")
    new = new_rows(
        table.iloc[[4, 2], ::-1].assign(colour=["pink", "Blue"], year=lambda rows: rows.year * 1.0), data
    )
    expected = values(data.train)[[4, 2]]
    expected[0, 1:4] = 0
    np.testing.assert_allclose(values(new), expected, atol=1e-6)


def test_renamed_categories_are_other_data():
    renamed = MIXED.assign(colour=MIXED.colour + "ish")
    assert bench.load(MIXED, encode="auto").digest != bench.load(renamed, encode="auto").digest


def test_labels_ids_and_mistyped_numbers_are_not_encoded():
    for name in ("label", "id", "color"):
        assert "neither labels nor ids" in refusal(MIXED, encode=["colour", name])
    assert "'oops' in row 1" in refusal(MIXED.assign(a0=["oops", *A[1:, 0]]), encode="auto")
    assert "--encode" in refusal(MIXED)


def test_a_table_without_a_header_is_encoded_by_column_number(folder):
    path = folder({"a.csv": MIXED[["colour", "a0"]].to_csv(header=False, index=False)})
    assert bench.load(path, encode="auto").view_facts[0].columns == ["1=blue", "1=green", "1=red", "2"]


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_the_rules_for_counts(store):
    totals = COUNTS.sum(axis=1, keepdims=True)
    logs = {"log_counts": np.log1p(COUNTS / totals * np.median(totals)), "clr": np.log1p(COUNTS)}
    logs["clr"] -= logs["clr"].mean(axis=1, keepdims=True)
    for rule, expected in logs.items():
        data = bench.load(store(COUNTS), scaling=rule)
        np.testing.assert_allclose(values(data.train), expected, atol=1e-5)
        np.testing.assert_allclose(values(new_rows(COUNTS[:2], data)), expected[:2], atol=1e-5)
        assert data.train.views[0].is_sparse == (store is not np.array and rule == "log_counts")
        assert "negative values" in refusal(store(A), scaling=rule)


def test_a_few_new_rows_may_repeat_a_first_column_that_held_the_labels():
    table = pd.concat([pd.Series(WORDS, name="species"), frame(A, "a")], axis=1)
    data = bench.load(table, labels="species")
    np.testing.assert_allclose(
        values(new_rows(table[:3].assign(species=["ant", "ant", "bee"]), data)), values(data.train)[:3]
    )
