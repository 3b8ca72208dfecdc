"""Layouts that would pass for other data: each is read rightly, or its cause is named."""

import bz2
import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

import bench
from tests.data.samples import CLASSES, IDS, WORDS, A, B, N, assert_reads, frame, refusal

RANDOM = np.random.default_rng(3)


def by_gene(values, prefix, corner="gene"):
    return frame(values, prefix).set_axis(IDS).T.rename_axis(corner).reset_index()


@pytest.mark.parametrize("place", [0, 4])
def test_a_column_of_classes_in_every_view_is_pointed_out(place):
    views = [np.insert(view, place, CLASSES + 1, axis=1) for view in (A, B)]
    assert f"classes is in every view (column {place + 1} of view1" in bench.load(views).warnings[0]
    assert not bench.load([views[0], B]).warnings


def test_the_last_column_of_every_table_can_be_the_labels(folder):
    tables = {"a.csv": frame(A, "a").assign(k=CLASSES), "b.csv": frame(B, "b").assign(k=CLASSES)}
    path = folder({name: table.to_csv(header=False, index=False) for name, table in tables.items()})
    assert "--labels last" in bench.load(path).warnings[0]
    assert_reads(bench.load(path, labels="last").train)


@pytest.mark.parametrize("header", ["0,1,2,3,4,5,0", "0,1,2,3,0,1,2", "0,0,1,2,3,4,5", "0,1,2,3,4,0.1,1.1"])
def test_the_numbered_header_of_frames_laid_side_by_side_is_no_sample(folder, header):
    path = folder({"b.csv": header + "\n" + pd.DataFrame(B).to_csv(header=False, index=False)})
    assert_reads(bench.load(path).train, [B], None)


@pytest.mark.parametrize(
    ("first", "asks"), [("0,1,0,1", True), ("7,2,9,4", True), ("0,0,0,0", False), ("1,0,0,0", False)]
)
def test_whole_numbers_above_measurements_get_a_question_if_they_could_be_names(folder, first, asks):
    path = folder({"a.csv": first + "\n" + pd.DataFrame(A).to_csv(header=False, index=False)})
    assert "--header" in refusal(path) if asks else len(bench.load(path).train) == N + 1


@pytest.mark.parametrize("corner", ["gene", "", "Name"])
def test_features_in_rows_are_pointed_out_however_many_names_they_share(folder, corner):
    path = folder({"a.csv": by_gene(A, "g", corner), "b.csv": by_gene(A + 1, "g", corner)})
    assert "--samples-in columns" in bench.load(path).warnings[0]
    for names in (["p0", "p1", "p2", "p3"], ["g0", "p1", "p2", "p3"]):
        folder({"b.csv": by_gene(A + 1, "g", corner).assign(**{corner: names})})
        assert "--samples-in columns" in refusal(path)
    assert_reads(bench.load(path, samples_in="columns").train, [A, A + 1], None, IDS)


def test_features_in_rows_are_pointed_out_without_their_names_and_by_the_labels_ids():
    tables = [by_gene(view, "g").drop(columns="gene") for view in (A, A + 1)]
    assert "--samples-in columns" in bench.load(tables).warnings[0]
    assert "--samples-in columns" in refusal(by_gene(A, "g"), labels=pd.Series(WORDS, IDS))


def test_two_embeddings_with_the_same_column_names_are_ordinary(folder):
    assert not bench.load(folder({"a.csv": frame(A, "f", IDS), "b.csv": frame(A + 1, "f", IDS)})).warnings


@pytest.mark.parametrize(
    "about",
    [
        {"Entrez_Gene_Id": RANDOM.permutation(12) + 1},
        {"code": RANDOM.permutation(9000)[:12] + 900},
        {"Chr": "chr1", "Start": np.arange(12) * 90, "End": np.arange(12) * 90 + 50},
        {"Description": "a kinase"},
    ],
)
def test_a_column_about_the_features_is_no_sample(folder, about):
    values = np.hstack([A, A * 2, A * 4])
    table = by_gene(values, "g")
    table = pd.concat([table[["gene"]].assign(**about), table[IDS]], axis=1)
    data = bench.load(folder({"a.csv": table}), samples_in="columns")
    assert_reads(data.train, [values], None, IDS)
    assert all(name in data.warnings[0] for name in about)


@pytest.mark.parametrize(("width", "rule"), [(12, "clr"), (150, "log_counts")])
def test_raw_counts_are_freed_of_their_depth(width, rule):
    depth = RANDOM.lognormal(size=(N, 1))
    counts = RANDOM.poisson(100 * depth * RANDOM.lognormal(0, 0.5, width))
    assert bench.load(counts).view_facts[0].scaling == rule


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.integers(1, 3, (N, 1)) * RANDOM.integers(1, 4, (N, 60)),
        np.minimum(RANDOM.integers(1, 9, (N, 1)) * RANDOM.integers(0, 40, (N, 400)), 255),
        RANDOM.integers(0, 1000, (N, 12)),
        np.hstack([RANDOM.lognormal(6, 1, (N, 7)).round(), RANDOM.integers(0, 3, (N, 4))]),
    ],
    ids=["ratings", "pixels", "measurements", "spending and flags"],
)
def test_other_whole_numbers_are_standardised(values):
    assert bench.load(values).view_facts[0].scaling == "standard"


@pytest.mark.parametrize(
    ("own", "other"), [("T-{}-a", "T.{}.a"), ("{}-a", "X{}.a"), ("p00{}", "P{}"), ("a {}", "a_{}")]
)
@pytest.mark.parametrize("respelt", [2, N])
def test_ids_in_two_spellings_are_shown_side_by_side(own, other, respelt):
    ids = [own.format(row + 1) for row in range(N)]
    others = [other.format(row + 1) for row in range(respelt)] + ids[respelt:]
    message = refusal([frame(A, "a", ids), frame(B, "b", others)])
    assert all(part in message for part in (f"{respelt} are spelt differently", ids[0], others[0]))


def test_files_of_words_beside_the_views_are_labels_or_annotations(folder):
    path = folder(
        {"a.npy": A, "b.npy": B, "diet.csv": pd.DataFrame({"diet": WORDS}), "sex.txt": "f\nm\n" * 15}
    )
    assert bench.load(path).train.annotations.to_dict("list") == {"diet": list(WORDS), "sex": ["f", "m"] * 15}
    for labels in ("diet", "diet.csv"):
        assert_reads((data := bench.load(path, labels=labels)).train)
        assert list(data.train.annotations) == ["sex"] and not data.warnings
    assert bench.load(path, encode="auto").view_facts[2].columns == ["diet=ant", "diet=bee", "diet=red fox"]


def test_a_file_of_metadata_gives_ids_and_labels_but_never_a_view(folder):
    about = pd.DataFrame({"Barcode": IDS, "CellType": WORDS, "TypeNumber": CLASSES})
    path = folder({"a.npy": A, "b.npy": B, "run_metadata.csv": about})
    assert_reads(bench.load(path).train, labels=None, ids=IDS)
    assert_reads(bench.load(path, labels="celltype", encode="auto").train, ids=IDS)


@pytest.mark.parametrize("ids", [IDS, range(100, 100 + N)], ids=["text", "numbers"])
@pytest.mark.parametrize("column", ["sample", "id"])
def test_a_long_table_is_called_so(column, ids):
    long = frame(A, "a", ids).melt("id").rename(columns={"id": column})
    for table in (
        long,
        long.assign(assay="rna", batch=1).iloc[:, ::-1],
        long.assign(variable=np.arange(4).repeat(N)),
    ):
        assert "long table" in refusal(table)
        assert "long table" in refusal(table, encode="auto")


def test_triplets_are_called_so(folder):
    triplets = [np.column_stack([view.row, view.col, view.data]) for view in map(sparse.coo_array, (A, B))]
    path = folder({"a.npy": triplets[0], "b.npy": triplets[1]})
    assert "triplets" in refusal(path)
    assert "triplets" in bench.load(path / "a.npy").warnings[0]
    savemat(path / "set.mat", {"english": triplets[0] + [1, 1, 0], "truth": CLASSES})
    assert "triplets" in refusal(path / "set.mat")


@pytest.mark.parametrize(
    ("ending", "pack"), [(".csv.gz", gzip.compress), (".TSV.bz2", bz2.compress), ("", bytes)]
)
def test_tables_open_packed_or_without_an_extension(folder, ending, pack):
    tables = {"a": frame(A, "a"), "b": frame(B, "b"), "labels": pd.DataFrame({"label": WORDS})}
    data = bench.load(
        folder({name + ending: pack(table.to_csv(index=False).encode()) for name, table in tables.items()})
    )
    assert_reads(data.train)
    assert [facts.name for facts in data.view_facts] == ["a", "b"]


def test_a_packed_table_is_held_to_the_limits(folder, monkeypatch):
    monkeypatch.setattr("bench.data.limits.MAX_UNPACKED_BYTES", 10_000)
    assert "the limit is" in refusal(folder({"a.csv.gz": gzip.compress(b"1,2\n" * 5000)}))
    assert "damaged" in refusal(folder({"a.csv.gz": gzip.compress(b"1,2\n" * 50)[:-9]}))


def test_repeated_ids_have_a_way_through_and_become_no_feature():
    table = frame(A, "a", [900, *range(900, 899 + N)]).rename(columns={"id": "item_id"})
    table.insert(0, "X1", range(N))
    assert "--id-column none" in refusal(table)
    assert_reads(bench.load(table, id_column="none").train, [A], None)
    assert_reads(bench.load(table, id_column="X1").train, [A], None, list(map(str, range(N))))


@pytest.mark.parametrize("last", ["```", "Source: our own survey,,,,", "s999,1.5"])
def test_a_note_or_a_cut_row_at_the_end_is_not_filled(folder, last):
    path = folder({"a.csv": frame(A, "a", IDS).to_csv(index=False) + last})
    assert "row 32" in refusal(path, fill="median")


def test_totals_beside_features_in_rows_are_no_sample(folder):
    table = by_gene(A, "g").assign(Total=A.sum(axis=0))
    data = bench.load(folder({"a.csv": table[[*IDS, "Total", "gene"]]}), samples_in="columns")
    assert_reads(data.train, [A], None, IDS)
    assert data.view_facts[0].columns == ["g0", "g1", "g2", "g3"]
