import numpy as np
import pytest

from bench.cli import main
from bench.store.folder import Store
from bench.store.merging import merge
from bench.store.record import DataFacts
from tests.report.records import folder, record, seeds

ARRAYS = {"assignments": np.arange(3)}


def test_each_run_arrives_once_with_all_its_files(tmp_path):
    runs = seeds("one", [0.1, 0.2, 0.3])
    for name, part in (("a", runs[:2]), ("b", runs[1:])):
        store = Store.create(tmp_path / name)
        store.put_data(runs[0].data_key, DataFacts(name="toy", views=[]), {"labels": np.ones(3)})
        for item in part:
            store.put(item, {"assignments": np.full(3, item.seed)}, {"centres": np.eye(2)})
    sources = [tmp_path / "a", tmp_path / "b"]

    assert merge(sources, tmp_path / "all") == {"added": 3, "already there": 1}
    assert merge([*sources, tmp_path / "all"], tmp_path / "all") == {"already there": 7}
    joined = Store(tmp_path / "all")
    assert sorted(joined.records(), key=lambda item: item.seed) == runs
    assert [joined.arrays(item.id)["assignments"][0] for item in runs] == [0, 1, 2]
    assert all(joined.has_model(item.id) for item in runs) and joined.has_data(runs[0].data_key)


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ((record(), ARRAYS), (record(status="timeout", finished_at=2), None)),
        ((record(finished_at=2), ARRAYS), (record(), ARRAYS)),
        ((record(), ARRAYS), (record(finished_at=2), None)),
        ((record(), ARRAYS, ARRAYS), (record(finished_at=2), ARRAYS)),
    ],
    ids=["a result over a failure", "the later", "with assignments", "with a model"],
)
def test_the_more_useful_of_two_records_stands_in_either_order(better, worse, order, tmp_path):
    Store.create(tmp_path / "a").put(*better)
    Store.create(tmp_path / "b").put(*worse)

    merge([tmp_path / name for name in order], tmp_path / "all")

    assert Store(tmp_path / "all").records() == [better[0]]


def test_the_trials_of_a_sweeps_subfolder_come_along_and_stay_apart(tmp_path):
    folder(folder(tmp_path / "a", []) / "sweeps", [record()])

    merge([tmp_path / "a"], tmp_path / "all")

    joined = Store(tmp_path / "all")
    assert (joined.records(), joined.trials().records()) == ([], [record()])


def test_records_only_writes_text_alone(tmp_path):
    Store.create(tmp_path / "a").put(record(), ARRAYS, ARRAYS)

    assert main(["merge", str(tmp_path / "a"), "--results", str(tmp_path / "all"), "--records-only"]) == 0
    assert {path.name for path in (tmp_path / "all").rglob("*")} == {
        "format.json",
        "runs",
        f"{record().id}.json",
    }


def test_one_bad_source_stops_the_merge_before_it_writes(tmp_path, capsys):
    sources = [folder(tmp_path / "a", [record()]), tmp_path / "absent"]

    assert main(["merge", *map(str, sources), "--results", str(tmp_path / "all")]) == 2
    assert "absent is not a results folder" in capsys.readouterr().err
    assert not (tmp_path / "all").exists()


@pytest.fixture
def packed(tmp_path):
    (tmp_path / "packed").mkdir()
    (tmp_path / "packed" / "format.json").write_text('{"format": 2}')
    merge([folder(tmp_path / "first", seeds("one", [0.5] * 40))], tmp_path / "packed", records_only=True)
    return tmp_path / "packed"


def lines(root):
    return {line for path in root.glob("records/*") for line in path.read_text().splitlines()}


def test_a_packed_folder_changes_by_a_line_a_run(packed, tmp_path):
    before, again, new = lines(packed), record(acc=0.9, finished_at=2), record("two")

    counts = merge([folder(tmp_path / "more", [again, new, record(seed=1)])], packed, records_only=True)

    assert counts == {"added": 1, "replaced": 1, "already there": 1}
    assert (len(before - lines(packed)), len(lines(packed) - before)) == (1, 2)
    assert {path.name for path in packed.iterdir()} == {"format.json", "records"}
    assert (Store(packed).record(again.id), Store(packed).record(new.id)) == (again, new)
    assert len(Store(packed).records()) == 41


def test_a_damaged_line_costs_one_record_and_survives_a_merge(packed, tmp_path, caplog):
    path = packed / "records" / f"{record().id[0]}.jsonl"
    path.write_text("<<<<<<< HEAD\n" + path.read_text())

    merge([folder(tmp_path / "more", [record(finished_at=2)])], packed, records_only=True)

    assert len(Store(packed).records()) == 40 and str(path) in caplog.text
    assert "<<<<<<< HEAD" in lines(packed)


def test_a_run_stored_whole_in_a_packed_folder_stands_for_its_line(packed):
    Store(packed).put(whole := record(acc=0.9), ARRAYS)

    assert Store(packed).record(whole.id) == whole and whole in Store(packed).records()
    assert len(Store(packed).records()) == 40
