"""Which stored runs are meant: several folders, edited and copied files, earlier revisions."""

import subprocess
import sys

import pytest

import bench
from bench.store.folder import Store
from bench.store.record import Request
from bench.store.selection import choose_records
from tests.report.records import folder, record

OLD, NEW = "aaaaaa01", "bbbbbb02"


def edited(path, *more):
    return folder(
        path, [record(data_digest=OLD, acc=0.1), record(data_digest=NEW, acc=0.9, finished_at=2), *more]
    )


def cells(results, **options):
    return [(cell.dataset, cell.mean) for cell in bench.table(results, **options).itertuples()]


def test_several_folders_are_read_as_one_and_a_finished_run_stands_before_a_failed_one(tmp_path, command):
    first = folder(tmp_path / "a", [record(acc=0.2), record(seed=1, acc=0.4)])
    second = folder(tmp_path / "b", [record(seed=1, status="failed", finished_at=9), record(seed=2, acc=0.6)])

    assert "40.0 ± 20.0 (3)" in command("table", "--results", first, "--results", second)[1]
    assert bench.table([second, first]).equals(bench.table([first, second]))


def test_reference_is_the_shipped_results_unless_the_user_has_a_folder_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder(tmp_path / "mine", [record("mine", "hw", finished_at=9e9)])
    both = bench.table(["reference", "mine"], methods="gmc,mine", datasets="hw", corrupt="missing=0")

    assert list(both["method"]) == ["gmc", "mine"] and both["dataset"].nunique() == 2
    folder(tmp_path / "reference", [record()])
    assert list(bench.table("reference")["method"]) == ["one"]


def test_of_an_edited_file_the_latest_content_is_shown_and_a_note_says_how_to_get_the_other(tmp_path):
    edited(tmp_path)

    assert cells(tmp_path) == [("toy", 0.9)]
    assert "--datasets toy@aaaaaa gives the earlier" in choose_records(tmp_path)[1][0]
    assert cells(tmp_path, datasets="toy@aaaaaa") == [("toy", 0.1)]
    assert cells(tmp_path, stale=True) == [("toy (content aaaaaa)", 0.1), ("toy (content bbbbbb)", 0.9)]


def test_an_undone_edit_makes_the_reused_runs_the_latest_again(tmp_path):
    Store(edited(tmp_path)).put_request(Request(name="toy", data_digest=OLD, at=3))

    assert cells(tmp_path) == [("toy", 0.1)]


def test_a_method_that_only_saw_the_earlier_content_is_found_with_a_warning(tmp_path):
    records, notes = choose_records(edited(tmp_path, record("early", data_digest=OLD)), "early")

    assert len(records) == 1
    assert notes == ["These runs are of an earlier content of toy; its latest has none."]


def test_other_views_of_a_file_are_no_later_content(tmp_path):
    folder(tmp_path, [record(), record(views=["left"], finished_at=2)])

    assert [name for name, _ in cells(tmp_path)] == ["toy (left)", "toy (left+right)"]


def test_a_copy_is_found_by_its_own_name_even_after_the_original_was_edited(tmp_path):
    Store(edited(tmp_path)).put_request(Request(name="copy", data_digest=OLD, at=1.5))

    assert cells(tmp_path, datasets="copy") == [("copy", 0.1)]
    assert cells(tmp_path) == [("copy", 0.1), ("toy", 0.9)]


def test_runs_of_an_earlier_revision_outlive_it_until_they_are_run_again(tmp_path):
    oldest, old = record("msrl", revision="-1"), record("msrl", revision="0", finished_at=2)
    redone = [record("msrl", "redone", revision="0"), record("msrl", "redone")]
    records, notes = choose_records(folder(tmp_path, [oldest, old, *redone]))

    assert {run.id for run in records} == {old.id, redone[1].id}
    assert "of an earlier revision" in notes[0]


@pytest.mark.slow
def test_table_imports_nothing_of_the_runner_and_neither_torch_nor_matplotlib(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "bench", "table", "--results", edited(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "bench.report.api" in loaded
    assert not loaded & {
        "torch",
        "matplotlib",
        "sklearn",
        "bench.runner.plan.grid",
    }
