"""What the figures draw, read back from matplotlib's own objects, and the `figure` command."""

from itertools import product

import numpy as np
import pytest

from bench.report.figures import KINDS, draw
from bench.report.figures.maps import matched
from bench.report.metrics import METRICS
from bench.report.page.verdict import verdict
from bench.report.selection import Query, Selection
from bench.report.tables.leaderboard import standings_of
from bench.store.selection import Results
from tests.report.records import HOSTILE, folder, record, seeds, selection, snapshots, with_arrays, words

ACC = METRICS["acc"]


def drawn(kind, runs):
    return draw(kind, selection(runs, audience="readers"), ACC)


def stored(kind, path, **query):
    return draw(kind, Selection.of(Results(path), Query(**query)), ACC)


def legend_of(plot):
    (legend,) = plot.figure.legends
    return {text.get_text(): line.get_color() for text, line in zip(legend.texts, legend.legend_handles)}


def test_score_against_rate_has_a_line_a_method_from_the_clean_run_on_with_its_spread():
    runs = [
        *seeds("one", [0.8, 0.9]),
        *seeds("one", [0.5, 0.7], corruption="missing=0.5", filled=True),
        *seeds("one", [0.7, 0.7], corruption="missing=0.25", filled=True),
        *seeds("one", [0.1, 0.1], corruption="noisy=0.5"),
        *seeds("clean_only", [0.1, 0.1]),
    ]
    plot = drawn("corruption", runs)
    missing, _ = plot.figure.axes
    ((line, _, (bars,)),) = missing.containers

    assert np.array(line.get_xydata()) == pytest.approx(np.array([[0, 85], [0.25, 70], [0.5, 60]]))
    assert np.ptp(bars.get_segments()[2][:, 1]) == pytest.approx(2 * np.std([50, 70], ddof=1))
    assert "shared filling" in plot.caption and plot.left_out.endswith(": clean_only.")


def test_score_against_views_averages_the_choices_of_as_many_views():
    scores = {("a",): 0.2, ("b",): 0.4, ("a", "b"): 0.9}
    plot = drawn(
        "views", [record(views=list(views), n_views=len(views), acc=acc) for views, acc in scores.items()]
    )

    assert np.array(plot.figure.axes[0].lines[0].get_xydata()) == pytest.approx(np.array([[1, 30], [2, 90]]))


def test_an_ablation_in_the_folder_leaves_the_heat_map_of_a_grid_and_the_line_of_a_sweep():
    defaults = {"lam": 1.0, "tau": 0.5, "weight": 1.0, "decoder": True}
    changes = [{"lam": lam, "tau": tau} for lam, tau in product((0.1, 1.0), (0.2, 0.5))]
    changes += [{"decoder": False}, {"weight": 0.0}, {"weight": 2.0}]
    runs = [
        record(settings=defaults | own, overrides=own, acc=number / 10) for number, own in enumerate(changes)
    ]
    heat_map, line = drawn("sensitivity", runs).figure.axes

    assert heat_map.images[0].get_array().tolist() == [[0, 0.2], [0.1, 0.3]]
    assert list(line.lines[0].get_ydata()) == pytest.approx([50, 30, 60])


def test_acc_by_epoch_runs_on_through_the_stages_and_keeps_other_read_outs_off_the_line():
    def run(seed, first):
        shots = [*snapshots((first, 0), (0.4, 0)), *snapshots((0.6, 0), stage="tune")]
        return record("mflvc", seed=seed, snapshots=[*shots, *snapshots((0.9, 0), stage="tune/kmeans")])

    plot = drawn("epochs", [run(0, 0.1), run(1, 0.3), record("gmc")])
    own, other = (line.get_xydata() for line in plot.figure.axes[0].lines)

    assert own == pytest.approx(np.array([[10, 20], [20, 40], [30, 60]])) and other.tolist() == [[30, 90]]
    assert plot.left_out == "Left out, for want of snapshots: GMC."


def test_a_method_has_one_name_and_colour_whichever_others_are_drawn():
    names = ["gmc", "mine", "snf"]
    epochs = legend_of(drawn("epochs", [record(name, snapshots=snapshots((0.5, 0))) for name in names]))
    corruption = legend_of(drawn("corruption", [record(name, corruption="noisy=0.5") for name in names[1:]]))

    assert list(epochs) == ["GMC", "mine", "SNF"] and len(set(epochs.values())) == 3
    assert corruption.items() <= epochs.items()


def test_the_cost_figure_names_the_methods_that_it_leaves_out():
    runs = [record(method, data) for method in "abc" for data in "xy"]
    plot = drawn(
        "cost", [*runs, *(record("afar", data, hardware="other") for data in "xy"), record("part", "x")]
    )

    assert sorted(text.get_text() for text in plot.figure.axes[1].texts) == ["a", "b", "c"]
    assert "another machine: afar." in plot.left_out and "not ranked: part." in plot.left_out
    assert b"afar" in plot.file("svg")


def test_a_map_has_a_legend_and_gives_its_methods_true_place(tmp_path):
    runs = [record("fifth", acc=0.1), *(record(f"m{n}", acc=0.5 + n / 10) for n in range(4))]
    plot = stored("map", with_arrays(tmp_path, runs))

    assert [words(axes.get_title()) for axes in plot.figure.axes] == [
        "Input, by class",
        "Input, by the clusters of fifth",
        "Learned by fifth, by class",
    ]
    assert list(legend_of(plot)) == [*HOSTILE, r"$\x$"]
    assert "fifth (place 5 by ACC)" in plot.caption and "m0, m1, m2, m3" in plot.left_out


def test_training_curves_and_pictures_are_those_stored(tmp_path):
    with_arrays(tmp_path, [record()])

    assert stored("curves", tmp_path).figure.axes[0].lines[0].get_xydata().tolist() == [[0, 2], [1, 1]]
    assert stored("pictures", tmp_path).figure.axes[0].images[0].get_array().shape == (8, 18, 3)


def test_clusters_take_the_number_of_their_class_and_a_spare_one_comes_after():
    labels, clusters = np.array([0, 0, 1, 1, 1]), np.array([7, 7, 2, 2, 4])

    assert matched(labels, clusters).tolist() == [0, 0, 1, 1, 2]
    assert matched(np.array([0, -1, 1, -1, -1]), clusters).tolist() == [0, 0, 1, 1, 2]


def test_the_verdict_names_the_best_the_test_against_the_next_and_a_faster_rival():
    runs = [record("slow", f"d{n}", acc=0.6 + n / 20, fit_cpu_seconds=50.0) for n in range(6)]
    best, sure, cost = verdict(standings_of(selection([*runs, *(record("fast", f"d{n}") for n in range(6))])))

    assert (best.answer, sure.answer, cost.answer) == ("slow", "Ahead of the next", "50.0 s and 400 MB a fit")
    assert "p = 0.031" in sure.detail and "fast: place 2, 1.90 s" in cost.detail


def test_the_verdict_says_that_the_best_of_a_grid_was_picked_by_labels():
    runs = [record(overrides={"lam": lam}, acc=lam / 10) for lam in (1, 2, 3)]

    assert (
        "the best of 3 settings, and so picked by labels" in verdict(standings_of(selection(runs)))[0].detail
    )


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("SVG", b"<?xml"), ("png", b"\x89PNG")])
def test_figure_writes_one_file_and_replaces_only_its_own(tmp_path, command, suffix, start):
    path = tmp_path / f"figure.{suffix}"
    arguments = [
        "figure",
        "cost",
        "--results",
        folder(tmp_path, [record("a"), record("b")]),
        "--output",
        path,
    ]

    assert command(*arguments)[0] == 0 and path.read_bytes().startswith(start)
    path.write_text("mine")
    assert command(*arguments)[0] == 2 and path.read_text() == "mine"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("status", ["ok", "failed"])
def test_a_figure_with_nothing_to_draw_says_what_it_needs(tmp_path, command, kind, status):
    results = folder(tmp_path, [record(status=status)])
    code, _, errors = command("figure", kind, "--results", results, "--output", tmp_path / "figure.pdf")

    assert code == 2 and errors.startswith("error: ") and not (tmp_path / "figure.pdf").exists()
