"""One method among the reference's records."""

import numpy as np
import pytest

from bench import locations
from bench.report.rivals import Comparison, among_rivals
from bench.store.folder import Store
from bench.suites import Suite
from tests.commands import Command
from tests.report.records import folder, own, record, seeds

SUITE = Suite(methods=["all"], datasets=["a", "b", "c"])
OURS = [own(data, seed=seed, acc=0.7) for data in "abc" for seed in range(2)]


def compared(*reference):
    return Comparison(among_rivals(OURS, reference, SUITE), "ours")


def test_wins_ties_and_losses_are_counted_on_our_seeds_alone():
    scores = {"a": [0.6, 0.6, 1.0], "b": [0.7, 0.7, 0.0], "c": [0.5, 0.5, 0.5]}
    comparison = compared(*(run for data in scores for run in seeds("kmeans_concat", scores[data], data)))
    sheet = comparison.sheet()

    assert sheet.rows[1][-1].text == "2 / 1 / 0"
    assert comparison.summary().startswith("ours: rating 127") and "place 1 of 2" in comparison.summary()
    assert "time" not in " ".join([*(entry.text for entry in sheet.header), *sheet.notes])


@pytest.mark.parametrize(
    ("difference", "cause"),
    [
        ({"data_digest": "other"}, "other content or views under this name"),
        ({"scaling": ["none", "none"]}, "only with another scaling"),
        ({"protocol": "held-out"}, "only with another protocol"),
        ({"corruption": "missing=0.5"}, "only with another corruption"),
        ({"effort": "quick"}, "only with another effort"),
    ],
)
def test_a_record_of_another_experiment_does_not_join_and_a_note_says_why(difference, cause):
    comparison = compared(*seeds("kmeans_concat", [0.1, 0.1], "a", **difference))

    assert not comparison.has_rivals
    assert (
        comparison.selection.notes[0].startswith("No rival on a:") and cause in comparison.selection.notes[0]
    )


def test_a_cell_short_of_seeds_is_named_but_one_timeout_stands_for_its_cell():
    comparison = compared(
        record("msrl", "a"), record("msrl", "b", status="timeout"), *seeds("cmvc", [0.9] * 2, "a")
    )
    tallies = {
        row.label: comparison.standings.tally(comparison.row, row) for row in comparison.standings.rows
    }

    assert (tallies["msrl"], tallies["cmvc"]) == ((1, 0, 0), (0, 0, 1))
    assert "Missing for msrl: a." in comparison.selection.notes
    assert any("missing seeds" in note and "msrl" in note for note in comparison.selection.notes)


def test_compare_runs_only_the_method_and_writes_the_papers_table(tmp_path, command, monkeypatch):
    labels = np.arange(40) % 2
    points = 9 * labels[:, None] + np.random.default_rng(0).normal(size=(40, 3))
    np.savez(tmp_path / "blobs.npz", left=points, right=points**2, labels=labels)
    options = ["--datasets", tmp_path / "blobs.npz", "--seeds", 1, "--results", tmp_path / "mine"]
    assert Command(tmp_path, "run", "--methods", "spectral_concat", *options).wait() == 0
    (mine,) = Store(tmp_path / "mine").records()
    rival = record(
        "kmeans_concat", "named_otherwise", data_digest=mine.data_digest, scaling=mine.scaling, n_clusters=2
    )
    monkeypatch.setattr(locations, "REFERENCE", folder(tmp_path / "shipped", [rival]))
    status, output, _ = command("compare", "spectral_concat", *options)
    table = (tmp_path / "mine" / "compare" / "spectral_concat" / "table.tex").read_text()

    assert status == 0 and "place 1 of 2" in output
    assert Store(tmp_path / "mine").records() == [mine]
    assert table.index("k-means") < table.index(r"Spectral (joined) & \textbf{100.0}")


def test_compare_refuses_several_methods(command):
    status, _, errors = command("compare", "kmeans_*")

    assert status == 2 and "takes one method" in errors
