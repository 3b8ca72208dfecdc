"""Every file, array and column has one role, and an option can change it."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import bench
from bench.cli import main
from bench.outputs import write_output
from tests.data.samples import CLASSES, IDS, WORDS, A, B, N, assert_reads, cell, frame, new_rows, refusal

VIEWS = {"a.csv": frame(A, "a", IDS), "b.csv": frame(B, "b", IDS)[::-1]}
DAYS, DIED = 40 + 17 * np.arange(N)[::-1], np.arange(N) % 2
SITES = np.array(["north", "south", "east"])[np.arange(N) // 10]


def annotations(data):
    return data.train.annotations.to_dict("list")


@pytest.mark.parametrize("name", ["citation", "Description", "info", "notes", "categories"])
@pytest.mark.parametrize("ending", [".npy", ".csv", ".txt"])
def test_a_view_may_have_the_name_of_a_note(folder, name, ending):
    path = folder({"a.npy": A, name + ending: B if ending == ".npy" else frame(B, "b")})
    assert_reads(bench.load(path).train, labels=None)
    assert_reads(bench.load(path, views=[name]).train, [B], None)


@pytest.mark.parametrize("name", ["requirements", "README_vectors", "changelog", "names", "target"])
def test_a_matrix_of_measurements_is_a_view_whatever_it_is_called(folder, name):
    for where, files in (("npy", {"a": A, name: B}), ("csv", {"a": frame(A, "a"), name: frame(B, "b")})):
        path = folder({f"{where}/{stem}.{where}": content for stem, content in files.items()})
        assert_reads(bench.load(path / where).train, labels=None)


def test_real_notes_and_lists_of_classes_are_no_views_and_inspect_says_so(folder, capsys):
    notes = {"notes.txt": "Made in 2024, by hand.\nDo not edit.", "classes.npy": np.unique(WORDS)}
    path = folder({"a.npy": A, "b.npy": B, "README.txt": "1\n" * N, "categories.npy": CLASSES} | notes)
    assert_reads((data := bench.load(path)).train, labels=None)
    assert annotations(data) == {"categories": list(CLASSES)} and not data.warnings
    assert main(["inspect", str(path)]) == 0
    shown = capsys.readouterr().out
    assert all(f"{name}: left out" in shown for name in (*notes, "README.txt"))


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("survival.txt", ["PatientID", "Survival", "Death"]),
        ("Clinical Data.tsv", ["sample", "age", "smoker"]),
        ("gbm.csv", ["bcr_patient_barcode", "OS.time", "OS"]),
        ("endpoints.csv", ["id", "time", "status"]),
        ("five.csv", ["id", "OS_days", "OS_5yr_status"]),
    ],
)
@pytest.mark.parametrize("views", [None, "a,b"])
def test_an_outcome_table_is_an_annotation_in_the_views_order(folder, name, header, views):
    table = pd.DataFrame(dict(zip(header, (IDS, DAYS, DIED))))
    more = pd.concat([table[:3:-1], table[:1].assign(**{header[0]: "other"})])
    path = folder(VIEWS | {name: more.to_csv(index=False, sep="," if "csv" in name else "\t")})
    data = bench.load(path, views=views, annotations=header[1] if views else None)
    assert_reads(data.train, labels=None, ids=IDS)
    np.testing.assert_array_equal(data.train.annotations[header[1]], [*[np.nan] * 4, *DAYS[4:]])
    assert not data.warnings
    assert list(bench.load(path, views=["a", name[:-4]]).views) == ["a", name[:-4]]


@pytest.mark.parametrize("more", [{"sex": SITES}, {"age": DAYS + 0.5, "stage": CLASSES, "grade": DIED}])
def test_a_cohorts_table_is_known_by_its_survival(folder, more):
    cohort = pd.DataFrame({"id": IDS, "days_to_death": DAYS, "event": DIED} | more)
    data = bench.load(folder(VIEWS | {"cohort.csv": cohort}))
    assert list(data.views) == ["a", "b"] and list(annotations(data)) == list(cohort)[1:]


def test_arrays_of_survival_and_of_donors_are_annotations(folder):
    data = bench.load(
        folder({"a.npy": A, "b.npy": B, "survival.npy": np.c_[DAYS, DIED], "donor.npy": CLASSES})
    )
    assert list(data.views) == ["a", "b"] and list(annotations(data)) == ["donor", "survival:1", "survival:2"]


def test_survival_and_batch_columns_of_a_view_are_annotations_unless_that_is_refused():
    table = frame(A, "a", IDS).assign(os_months=DAYS, vital_status=DIED, Batch=CLASSES)
    assert_reads((data := bench.load(table)).train, [A], None, IDS)
    assert list(annotations(data)) == ["os_months", "vital_status", "Batch"]
    assert bench.load(table, annotations="none").views["view1"].width == 7
    sensor = frame(A, "a").assign(time=DAYS, status=DIED)
    assert bench.load(sensor).train.annotations is None


def test_annotations_are_named_as_columns_files_or_frames(folder, tmp_path):
    about = pd.DataFrame({"patient": range(N), "aliquot": IDS, "site": SITES, "kind": WORDS})[::-1]
    path = folder(VIEWS | {"a.csv": frame(A, "a", IDS).assign(age=DAYS), "more/about.csv": about})
    for given in (tmp_path / "more" / "about.csv", "more/about.csv", about):
        data = bench.load(path, annotations=["AGE", given], labels="kind")
        assert_reads(data.train, ids=IDS)
        assert annotations(data) == {"age": list(DAYS), "patient": list(range(N)), "site": list(SITES)}
    assert "did you mean age" in refusal(path, annotations="agee")
    assert "unmatched ids" in refusal(
        path, annotations=about.assign(aliquot=about.aliquot + "x" + about.site)
    )


def test_annotations_follow_the_rows_that_are_kept_and_their_split(folder):
    files = {
        f"{split}/{name}.csv": table[rows]
        for split, rows in (("train", slice(20)), ("test", slice(20, N)))
        for name, table in (("a", frame(A, "a", IDS)), ("b", frame(B, "b", IDS)))
    }
    files["train/b.csv"] = files["train/b.csv"][5:]
    data = bench.load(folder(files), annotations=pd.Series(DAYS, IDS, name="days")[::-1], rows="shared")
    assert annotations(data) == {"days": list(DAYS[5:20])}
    assert data.test.annotations["days"].tolist() == list(DAYS[20:])


def test_a_column_called_cluster_in_metadata_is_not_the_truth(folder):
    data = bench.load(folder(VIEWS | {"metadata.csv": pd.DataFrame({"id": IDS, "cluster": CLASSES})}))
    assert data.train.labels is None and annotations(data) == {"cluster": list(CLASSES)}


def test_an_archives_spare_vectors_and_a_table_beside_it_are_annotations(folder):
    path = folder({"clinical.csv": pd.DataFrame({"site": SITES, "kind": WORDS})})
    savemat(path / "set.mat", {"X": cell(A.T, B.T), "batch": DIED})
    data = bench.load(path, labels="kind", samples_in="columns", views="X")
    assert_reads(data.train)
    assert annotations(data) == {"batch": list(DIED), "site": list(SITES)}


def test_metadata_of_other_rows_is_left_out_with_a_warning_unless_it_is_needed(folder):
    path = folder(VIEWS | {"meta.csv": pd.DataFrame({"id": [f"x{row}y" for row in range(N)], "site": SITES})})
    assert "meta.csv: left out" in bench.load(path).warnings[0]
    assert "unmatched ids" in refusal(path, batch="site")


def test_the_batch_is_no_feature_and_part_of_the_identity():
    table = frame(A, "a", IDS).assign(run=SITES)
    plain, corrected = bench.load(table, annotations="run"), bench.load(table, batch="Run")
    assert (plain.batch, corrected.batch, corrected.view_facts[0].width) == (None, "run", 4)
    assert plain.digest == bench.load(frame(A, "a", IDS)).digest != corrected.digest
    assert "neither labels nor ids" in refusal(table, batch="run", labels="run")


@pytest.mark.parametrize("turned", [False, True])
def test_columns_are_dropped_by_pattern_and_new_rows_need_no_option(folder, turned):
    table = frame(A, "a").join(frame(B, "Hashtag")).set_axis(IDS)
    path = folder({"a.csv": (table.T if turned else table).to_csv()})
    way = {"samples_in": "columns"} if turned else {}
    data = bench.load(path, drop="hashtag*", **way)
    assert_reads(data.train, [A], None, IDS)
    np.testing.assert_array_equal(new_rows(path, data, **way).views[0], data.train.views[0])
    assert "unknown column 'hto*'" in refusal(path, drop="hto*", **way)


@pytest.mark.parametrize("longer", ["{}-01A-11R", "{}_rna", "{}.bam", "run7_{}", "{}T"])
def test_longer_ids_are_shown_with_a_pattern_that_works(longer):
    views = [frame(A, "a", IDS), frame(B, "b", list(map(longer.format, IDS)))[::-1], frame(A, "c", IDS)]
    message = refusal(views)
    assert repr(longer.format("")) in message
    pattern = re.search("--id-pattern '(.*)'", message)[1]
    assert_reads(bench.load(views, id_pattern=pattern).train, [A, B, A], None, IDS)


def test_an_id_pattern_may_have_a_group_and_never_merges_rows():
    views = [frame(A, "a", IDS), frame(B, "b", [f"x-{name}-y" for name in IDS])]
    assert_reads(bench.load(views, id_pattern="x-(.*)-y").train, labels=None, ids=IDS)
    assert "makes 's' of both" in refusal(views, id_pattern="s")
    assert "no regular expression" in refusal(views, id_pattern="(")


OUTPUTS = {
    "clusters": pd.DataFrame({"id": IDS, "cluster": CLASSES, "confidence": 0.5, "x": A[:, 0], "y": A[:, 1]}),
    "predict": pd.DataFrame({"id": IDS, "cluster": CLASSES}),
    "export": pd.DataFrame({"method": "m", "dataset": "d", "seed": 0, "id": IDS, "cluster": CLASSES}),
    "markers": pd.DataFrame({"cluster": [0, 1], "view": "a", "feature": "a0", "effect": 1.5}),
    "associations": pd.DataFrame({"annotation": ["site"], "test": "chi-squared", "effect": 0.1, "p": 0.5}),
}


@pytest.mark.parametrize("kind", OUTPUTS)
def test_our_outputs_are_no_views_though_they_were_copied_or_saved_again(folder, kind):
    path = folder(VIEWS | {"copy.csv": OUTPUTS[kind].to_csv(sep=";", decimal=",")})
    OUTPUTS[kind].to_excel(path / "saved.xlsx", index=False)
    write_output(path / "anything.csv", frame(A, "x", IDS).to_csv(index=False))
    np.savez(path / "model.npz", multiview_bench_model=np.zeros(3), centres=A)
    assert_reads((data := bench.load(path)).train, labels=None, ids=IDS)
    assert data.train.annotations is None and not data.warnings
    assert "output of multiview-bench" in refusal(path / "copy.csv")


def test_an_archive_opens_beside_a_copied_output(folder):
    savemat(
        (path := folder({"clusters.csv": OUTPUTS["clusters"]})) / "set.mat", {"X": cell(A, B), "Y": CLASSES}
    )
    assert_reads(bench.load(path).train)


class Endless:
    """NumPy would take it for a sequence, as it does a MuData."""

    def __len__(self):
        return 10**9

    def __getitem__(self, row):
        pytest.fail("taken apart")


@pytest.mark.parametrize("wrap", [lambda own: own, lambda own: {"a": own}, lambda own: {"a": [own]}])
def test_an_unknown_object_is_refused_untouched(wrap):
    assert "cannot be read" in refusal(wrap(Endless()))


@pytest.mark.parametrize("verbatim", [False, True])
def test_frames_are_joined_by_their_index(verbatim):
    first, second = pd.DataFrame(A), pd.DataFrame(B)
    assert_reads(bench.load([first, second[::-1]], verbatim=verbatim).train, labels=None)
    repeated = [view.set_axis([*range(15)] * 2) for view in (first, second)]
    assert_reads(bench.load(repeated, verbatim=verbatim).train, labels=None)


def test_an_estimators_columns_are_features_whatever_they_are_called():
    table = pd.DataFrame({"id": range(N), "label": CLASSES, "batch": DIED})
    assert_reads(bench.load({"labels": table}, verbatim=True).train, [table.to_numpy()], None)


def test_a_data_set_has_a_short_repr_and_its_views_by_name():
    data = bench.load({"a": A, "b": B}, labels=WORDS, scaling="none")
    assert repr(data) == "<Dataset 'data': 30 rows; views a (4), b (7); 3 classes>"
    np.testing.assert_allclose(data.views["b"], B, atol=1e-6)


def test_an_option_that_can_have_no_effect_is_refused():
    assert "--layer does not apply" in refusal(A, layer="counts")
