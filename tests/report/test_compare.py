"""One method among the reference's records."""

import numpy as np
import pytest

from bench.report.rivals import among_rivals, outcome
from bench.store.folder import Store
from bench.store.selection import Results
from bench.store.sharing import shareable
from bench.suites import Suite
from tests.commands import Command
from tests.report.records import own, record, seeds, words

SUITE = Suite(methods=["all"], datasets=["a", "b", "c"])
OURS = [own(data, seed=seed, acc=0.7) for data in "abc" for seed in range(2)]


@pytest.fixture
def compared(reference, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def compare(*records, rivals=None):
        reference(records)
        return words(outcome(among_rivals(OURS, Results("reference"), SUITE, rivals), "ours", None))

    return compare


def test_wins_ties_and_losses_are_counted_on_our_seeds_alone(compared):
    scores = {"a": [0.6, 0.6, 1.0], "b": [0.7, 0.7, 0.0], "c": [0.5, 0.5, 0.5]}
    text = compared(*(run for data in scores for run in seeds("kmeans_concat", scores[data], data)))

    assert "2 / 1 / 0" in text and "ours: rating 127" in text and "place 1 of 2" in text
    assert "time" not in text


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
def test_a_record_of_another_experiment_does_not_join_and_a_note_says_why(compared, difference, cause):
    text = compared(*seeds("kmeans_concat", [0.1, 0.1], "a", **difference))

    assert text.startswith("No rival on a:") and cause in text and "ours has no place" in text


def test_a_rival_joins_with_the_seeds_that_it_has_and_a_timeout_loses(compared):
    assert "1 / 0 / 1" in compared(record("msrl", "a", acc=0.9), record("msrl", "b", status="timeout"))


def test_a_better_rival_that_lacks_a_place_is_named_beside_ours(compared):
    text = compared(record("gmc", "a", acc=0.9), *(record("snf", data) for data in "abc"))

    assert text.endswith("place 1 of 2, on 3 data sets. Ahead of it, but without a place: gmc.")


def test_the_rivals_can_be_chosen_and_need_not_be_built_in(compared):
    records = [record("gmc", "a"), record("snf", "a"), shareable(own("a", "theirs"))]

    assert "theirs" in compared(*records) and "snf" in compared(*records)
    assert "snf" not in compared(*records, rivals="gmc,theirs")


@pytest.mark.slow
def test_compare_runs_only_the_method_and_replaces_no_other_table(tmp_path, command, reference):
    labels = np.arange(40) % 2
    points = 9 * labels[:, None] + np.random.default_rng(0).normal(size=(40, 3))
    np.savez(tmp_path / "blobs.npz", left=points, right=points**2, labels=labels)
    (tmp_path / "small.toml").write_text('datasets = ["blobs.npz"]')
    data, options = ["--datasets", tmp_path / "blobs.npz"], ["--seeds", 1, "--results", tmp_path / "mine"]
    assert Command(tmp_path, "run", "--methods", "spectral_concat", *data, *options).wait() == 0
    (mine,) = Store(tmp_path / "mine").records()
    same = {"data_digest": mine.data_digest, "scaling": mine.scaling, "n_clusters": 2}
    reference([record("kmeans_concat", "named_otherwise", **same)])
    status, output, _ = command("compare", "spectral_concat", *data, *options)
    path = tmp_path / "mine" / "compare" / "spectral_concat" / "table.tex"
    table = path.read_text()

    assert status == 0 and "place 1 of 2" in output
    assert Store(tmp_path / "mine").records() == [mine]
    assert table.index("k-means") < table.index(r"Spectral (joined)~\cite{spectral} & \textbf{100.0}")

    path.write_text("edited")
    assert command("compare", "spectral_concat", "--suite", tmp_path / "small.toml", *options)[0] == 0
    assert (path.parent / "small" / "table.tex").exists()
    assert command("compare", "spectral_concat", *data, *options)[0] == 2 and path.read_text() == "edited"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["kmeans_*"], "takes one method"), (["gmc", "--methods", "snff"], "did you mean snf")],
)
def test_compare_refuses_bad_names_before_any_run(command, arguments, message):
    status, _, errors = command("compare", *arguments)

    assert status == 2 and message in errors
