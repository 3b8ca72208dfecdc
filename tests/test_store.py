"""A results folder lasts: through releases, damage, full disks and moves."""

import errno
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.cli import main
from bench.runner.scores import label_scores
from bench.store.folder import Store
from tests.commands import linux_only
from tests.report.records import folder, record, seeds

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_format_1_opens_whole():
    store, paths = Store(FORMAT_1), sorted(FORMAT_1.glob("runs/*.json"))
    records = store.records()

    assert [item.id for item in records] == [path.stem for path in paths]
    assert {item.status for item in records} == {"ok", "skipped"}
    for item, path in zip(records, paths):
        assert json.loads(path.read_bytes()).items() <= item.model_dump(mode="json").items()
        if item.status == "ok":
            labels = store.data_arrays(item.data_key)["labels"]
            assert label_scores(labels, store.arrays(item.id)["assignments"])["acc"] == item.acc


def test_format_1_gives_its_table_its_assignments_and_its_model(tmp_path):
    results = ["--results", str(shutil.copytree(FORMAT_1, tmp_path / "results"))]
    data = FORMAT_1.with_name("format-1-data")
    accuracies = [item.acc for item in Store(FORMAT_1).records() if item.status == "ok"]
    table = bench.table(results[1], "acc", methods="kmeans_concat", stale=True)

    assert table["mean"].tolist() == pytest.approx([np.mean(accuracies)])
    assert main(["export", *results, "--output", str(tmp_path / "fitted.csv")]) == 0
    fitted = pd.read_csv(tmp_path / "fitted.csv").query("seed == 0")
    assert fitted["id"].tolist() == pd.read_csv(data / "left.csv")["id"].tolist()
    predicted = bench.predict(data, results[1], methods="kmeans_concat", seed=0)
    assert predicted["cluster"].tolist() == fitted["cluster"].tolist()


@pytest.mark.parametrize("command", [["run", "--methods", "kmeans_concat"], ["table"], ["sync"], ["ui"]])
def test_a_newer_format_is_refused_untouched(command, tmp_path, capsys):
    folder(tmp_path, [record()])
    (tmp_path / "format.json").write_text('{"format": 3}')
    before = contents(tmp_path)

    assert main([*command, "--results", str(tmp_path)]) == 2
    assert "says format 3" in capsys.readouterr().err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("damage", [b"", b'{"method": "on', b"\xff\x00\xfe", b"[]"])
def test_a_damaged_record_is_named_and_the_others_are_read(damage, tmp_path, caplog):
    first, *others = seeds("one", [0.1, 0.2, 0.3])
    path = folder(tmp_path, [first, *others]) / "runs" / f"{first.id}.json"
    path.write_bytes(damage)

    assert sorted(item.acc for item in Store(tmp_path).records()) == [0.2, 0.3]
    assert str(path) in caplog.text


def test_damaged_or_pickled_arrays_are_named_and_not_loaded(tmp_path, caplog):
    store, item = Store.create(tmp_path), record()
    store.put(item, {"assignments": np.arange(500)})
    path = tmp_path / "runs" / f"{item.id}.npz"
    path.write_bytes(path.read_bytes()[:900])
    truncated = store.arrays(item.id)
    np.savez(path, assignments=np.array([{}]))

    assert truncated == store.arrays(item.id) == {}
    assert caplog.text.count(str(path)) == 2


def test_a_full_disk_names_the_file_and_spoils_no_record(tmp_path, monkeypatch):
    store = Store(folder(tmp_path, [record(status="failed")]))
    before = contents(tmp_path)

    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(bench.InputError, match=f"{record().id}.json: No space left"):
        store.put(record())
    assert contents(tmp_path) == before


@linux_only
@pytest.mark.slow
def test_a_read_only_folder_is_named_and_still_gives_its_table(tmp_path):
    # Root may write anywhere, unless it gives that right up.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    results = folder(tmp_path / "results", seeds("one", [0.25, 0.75]))
    for path in (results / "runs", results):
        path.chmod(0o555)

    def bench_command(*arguments):
        command = [*unprivileged, sys.executable, "-m", "bench", *arguments, "--results", results]
        return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])

    run = bench_command("run", "--methods", "kmeans_concat", "--datasets", "breast_cancer")

    assert run.returncode == 2 and str(results) in run.stderr and "Traceback" not in run.stderr
    assert "50.0" in bench_command("table").stdout


@pytest.mark.parametrize("own", ["mlflow.db", "runs/1.json", "data/left.csv", "format.json"])
@pytest.mark.parametrize("command", [["run", "--methods", "kmeans_concat"], ["merge", str(FORMAT_1)]])
def test_a_folder_of_the_users_files_is_refused_untouched(own, command, tmp_path, capsys):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("mine")

    assert main([*command, "--results", str(tmp_path)]) == 2
    assert own.partition("/")[0] in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / own: b"mine"}


def test_arrays_too_large_for_the_memory_are_not_called_damaged(tmp_path, monkeypatch):
    store = Store.create(tmp_path)
    store.put(record(), {"assignments": np.arange(5)})
    monkeypatch.setattr(np, "load", lambda *_, **__: np.empty(2**60, np.uint8))

    with pytest.raises(bench.InputError, match="does not fit in the memory"):
        store.arrays(record().id)


def test_output_survives_a_code_page_that_lacks_its_letters(tmp_path, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", stream)

    assert main(["table", "--results", str(folder(tmp_path, [record(dataset="é数")]))]) == 0
    stream.flush()
    assert "é\\u6570" in stream.buffer.getvalue().decode("cp1252")
