"""From unlabelled files to exported clusters, and on to new rows."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.metrics import adjusted_rand_score

import bench
from bench.cli import main
from bench.outputs import write_output
from tests.data.samples import CLASSES, IDS, A, B, N, frame

pytestmark = pytest.mark.slow
FIRST, SECOND = frame(A, "a", IDS), frame(B, "b", IDS)


def write_views(folder, first, second):
    folder.mkdir(exist_ok=True)
    first.to_csv(folder / "a.csv", index=False)
    second.to_csv(folder / "b.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    home = tmp_path_factory.mktemp("assignments")
    data = write_views(home / "mine", FIRST, SECOND[::-1])
    bench.run("kmeans_concat,spectral_concat", data, clusters=3, seeds=2, results=home / "results", threads=1)
    shutil.rmtree(data)
    return home / "results"


@pytest.fixture
def command(results, capfd):
    def call(*arguments, folder=results):
        status = main([*map(str, arguments), "--results", str(folder)])
        out, err = capfd.readouterr()
        return pd.read_csv(io.StringIO(out)) if status == 0 and out else (status, err)

    return call


@pytest.fixture
def fitted(command):
    return command("export", "--methods", "kmeans_concat", "--seed", 1)["cluster"].to_numpy()


def test_the_export_has_every_run_in_the_inputs_order(command, tmp_path):
    assert command("export", "--output", tmp_path / "out.csv")[0] == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table) == ["method", "dataset", "seed", "id", "cluster"]
    runs = dict(list(table.groupby(["method", "dataset", "seed"])))
    assert list(runs) == [
        (name, "mine", seed) for name in ("kmeans_concat", "spectral_concat") for seed in (0, 1)
    ]
    for run in runs.values():
        assert run["id"].tolist() == IDS
        assert adjusted_rand_score(CLASSES, run["cluster"]) == 1


def test_runs_of_one_name_are_told_apart_and_ids_stay_text(command, results, tmp_path):
    folder = shutil.copytree(results, tmp_path / "results")
    named = bench.load(frame(A, "a", ["=1+1", "-5", *IDS[2:]]), name="mine")
    bench.run(
        "kmeans_concat",
        [named, bench.load([A, B], name="bare")],
        clusters=2,
        seeds=1,
        results=folder,
        threads=1,
    )
    assert not command("export", folder=folder).duplicated(["method", "dataset", "seed", "id"]).any()
    assert command("export", "--datasets", "bare", folder=folder)["id"].tolist() == list(range(N))
    assert command("export", "--datasets", "mine", "--clusters", 2, folder=folder)["id"][:2].tolist() == [
        "'=1+1",
        "-5",
    ]
    assert "--datasets" in command("predict", tmp_path, folder=folder)[1]


@pytest.mark.parametrize(
    "rows", [[4], [9, 2], np.flatnonzero(CLASSES == 2), range(N)], ids=["1", "2", "class", "all"]
)
def test_fitted_rows_get_their_clusters_again_in_any_company_and_column_order(
    command, fitted, tmp_path, rows
):
    rows = list(rows)
    new = write_views(tmp_path / "new", FIRST.iloc[rows, ::-1].assign(remark="new"), SECOND.iloc[rows[::-1]])
    table = command("predict", new, "--seed", 1)
    assert table["id"].tolist() == [IDS[row] for row in rows]
    assert table["cluster"].tolist() == fitted[rows].tolist()


@pytest.mark.parametrize("count", [1, 4, N])
def test_new_rows_may_come_in_another_form(results, fitted, tmp_path, count):
    a, b = A[:count], B[:count]
    savemat(tmp_path / "new.mat", {"b": b.T, "a": a.T})
    np.savez(tmp_path / "new.npz", a=a, b=b)
    for source in (
        [a, b],
        {"b": b, "a": a},
        FIRST.merge(SECOND)[:count],
        tmp_path / "new.mat",
        tmp_path / "new.npz",
    ):
        assert bench.predict(source, results, seed=1)["cluster"].tolist() == fitted[:count].tolist()


def test_what_cannot_be_assigned_is_refused_and_an_earlier_output_is_kept(command, tmp_path):
    write_output(output := tmp_path / "out.csv", "earlier")

    def refused(first, *options):
        new = write_views(tmp_path / "new", first, SECOND)
        status, message = command("predict", new, "--output", output, *options)
        assert (status, output.read_text()) == (2, "earlier")
        return message

    assert "lacks the column 'a2'" in refused(FIRST.drop(columns="a2"))
    assert "row 2, column 'a1'" in refused(FIRST.assign(a1=None))
    assert "not inductive" in refused(FIRST, "--methods", "spectral_concat")
    assert "has 0, 1" in refused(FIRST, "--seed", 7)
    assert "will not replace" in refused(FIRST, "--output", tmp_path / "new" / "a.csv")
    (tmp_path / "photo.png").touch()
    assert "holds images" in command("predict", tmp_path / "photo.png")[1]
    assert "not a results folder" in command("export", folder=tmp_path)[1]


@pytest.mark.parametrize("name", ["export", "explain", "predict"])
def test_only_our_own_output_is_replaced_and_that_is_checked_before_the_work(
    command, results, tmp_path, name
):
    (theirs := tmp_path / "theirs.csv").write_text("mine")
    arguments = [name, write_views(tmp_path / "new", FIRST, SECOND)] if name == "predict" else [name]

    status, message = command(*arguments, "--output", theirs, folder=tmp_path / "no results")

    assert (status, theirs.read_text()) == (2, "mine") and "theirs.csv" in message
    for _ in range(2):
        assert (
            main([*map(str, arguments), "--results", str(results), "--output", str(tmp_path / "o.csv")]) == 0
        )


def test_a_folder_whose_models_need_no_rows_holds_none(results):
    scaled = np.asarray(bench.load([A, B]).views["view1"])[0, 0]

    for path in results.rglob("*.npz"):
        with np.load(path) as arrays:
            assert not [name for name, array in arrays.items() if array.dtype.kind == "f" and scaled in array]
