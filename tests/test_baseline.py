import pytest

from bench.cli import main
from bench.runner.baseline import compare, read_baseline, summarised, tolerance, write_baseline
from tests.report.records import record, seeds

STORED = summarised(seeds("one", [0.78, 0.80, 0.82]))


def verdicts(records, baseline=STORED):
    return {finding.metric: finding.verdict for finding in compare(records, baseline)}


def test_the_tolerance_is_three_standard_errors_and_never_under_two_points():
    assert tolerance([0.78, 0.80, 0.82], 6) == pytest.approx(3 * 0.02 * 0.5**0.5)
    assert tolerance([0.9, 0.9, 0.9], 1) == 0.02


@pytest.mark.parametrize(("acc", "verdict"), [(0.73, "regression"), (0.74, "ok"), (0.87, "better")])
def test_a_drop_beyond_the_spread_is_a_regression(acc, verdict):
    # One seed against three: 3 * 0.02 * sqrt(4 / 3) = 0.069.
    assert verdicts([record(acc=acc, revision="2")]) == {"acc": verdict, "nmi": "ok"}


@pytest.mark.parametrize("status", ["failed", "timeout", "skipped"])
def test_a_run_that_no_longer_finishes_is_a_regression(status):
    assert verdicts([record(acc=0.8), record(seed=1, status=status)]) == {None: "regression"}


def test_a_method_that_never_applied_may_go_on_skipping():
    skipped = [record(status="skipped")]

    assert verdicts(skipped, summarised(skipped)) == {}


def test_without_labels_the_label_free_score_is_checked():
    baseline = summarised(seeds("one", [None] * 3, neighbour_agreement=0.6))

    assert verdicts([record(acc=None, neighbour_agreement=0.3)], baseline) == {
        "neighbour_agreement": "regression"
    }


def test_a_baseline_reads_back_as_written(tmp_path):
    write_baseline(tmp_path / "baseline.json", STORED.values())

    assert read_baseline(tmp_path / "baseline.json") == STORED


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        (None, [], "make it with --update"),
        (None, ["--update", "--seeds", "2"], "at least 3 seeds"),
        ("method,acc", ["--update"], "is not a baseline"),
        ('{"format": 1, "cells": [], "notes": "mine"}', ["--update"], "is not a baseline"),
        ('{"format": 2, "cells": []}', [], "has format 2"),
        ('{"format": 1, "cells": []}', [], "no scores of kmeans_concat on digits_pairs"),
    ],
)
def test_a_baseline_that_cannot_serve_exits_2_before_any_run(text, more, message, tmp_path, capsys):
    path = tmp_path / "baseline.json"
    if text:
        path.write_text(text)

    assert main(["check", "--baseline", str(path), "--methods", "kmeans_concat", *more]) == 2
    assert message in capsys.readouterr().err
    assert text is None or path.read_text() == text
